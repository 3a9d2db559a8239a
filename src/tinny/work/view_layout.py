"""What goes into the private git directory of one work tree."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.files import list_folder
from tinny.guest.git_names import SPARE
from tinny.host.git import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.host.git import Repository
    from tinny.work.mirror import Layout

_WORK_TREE_REFS = ("bisect", "rewritten", "worktree")
# Owners and inodes differ in a box, and gc there would not see all that needs the borrowed objects.
_VIEW_CONFIG = "[core]\n\tbare = false\n\tcheckStat = minimal\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
_READ_ONLY_CONFIG = "[lfs]\n\tstorage = /tmp/.git-lfs\n"  # git-lfs writes even to answer `git status`
# The keeper may not have looked yet when `rm -rf .git` follows a commit, and to wait for it would make commits slow.
# So hard links go into a folder that is covered under `.git`. `git commit -a` has its index under the lock's name.
_SPARE_HOOK = """#!/bin/sh
[ "$1" = committed ] || exit 0
exec >/dev/null 2>&1
moved= detached=
while read -r _ _ ref; do
    case $ref in refs/heads/* | refs/tags/* | refs/stash) moved=1 ;; HEAD) detached=1 ;; esac
done
[ "$moved$detached" ] && cd '%s' && spare=%s && [ -d $spare ] || exit 0
[ "$moved" ] || { [ ! -d rebase-merge ] && [ ! -d rebase-apply ]; } || exit 0 # a rebase moves its branch in the end
cp -Rlf objects lfs refs logs packed-refs shallow config HEAD index sharedindex.* $spare
[ -f index.lock ] && ln -f index.lock $spare/index
exit 0
"""


def view_layout(repository: Repository, place: str, borrowed: list[str], *, writable: bool) -> Layout:
    """`place` and `borrowed` are where the box finds the view and the host's objects."""
    own, common = repository.git_dir, repository.common_dir
    files = repository.settings.files(place)
    files["config"] += _VIEW_CONFIG
    if writable:  # with nothing to commit to, this would only make `git status` fail
        files["config"] += "".join(f"[filter {quoted(n)}]\n\trequired = true\n" for n in repository.missing_filters)
    else:
        files["config"] += _READ_ONLY_CONFIG
    if repository.reftable and repository.foreign:
        files["config"] += "[extensions]\n\trefStorage = reftable\n"
    return {
        **{name: os.fsencode(text) for name, text in files.items()},
        **(_reftable_refs(repository) if repository.reftable else _file_refs(own, common)),
        "index": f"{own}/index",
        **{name: f"{own}/{name}" for name in list_folder(own) if name.startswith("sharedindex.")},
        "shallow": f"{common}/shallow",
        "info": {
            **{name: f"{common}/info/{name}" for name in ("exclude", "attributes", "grafts")},
            "sparse-checkout": f"{own}/info/sparse-checkout",
        },
        "objects": {"info": {"alternates": "".join(f"{folder}\n" for folder in borrowed).encode()}, "pack": {}},
        "hooks": {"reference-transaction": (_SPARE_HOOK % (place, SPARE)).encode()} if writable else {},
    }


def _file_refs(own: str, common: str) -> Layout:
    """Of the reflogs only the stash's is taken: the others can quote a URL with its credentials."""
    refs: Layout = {n: f"{common}/refs/{n}" for n in list_folder(f"{common}/refs") if not n.endswith(".lock")}
    return {
        "HEAD": f"{own}/HEAD",
        "ORIG_HEAD": f"{own}/ORIG_HEAD",
        "refs": refs | {name: f"{own}/refs/{name}" for name in _WORK_TREE_REFS},
        "packed-refs": f"{common}/packed-refs",  # after the loose ones, so that a ref being packed is in one of them
        "logs": {"refs": {"stash": f"{common}/logs/refs/stash"}},
    }


def _reftable_refs(repository: Repository) -> Layout:
    if repository.foreign:  # host git may not open it
        return {"HEAD": b"ref: refs/heads/.invalid\n", "refs": {}, "reftable": f"{repository.common_dir}/reftable"}

    def export(watch: Watch) -> dict[str, str]:
        from tinny.host.git_reftable import export_refs

        return export_refs(repository, watch)

    layout: Layout = {"refs": {}}
    for path, text in cached("git-reftable", repository.git_dir, export).items():
        *folders, name = path.split("/")
        folder = layout
        for part in folders:
            below = folder.setdefault(part, {})
            assert isinstance(below, dict)
            folder = below
        folder[name] = os.fsencode(text)
    return layout
