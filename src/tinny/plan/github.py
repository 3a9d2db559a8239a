"""What `host.githubCLI` adds: a placeholder for gh and git, and the hosts at which the gate makes it the token."""

from __future__ import annotations

import json

from tinny.config.endpoint import Endpoint
from tinny.host.git import quoted
from tinny.host.github import GITHUB, TOKEN_VARIABLES, GitHub, is_cloud, token_variables
from tinny.plan.secrets import placeholder_for
from tinny.plan.spec import CODE, Allowed, Grant, Secret, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.workspace import WorkspaceFacts

_WHY = "host.githubCLI"
_PLACEHOLDER = placeholder_for(_WHY)  # one for all logins: the host that is asked decides which token it stands for
_HELPER = f'!f() {{ test "$1" != get || printf "username=x-access-token\\npassword={_PLACEHOLDER}\\n"; }}; f'
# Archives, releases and LFS objects. Their addresses carry their own permission, so these get no token.
_DOWNLOADS = (
    "codeload.github.com lfs.github.com raw.githubusercontent.com objects.githubusercontent.com "
    "release-assets.githubusercontent.com github-cloud.githubusercontent.com github-cloud.s3.amazonaws.com"
).split()


def github_grant(github: GitHub, workspace: WorkspaceFacts) -> Grant:
    hosts = [login.host for login in github.logins]
    names = [token_variables(host)[0] for host in hosts]
    asked_for = (name for name, _ in workspace.definition.env if name in TOKEN_VARIABLES)
    values = dict.fromkeys((*names, *asked_for), _PLACEHOLDER)
    values |= {"GH_NO_UPDATE_NOTIFIER": "1"} | ({"GH_HOST": github.default_host} if github.default_host else {})
    account = {"oauth_token": _PLACEHOLDER}
    logins = {
        login.host: {**account, "user": user, "users": {user: account}, "git_protocol": "https"}
        for login in github.logins
        for user in [login.user or "x-access-token"]
    }
    return Grant(
        variables=tuple(Variable(name, value, _WHY) for name, value in values.items()),
        secrets=tuple(
            Secret(name, _PLACEHOLDER, login.source, _token_hosts(login.host), login_only=True)
            for name, login in zip(names, github.logins, strict=True)
        ),
        allowed=tuple(Allowed(Endpoint(host, 443), _WHY, CODE) for host in _DOWNLOADS if GITHUB in hosts),
        seeds=(  # JSON is YAML
            Seed(".config/gh/hosts.yml", "offer", json.dumps(logins)),
            Seed(".config/gh/config.yml", "offer", json.dumps({"version": "1", "aliases": dict(github.aliases)})),
        ),
        notices=github.notices,
    )


def credential_config(github: GitHub) -> str:
    """It needs no gh in the box."""
    hosts = (endpoint.host for login in github.logins for endpoint in _token_hosts(login.host))
    return "".join(f'[credential "https://{host}"]\n\thelper = {quoted(_HELPER)}\n' for host in hosts)


def _token_hosts(host: str) -> tuple[Endpoint, ...]:
    prefixes = ("", "api.", "uploads.", "gist.") if is_cloud(host) else ("",)
    return tuple(Endpoint(prefix + host, 443) for prefix in prefixes)
