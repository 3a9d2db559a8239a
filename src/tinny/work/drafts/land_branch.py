"""Work out a branch that holds a draft's commits, and one more with what it changed and did not commit."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Iterable

from tinny.base.files import make_folder
from tinny.base.problem import Problem
from tinny.host.writable import beyond_boxes
from tinny.work.drafts.bridge import Bridge
from tinny.work.drafts.export import write_all
from tinny.work.drafts.history import DraftHistory
from tinny.work.drafts.land_git import GitLanding, keep_others
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, Lookup, below, ways_to

GITLINK = 0o160000
_RULES = (".gitignore", ".gitattributes")


def branch_name(name: str) -> str:
    return f"draft/{name}"


def plan_branch(
    name: str, history: DraftHistory, bridge: Bridge, store: Store, top: Entry | None, changed: dict[str, Entry | None]
) -> tuple[GitLanding, list[str]]:
    """`top` is the draft's work tree, and `changed` its files, or links to commits. Returns also those left off."""
    user, ref, tip = bridge.side.read(), f"refs/heads/{branch_name(name)}", history.now.tip
    landing = keep_others(name, history, user)
    links = {path: entry for path, entry in changed.items() if entry and entry.mode == GITLINK}
    files = {path: entry for path, entry in changed.items() if entry and path not in links}
    with tempfile.TemporaryDirectory(dir=history.private.git_dir) as folder:
        stage = _Stage(bridge, folder, tip)
        _export(store, top, files, stage.files)
        left_off = stage.ignored(files) | stage.filtered(files, "lfs" not in history.private.missing_filters)
        stage.git("update-index", "--force-remove", "-z", "--stdin", paths=(p for p in changed if not changed[p]))
        stage.git("update-index", "--add", "--replace", "-z", "--stdin", paths=files.keys() - left_off)
        bridge.side.edit_index(stage.index, {p: f"160000 {links[p].key} 0 " for p in links.keys() & stage.tracked})
        if stage.tree() != stage.first_tree:
            tip = bridge.commit(stage.index, [tip], f"Add what the draft {name} left uncommitted")
    if tip not in ("", history.start.tip):
        landing.tip = user.refs.get(ref, tip)  # an earlier try may have made it
        if bridge.changes(landing.tip, tip) or not bridge.holds(landing.tip, history.now.tip):
            fix = f"rename it with `git branch -m {branch_name(name)} NEW`, or delete it"
            raise Problem("branch_exists", f"there is a branch {branch_name(name)} already", fix=fix)
        landing.change.refs[ref] = (user.refs.get(ref, ""), landing.tip)
        landing.objects.add(landing.tip)
    return landing, sorted(left_off)


class _Stage:
    """An index and a work tree in `folder`, for making one commit on top of `tip`."""

    def __init__(self, bridge: Bridge, folder: str, tip: str) -> None:
        self._bridge, self.index, self.files = bridge, f"{folder}/index", make_folder(f"{folder}/files")
        self.git("read-tree", tip or "--empty")
        self.first_tree, self.tracked = self.tree(), set(self.git("ls-files", "-z").split("\0"))

    def git(self, *words: str, paths: Iterable[str] = (), check: bool = True) -> str:
        env = {"GIT_INDEX_FILE": self.index, "GIT_WORK_TREE": self.files, "GIT_LITERAL_PATHSPECS": "0"}
        env["PATH"] = ":".join(filter(beyond_boxes, os.get_exec_path())) or os.defpath  # for git-lfs
        return self._bridge.git("-C", self.files, *words, feed="".join(f"{p}\0" for p in paths), check=check, **env)

    def tree(self) -> str:
        return self.git("write-tree", "--missing-ok")

    def ignored(self, paths: Iterable[str]) -> set[str]:
        new = (f"./{path}" for path in paths if path not in self.tracked)
        listing = self.git("check-ignore", "--no-index", "-z", "--stdin", paths=new, check=False)
        return {path[2:] for path in listing.split("\0")[:-1]}

    def filtered(self, paths: Iterable[str], has_lfs: bool) -> set[str]:
        """A filter may be a script in the project, which the draft can replace. Without it the content goes in raw."""
        fields = self.git("check-attr", "-z", "--stdin", "filter", paths=paths).split("\0")[:-1]
        harmless = ("unspecified", "unset", *(["lfs"] if has_lfs else []))
        return {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value not in harmless}


def _export(store: Store, top: Entry | None, files: dict[str, Entry], folder: str) -> None:
    """With the rules that say how git takes them in."""
    wanted, tree = dict(files), Lookup(top)
    for above in ways_to(files):
        inside = tree.children(store, above)
        wanted |= {below(above, rule): inside[rule] for rule in _RULES if rule in inside and not inside[rule].is_folder}
        wanted[above] = Entry(stat.S_IFDIR | 0o700)
    write_all(store, folder, [Change(path, None, entry) for path, entry in wanted.items()])
