"""What git in the box needs besides its view: the user's settings, and a way to the remotes."""

from __future__ import annotations

from tinny.plan.spec import CODE, Allowed, Grant, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts

_FROM_HOST = ".config/git/host"
# Git 3 would use reftable, and tinny cannot make such a repository harmless.
_CONFIG = "[init]\n\tdefaultRefFormat = files\n[include]\n\tpath = host/config\n"
_IDENTITY_VARIABLES = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL")
_DESKTOP_EDITORS = "bbedit code codium cursor emacsclient gedit gvim idea kate mate mvim open subl zed".split()


def is_desktop_editor(variable: Variable) -> bool:
    """Whether this variable would have git in a box fail, or wait, for a window on the host."""
    words = [word.strip("'\"").rpartition("/")[2] for word in variable.value.split()]
    return variable.name in ("EDITOR", "VISUAL") and any(word in ("--wait", *_DESKTOP_EDITORS) for word in words)


def git_grant(facts: Facts) -> Grant:
    repositories = facts.repositories
    return Grant(
        seeds=(
            *(Seed(f"{_FROM_HOST}/{name}", "write", text) for name, text in facts.git.files(f"~/{_FROM_HOST}").items()),
            Seed(".config/git/config", "create", _CONFIG),
            Seed(".gitconfig", "create"),  # git reads it later, and `git config --global` writes it if it exists
        ),
        variables=tuple(
            Variable(name, facts.environ[name], "git identity") for name in _IDENTITY_VARIABLES if name in facts.environ
        ),
        allowed=tuple(
            Allowed(endpoint, f"git remote {name}", CODE, fetch_only=not over_ssh)
            for each in repositories
            for name, endpoint, over_ssh in each.remotes
            if facts.ssh_agent or not over_ssh  # without the user's keys, only a stranger's would open it
        ),
        notices=tuple(
            f"a box or another user could have written {each.common_dir}, so its history is read-only "
            "and its remotes need `tinny allow`"
            if each.foreign
            else f"a box could have written remotes of {each.work_tree}, so they need `tinny allow`"
            for each in repositories
            if each.foreign or each.suspect_remotes
        ),
    )
