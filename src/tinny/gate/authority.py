"""Keep the gate's CA and the certificates that it has issued, in files that no box sees."""

from __future__ import annotations

import os
import sys
import time

from tinny.base.cache import stamp
from tinny.base.digest import digest
from tinny.base.files import list_folder, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import package_path, state_path
from tinny.base.problem import Problem

_RENEW_SECONDS = 7 * 86400
_MAX_LEAVES = 256


def authority_file() -> str:
    """The CA's key and certificate, made on first use."""
    path = state_path("gate", "v1", "authority.pem")
    if not os.path.exists(path):
        with Lock(f"{path}.lock"):
            if not os.path.exists(path):
                write_atomic(path, _mint())
    return path


def leaf_file(host: str) -> str:
    """A key and a certificate for `host`. The name changes with the CA, and each week."""
    authority = authority_file()
    folder = state_path("gate", "v1", "leaves")
    path = f"{folder}/{digest(repr((host, stamp(authority), time.time() // _RENEW_SECONDS)))}.pem"
    if not os.path.exists(path):
        with Lock(f"{folder}.lock"):
            if not os.path.exists(path):
                issued = sorted((f"{folder}/{name}" for name in list_folder(folder)), key=lambda p: stamp(p) or ())
                for old in issued[:-_MAX_LEAVES]:
                    remove_file(old)
                write_atomic(path, _mint(authority, host))
    return path


def _mint(*arguments: str) -> bytes:
    import subprocess

    # In a process of its own, since `cryptography` would stay in the keeper's memory. -E and -P keep the project's
    # files off its path; unlike -I they still find a tinny that was installed with `pip --user`.
    command = [sys.executable, "-EP", package_path("gate", "mint.py"), *arguments]
    minted = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    if minted.returncode:
        reason = minted.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        fix = f"remove {state_path('gate')}; if that does not help, install tinny again"
        raise Problem("certificate_failed", f"cannot make the gate's certificate: {reason}", fix=fix)
    return minted.stdout
