"""The program behind `find`, and behind `grep` without ripgrep. As a process it can be ended, whatever the pattern."""

import json
import os
import re
import sys
from collections import deque
from collections.abc import Iterator

from tinny.pie.tools.globs import Matcher, glob_matcher
from tinny.pie.tools.ignoring import walk

MAX_LINE = 16 << 20  # the rest of a longer line is not searched
MAX_COLUMNS = 2100


def file_filter(glob: str) -> Matcher:
    matches = glob_matcher(glob.removeprefix("!") or "*")
    if not glob.startswith("!"):
        return matches
    return lambda path: not any(matches(path[: end.start()]) for end in re.finditer("/|$", path))


def find(root: str, pattern: str) -> Iterator[str]:
    matches = glob_matcher(pattern or "*", ignore_case=pattern == pattern.lower())
    for entry in walk(root):
        name = entry.path[len(root) :].lstrip("/")
        if matches(entry.path if pattern.startswith("/") else name):
            yield name + "/" * entry.is_dir(follow_symlinks=False) + "\0"


def grep(root: str, pattern: str, glob: str, ignore_case: bool, literal: bool, context: int) -> Iterator[str]:
    """Lines as ripgrep prints them."""
    regex = re.compile(re.escape(pattern) if literal else pattern, re.IGNORECASE if ignore_case else 0)
    wanted = file_filter(glob)
    paths = (entry.path for entry in walk(root) if entry.is_file(follow_symlinks=False))
    for path in paths if os.path.isdir(root) else [root]:
        name = path[len(root) :].lstrip("/") or os.path.basename(path)
        if path == root or wanted(name):
            before: deque[str] = deque(maxlen=context)
            last = 0
            for number, line in enumerate(_lines(path), 1):
                found = regex.search(line)
                row = f"{name}\0{number}{':' if found else '-'}{line[:MAX_COLUMNS]}\n"
                if found:
                    yield from before
                    before.clear()
                    last = number + context
                if number <= last:
                    yield row
                else:
                    before.append(row)


def _lines(path: str) -> Iterator[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
            while (line := file.readline(MAX_LINE)) and "\0" not in line:
                yield line.removesuffix("\n").removesuffix("\r")
                while line and not line.endswith("\n"):
                    line = file.readline(MAX_LINE)
    except OSError:
        return


def main() -> None:
    job, *arguments = json.loads(sys.argv[-1])
    try:
        for text in find(*arguments) if job == "find" else grep(*arguments):
            os.write(1, text.encode(errors="surrogateescape"))
    except re.error as error:
        print(f"The pattern is not a valid regular expression: {error}")
        sys.exit(2)
