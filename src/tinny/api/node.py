"""Install Node from conda-forge, which has a current build for every distribution and needs no root."""

import subprocess
import sys

from tinny.base.files import make_folder, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.host.node import NODE_VERSION, own_node_prefix

_WANTED = "nodejs=24"


def install_node() -> None:
    prefix = own_node_prefix()
    say(f"installing Node from conda-forge into {prefix}")
    with Lock(f"{prefix}.lock"):
        # In a process of its own, since the library's threads must not outlive the job.
        argv = [sys.executable, "-Pm", "tinny.api.conda", make_folder(prefix), _WANTED]
        if subprocess.run(argv, stdout=sys.stderr).returncode:
            message = "Node could not be installed; only agents from npm need it"
            fix = f"check the network, or put Node {'.'.join(map(str, NODE_VERSION))} or later on PATH yourself"
            raise Problem("install_failed", message, fix=fix)
        write_atomic(f"{prefix}/.complete", _WANTED)
