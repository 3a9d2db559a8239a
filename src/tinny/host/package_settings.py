"""Find and read the settings of the host's package managers, and say what a box gets of them."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from tinny.base.cache import FLEETING, unwatched
from tinny.base.files import read_text
from tinny.base.links import follow_links
from tinny.base.paths import home
from tinny.base.problem import Problem
from tinny.config.endpoint import Endpoint, endpoint_of
from tinny.config.knowledge import knowledge
from tinny.config.package_formats import Tree, parse, render
from tinny.host.package_apt import apt_files
from tinny.host.package_filter import Filter, Findings
from tinny.host.packages import Packages
from tinny.host.programs import find_program
from tinny.host.sensitive import why_sensitive

MOVED = "/run/tinny/packages"  # for what is under /etc, where a box can have no mount


class Reader:
    """The host's side of a `Filter`: its files, variables and installs."""

    def __init__(self, environ: Mapping[str, str], ignored: Mapping[str, bool], watch: Callable[[str], str]) -> None:
        self.environ, self.ignored, self.watch = environ, ignored, watch
        self.findings = Findings()
        self.origins: dict[str, None] = {}
        self.mounts: dict[str, tuple[str, str, str]] = {}
        self.places = {
            "CARGO_HOME": f"{home()}/.cargo",
            "CONDA_ROOT": os.path.dirname(os.path.dirname(environ.get("CONDA_EXE", ""))),
            "NETRC": f"{home()}/.netrc",
            "XDG_CONFIG_DIRS": "/etc/xdg",
            "XDG_CONFIG_HOME": f"{home()}/.config",
        } | {name.upper(): value for name, value in environ.items() if value}

    def tool(self, name: str, rules: dict[str, Any]) -> tuple[dict[str, str], str]:
        """The variables and the content of the settings file that a box gets."""
        tree: Tree = {}
        for path in self._paths(rules):
            try:
                if text := self.text(path):
                    tree = _merge(tree, parse(rules["format"], text))
            except ValueError as error:
                self.findings.notices[f"the settings in {path} are not used: {error}"] = None
        prefix = rules.get("prefix")
        variables = {n: v for n, v in sorted(self.environ.items()) if prefix and v and n.upper().startswith(prefix)}
        if not tree and not variables:
            return {}, ""
        kept_variables, kept = Filter(name, rules, self, self.findings).apply(variables, tree)
        if any(key.source[1] == name and key.login for key in self.findings.keys.values()):
            kept = _merge(rules.get("with_secret", {}), kept)
        return kept_variables, render(rules.get("format", ""), kept)

    def _paths(self, rules: dict[str, Any]) -> list[str]:
        instead = self.places.get(rules.get("instead", ""))
        paths = []
        for pattern in (*rules.get("system", ()), *([] if instead else rules.get("user", ()))):
            if match := re.fullmatch(r"\$(\w+)(.*)", pattern):
                paths += [folder + match[2] for folder in self.places.get(match[1], "").split(":") if folder]
            elif pattern.startswith("{prefix}"):
                if program := find_program(rules["program"]):
                    paths.append(pattern.format(prefix=os.path.dirname(os.path.dirname(os.path.realpath(program)))))
            else:
                paths.append(os.path.expanduser(pattern))
        if instead == os.devnull and rules["format"] == "ini":  # pip's way to say: no files at all
            return []
        return [path for path in (*paths, os.path.expanduser(instead or "")) if path.startswith("/")]

    def text(self, path: str) -> str:
        """Empty if the file is missing or may have no say."""
        if not os.path.isfile(self.watch(path)):
            return ""
        try:
            if not self.has_a_say(path):
                raise ValueError("a box can write there")
            return read_text(path) or ""
        except Problem as problem:
            raise ValueError(problem.message.removeprefix(f"cannot read {path}: ")) from None

    def has_a_say(self, path: str) -> bool:
        route = follow_links(path)
        steps = [*route.links, route.end]
        self.origins |= dict.fromkeys(steps)
        return not any(step in self.ignored for step in steps)

    def share(self, path: str, tool: str) -> str | None:
        """The path under which a box finds this file or folder of the host, if it may."""
        if not path.isprintable():
            return None
        real = os.path.realpath(self.watch(path))
        if not os.path.isdir(real) and not os.path.isfile(real):
            return None
        if not self.has_a_say(path):
            if self.ignored.get(os.path.normpath(path)):
                return path  # it is in the project, and needs no mount
            reason: str | None = "can be written by a box"
        else:
            reason = why_sensitive(real) or (_has_credential(real) and "holds a credential") or None
        if reason:
            self.findings.notices[f"{tool} in the box does not get {path}: it {reason}"] = None
            return None
        target = MOVED + real if real.startswith("/etc/") else real
        self.mounts[target] = (real, target, tool)
        return target

    def is_public(self, endpoint: Endpoint, tools: list[str]) -> bool:
        """Whether this is one of the tools' default registries. If none of them will say, it may be."""
        from subprocess import TimeoutExpired

        from tinny.host.registry_defaults import default_urls

        recipes = knowledge("registry_defaults")
        known = [recipes[tool] for tool in tools]
        # Their own files mostly tell. Only behind a version manager's shim must one be run.
        for choice in ([r | {"ways": [way for way in r["ways"] if "run" not in way]} for r in known], known):
            try:
                if urls := [url for recipe in choice for url in default_urls(recipe, self.environ, self.watch)]:
                    return any(found and found.host == endpoint.host for found in map(endpoint_of, urls))
            except TimeoutExpired:
                self.watch(FLEETING)
        return bool(tools)

    def netrc(self, rules: dict[str, dict[str, Any]]) -> str:
        """The entries of ~/.netrc for the user's own indexes, with placeholders."""
        indexes = [i for i in self.findings.indexes.values() if i.protocol == rules[i.tool]["protocol"]]
        if not (indexes := [index for index in indexes if rules[index.tool].get("netrc")]):
            return ""
        path = self.places["NETRC"]
        try:
            logins = parse("netrc", self.text(path))
        except ValueError as error:
            self.findings.notices[f"the passwords in {path} are not used: {error}"] = None
            return ""
        lines = {}
        for index in indexes:
            machine = re.sub(r"^\w+://|(:\d+)?(/.*)?$", "", index.url)
            user, password = (logins.get(machine, {}).get(key, "") for key in ("login", "password"))
            if password and not self.is_public(index.endpoint, rules[index.tool].get("public", [])):
                placeholder = self.findings.key(index.tool, f"netrc {machine}", index.endpoint, password, user)
                lines[machine] = f"machine {machine} login {user or 'token'} password {placeholder}\n"
        return "".join(lines.values())


def all_rules(watch: Callable[[str], str] = unwatched) -> dict[str, dict[str, Any]]:
    return knowledge("package_settings", watch)


def read_packages(environ: Mapping[str, str], ignored: Mapping[str, bool], watch: Callable[[str], str]) -> Packages:
    return read_with_values(environ, ignored, watch)[0]


def read_with_values(
    environ: Mapping[str, str], ignored: Mapping[str, bool], watch: Callable[[str], str]
) -> tuple[Packages, dict[tuple[str, ...], str]]:
    """Also the real value of each key, by its source."""
    reader, rules = Reader(environ, ignored, watch), all_rules(watch)
    variables, files = [], []
    for tool, own in rules.items():
        kept, content = reader.tool(tool, own)
        variables += [(name, value, tool) for name, value in kept.items()]
        files += [(own["seed"], content)] if "seed" in own else []
    files.append((".netrc", reader.netrc(rules)))
    found = reader.findings
    packages = Packages(
        indexes=tuple(found.indexes.values()),
        mirrored=tuple(found.mirrored),
        variables=tuple(variables),
        files=tuple(files),
        apt=tuple(apt_files(reader).items()),
        authorities=tuple(path for path in found.authorities if reader.has_a_say(path)),
        mounts=tuple(reader.mounts.values()),
        keys=tuple(found.keys.values()),
        exposed=tuple(found.exposed),
        notices=tuple(found.notices),
        origins=tuple(reader.origins),
        named=tuple(found.named),
    )
    return packages, found.values


def _merge(weak: Tree, strong: Tree) -> Tree:
    merged = weak | strong
    for key in weak.keys() & strong.keys():
        if isinstance(weak[key], dict) and isinstance(strong[key], dict):
            merged[key] = _merge(weak[key], strong[key])
        elif isinstance(weak[key], list) and isinstance(strong[key], list):
            merged[key] = strong[key] + [item for item in weak[key] if item not in strong[key]]
    return merged


def _has_credential(path: str) -> bool:
    """A constraints file can name an index, password and all."""
    if not os.path.isfile(path):
        return False
    try:
        return bool(re.search(r"https?://[^/\s]*@", read_text(path, 16 << 20) or ""))
    except Problem:
        return True
