"""How programs in the box find and trust the gate."""

from __future__ import annotations

from tinny.plan.spec import CA_BUNDLE, CA_FOLDER, GATE_PORT, JAVA_STORE, File, Grant, Secret, Variable, guest_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts

KNOWN_HOSTS = ".config/ssh/known_hosts_of_host"  # in the box's home
JAVA_TRUST = f"-Djavax.net.ssl.trustStore={JAVA_STORE}"
_OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0,tinny,.localhost,127.0.0.0/8"
_PROXY_VARIABLES = "HTTP_PROXY HTTPS_PROXY http_proxy https_proxy".split()
# NODE_EXTRA_CA_CERTS is not among them: Node parses that file at every start, so it gets only what it lacks.
BUNDLE_VARIABLES = (
    "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT CODEX_CA_CERTIFICATE CARGO_HTTP_CAINFO "
    "AWS_CA_BUNDLE NIX_SSL_CERT_FILE DENO_CERT GRPC_DEFAULT_SSL_ROOTS_FILE_PATH npm_config_cafile"
).split()


def proxy_variables(token: str = "") -> dict[str, str]:
    """By its `token` the gate of a shared box knows a session's traffic."""
    login = f"tinny:{token}@" if token else ""
    return dict.fromkeys(_PROXY_VARIABLES, f"http://{login}127.0.0.1:{GATE_PORT}")


def with_token(env: dict[str, str], token: str) -> dict[str, str]:
    """A proxy variable that the user has set stays."""
    return env | {name: value for name, value in proxy_variables(token).items() if env[name] == proxy_variables()[name]}


def gate_grant(facts: Facts) -> Grant:
    route = proxy_variables()
    route |= {"NO_PROXY": _OWN_LOOPBACK, "no_proxy": _OWN_LOOPBACK, "NODE_USE_ENV_PROXY": "1"}
    trust = dict.fromkeys(BUNDLE_VARIABLES, CA_BUNDLE) | {"NODE_EXTRA_CA_CERTS": f"{CA_FOLDER}/extra.pem"}
    connect = " ".join(f'"{word}"' for word in guest_command("connect", str(GATE_PORT)))
    ssh_config = (
        "Host localhost 127.0.0.1 ::1\n  ProxyCommand none\n"
        f"Host *\n  ProxyCommand {connect} '%h' %p\n  StrictHostKeyChecking accept-new\n  CheckHostIP no\n"
    )
    if facts.ssh_agent:
        ssh_config += f'  GlobalKnownHostsFile /etc/ssh/ssh_known_hosts "{facts.user.home}/{KNOWN_HOSTS}"\n'
    return Grant(
        variables=(
            *(Variable(name, value, "the way to the gate") for name, value in route.items()),
            *(Variable(name, value, "the host's CAs and the gate's") for name, value in trust.items()),
        ),
        files=(File("/etc/ssh/ssh_config", ssh_config),),
    )


def java_trust(facts: Facts, secrets: tuple[Secret, ...]) -> tuple[Variable, ...]:
    """Java announces this variable at each start, so it is set only if the gate opens more TLS than a model's."""
    capped = facts.options.max_cost or facts.options.max_tokens or facts.has_accounts
    if not capped and all(secret.model for secret in secrets):
        return ()
    return (Variable("JAVA_TOOL_OPTIONS", JAVA_TRUST, "the host's CAs and the gate's", per_session=True),)
