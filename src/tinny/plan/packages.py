"""Mirrors and settings of the user's package managers."""

from __future__ import annotations

from tinny.plan.gate import JAVA_TRUST
from tinny.plan.spec import CODE, GATE_PORT, Allowed, File, Grant, Mount, Secret, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts

_JAVA_PROXY = " ".join(f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={GATE_PORT}" for s in ("http", "https"))
_MAVEN_PROXY = " ".join(
    f"-Daether.{s}.useSystemProperties=true" for s in ("connector.http", "transport.apache")
)  # 3, 4
# These two ignore HTTPS_PROXY.
_ROUTES = {
    "MAVEN_OPTS": f"{_JAVA_PROXY} {JAVA_TRUST} {_MAVEN_PROXY}",
    "YARN_HTTP_PROXY": f"http://127.0.0.1:{GATE_PORT}",
    "YARN_HTTPS_PROXY": f"http://127.0.0.1:{GATE_PORT}",
}
_APT_HOME = ".cache/apt"


def packages_grant(facts: Facts) -> Grant:
    """The gate asks `tinny.host.registries` about other hosts. One on localhost needs a listener from the start."""
    packages = facts.packages
    grant = Grant(
        variables=(
            *(Variable(name, value, f"the host's {tool}") for name, value, tool in packages.variables),
            *(Variable(name, value, "the way to the gate") for name, value in _ROUTES.items()),
        ),
        seeds=tuple(Seed(path, "offer", content) for path, content in packages.files),
        mounts=tuple(Mount(path, to, why=f"{tool} settings", spare=True) for path, to, tool in packages.mounts),
        allowed=tuple(
            Allowed(i.endpoint, i.why, CODE, fetch_only=True)
            for i in packages.indexes
            if i.endpoint.host == "localhost"
        ),
        secrets=tuple(
            Secret(k.name, k.placeholder, k.source, (k.endpoint,), path=k.path, fetch_only=True) for k in packages.keys
        ),
        exposed=packages.exposed,
        notices=packages.notices,
    )
    return grant + _apt_grant(packages.apt, facts.user.home) if packages.apt and not facts.profile else grant


def _apt_grant(files: tuple[tuple[str, str], ...], home: str) -> Grant:
    """apt keeps its lists in the box's home, since the box has no /var of the host's to write."""
    places = f'Dir::State "{home}/{_APT_HOME}";\nDir::Cache "{home}/{_APT_HOME}";\nDir::State::status "/dev/null";\n'
    own = {"/etc/apt/apt.conf.d/10places": places, "/etc/apt/preferences.d/none": ""}
    return Grant(
        files=tuple(File(*file) for file in (*files, *own.items())),
        seeds=(Seed(f"{_APT_HOME}/lists/partial", "folder"), Seed(f"{_APT_HOME}/archives/partial", "folder")),
    )
