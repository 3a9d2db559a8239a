"""Parse agent definitions, in pi-tin's format with some fields of our own, and the list of known keys."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from tinny.base.files import list_folder
from tinny.base.paths import package_path
from tinny.base.problem import Problem
from tinny.config.agent import (
    Acp,
    Adjustment,
    Agent,
    Catalogue,
    Key,
    Login,
    NativeInstall,
    Service,
    SettingsFile,
    package_name,
)
from tinny.config.endpoint import Endpoint, endpoint_of
from tinny.config.settings import changes_of
from tinny.config.values import read_host
from tinny.config.yamlfile import PACKAGE, PATH_PART, VARIABLE, Field, read_yaml

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.base.cache import Watch

_FIELDS = (
    "version acp install_hosts title logins conversations "
    "package binary dot_dirs host_mode_supported install host_mode_warning skip_permissions_flag container_env "
    "api_key_vars isolated_seed_files no_flag_with node hosts quiet_hosts key_hosts pass_env moved_by carry settings"
).split()
DEFAULTS = {
    "dot_dirs": [],
    "host_mode_supported": True,
    "install": {"method": "npm"},
    "container_env": {},
    "api_key_vars": [],
    "isolated_seed_files": [],
}
_KEYS = package_path("config", "data", "keys.yaml")
_NAME = r"[a-zA-Z0-9][a-zA-Z0-9._-]*"
_PATTERN = rf"(?:{PATH_PART}/)+(?:\*[A-Za-z0-9._-]*|{PATH_PART})|{PATH_PART}"
_BLANK = re.compile(rf"\{{({VARIABLE}(?:#[0-9]+)?)\}}")
_FLAG = r"-[A-Za-z0-9._=:,/-]*(?: +[A-Za-z0-9._=:,/-]+)*"


def read_catalogue(custom_folder: str, watch: Watch) -> Catalogue:
    keys = _read_keys(watch(_KEYS))
    agents: dict[str, Agent] = {}
    skipped, packages = {}, []
    for folder in (package_path("config", "data", "agents"), custom_folder):
        for file in list_folder(watch(folder)):
            name, suffix = os.path.splitext(file)
            if suffix.lower() not in (".yaml", ".yml") or name.startswith("."):
                continue
            root = None
            try:
                if root := read_yaml(watch(os.path.join(folder, file))):
                    agent = parse_agent(name, root, keys, built_in=folder != custom_folder)
                    check_unique(agent, agents.values(), root)
                    agents[name] = agent
            except Problem as problem:
                skipped[name] = str(problem)
                if root and isinstance(root.value, dict) and (package := root.value.get("package")):
                    packages.append(package_name(str(package)).lower())
    plain = parse_agent("tool", Field({"package": "tool", "binary": "tool"}, "the workspace"), keys)
    return Catalogue(agents, keys, skipped, tuple(packages), plain.replace(binary=""))


def parse(name: str, root: Field) -> Agent:
    return parse_agent(name, root, _read_keys(_KEYS))


def parse_agent(name: str, root: Field, known: dict[str, Key], *, built_in: bool = False) -> Agent:
    if not re.fullmatch(_NAME, name):
        root.refuse(f"{name!r} cannot be an agent's name", "use letters, digits, dots, - and _")
    root.only([*_FIELDS, "adapter"] if built_in else _FIELDS).version(1)
    keys = {variable: known.get(variable, Key(variable)) for variable in root["api_key_vars"].each(_variable)}
    for variable, hosts in root["key_hosts"].by_variable().items():
        keys[variable] = known.get(variable, Key(variable)).replace(hosts=hosts.each(_endpoint))
    flag = root["skip_permissions_flag"].optional(lambda field: field.text(_FLAG, "options such as --yolo"))
    return Agent(
        name=name,
        source=root.origin,
        built_in=built_in,
        package=root["package"].text(*PACKAGE),
        binary=root["binary"].text(r"[a-zA-Z0-9][a-zA-Z0-9_-]*", "the program's name, with no folder"),
        dot_dirs=root["dot_dirs"].each(Field.home_path),
        host_mode_supported=root["host_mode_supported"].flag(True),
        host_mode_warning=root["host_mode_warning"].optional(Field.text),
        native=root["install"].optional(_install),
        skip_permissions_flag=tuple((flag or "").split()),
        no_flag_with=root["no_flag_with"].each(Field.text),
        container_env=root["container_env"].environment(),
        keys=tuple(keys.values()),
        isolated_seed_files=root["isolated_seed_files"].each(_seed_file),
        node=root["node"].optional(lambda field: field.text(r"[0-9]+(\.[0-9]+){0,2}", 'a version such as "22.19"')),
        hosts=root["hosts"].each(_endpoint),
        quiet_hosts=tuple(map(str, root["quiet_hosts"].each(_endpoint))),
        install_hosts=tuple(map(str, root["install_hosts"].each(_endpoint))),
        pass_env=root["pass_env"].each(lambda field: field.text(rf"{VARIABLE}\*?", "a variable's name, or NAME*")),
        moved_by=tuple(_move(path, place) for path, place in root["moved_by"].entries().items()),
        carry=root["carry"].each(_pattern),
        settings=root["settings"].each(_settings_file),
        adapter=root["adapter"].optional(Field.text),
        title=root["title"].optional(Field.text) or name,
        logins=root["logins"].each(_login),
        conversations=root["conversations"].each(Field.home_path),
        acp=root["acp"].optional(_acp),
    )


def check_unique(agent: Agent, others: Iterable[Agent], root: Field) -> None:
    if agent.name.lower() == "pie":
        root.refuse("its name is taken by tinny's own agent", "use another name")
    for other in others:
        owner = f"the built-in agent {other.name}" if other.built_in else other.source
        if other.name.lower() == agent.name.lower():
            root.refuse(f"its name is taken by {owner}", "use another name")
        if package_name(other.package).lower() == package_name(agent.package).lower():
            root["package"].refuse(f"it is also the package of {owner}", "use another package, or remove one of them")


def _read_keys(path: str) -> dict[str, Key]:
    root = read_yaml(path) or Field(None, path)
    return {
        name: Key(name, key["hosts"].each(_endpoint), key["url"].each(_variable), key["providers"].each(Field.text))
        for name, key in root.by_variable().items()
        if key.only(("hosts", "url", "providers"))
    }


def _install(field: Field) -> NativeInstall | None:
    if field["method"].choice("npm", "native") == "npm":
        field.only(("method",))
        return None
    field.only(("method", *NativeInstall._fields))
    install = NativeInstall(
        install_command=field["install_command"].text(r"[^\0\r\n]+", "a shell command on one line"),
        installed_path=field["installed_path"].home_path(),
        persist_dirs=field["persist_dirs"].each(Field.home_path),
        bin_dir=field["bin_dir"].home_path(),
        musl_packages=field["musl_packages"].each(lambda item: item.text(r"[A-Za-z0-9][\w.+-]*", "a package's name")),
        musl_env=field["musl_env"].environment(),
    )
    if install.bin_dir not in install.persist_dirs:
        field["bin_dir"].refuse("the install would be lost with its box", "list it in persist_dirs too")
    return install


def _acp(field: Field) -> Acp:
    field.only(Acp._fields)
    given = field["given"].only(("model", "system_prompt", "tools")).entries()
    for ways in given.values():
        ways.only(("env", "session"))["env"].by_variable()
    return Acp(
        adapter=field["adapter"].optional(_acp_adapter),
        arguments=field["arguments"].each(Field.text),
        program_variable=field["program_variable"].optional(_variable),
        mode=field["mode"].optional(Field.text),
        compact=field["compact"].optional(Field.text),
        model_prefix=field["model_prefix"].optional(Field.text) or "",
        api_models=field["api_models"].each(Field.text),
        tool_names=field["tool_names"].each(Field.text),
        failed_when=_places(field["failed_when"]),
        given=tuple((setting, _places(ways)) for setting, ways in given.items()),
    )


def _acp_adapter(field: Field) -> Agent:
    field.only(("package", "binary", "node"))
    adapter = parse_agent("adapter", field, {})
    return adapter.replace(name=adapter.binary, title=adapter.binary)


def _settings_file(field: Field) -> SettingsFile:
    field.only(SettingsFile._fields)
    path = _pattern(field["path"])
    if not path.endswith((".json", ".jsonc", ".toml")):
        field["path"].refuse("its format is unknown", "name a .json, .jsonc or .toml file")
    return SettingsFile(
        path=path,
        keep=field["keep"].optional(lambda places: places.each(Field.text)),
        drop=field["drop"].each(Field.text),
        env=field["env"].optional(Field.text),
        base_urls=tuple((place, _variable(name)) for place, name in field["base_urls"].entries().items()),
        services=field["services"].each(_service),
        first_run=_changes(field["first_run"]),
        unless=tuple((key, _changes(table)) for key, table in field["unless"].entries().items()),
        prompts_off=_adjustment(field["prompts_off"]),
        prompts_on=_adjustment(field["prompts_on"]),
    )


def _adjustment(field: Field) -> Adjustment:
    field.only(Adjustment._fields)
    return Adjustment(field["drop"].each(Field.text), _changes(field["first_run"]))


def _changes(field: Field) -> tuple[str, ...]:
    return tuple(_BLANK.sub("\0\\1\0", change) for change in _places(field))


def _places(field: Field) -> tuple[str, ...]:
    return tuple(changes_of({key: item.value for key, item in field.entries().items()}))


def _service(field: Field) -> Service:
    field.only(Service._fields)
    return Service(
        at=field["at"].text(),
        only=tuple((key, value.text()) for key, value in field["only"].entries().items()),
        url=field["url"].optional(Field.text),
        model=field["model"].flag(False),
        chosen_by=field["chosen_by"].optional(Field.text),
        variables=field["variables"].each(Field.text),
        keys=field["keys"].each(Field.text),
        switches=tuple((place, _variable(name)) for place, name in field["switches"].entries().items()),
        inherits=field["inherits"].optional(Field.text),
    )


def _login(field: Field) -> Login:
    field.only(Login._fields)
    if field["refresh"].value is not None or field["token_url"].value is not None:
        field["refresh"].text()
        if not endpoint_of(field["token_url"].text(r"https?://[^/?#@]+/[^?#]*", "the URL that renews the login")):
            field["token_url"].refuse("its host is not valid", "write the URL that renews the login")
    return Login(
        path=field["path"].home_path(),
        at=field["at"].optional(lambda at: at.text(r"\*|[^*\0]*", "a dotted key, or *")) or "",
        only=tuple((key, value.text()) for key, value in field["only"].entries().items()),
        keep=field["keep"].each(Field.text),
        refresh=field["refresh"].optional(Field.text),
        token_url=field["token_url"].optional(Field.text),
    )


def _move(path: str, field: Field) -> tuple[str, str, str]:
    variable, slash, rest = field.text(rf"\${VARIABLE}(?:/{PATH_PART})*", "$VARIABLE or $VARIABLE/PATH").partition("/")
    return Field(path, field.origin, field.name).home_path(), variable[1:], slash + rest


def _seed_file(field: Field) -> tuple[str, str]:
    field.only(("path", "content"))
    return field["path"].home_path(), field["content"].text()


def _variable(field: Field) -> str:
    return field.text(VARIABLE, "a variable's name, such as MY_API_KEY")


def _pattern(field: Field) -> str:
    return field.text(_PATTERN, "a path from the home folder, such as .agent/skills or .agent/*.md")


def _endpoint(field: Field) -> Endpoint:
    return field.using(read_host)
