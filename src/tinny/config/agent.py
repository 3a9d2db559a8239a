"""Agent definitions and known keys as typed values. `tinny.config.agent_file` parses them, on a cache miss."""

from __future__ import annotations

from tinny.base.cache import cached
from tinny.base.digest import digest
from tinny.base.paths import config_path, is_named_like
from tinny.base.record import Record
from tinny.config.endpoint import Endpoint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch


class Key(Record):
    """A variable that holds an API key, and where that key may be sent."""

    name: str
    hosts: tuple[Endpoint, ...] = ()
    url_variables: tuple[str, ...] = ()  # the first of these that is set replaces `hosts`
    providers: tuple[str, ...] = ()  # what agents' settings call this vendor


class NativeInstall(Record):
    install_command: str
    installed_path: str
    persist_dirs: tuple[str, ...]
    bin_dir: str
    musl_packages: tuple[str, ...]
    musl_env: tuple[tuple[str, str], ...]


class Service(Record):
    """The tables of a settings file that each describe one server. Places are dotted keys, with `*` for any."""

    at: str
    only: tuple[tuple[str, str], ...]  # a table that lacks these values is left out
    url: str | None  # the place of its URL in the table
    model: bool
    chosen_by: str | None  # the place in the file that names the one in use
    variables: tuple[str, ...]  # places whose value is the name of a variable with a key
    keys: tuple[str, ...]  # places that hold a key, though their names do not say so
    switches: tuple[tuple[str, str], ...]  # a place, and the variable whose key it uses if that is true
    inherits: str | None  # the place that lists the variables which a local server inherits


class Adjustment(Record):
    """What is added to a `SettingsFile`, when prompts are off or when they are on."""

    drop: tuple[str, ...] = ()
    first_run: tuple[str, ...] = ()


class SettingsFile(Record):
    """A JSON or TOML file of the agent's, of which the box gets a copy without credentials."""

    path: str
    keep: tuple[str, ...] | None  # None: everything
    drop: tuple[str, ...]
    env: str | None  # the place of a table of variables for the agent itself
    base_urls: tuple[tuple[str, str], ...]  # a place, and the URL variable that it stands for
    services: tuple[Service, ...]
    first_run: tuple[str, ...]  # changes, as in `Copy`
    unless: tuple[tuple[str, tuple[str, ...]], ...]  # a key, and changes to make if the user's file lacks it
    prompts_off: Adjustment = Adjustment()
    prompts_on: Adjustment = Adjustment()

    def adjusted(self, *, prompts: bool) -> SettingsFile:
        more = self.prompts_on if prompts else self.prompts_off
        return self.replace(drop=self.drop + more.drop, first_run=self.first_run + more.first_run)

    def around(self, table: dict[str, object], changes: list[str]) -> tuple[str, ...]:
        """The changes that make the user's `table`, between those that it wins over and those that win over it."""
        defaults = (change for key, changes in self.unless if key not in table for change in changes)
        return (*defaults, *changes, *self.first_run)


class Server(Record):
    """A model provider or MCP server in the user's settings."""

    name: str
    url: str | None  # with blanks for variables, and with no credential
    model: bool
    chosen: bool
    variables: tuple[str, ...]  # that hold its credentials
    stored: tuple[str, ...]  # the same, where a key that the agent has stored comes first
    keys: tuple[tuple[str, tuple[str, ...]], ...]  # the blank for each credential that was written out, and its source


class Copy(Record):
    """What a box may know of a settings file."""

    path: str
    changes: tuple[str, ...] = ()  # JSON for `tinny.guest.merge`, in which a name between two NULs is a blank
    variables: tuple[tuple[str, str], ...] = ()
    keys: tuple[tuple[str, tuple[str, ...]], ...] = ()  # a key variable that it sets, and the source of the value
    servers: tuple[Server, ...] = ()
    notices: tuple[str, ...] = ()
    is_users: bool = False  # whether the user has such a file


class Login(Record):
    """The tables of a JSON file that each hold one login. See docs/custom-agents.md."""

    path: str
    at: str
    only: tuple[tuple[str, str], ...]
    keep: tuple[str, ...]
    refresh: str | None  # the place of its refresh token
    token_url: str | None


class Acp(Record):
    """How an agent is made to speak the Agent Client Protocol. See docs/custom-agents.md for the fields."""

    adapter: Agent | None  # a program that speaks for it, installed like an agent
    arguments: tuple[str, ...]
    program_variable: str | None
    mode: str | None
    compact: str | None
    model_prefix: str
    api_models: tuple[str, ...]  # patterns of the names that it passes to the API as they are
    tool_names: tuple[str, ...]
    failed_when: tuple[str, ...]  # as the changes in `Copy`
    given: tuple[tuple[str, tuple[str, ...]], ...]  # a resident's setting, and changes that pass its value on


class Agent(Record):
    """See docs/custom-agents.md for the fields."""

    name: str
    source: str  # its file
    built_in: bool
    package: str
    binary: str  # empty for a plain npm tool
    dot_dirs: tuple[str, ...]
    host_mode_supported: bool
    host_mode_warning: str | None
    native: NativeInstall | None
    skip_permissions_flag: tuple[str, ...]
    no_flag_with: tuple[str, ...]
    container_env: tuple[tuple[str, str], ...]
    keys: tuple[Key, ...]  # api_key_vars and key_hosts
    isolated_seed_files: tuple[tuple[str, str], ...]
    node: str | None
    hosts: tuple[Endpoint, ...]
    quiet_hosts: tuple[str, ...]
    pass_env: tuple[str, ...]
    moved_by: tuple[tuple[str, str, str], ...]  # a path, a variable, and what follows its value
    carry: tuple[str, ...]
    settings: tuple[SettingsFile, ...]
    adapter: str | None
    title: str
    logins: tuple[Login, ...]
    conversations: tuple[str, ...]
    install_hosts: tuple[str, ...] = ()
    acp: Acp | None = None
    pinned: bool = False  # a workspace asks for a version of its own
    shipped: bool = False  # it is part of tinny, and so of every box

    def adjusted(self, *, prompts: bool) -> Agent:
        settings = tuple(file.adjusted(prompts=prompts) for file in self.settings)
        if not prompts:
            return self.replace(settings=settings)
        return self.replace(settings=settings, skip_permissions_flag=(), acp=self.acp and self.acp.replace(mode=None))

    @property
    def bin_dir(self) -> str:
        """Where tinny's own install has the program."""
        return self.native.bin_dir if self.native else "bin"


class Catalogue(Record):
    agents: dict[str, Agent]
    keys: dict[str, Key]
    skipped: dict[str, str]  # the name of each definition that could not be used, and why
    skipped_packages: tuple[str, ...]  # the packages that those name
    plain: Agent  # with nothing set

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"skipped {reason}" for reason in self.skipped.values())

    @property
    def pie(self) -> Agent:
        """It reads Pi's files, so it gets all that Pi gets. It looks for no updates, so it need not start offline."""
        return self.agents["pi"].replace(
            name="pie", title="pie", binary="pie", node=None, shipped=True, container_env=()
        )

    @property
    def adapters(self) -> dict[str, Agent]:
        adapters = (agent.acp.adapter for agent in self.agents.values() if agent.acp)
        return {adapter.name: adapter for adapter in adapters if adapter}

    def by_package(self, package: str) -> Agent | None:
        """The agent that an entry of a workspace's `tools` stands for, or else a plain npm tool."""
        name = package_name(package)
        for agent in (*self.agents.values(), *self.adapters.values()):
            if package_name(agent.package).lower() == name.lower():
                as_defined = agent.native or package.removeprefix(name) in ("", "@latest") or package == agent.package
                return agent if as_defined else agent.replace(package=package, pinned=True)
        if name.lower() in self.skipped_packages:
            return None  # a native agent's package is only a name, which on npm may be a stranger's
        slug = "".join(c if c.isascii() and c.isalnum() else "-" for c in name).strip("-")[:40]
        return self.plain.replace(name=f"{slug}-{digest(name, 2)}", title=name, package=package)


def catalogue() -> Catalogue:
    def compute(watch: Watch) -> Catalogue:
        from tinny.config.agent_file import read_catalogue

        return read_catalogue(folder, watch)

    folder = config_path("agents")
    return cached("agents", folder, compute)


def package_name(package: str) -> str:
    """`@scope/name@1.2` without its version."""
    return package[0] + package[1:].partition("@")[0]


def is_listed(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether `name` matches a pattern, each of which may have one `*`."""
    return any(is_named_like(name, pattern) for pattern in patterns)
