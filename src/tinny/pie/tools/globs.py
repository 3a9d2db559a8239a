"""Match paths against globs, in time that no pattern can blow up."""

import fnmatch
import re
from collections.abc import Callable

MAX_ALTERNATIVES = 256
Matcher = Callable[[str], bool]


def glob_matcher(glob: str, *, ignore_case: bool = False, braces: bool = True) -> Matcher:
    """A glob without a `/` is matched against the last part of the path."""
    matchers = [_matcher(one, ignore_case) for one in (_alternatives(glob) if braces else [glob])]
    return matchers[0] if len(matchers) == 1 else lambda path: any(matches(path) for matches in matchers)


def _alternatives(glob: str) -> list[str]:
    done: list[str] = []
    waiting = [glob]
    while waiting:
        one = waiting.pop()
        if (group := re.search(r"(?<!\\)\{([^{}]*)\}", one)) and len(done) + len(waiting) < MAX_ALTERNATIVES:
            waiting += [one[: group.start()] + choice + one[group.end() :] for choice in group[1].split(",")]
        else:
            done.append(one)
    return done


def _matcher(glob: str, ignore_case: bool) -> Matcher:
    def compiled(part: str) -> re.Pattern[str]:
        part = re.sub(r"\\(.)|\[\^", lambda m: "[!" if not m[1] else f"[{m[1]}]" if m[1] in "*?[" else m[1], part)
        return re.compile(fnmatch.translate(part), re.IGNORECASE if ignore_case else 0)

    if "/" not in glob:
        name = compiled(glob)
        return lambda path: bool(name.match(path, path.rfind("/") + 1))
    parts = (glob + "/*" * glob.endswith("/**")).removeprefix("./").lstrip("/").split("/")
    steps = [None if part == "**" else compiled(part) for part in parts]

    def matches(path: str) -> bool:
        names, reached = path.lstrip("/").split("/"), [0]
        for step in steps:
            if step is None:
                reached = list(range(reached[0], len(names) + 1))
            elif not (reached := [at + 1 for at in reached if at < len(names) and step.match(names[at])]):
                return False
        return reached[-1] == len(names)

    return matches
