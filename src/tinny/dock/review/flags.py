"""Which changed files deserve a closer look: those that judge the work, and those that the host runs."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tinny.work.host_runs import among_files

CHECK, HOST, CI, TEST, NEW_TEST = "check", "host", "ci", "test", "new-test"
# In the order in which they matter.
LABELS = {CHECK: "the check", HOST: "host runs it", CI: "CI", TEST: "test", NEW_TEST: "new test"}

_TEST = re.compile(
    r"(?i:(^|/)(tests?|__tests__|__mocks__|__snapshots__|specs?|e2e|testdata|fixtures)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+)$|[._-](tests?|spec)\.\w+$|\.(snap|feature|bats)$)"
    r"|[a-z0-9](Tests?|Spec)\.\w+$"
)
# Even a new one of these can turn tests off.
_TEST_SETTINGS = re.compile(
    r"(?i)(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.rspec|phpunit\.xml(\.dist)?"
    r"|\.mocharc\.\w+|(jest|vitest|playwright|cypress)\.(config|setup)\.\w+)$"
)
_READ_BY = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_READ_BY |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",))


@dataclass(frozen=True)
class Flag:
    kind: str  # a key of LABELS
    why: str


def named_by_checks(commands: Iterable[str], folder: str) -> set[str]:
    """The paths that `--until` commands mention. They run in `folder`."""
    words = {word for command in commands for word in re.split(r"""[\s;&|()<>='":]+""", command) if word}
    words |= {name for word in words for name in _READ_BY.get(word, ())}
    return {os.path.normpath(os.path.join(folder, word)) for word in words}


def flags_of(
    root: str, statuses: dict[str, str], work_trees: Iterable[str], checked_by: Collection[str]
) -> dict[str, list[Flag]]:
    """`statuses` has added, modified or deleted for each path."""
    host_runs, found = among_files(root, statuses, work_trees), {}
    for path, status in statuses.items():
        flags = [Flag(CHECK, "the check's command uses it")] if f"{root}/{path}" in checked_by else []
        if runner := host_runs.get(path):
            flags.append(Flag(CI if runner.startswith("CI") else HOST, f"run unasked by {runner}"))
        if _TEST_SETTINGS.search(path):
            flags.append(Flag(TEST, "it sets how tests run"))
        elif _TEST.search(path):
            flags.append(Flag(NEW_TEST if status == "added" else TEST, f"a test was {status}"))
        if flags:
            found[path] = flags
    return found
