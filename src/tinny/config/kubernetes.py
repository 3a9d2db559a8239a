"""The user's kubernetes.yaml. Only this file says where images and pods go: no project file or workspace can."""

from __future__ import annotations

from tinny.base.cache import cached
from tinny.base.paths import config_path
from tinny.base.record import Record

_NAME = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
# An engine takes a first part that is not plainly a host for an account at its default, public registry.
_REPOSITORY = r"(localhost(:\d+)?|[a-z0-9-]+((\.[a-z0-9-]+)+(:\d+)?|:\d+))(/[a-z0-9]+([._-]+[a-z0-9]+)*)+"


class ClusterSettings(Record):
    """See docs/kubernetes.md for the fields."""

    registry: str | None = None
    context: str | None = None
    namespace: str | None = None
    runtime_class: str | None = None
    node_selector: tuple[tuple[str, str], ...] = ()
    pull_secrets: tuple[str, ...] = ()
    wait_for_node: float = 10
    wait_for_policy: float = 20
    grace: float | None = None


def settings_file() -> str:
    return config_path("kubernetes.yaml")


def cluster_settings() -> ClusterSettings:
    return cached("kubernetes", settings_file(), lambda watch: _read(watch(settings_file())))


def _read(path: str) -> ClusterSettings:
    from tinny.config.values import read_duration
    from tinny.config.yamlfile import Field, read_yaml

    def name(field: Field) -> str:
        return field.text(_NAME, "a name in small letters, digits and -")

    def seconds(field: Field) -> float:
        return field.using(read_duration)

    def labels(field: Field) -> tuple[tuple[str, str], ...]:
        return tuple((key, each.text(f"({_LABEL})?", "a label's value")) for key, each in field.entries().items())

    root = read_yaml(path) or Field(None, path)
    root.only((*ClusterSettings._fields, "version")).version(1)
    repository = "a host and a path with no tag, such as registry.example.com/me/tinny"
    given = {
        "registry": root["registry"].optional(lambda field: field.text(_REPOSITORY, repository)),
        "context": root["context"].optional(lambda field: field.text(r"[^\0]+", "the name of a context")),
        "node_selector": labels(root["node_selector"]),
        "pull_secrets": root["pull_secrets"].each(name),
        **{key: root[key].optional(name) for key in ("namespace", "runtime_class")},
        **{key: root[key].optional(seconds) for key in ("wait_for_node", "wait_for_policy", "grace")},
    }
    return ClusterSettings().replace(**{key: value for key, value in given.items() if value is not None})
