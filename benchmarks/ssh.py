"""How long `ssh tinny-NAME true` takes on a running box, beside a plain sshd that listens on the loopback."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness import TINNY, apply_workspace, make_repository, race, report, scratch_user


def plain_sshd(folder, endings):
    """The options with which ssh reaches it. It has no PAM, which would only slow it down."""
    for key in ("client", "host"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known").write_text(f"* {(folder / 'host.pub').read_text()}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sshd = shutil.which("sshd", path="/usr/sbin:/usr/bin") or sys.exit("sshd is missing: run scripts/test once")
    command = [sshd, "-Df", os.devnull, "-h", folder / "host", f"-oListenAddress=127.0.0.1:{port}", "-oPidFile=none"]
    command += [f"-oAuthorizedKeysFile={folder}/client.pub", "-oStrictModes=no", f"-oSetEnv=HOME={folder}"]
    if os.getuid() == 0:  # root's sshd insists on /run/sshd, so it gets a /run of its own
        script = 'mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, "sh", *command]
    endings.callback(subprocess.Popen(command).terminate)
    time.sleep(0.5)
    options = ["-F", os.devnull, "-i", folder / "client", f"-oUserKnownHostsFile={folder}/known", f"-p{port}"]
    return [*options, f"{getpass.getuser()}@127.0.0.1"]


with scratch_user() as env, contextlib.ExitStack() as endings:
    home, project = Path(env["HOME"]), make_repository(env, 300)
    (config := home / ".ssh/config").parent.mkdir()
    config.write_text(f"Include {home}/.config/tinny/ssh/config\n")
    apply_workspace(env, "bench", {"projects": [str(project)], "sshd": True})
    endings.callback(subprocess.run, [TINNY, "stop", "--force", "bench"], env=env, stdout=subprocess.DEVNULL)
    plain = plain_sshd(home, endings)
    commands = {
        "tinny": ["ssh", "-F", config, "tinny-bench", "true"],
        "plain sshd": ["ssh", *plain, "true"],
        "plain sshd with the alias's key exchange": ["ssh", "-oKexAlgorithms=curve25519-sha256", *plain, "true"],
    }
    times = race(commands, 20, cwd=project, env=env)
    for name in list(commands)[1:]:
        report("ssh true, with a checkpoint of 300 files", times["tinny"], name, times[name], 0.77)
