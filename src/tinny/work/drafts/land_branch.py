"""Work out a branch that holds a draft's commits, and one more with what it changed and did not commit."""

from __future__ import annotations

import os
import stat
import tempfile

from tinny.base.problem import Problem
from tinny.work.drafts.export import write_all
from tinny.work.drafts.history import Bridge, DraftHistory
from tinny.work.drafts.land_git import GitLanding, keep_others
from tinny.work.drafts.trees import folders_above
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, below, children, entry_at

GITLINK = 0o160000
_RULES = (".gitignore", ".gitattributes")


def branch_name(name: str) -> str:
    return f"draft/{name}"


def plan_branch(
    name: str, history: DraftHistory, bridge: Bridge, store: Store, top: Entry | None, changed: dict[str, Entry | None]
) -> tuple[GitLanding, list[str]]:
    """`top` is the draft's work tree, and `changed` its files, or links to commits. Returns also the ignored ones."""
    user, ref, tip = bridge.side.read(), f"refs/heads/{branch_name(name)}", history.now.tip
    landing = keep_others(name, history, user)
    with tempfile.TemporaryDirectory(dir=history.private.git_dir) as folder:
        index, files = f"{folder}/index", f"{folder}/files"
        links = {path: entry for path, entry in changed.items() if entry and entry.mode == GITLINK}
        _export(store, top, {path: entry for path, entry in changed.items() if entry and path not in links}, files)

        def git(*words: str, paths: list[str], check: bool = True) -> str:
            env = {"GIT_INDEX_FILE": index, "GIT_WORK_TREE": files, "GIT_LITERAL_PATHSPECS": "0"}
            env["PATH"] = os.environ.get("PATH", os.defpath)  # for the user's own filters
            return bridge.git("-C", files, *words, feed="".join(f"{path}\0" for path in paths), check=check, **env)

        git("read-tree", tip or "--empty", paths=[])
        before, tracked = git("write-tree", "--missing-ok", paths=[]), set(git("ls-files", "-z", paths=[]).split("\0"))
        new = [f"./{path}" for path, entry in changed.items() if entry and path not in tracked and path not in links]
        listing = git("check-ignore", "--no-index", "-z", "--stdin", paths=new, check=False)
        ignored = {path[2:] for path in listing.split("\0")[:-1]}
        git("update-index", "--force-remove", "-z", "--stdin", paths=[path for path in changed if not changed[path]])
        wanted = [path for path, entry in changed.items() if entry and path not in ignored and path not in links]
        git("update-index", "--add", "--replace", "-z", "--stdin", paths=wanted)
        bridge.side.edit_index(index, {path: f"160000 {links[path].key} 0 " for path in links if path in tracked})
        if git("write-tree", "--missing-ok", paths=[]) != before:
            tip = bridge.commit(index, [tip], f"Add what the draft {name} left uncommitted")
    if tip not in ("", history.start.tip):
        landing.tip = user.refs.get(ref, tip)  # an earlier try may have made it
        if bridge.changes(landing.tip, tip) or not bridge.holds(landing.tip, history.now.tip):
            fix = f"rename it with `git branch -m {branch_name(name)} NEW`, or delete it"
            raise Problem("branch_exists", f"there is a branch {branch_name(name)} already", fix=fix)
        landing.change.refs[ref] = (user.refs.get(ref, ""), landing.tip)
        landing.objects.add(landing.tip)
    return landing, sorted(ignored)


def _export(store: Store, top: Entry | None, files: dict[str, Entry], folder: str) -> None:
    """With the rules that say how git takes them in."""
    os.mkdir(folder)
    wanted = dict(files)
    for above in {"", *(above for path in files for above in folders_above(path))}:
        inside = children(store, top and entry_at(store, top, above))
        wanted |= {below(above, rule): inside[rule] for rule in _RULES if rule in inside and not inside[rule].is_folder}
        wanted[above] = Entry(stat.S_IFDIR | 0o700)
    write_all(store, folder, [Change(path, None, entry) for path, entry in wanted.items()])
