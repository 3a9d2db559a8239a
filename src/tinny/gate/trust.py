"""The certificates that a box trusts."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.paths import state_path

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
    """A folder that holds `ca.pem`, `bundle.pem`, the host's CAs alone, and no private key."""
    named = [path for name in _CA_VARIABLES for path in os.environ.get(name, "").split(":") if path]
    paths = list(dict.fromkeys(os.path.abspath(os.path.expanduser(path)) for path in named))

    def gather(watch: Watch) -> str:
        from tinny.gate.bundle import write_trust_folder

        return write_trust_folder(paths, watch)

    return cached("trust", (paths, state_path()), gather)
