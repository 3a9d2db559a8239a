"""Facts about the git repository that holds a folder, and about the user's git settings."""

from __future__ import annotations

import os

from tinny.base.cache import cached, forget
from tinny.base.paths import home, is_within, parents
from tinny.base.record import Record
from tinny.host.git_links import links_mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.config.endpoint import Endpoint

CONFIG_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class GitSettings(Record):
    """The part of the host's git config that may enter a box."""

    config: str = ""  # in git's own syntax
    excludes: str | None = None  # the content of core.excludesFile
    attributes: str | None = None  # the content of core.attributesFile
    signing: str = ""  # more config, for a box that has the SSH agent. A repository's is all that holds in it

    def files(self, folder: str) -> dict[str, str]:
        """The files, by name, that carry these settings when the box finds them in `folder`."""
        files = {"config": self.config}
        for key, content in (("excludesFile", self.excludes), ("attributesFile", self.attributes)):
            if content is not None:
                files[key] = content
                files["config"] += f"[core]\n\t{key} = {quoted(f'{folder}/{key}')}\n"
        return files


class Repository(Record):
    """All paths are real. It holds no secret, and nothing that changes with a commit."""

    work_tree: str
    git_dir: str
    common_dir: str
    settings: GitSettings = GitSettings()  # what it adds to the user's own
    object_folders: tuple[str, ...] = ()  # its own, then those of its alternates
    remotes: tuple[tuple[str, Endpoint, bool], ...] = ()  # the name, the place, and whether it is over SSH
    missing_filters: tuple[str, ...] = ()  # their programs stay outside
    reftable: bool = False
    foreign: bool = False  # a box or another user could have written its git directory: never run git on it
    vouched: bool = False  # a box could write its git directory, which tinny has made harmless since
    suspect_remotes: bool = False  # it has some that a box could have written, which are not in `remotes`
    contested: bool = False  # a running box can move its work tree
    submodules: tuple[Repository, ...] = ()  # at any depth
    vacant: tuple[str, ...] = ()  # the folders of the other gitlinks in its index
    links: str = ""  # the `links_mark` of its index, when those two were listed
    inner_work_trees: tuple[str, ...] = ()  # its other work trees that lie inside this one

    @property
    def dot_git(self) -> str:
        return f"{self.work_tree}/.git"


def quoted(text: str) -> str:
    """`text` as a value or a subsection in a git config file."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def find_repository(folder: str) -> Repository | None:
    """The repository whose work tree holds the real path `folder`."""
    user_home = home()
    for work_tree in (folder, *parents(folder)):
        if is_within(user_home, work_tree):
            break  # dotfiles
        if has_dot_git(work_tree):
            # A `.git` that a box left above this folder must not widen the project.
            found = repository_at(work_tree, accept_foreign=work_tree == folder)
            return None if found and found.vouched and work_tree != folder else found
    return None


def has_dot_git(folder: str) -> bool:
    return os.access(f"{folder}/.git/HEAD", os.F_OK) or os.path.isfile(f"{folder}/.git")


def repository_at(work_tree: str, *, accept_foreign: bool = False) -> Repository | None:
    """None if the `.git` there does not stand up to checking. To a box it is then a file like any other."""

    def inspect(watch: Watch) -> Repository | None:
        from tinny.host.git_layout import inspect_repository

        return inspect_repository(work_tree, watch, accept_foreign=accept_foreign)

    key = (work_tree, accept_foreign, _config_variables())
    found = cached("git-repository", key, inspect)
    if found and any(each.links and each.links != links_mark(each.git_dir) for each in (found, *found.submodules)):
        forget("git-repository")
        return cached("git-repository", key, inspect)
    return found


def look_git_settings() -> GitSettings:
    """The user's settings that hold in any folder."""

    def read(watch: Watch) -> GitSettings:
        from tinny.host.git_config import read_config, user_settings
        from tinny.host.git_signing import signing_config

        entries = read_config(watch)
        return user_settings(entries, watch).replace(signing=signing_config(entries, "/", watch))

    return cached("git-settings", _config_variables(), read)


def _config_variables() -> tuple[str | None, ...]:
    return tuple(map(os.environ.get, CONFIG_VARIABLES))
