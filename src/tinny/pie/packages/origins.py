"""What a package's source names. Only what passes here reaches npm or git, or becomes a folder's name."""

import os
import re

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.pie.context.extension_files import REMOTE
from tinny.pie.tools.paths import resolve

MAX_LENGTH = 2000
_NPM = r"((?:@\w[\w.~-]*/)?\w[\w.~-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?"
_EXACT = r"[v=]?(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.-]+)?"
_URL = r"(?:https?|ssh|git)://"
_GIT = (
    rf"(?P<repository>(?P<scheme>{_URL})?(?:\w[^/@\s]*@)?(?P<host>\w[\w.-]*)(?:(?::\d+)?/|(?P<scp>:))"
    r"(?P<path>[\w~][\w.~%+-]*(?:/[\w.~%+-]+)+))/?(?:[@#](?P<ref>\w[\w./+@-]*))?"
)
_FORGES = {"github:": "github.com/", "gitlab:": "gitlab.com/", "bitbucket:": "bitbucket.org/"}


class Npm(Record):
    name: str
    version: str | None  # or a range, or a tag

    def identity(self) -> str:
        return f"npm:{self.name}"

    def pin(self) -> str | None:
        exact = re.fullmatch(_EXACT, self.version or "")
        return exact[1] if exact else None


class Git(Record):
    repository: str
    host: str
    path: str
    ref: str | None

    def identity(self) -> str:
        return f"git:{self.host}/{self.path}"


class Local(Record):
    path: str

    def identity(self) -> str:
        return os.path.realpath(self.path)


Origin = Npm | Git | Local


def origin_of(source: str, base: str) -> Origin:
    text = source.strip()
    if not text or len(text) > MAX_LENGTH or "\0" in text:
        raise _refusal(text[:80], "npm:NAME, git:HOST/OWNER/NAME or a path")
    if not text.startswith(REMOTE):
        return Local(resolve(text, base))
    if not text.startswith("npm:"):
        return _git(text)
    if not (match := re.fullmatch(_NPM, text.removeprefix("npm:").strip(), re.ASCII)):
        raise _refusal(text, "npm:NAME or npm:NAME@VERSION")
    return Npm(match[1], match[2])


def _git(source: str) -> Git:
    text = source if re.match(_URL, source) else source.removeprefix("git:").strip()
    for short, host in _FORGES.items():
        text = host + text.removeprefix(short) if text.startswith(short) else text
    if re.fullmatch(r"[\w-]+/[\w.-]+([@#].*)?", text) and not text.startswith("localhost/"):
        text = f"github.com/{text}"
    match = re.fullmatch(_GIT, text, re.ASCII)
    path = match["path"].removesuffix(".git") if match else ""
    if not match or {"", ".", "..", ".git"} & set(path.split("/")) or (match["scheme"] and match["scp"]):
        raise _refusal(source, "git:HOST/OWNER/NAME or the repository's URL, with @REF after it if you like")
    repository = match["repository"] if match["scheme"] or match["scp"] else f"https://{match['repository']}"
    return Git(repository, match["host"].lower() if match["scheme"] else match["host"], path, match["ref"])


def _refusal(source: str, form: str) -> Problem:
    return Problem("bad_source", f"{source!r} is not a package's source", fix=f"write {form}", status=BAD_INPUT)
