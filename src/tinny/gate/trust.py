"""The certificates that a box trusts."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.paths import state_path
from tinny.host.packages import look_packages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch

HOST_CAS = "host.pem"
_CA_VARIABLES = (
    "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT "
    "NIX_SSL_CERT_FILE AWS_CA_BUNDLE CARGO_HTTP_CAINFO CODEX_CA_CERTIFICATE DENO_CERT npm_config_cafile "
    "NPM_CONFIG_CAFILE"
).split()


def trust_folder() -> str:
    """A folder that holds `ca.pem`, `bundle.pem` and `.jks`, `extra.pem` (what Node lacks), `host.pem`, and no key."""
    paths = [*_paths(*_CA_VARIABLES), *look_packages(os.environ).authorities]
    node_paths = _paths("NODE_EXTRA_CA_CERTS")

    def gather(watch: Watch) -> str:
        from tinny.gate.bundle import write_trust_folder

        return write_trust_folder(paths, node_paths, watch)

    return cached("trust", (paths, node_paths, state_path()), gather)


def _paths(*variables: str) -> list[str]:
    named = dict.fromkeys(path for name in variables for path in os.environ.get(name, "").split(":") if path)
    return [os.path.abspath(os.path.expanduser(path)) for path in named]
