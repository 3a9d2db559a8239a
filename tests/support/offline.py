"""Run tests in a network of their own that has only loopback, so that a real agent can reach nothing but their servers.

    from support.offline import offline

    @offline
    def test_the_agent_changes_a_file(machine): ...

    @offline(hosts=["api.example.com"])     # these names lead to ADDRESS, where the test may listen on port 443
    def test_over_tls(machine): ...

The test is run again by a pytest in that network, as the same user. `python -m support.offline [HOST...] -- COMMAND`
does the same for any command.
"""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ADDRESS = "127.0.0.2"  # not 127.0.0.1, which tinny knows as `localhost`
_LEAN = "-q --disable-plugin-autoload -p timeout -p no:cacheprovider".split()
_SET_UP = """
ip link set lo up && echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start && mount --bind "$0" /etc/hosts && exec "$@"
"""


def run_offline(argv, hosts=(), **keywords):
    with tempfile.NamedTemporaryFile("w") as names:
        names.write("127.0.0.1 localhost\n" + "".join(f"{ADDRESS} {host}\n" for host in hosts))
        names.flush()
        as_root = ["--map-root-user"] if os.getuid() else []
        as_before = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"] if os.getuid() else []
        command = ["unshare", *as_root, "--net", "--mount", "sh", "-c", _SET_UP, names.name, *as_before, *argv]
        path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
        return subprocess.run(command, env=os.environ | {"PATH": path, "PYTEST_OFFLINE": "1"}, **keywords)


def offline(test=None, *, hosts=()):
    if test is None:
        return functools.partial(offline, hosts=hosts)

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        if os.environ.get("PYTEST_OFFLINE"):
            return test(*arguments, **fixtures)
        node = os.environ["PYTEST_CURRENT_TEST"].rpartition(" (")[0]
        with tempfile.TemporaryDirectory() as folder:
            argv = [sys.executable, "-m", "pytest", *_LEAN, f"--basetemp={folder}/t", node]
            result = run_offline(argv, hosts, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


if __name__ == "__main__":
    at = sys.argv.index("--")
    sys.exit(run_offline(sys.argv[at + 1 :], sys.argv[1:at]).returncode)
