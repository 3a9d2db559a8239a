"""Check the user's mounts against the host."""

from __future__ import annotations

import os
import stat

from tinny.base.paths import innermost, is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.options import MountOption
from tinny.host.links import resolve
from tinny.host.sensitive import is_system_folder, why_sensitive
from tinny.host.user import look_user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.host.project import Project

MAX_ENTRIES = 1_000_000  # searched for sockets, in one source
_PROTECTED = "/bin /boot /dev /etc /lib /lib32 /lib64 /libx32 /proc /run /sbin /sys /usr /var/run /workspace".split()
_SCRATCH = ("/tmp", "/var/tmp")
_ELSEWHERE = "choose a target such as /mnt/NAME"


def check_mount(mount: MountOption, projects: Sequence[Project], own: str | None = None) -> tuple[MountOption, ...]:
    """The mount with its real source, and after it those that keep any repository in it read-only.

    `own` is a folder of tinny's from which this box may mount.
    """
    roots = tuple(project.root for project in projects)
    source = resolve(mount.source, roots)
    for path in () if own and is_within(source, own) else dict.fromkeys((os.path.normpath(mount.source), source)):
        if reason := why_sensitive(path):
            fix = "mount only the file or folder that is needed; give a key with --secret"
            raise _refusal("mount_sensitive", f"{path} {reason}", fix)
    try:
        mode = os.lstat(source).st_mode
    except OSError as error:
        message = f"cannot mount {source}: {error.strerror}"
        raise _refusal("mount_missing", message, "create it, or correct the path") from None
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise _refusal("mount_special", f"{source} is not a regular file or a folder", "mount a file or a folder")
    mount = mount.replace(source=source)
    for project in projects:
        if mount.writable:
            _check_writing(source, project)
        _check_target(mount, project)
    repositories = _search(source) if stat.S_ISDIR(mode) else []
    if not mount.writable or (source == mount.target and any(is_within(source, root) for root in roots)):
        return (mount,)
    # Hooks and config there would run on the host at the user's next git command.
    return (mount, *(MountOption(path, mount.target + path.removeprefix(source)) for path in repositories))


def check_together(mounts: Sequence[MountOption], project: Project) -> None:
    """A missing mount point would be created on the host, and a link there would be followed."""
    by_target = {project.root: MountOption(project.root, project.root, writable=True)}
    for mount in mounts:
        if by_target.setdefault(mount.target, mount) != mount:
            raise _refusal("mount_target", f"two mounts have the target {mount.target}", "give each its own target")
    for mount in mounts:
        if not (around := innermost(by_target.keys() - {mount.target}, mount.target)):
            continue
        outer = by_target[around]
        point = outer.source + mount.target.removeprefix(outer.target)
        if point == mount.source:
            continue
        same_kind = os.path.isdir(point) if os.path.isdir(mount.source) else os.path.isfile(point)
        if not same_kind or os.path.realpath(point) != point:
            kind = "folder" if os.path.isdir(mount.source) else "file"
            message = f"the target {mount.target} lies in {outer.source}, which has no such {kind}"
            raise _refusal("mount_target", message, f"{_ELSEWHERE}, or make {point} a plain {kind} first")
        if os.path.isdir(point) and (repositories := _search(point)):
            raise _refusal("mount_target", f"the target {mount.target} would hide {repositories[0]}", _ELSEWHERE)


def _git_folders(project: Project) -> tuple[str, ...]:
    own = (project.repository.git_dir, project.repository.common_dir) if project.repository else ()
    return (f"{project.root}/.git", *own)


def _check_writing(source: str, project: Project) -> None:
    if is_system_folder(source):
        raise _refusal("mount_sensitive", f"{source} belongs to the system, so no box may write it", "mount it ro")
    git_folders = _git_folders(project)
    if ".git" in source.split("/") or any(is_within(source, git) or is_within(git, source) for git in git_folders):
        message = f"writing {source} would let the box change git's config and hooks"
        raise _refusal("mount_sensitive", message, "mount it ro, or mount only the folder that is to be written")


def _check_target(mount: MountOption, project: Project) -> None:
    target, root = mount.target, project.root
    git_folders = _git_folders(project)
    hidden: str | None
    if target == root or any(is_within(target, git) for git in git_folders):
        hidden = "the project" if target == root else "the project's git history"
    elif is_within(target, root):
        hidden = "git history" if ".git" in target.removeprefix(root).split("/") else None
    elif any(is_within(target, place) or is_within(place, target) for place in _PROTECTED):
        hidden = "a part of the box's system"
    elif any(is_within(place, target) for place in (*_SCRATCH, look_user().home)):
        hidden = "the box's home or temporary folder"
    else:
        # A folder above the project, at its own path, hides nothing: the project is mounted on top of it.
        above = any(is_within(place, target) for place in (root, *git_folders))
        hidden = "the project" if above and mount.source != target else None
    if hidden:
        raise _refusal("mount_target", f"the target {target} is protected: it would hide {hidden}", _ELSEWHERE)


def _search(source: str) -> list[str]:
    """Refuse a folder that holds a socket, which even a read-only mount leaves open. Return each `.git` in it."""
    repositories, folders, seen = [], [source], 0
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if (seen := seen + 1) > MAX_ENTRIES:
                        message = f"{source} holds more than {MAX_ENTRIES:,} files, too many to search for sockets"
                        raise _refusal("mount_too_large", message, "mount the folders in it that are needed")
                    if entry.is_symlink():
                        continue
                    if entry.name == ".git":
                        repositories.append(entry.path)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif not entry.is_file(follow_symlinks=False) and _is_socket(entry):
                        message = f"{source} holds the socket {entry.path}, which would be a way out of the box"
                        raise _refusal("mount_socket", message, "remove it, or mount a folder that has none")
        except OSError:
            continue  # it has gone, or is closed to this user and so to the box
    return sorted(repositories)


def _is_socket(entry: os.DirEntry[str]) -> bool:
    try:
        return stat.S_ISSOCK(entry.stat(follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return False


def _refusal(code: str, message: str, fix: str) -> Problem:
    return Problem(code, message, fix=fix, status=BAD_INPUT)
