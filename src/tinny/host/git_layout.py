"""Work out where the parts of a repository lie, believing nothing that a box could have written."""

from __future__ import annotations

import codecs
import os
from typing import TYPE_CHECKING

from tinny.base.cache import unwatched
from tinny.base.files import list_folder, read_bytes
from tinny.base.paths import is_within
from tinny.host.git import Repository, has_dot_git
from tinny.host.git_config import Entry, host_git, last_value, missing_filters, parse_config, read_config, settings_from
from tinny.host.git_links import links_mark
from tinny.host.git_remotes import follow_remotes
from tinny.host.git_signing import signing_config
from tinny.host.git_trust import contested, resolve, suspects, untouched, vouched_at

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_MAX_POINTER_BYTES = 1 << 16
_MAX_OBJECT_BYTES, _MAX_OTHER_BYTES = 4 << 30, 256 << 20
_MAX_FOREIGN_SUBMODULES = 200
_MAX_DEPTH = 64
_GITLINK_MODE = "160000 "


def inspect_repository(
    work_tree: str, watch: Watch, *, accept_foreign: bool, parent: Repository | None = None
) -> Repository | None:
    dot_git = f"{work_tree}/.git"
    # The folder itself changes with each commit.
    watch(f"{dot_git}/config" if os.path.isdir(dot_git) else dot_git)
    git_dir = _git_dir(work_tree, watch)
    if git_dir is None:
        return None
    is_linked = git_dir != dot_git and os.path.basename(os.path.dirname(git_dir)) == "worktrees"
    is_linked = is_linked and os.path.lexists(f"{git_dir}/commondir")
    common_dir = os.path.dirname(os.path.dirname(git_dir)) if is_linked else git_dir
    watch(f"{common_dir}/config")
    if not (os.path.lexists(f"{git_dir}/HEAD") and os.path.isdir(f"{common_dir}/objects")):
        watch(git_dir)
        return None
    vouched = bool(vouched_at(common_dir, watch))
    # Being touched lasts until it is vouched for, so that refusal need not be looked at again after each box.
    if not accept_foreign and not untouched(common_dir, unwatched):
        return None
    users = read_config(watch)
    foreign = not untouched(common_dir, watch) or not _is_users(common_dir, work_tree, users)
    if foreign:
        in_sight = git_dir == dot_git or (parent is not None and is_within(git_dir, parent.git_dir))
        if not (in_sight or untouched(dot_git, watch)) or contested(common_dir, watch) or not _is_plain(common_dir):
            return None
    if git_dir != dot_git and not _points_back(git_dir, work_tree, is_linked, watch):
        return None

    if foreign:
        entries = [*users, *parse_config(f"{common_dir}/config", watch)]
    else:
        entries = read_config(watch, git_dir, common_dir)
    is_suspect = suspects(common_dir, watch)
    entries = [each._replace(trusted=False) if is_suspect(each.value) else each for each in entries]
    entries, remotes = follow_remotes(entries, watch)
    reftable = last_value(entries, "extensions.refstorage") == "reftable"
    signing = signing_config(entries, work_tree, watch)
    repository = Repository(
        work_tree,
        git_dir,
        common_dir,
        settings=settings_from(_without(entries, users), work_tree, watch).replace(signing=signing),
        object_folders=(f"{common_dir}/objects",) if foreign else _object_folders(common_dir, watch),
        remotes=remotes,
        missing_filters=missing_filters(entries, watch),
        reftable=reftable,
        foreign=foreign,
        vouched=vouched,
        suspect_remotes=any(each.kind == "remote.*.url" and not each.trusted for each in _without(entries, users)),
        contested=contested(dot_git, watch),
        inner_work_trees=() if foreign else _inner_work_trees(work_tree, common_dir, watch),
    )
    return _with_submodules(repository, watch)


def _without(entries: list[Entry], users: list[Entry]) -> list[Entry]:
    """What a repository adds. After it sets a key, the user's later entries for that key stay, to keep their turn."""
    shared, own_keys, own = set(users), set(), []
    for entry in entries:
        if entry not in shared or entry.key in own_keys:
            own_keys.add(entry.key)
            own.append(entry)
    return own


def _lines(path: str) -> list[str]:
    if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    if os.path.getsize(path) > _MAX_POINTER_BYTES:
        return []
    text = os.fsdecode(read_bytes(path, follow=False) or b"")
    return [] if "\0" in text else [line for line in text.replace("\r\n", "\n").split("\n") if line]


def _git_dir(work_tree: str, watch: Watch) -> str | None:
    """Where `.git` says that it is."""
    dot_git = f"{work_tree}/.git"
    if os.path.isdir(dot_git):
        return resolve(dot_git, watch)
    line = next(iter(_lines(dot_git)), "")
    return resolve(os.path.join(work_tree, line[8:]), watch) if line.startswith("gitdir: ") else None


def _points_back(git_dir: str, work_tree: str, is_linked: bool, watch: Watch) -> bool:
    """Whether a git directory that lies elsewhere agrees that this is its work tree."""
    if is_linked:
        return _work_tree_of(git_dir, watch) == work_tree
    entries = [*parse_config(f"{git_dir}/config", watch), *parse_config(f"{git_dir}/config.worktree", watch)]
    if named := last_value(entries, "core.worktree"):
        return resolve(os.path.join(git_dir, named), watch) == work_tree
    # `--separate-git-dir` leaves no pointer back, so it counts only if no box could have written the `.git`.
    return os.path.basename(git_dir) != ".git" and untouched(f"{work_tree}/.git", watch)


def _work_tree_of(linked_git_dir: str, watch: Watch) -> str | None:
    lines = _lines(watch(f"{linked_git_dir}/gitdir"))
    return resolve(os.path.dirname(os.path.join(linked_git_dir, lines[0])), watch) if lines else None


def _inner_work_trees(work_tree: str, common_dir: str, watch: Watch) -> tuple[str, ...]:
    folder = watch(f"{common_dir}/worktrees")
    others = (_work_tree_of(f"{folder}/{name}", watch) for name in list_folder(folder))
    return tuple(other for other in others if other and other != work_tree and is_within(other, work_tree))


def is_too_large(path: str, size: int) -> bool:
    """For a file in a git directory. The host reads or copies all but objects, and a sparse one costs a box nothing."""
    return size > (_MAX_OBJECT_BYTES if "/objects/" in path else _MAX_OTHER_BYTES)


def _is_plain(git_dir: str) -> bool:
    """Whether all that the host would copy or mount from a foreign git directory is what it seems, and in bounds."""
    folders = [(git_dir, 0)]
    try:
        for folder, depth in folders:  # grows on the way
            for entry in list(os.scandir(folder)):
                if (
                    entry.is_symlink()
                    or depth > _MAX_DEPTH
                    or is_too_large(entry.path.removeprefix(git_dir), entry.stat().st_size)
                ):
                    return False
                if entry.is_dir() and not (entry.name == "hooks" and depth == 0):
                    folders.append((entry.path, depth + 1))
    except OSError:
        return False
    return True


def _is_users(common_dir: str, work_tree: str, users: list[Entry]) -> bool:
    """As git itself decides it."""
    safe = {os.path.expanduser(entry.value) for entry in users if entry.trusted and entry.key == "safe.directory"}
    below = any(name.endswith("/*") and is_within(work_tree, name[:-2]) for name in safe)
    return os.stat(common_dir).st_uid == os.getuid() or below or not safe.isdisjoint(("*", work_tree))


def _object_folders(common_dir: str, watch: Watch) -> tuple[str, ...]:
    own = resolve(f"{common_dir}/objects", watch)
    folders = [own] if own else []
    for folder in folders:  # grows on the way
        for line in _lines(watch(f"{folder}/info/alternates")) if untouched(folder, watch) else ():
            name = os.fsdecode(codecs.escape_decode(os.fsencode(line[1:-1]))[0]) if line.startswith('"') else line
            other = None if line.startswith("#") else resolve(os.path.join(folder, name), watch)
            if other is None or other in folders:
                continue
            if not os.path.isdir(other):
                watch(other)
            elif not contested(other, watch):
                watch(f"{other}/info")  # notices that the folder has gone
                folders.append(other)
    return tuple(folders)


def gitlinks(git_dir: str) -> list[str]:
    """The paths of the submodules in its index."""
    words = ("-c", "core.fsmonitor=false", "--work-tree=/", "ls-files", "--stage", "-z")
    index = host_git(*words, "--sparse", git_dir=git_dir, may_fail=True)
    index = index or host_git(*words, git_dir=git_dir, may_fail=True)  # before git 2.35
    return [line.partition("\t")[2] for line in index.split("\0") if line.startswith(_GITLINK_MODE)]


def _with_submodules(repository: Repository, watch: Watch) -> Repository:
    listing = watch(f"{repository.work_tree}/.gitmodules")
    if repository.foreign:  # only says where to look, inside the work tree
        names = [entry.value for entry in parse_config(listing, watch) if entry.kind == "submodule.*.path"]
        names = names[: _MAX_FOREIGN_SUBMODULES if listing.count("/") < _MAX_DEPTH else 0]
    else:
        repository = repository.replace(links=links_mark(repository.git_dir))
        names = gitlinks(repository.git_dir)
    found: list[Repository] = []
    vacant = []
    for work_tree in (f"{repository.work_tree}/{name}" for name in dict.fromkeys(names)):
        if {".git", ".."} & {*work_tree.removeprefix(repository.work_tree).split("/")}:
            continue
        if os.path.realpath(work_tree) != work_tree:
            watch(f"{repository.git_dir}/index")  # no box starts until one of the two changes
            vacant.append(watch(work_tree))
        elif not has_dot_git(work_tree):
            watch(f"{work_tree}/.git")
            vacant.append(work_tree)
        elif module := inspect_repository(work_tree, watch, accept_foreign=True, parent=repository):
            found += [module.replace(submodules=()), *module.submodules]
        else:
            vacant.append(work_tree)
    return repository.replace(submodules=tuple(found), vacant=() if repository.foreign else tuple(vacant))
