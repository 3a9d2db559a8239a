"""What Pi needs in the box: the host's set-up, placeholders for its keys, and the project's sessions."""

from __future__ import annotations

from tinny.base.digest import digest
from tinny.base.paths import is_within, parents
from tinny.base.pi_layout import session_folder_name
from tinny.config.endpoint import endpoint_of
from tinny.host.pi import AGENT_FOLDER, SESSIONS_VARIABLE, PiFacts, key_prefix
from tinny.plan.secrets import placeholder_for
from tinny.plan.spec import MODELS, Allowed, Cover, Grant, Link, Mount, Secret, Seed, SessionCopy, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from tinny.config.endpoint import Endpoint
    from tinny.host.agent import AgentFacts
    from tinny.host.pi import Provider
    from tinny.plan.facts import Facts

_SESSIONS = "/run/tinny/pi-sessions"
_AWS_NOTICE = "AWS access keys are withheld and work only outside a box; for Bedrock, set AWS_BEARER_TOKEN_BEDROCK"


def pi_grant(facts: Facts, found: AgentFacts) -> Grant:
    by_project = [pi for pi in found.adapted if isinstance(pi, PiFacts)]
    pi = by_project[0]
    given = {name for name, _ in (*facts.options.env, *facts.options.secrets)}
    from_variables = _variables_grant(facts.environ, pi, given)
    keys = from_variables + _files_grant(facts.environ, pi, given, {secret.name for secret in from_variables.secrets})
    keys += _hosts_grant(facts.environ, pi, keys.secrets, isolated=found.isolated)
    if not keys.secrets and facts.environ.get("AWS_SECRET_ACCESS_KEY") and "AWS_SECRET_ACCESS_KEY" not in given:
        keys += Grant(notices=(_AWS_NOTICE,))  # with no other key, they were probably meant for Bedrock
    shown = sessions = Grant()
    for project, own in zip(found.projects, by_project, strict=True):
        there = facts.replace(project=project)
        shown += _shown_grant(there, own) + Grant(notices=own.notices)
        # A variable moves the sessions of all projects to one folder, and only the first's can be kept there.
        if not found.isolated and (own is pi or not (pi.sessions_moved or own.sessions_moved)):
            sessions += _sessions_grant(there, own)
    return shown + keys + sessions


def _endpoints(urls: Iterable[str | None]) -> tuple[Endpoint, ...]:
    return tuple(dict.fromkeys(filter(None, (endpoint_of(url) for url in urls if url))))


def provider_hosts(provider: Provider, environ: Mapping[str, str]) -> tuple[Endpoint, ...]:
    made = [before + environ[name] + after for before, name, after in provider.url_variables if environ.get(name)]
    return _endpoints((*(made[:1] or provider.urls), *provider.own_urls))


def _variables_grant(environ: Mapping[str, str], pi: PiFacts, given: set[str]) -> Grant:
    """The keys that Pi takes from variables of its own accord."""
    hosts: dict[str, tuple[Endpoint, ...]] = {}
    for provider in pi.providers:
        for name in provider.key_variables:
            if environ.get(name) and name not in given:
                hosts[name] = (*hosts.get(name, ()), *provider_hosts(provider, environ))
    # Not the variable's usual placeholder, which another agent in the box may hold without the prefix.
    texts = {name: key_prefix(environ[name]) + placeholder_for(f"pi ${name}") for name in hosts}
    secrets = tuple(
        Secret(name, texts[name], ("env", name), tuple(dict.fromkeys(own)), True) for name, own in hosts.items() if own
    )
    return Grant(
        secrets=secrets,
        variables=tuple(Variable(secret.name, secret.placeholder, "a placeholder") for secret in secrets),
        notices=tuple(f"{n} is withheld: name its host with `--secret {n}=HOST`" for n in hosts if not hosts[n]),
    )


def _files_grant(environ: Mapping[str, str], pi: PiFacts, given: set[str], bound: set[str]) -> Grant:
    """The box's copies of Pi's files. A key that cannot be bound becomes a reference to a variable."""
    providers = {provider.name: provider for provider in pi.providers}
    files, secrets, notices = dict(pi.files), [], []
    for key in pi.keys:
        hosts = provider_hosts(providers[key.provider], environ) if key.provider else _endpoints([key.url])
        missing = [name for name in key.variables if not environ.get(name)]
        variable = (missing or key.variables or [key.name])[0]
        if hosts and not missing and variable not in given:
            before = key.before or (key_prefix(environ[variable]) if key.variables else "")
            text = before + placeholder_for(f"pi {key.name}") + key.after
            secrets.append(Secret(key.name, text, key.source, hosts, model=key.provider is not None))
        else:
            text = f"${{{variable}}}"
            if not (missing or variable in given or variable in bound):
                export = "" if key.variables else f"export it as {variable}, and "
                notices.append(f"{key.what} is withheld: {export}name its host with `--secret {variable}=HOST`")
        files = {name: content.replace(f"\\u0000{key.name}\\u0000", text) for name, content in files.items()}
    seeds = tuple(Seed(f"{AGENT_FOLDER}/{name}", "merge", content) for name, content in files.items())
    return Grant(seeds=seeds, secrets=tuple(secrets), notices=tuple(notices))


def _hosts_grant(environ: Mapping[str, str], pi: PiFacts, secrets: tuple[Secret, ...], *, isolated: bool) -> Grant:
    """The hosts that need no key, and the variables that say where and how to reach a provider."""
    with_key = {secret.name for secret in secrets} | {key.provider for key in pi.keys}
    allowed, variables = [], []
    for provider in pi.providers:
        urls = [*provider.own_urls, *(environ.get(name) for before, name, _ in provider.url_variables if not before)]
        if any(urls) or not with_key.isdisjoint((provider.name, *provider.key_variables)):
            allowed += [Allowed(host, f"Pi's provider {provider.name}", MODELS) for host in _endpoints(urls)]
            names = (*provider.settings, *(name for _, name, _ in provider.url_variables))
            variables += [Variable(name, environ[name], "Pi's provider") for name in names if environ.get(name)]
    if isolated or not (allowed or secrets):
        urls = [
            url for provider in pi.providers if provider.login_urls for url in (*provider.urls, *provider.login_urls)
        ]
        allowed += [Allowed(host, "Pi's /login") for host in _endpoints(urls)]
    allowed += [Allowed(host, "an MCP server of Pi's") for host in _endpoints(pi.servers)]
    return Grant(allowed=tuple(allowed), variables=tuple(variables))


def _shown_grant(facts: Facts, pi: PiFacts) -> Grant:
    shown, root = pi.shown, facts.project.root
    # A folder that is not a mount could be renamed, with the read-only one inside it.
    pinned = sorted({p for path in shown.guarded for p in parents(path) if is_within(p, root) and p != root})
    return Grant(
        mounts=(
            *(Mount(path, path, why="Pi's set-up") for path in shown.paths),
            *(Mount(path, path, writable=True, why="holds a part of Pi's set-up") for path in pinned),
            *(Mount(path, path, why="the host's Pi loads it") for path in shown.guarded),
        ),
        links=_links(facts, shown.links),
        covers=tuple(Cover(path, is_folder, "a credential") for path, is_folder in shown.hidden),
        seeds=(
            *(Seed(folder, "tidy") for folder in (AGENT_FOLDER, f"{AGENT_FOLDER}/bin", ".agents")),
            *(Seed(path, "link", target) for path, target in pi.home_links),
            *(Seed(path, "copy", source) for path, source in pi.home_copies),
        ),
        notices=tuple(f"{path} is read-only in the box, since the host's Pi loads it" for path in shown.guarded),
    )


def _links(facts: Facts, links: Iterable[tuple[str, str]]) -> tuple[Link, ...]:
    """Those for which the box's own root has room: no link is made in a folder of the host's."""
    tools = facts.tools
    taken = [*(project.root for project in facts.projects), *(mount.target for mount in facts.options.mounts)]
    taken += [*(target for _, target, _ in tools.mounts), *(path for path, _ in tools.links), "/etc"]
    return tuple(Link(path, to) for path, to in links if not any(is_within(path, place) for place in taken))


def _sessions_grant(facts: Facts, pi: PiFacts) -> Grant:
    project = facts.project
    if pi.sessions_moved and is_within(pi.sessions, project.root):
        return Grant(variables=(Variable(SESSIONS_VARIABLE, pi.sessions, "Pi's sessions"),))
    name = session_folder_name(project.workdir)
    copy = f"{project.state}/pi-sessions/{digest(f'{pi.sessions} {project.workdir}', 8)}"
    in_home = f"{AGENT_FOLDER}/sessions/{name}"
    target = f"{_SESSIONS}/{name}"  # boxes in the project's other folders share the home, and have links there too
    variable = Variable(SESSIONS_VARIABLE, f"{facts.user.home}/{in_home}", "Pi's sessions")
    return Grant(
        mounts=(Mount(copy, target, writable=True, why="a copy of this folder's Pi sessions"),),
        session_copies=(SessionCopy(pi.sessions, copy, project.workdir),),
        seeds=(Seed(in_home, "link", target),),
        links=() if pi.sessions_moved else _links(facts, [(pi.sessions, target)]),  # for `--session PATH`
        variables=(variable,) if pi.sessions_moved else (),
    )
