"""Run git on a repository of the user's and a draft's at once, and bring objects across."""

from __future__ import annotations

import tempfile
from collections.abc import Collection

from tinny.guest.git_side import Side, State, lines
from tinny.host.git import Repository, quoted
from tinny.work.drafts.private import share_lfs
from tinny.work.saved.tree import Change, Entry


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
        listing = self.git("diff-tree", "-t", "-z", "--no-renames", "--ignore-submodules=none", *ends, "--")
        rows = listing.split("\0")[:-1]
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
