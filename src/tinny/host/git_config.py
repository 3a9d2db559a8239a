"""Read the host's git config with git itself, and keep what may enter a box."""

from __future__ import annotations

import os
import subprocess
from typing import TYPE_CHECKING, NamedTuple

from tinny.base.files import read_bytes
from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.git_keys import LFS_FILTER, PLAIN_KEYS, SUBMODULE_UPDATES, URL_KEYS
from tinny.config.git_url import without_credentials
from tinny.host.git import CONFIG_VARIABLES, GitSettings, quoted
from tinny.host.git_trust import ever_exposed, resolve
from tinny.host.programs import find_program

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tinny.base.cache import Watch

GIT_SECONDS = 30
MAX_CONFIG_BYTES = 16 << 20


class Entry(NamedTuple):
    key: str
    value: str
    origin: str = ""
    trusted: bool = True  # no box could have written it

    @property
    def subsection(self) -> str:
        return self.key.partition(".")[2].rpartition(".")[0]

    @property
    def kind(self) -> str:
        """The key, with `*` for its subsection."""
        parts = self.key.split(".")
        return f"{parts[0]}.*.{parts[-1]}" if len(parts) > 2 else self.key


def host_git(*words: str, git_dir: str = os.devnull, stdin: bytes = b"", may_fail: bool = False) -> str:
    """What git prints; nothing if it is not installed. Only for a git directory that no box could write."""
    git = find_program("git")
    if git is None:
        return ""
    env = {name: os.environ[name] for name in CONFIG_VARIABLES if name in os.environ} | {"GIT_DIR": git_dir}
    try:
        result = subprocess.run([git, *words], cwd="/", env=env, input=stdin, capture_output=True, timeout=GIT_SECONDS)
    except subprocess.TimeoutExpired:
        fix = "check that each file that your git config includes is a plain file"
        raise Problem("git_failed", f"git gave no answer in {GIT_SECONDS} seconds", fix=fix) from None
    if result.returncode and not may_fail:
        message = f"git says: {result.stderr.decode(errors='replace').strip()}"
        raise Problem("git_failed", message, fix="repair that, so that `git status` works here", status=BAD_INPUT)
    return "" if result.returncode else os.fsdecode(result.stdout)


def parse_config(path: str, watch: Watch) -> list[Entry]:
    """The entries of one file that a box could have written. Git gets its bytes alone, and includes nothing."""
    if os.path.islink(watch(path)) or not os.path.isfile(path):
        return []
    return parse_config_bytes(read_bytes(path, MAX_CONFIG_BYTES, follow=False) or b"", path)


def parse_config_bytes(data: bytes, origin: str = "") -> list[Entry]:
    """It has no entries if git cannot read it."""
    listing = host_git("config", "--file", "-", "--no-includes", "--list", "-z", stdin=data, may_fail=True)
    return [Entry(*_key_and_value(item), origin, trusted=False) for item in listing.split("\0")[:-1]]


def read_config(watch: Watch, git_dir: str = os.devnull, common_dir: str = os.devnull) -> list[Entry]:
    """All that is in force in a repository that no box could write, or else outside any."""
    defaults = ("/etc/gitconfig", os.path.expanduser("~/.gitconfig"), _xdg_file("config"))
    named = (os.environ.get("GIT_CONFIG_GLOBAL"), os.environ.get("GIT_CONFIG_SYSTEM"))
    own = (f"{common_dir}/config", f"{git_dir}/config.worktree")
    for path in filter(None, (*defaults, *named, *own, find_program("git") or "/usr/bin/git")):
        watch(path)
    fields = host_git("config", "--list", "--show-origin", "-z", git_dir=git_dir).split("\0")
    entries: list[Entry] = []
    trusted: dict[str, bool] = {}
    lured: set[str] = set()  # files that a box could have had included, to read them
    for source, item in zip(fields[::2], fields[1::2], strict=False):
        origin = watch(source.removeprefix("file:"))
        if origin not in trusted:
            trusted[origin] = is_within(os.path.normpath(origin), common_dir) or not ever_exposed(origin, watch)
        entry = Entry(*_key_and_value(item), origin, trusted[origin])
        is_lured = os.path.realpath(origin) in lured
        if entry.kind in ("include.path", "includeif.*.path"):
            included = watch(os.path.join(os.path.dirname(origin), os.path.expanduser(entry.value)))
            if entry.subsection.startswith("onbranch:"):
                watch(f"{git_dir}/HEAD")
            if is_lured or not entry.trusted:
                lured.add(os.path.realpath(included))
        elif not is_lured:
            entries.append(entry)
        elif entry.key.startswith("user."):  # dotfiles often include the identity from a file beside them
            entries.append(entry._replace(trusted=False))
    return entries


def last_value(entries: Iterable[Entry], key: str) -> str | None:
    return {entry.key: entry.value for entry in entries}.get(key)


def user_settings(entries: list[Entry], watch: Watch) -> GitSettings:
    defaults = [Entry("core.excludesfile", _xdg_file("ignore")), Entry("core.attributesfile", _xdg_file("attributes"))]
    return settings_from([*defaults, *entries], "/", watch)


def settings_from(entries: list[Entry], work_tree: str, watch: Watch) -> GitSettings:
    def content(key: str) -> str | None:
        name = last_value((entry for entry in entries if entry.trusted), key)
        if name is None:
            return None
        path = resolve(watch(os.path.join(work_tree, os.path.expanduser(name))), watch)
        if not (path and os.path.isfile(path) and os.access(path, os.R_OK)):
            return None
        return os.fsdecode(read_bytes(path, follow=False) or b"")

    kept = [safe for entry in entries if (safe := _for_box(entry))]
    if "lfs" in _filters(entries) and _has_lfs(watch):
        kept += [Entry(key, value) for key, value in LFS_FILTER.items()]
    return GitSettings(render(kept), content("core.excludesfile"), content("core.attributesfile"))


def missing_filters(entries: list[Entry], watch: Watch) -> tuple[str, ...]:
    return tuple(name for name in _filters(entries) if name != "lfs" or not _has_lfs(watch))


def render(entries: Iterable[Entry]) -> str:
    lines, last = [], ""
    for entry in entries:
        section, *middle, name = entry.key.split(".")
        if (heading := f"[{section} {quoted(entry.subsection)}]" if middle else f"[{section}]") != last:
            lines.append(last := heading)
        lines.append(f"\t{name} = {quoted(entry.value)}")
    return "".join(f"{line}\n" for line in lines)


def _for_box(entry: Entry) -> Entry | None:
    kind, value = entry.kind, without_credentials(entry.value) if entry.kind in URL_KEYS else entry.value
    allowed = kind in PLAIN_KEYS or kind in URL_KEYS or (kind == "submodule.*.update" and value in SUBMODULE_UPDATES)
    subsection = without_credentials(entry.subsection)  # a URL in `url.*`, and at times in `remote.*`
    if not allowed or value is None or subsection is None:
        return None
    return Entry(kind.replace("*", subsection), value)


def _filters(entries: list[Entry]) -> list[str]:
    kinds = ("filter.*.clean", "filter.*.smudge", "filter.*.process")
    return sorted({entry.subsection for entry in entries if entry.kind in kinds})


def _has_lfs(watch: Watch) -> bool:
    program = find_program("git-lfs")
    watch(program or "/usr/bin/git-lfs")
    return program is not None


def _key_and_value(item: str) -> tuple[str, str]:
    key, has_value, value = item.partition("\n")
    return key, value if has_value else "true"


def _xdg_file(name: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)
