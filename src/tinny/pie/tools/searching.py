"""The `grep`, `find` and `ls` tools."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable

from tinny.base.paths import package_path
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json
from tinny.pie.tools.paths import locate
from tinny.pie.tools.process import run_process
from tinny.pie.tools.protocol import Call, ToolError, ToolResult, text_result
from tinny.pie.tools.scan import MAX_COLUMNS, file_filter
from tinny.pie.tools.truncation import ANY_LINES, MAX_BYTES, Tally, keep_head

MAX_SECONDS = 120
MAX_SHOWN_COLUMNS = 500
RIPGREP = (
    "--no-config --hidden --no-require-git --glob=!.git --no-messages --crlf --color=never --null --line-number "
    f"--with-filename --no-heading --no-context-separator --max-columns={MAX_COLUMNS} --max-columns-preview"
).split()


class Listing:
    """Result lines, up to a number of hits and a size."""

    def __init__(self, call: Call, default_limit: int) -> None:
        self.limit = max(int(call.arguments.get("limit", default_limit)), 1)
        self.hits = 0
        self.over = self.shortened = self.closed = False
        self._start, self._tally = b"", Tally()

    def admit(self) -> bool:
        """Count a hit, if there is room for it."""
        self.over = self.hits >= self.limit
        if not self.over:
            self.hits += 1
        return not self.over

    def add(self, line: bytes) -> None:
        if self._start:
            line = b"\n" + line
        self._tally.add(line)
        if len(self._start) <= MAX_BYTES:
            self._start += line

    def result(self, nothing: str, noun: str, detail: str) -> ToolResult:
        cut = keep_head(self._start, self._tally, ANY_LINES)
        details: Json = {}
        notes = []
        if self.over:
            details[detail] = self.limit
            other_way = "" if noun == "entries" else ", or refine pattern"
            notes.append(f"{self.limit} {noun} limit reached. Use limit={self.limit * 2} for more{other_way}")
        if cut["truncated"]:
            details["truncation"] = cut
            notes.append("50.0KB limit reached")
        if self.shortened:
            details["linesTruncated"] = True
            notes.append(f"Lines are cut at {MAX_SHOWN_COLUMNS} characters; read shows them whole")
        return text_result((cut["content"] or nothing) + (f"\n\n[{'. '.join(notes)}]" if notes else ""), details)


async def grep(settings: Settings, call: Call) -> ToolResult:
    given, root, listing = call.arguments, _root(call), Listing(call, 100)
    if not (is_folder := os.path.isdir(root)) and not os.path.isfile(root):
        raise ToolError(f"{root} is not a regular file")
    pattern, glob = given["pattern"], given.get("glob", "") if is_folder else ""
    ignore_case, literal = given.get("ignoreCase", False), given.get("literal", False)
    context = min(max(int(given.get("context", 0)), 0), MAX_BYTES)
    if ripgrep := shutil.which("rg", path=f"{settings.agent_dir}/bin:{os.environ.get('PATH', os.defpath)}"):
        argv = [ripgrep, *RIPGREP, f"--context={context}", *["-i"] * ignore_case, *["-F"] * literal]
        if re.fullmatch(r"[\w*?.-]+", glob):  # as a type, since `--glob` would overrule .gitignore
            argv += [f"--type-add=wanted:{glob}", "--type=wanted"]
        argv += ["--", pattern, "." if is_folder else f"./{os.path.basename(root)}"]
    else:
        argv = _scan("grep", root, pattern, glob, ignore_case, literal, context)
    wanted, last = file_filter(glob), (b"", 0)

    def take(row: bytes) -> bool:
        nonlocal last
        if not (match := re.fullmatch(rb"(?s)(?:\./)?([^\0]*)\0(\d+)([:-])(.*?)\r?", row)):
            return False
        name, number, mark, line = match.groups()
        if wanted(os.fsdecode(name)):
            room = listing.hits < listing.limit
            if mark == b":" and listing.admit():
                last = name, int(number) + context
            if room or (name == last[0] and int(number) <= last[1]):
                if len(text := line.decode(errors="replace")) > MAX_SHOWN_COLUMNS:
                    text, listing.shortened = text[:MAX_SHOWN_COLUMNS] + "... [truncated]", True
                listing.add((b"%s:%s: " if room and mark == b":" else b"%s-%s- ") % (name, number) + text.encode())
            else:
                listing.closed = listing.over
        return True

    await _search(argv, root if is_folder else os.path.dirname(root), b"\n", take, listing)
    return listing.result("No matches found", "matches", "matchLimitReached")


async def find(settings: Settings, call: Call) -> ToolResult:
    root, listing = _folder(call), Listing(call, 1000)

    def take(name: bytes) -> bool:
        if listing.admit():
            listing.add(name)
        listing.closed = listing.over
        return True

    await _search(_scan("find", root, call.arguments["pattern"]), root, b"\0", take, listing)
    return listing.result("No files found matching pattern", "results", "resultLimitReached")


async def ls(settings: Settings, call: Call) -> ToolResult:
    root, listing = _folder(call), Listing(call, 500)
    for name in sorted(os.listdir(root), key=lambda name: (name.lower(), name)):
        if not listing.admit():
            break
        listing.add(os.fsencode(name) + b"/" * os.path.isdir(os.path.join(root, name)))
    return listing.result("(empty directory)", "entries", "entryLimitReached")


def _root(call: Call) -> str:
    if not os.path.exists(root := locate(call.arguments.get("path", "."), call.cwd)):
        raise ToolError(f"Path not found: {root}")
    return root


def _folder(call: Call) -> str:
    if not os.path.isdir(root := _root(call)):
        raise ToolError(f"Not a directory: {root}")
    return root


def _scan(*job: object) -> list[str]:
    # -I, so that nothing is imported from the folder that is searched.
    code = "import sys; sys.path.append(sys.argv[1]); from tinny.pie.tools.scan import main; main()"
    return [sys.executable, "-ISc", code, os.path.dirname(package_path()), json.dumps(job)]


async def _search(argv: list[str], cwd: str, end: bytes, take: Callable[[bytes], bool], listing: Listing) -> None:
    """Hand each row to `take` until the listing is closed. What `take` does not know is the program's complaint."""
    rest = complaint = b""

    def on_output(data: bytes) -> bool:
        nonlocal rest, complaint
        *rows, rest = (rest + data).split(end)
        for row in rows:
            if not listing.closed and not take(row):
                complaint = (complaint + row + b"\n")[:MAX_BYTES]
        return listing.closed

    try:
        status = await run_process(argv, cwd, None, on_output, MAX_SECONDS)
    except TimeoutError:
        raise ToolError(f"The search did not end within {MAX_SECONDS} seconds. Narrow it.") from None
    complaint += rest
    if status and complaint and not listing.hits:
        raise ToolError(complaint.decode(errors="replace").strip())
