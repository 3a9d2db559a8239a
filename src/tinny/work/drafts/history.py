"""One repository of a draft beside the user's: what the draft did in it, and how that gets across."""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from functools import cached_property

from tinny.guest.git_side import Side, State, lines
from tinny.host.git import Repository, quoted
from tinny.work.drafts.private import share_lfs, start_of
from tinny.work.git.host_side import host_side
from tinny.work.git.merge import REMOTES
from tinny.work.saved.tree import Change, Entry


class DraftHistory:
    def __init__(self, private: Repository) -> None:
        self.private = private
        self._at_start = private.replace(git_dir=start_of(private), common_dir=start_of(private))
        with host_side(private) as side:
            self.now: State = side.read(with_index=False)
            with host_side(self._at_start) as start:
                self.start: State = start.read(with_index=False)
            new = dict(self.now.refs.items() - self.start.refs.items())
            new |= {f"refs/stash/{n}": tip for n, tip in enumerate(self.now.stashes) if tip not in self.start.stashes}
            # The branches, tags and stashes that landing HEAD would not bring along.
            self.others = {
                name: tip
                for name, tip in sorted(new.items())
                if not name.startswith((REMOTES, "refs/tinny/pins/", "refs/tinny-undo/"))
                and (name.startswith("refs/tags/") or _count(side, tip, self.now.tip))
            }
            self.commits = _count(side, self.now.tip, self.start.tip)

    @cached_property
    def first_index(self) -> dict[str, str]:
        """`now` and `start` come without theirs, which is slow to read and seldom needed."""
        with host_side(self._at_start) as start:
            return start.read().index or {}

    @property
    def moved(self) -> bool:
        return self.now.tip not in ("", self.start.tip)

    def subjects(self, limit: int) -> list[str]:
        """Of its newest commits, each after its short id."""
        if not self.commits:
            return []
        span = [self.now.tip, *([f"^{self.start.tip}"] if self.start.tip else [])]
        with host_side(self.private) as side:
            listed = side.git("rev-list", f"-{limit}", "--format=%h %s", *span, "--")
        return listed.split("\n")[1::2]


def _count(side: Side, tip: str, known: str) -> int:
    return int(side.git("rev-list", "--count", tip, *([f"^{known}"] if known else []), "--")) if tip else 0


class Bridge:
    """The user's git with the objects of both. What it makes is the draft's until `send`."""

    def __init__(self, side: Side, private: Repository) -> None:
        self.side, self._private = side, private
        self._env = {
            "GIT_OBJECT_DIRECTORY": f"{private.git_dir}/objects",
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(f"{side.common_dir}/objects"),
        }

    def git(self, *words: str, feed: str = "", check: bool = True, **env: str) -> str:
        return self.side.git(*words, feed=feed, into=None, check=check, **self._env, **env)

    def holds(self, tip: str, commit: str) -> bool:
        """Whether the history of `tip` has `commit`. An empty one is that of an unborn branch."""
        return not commit or bool(tip and not self.git("rev-list", "-1", commit, f"^{tip}", "--"))

    def changes(self, old: str, new: str) -> list[Change]:
        """Between two commits or trees, in the form of `tree.changes`."""
        ends = [each or self.git("hash-object", "-t", "tree", "--stdin").strip() for each in (old, new)]
        rows = self.git("diff-tree", "-t", "-z", "--no-renames", "--ignore-submodules=none", *ends, "--").split("\0")[
            :-1
        ]
        found: dict[str, Change] = {}
        for row, path in zip(rows[::2], rows[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = row[1:].split(" ")
            half = found.get(path, Change(path, None, None))  # a file that becomes a folder has two rows
            found[path] = Change(path, half.old or _entry(old_mode, old_id), half.new or _entry(new_mode, new_id))
        return list(found.values())

    def read_blob(self, name: str) -> bytes:
        return self.git("cat-file", "blob", name).encode(errors="surrogateescape")

    def write_blob(self, data: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", feed=data.decode(errors="surrogateescape")).strip()

    def commit(self, index: str, parents: list[str], message: str) -> str:
        """Of the index file `index`, in the user's name if git knows it."""
        tree = self.git("write-tree", "--missing-ok", GIT_INDEX_FILE=index).strip()
        known = {part: self.git("config", f"user.{part}", check=False).strip() for part in ("name", "email")}
        env = {f"GIT_{role}_{p.upper()}": known[p] for role in ("AUTHOR", "COMMITTER") for p in known if known[p]}
        words = [word for parent in parents if parent for word in ("-p", parent)]
        return self.git("commit-tree", "--no-gpg-sign", "-m", message, *words, tree, feed="", check=True, **env).strip()

    def send(self, objects: Collection[str], user: State) -> None:
        """Give the user's repository these, and all that they lead to."""
        wanted = lines([*objects, *(f"^{tip}" for tip in {*user.refs.values(), user.tip} if tip)])
        with tempfile.TemporaryFile(dir=self._private.git_dir) as pack:
            self.side.git("pack-objects", "-q", "--revs", "--stdout", feed=wanted, into=pack, check=True, **self._env)
            pack.seek(0)
            self.side.git("index-pack", "--stdin", feed=pack)
        share_lfs(self._private.git_dir, self.side.common_dir)


def _entry(mode: str, name: str) -> Entry | None:
    return Entry(int(mode, 8), name) if int(mode, 8) else None
