"""What a box with no options sees and leaves. One box runs the scripts of all these tests, and has ended by then."""

import contextlib
import ctypes
import json
import os
import socket
import stat
from pathlib import Path

import pytest

from support.backends import use_backend
from support.landing import LandingMachine
from support.one_box import in_one_box, output
from support.servers import WebServer
from tinny import __version__

SCRIPTS = {}
PRIVATE = [Path("/etc", name) for name in ("shadow", "machine-id", "ssh/ssh_host_ed25519_key.pub", "resolv.conf")]
READ_ONLY = "/usr/bin/new /etc/new /etc/passwd /new /run/new /run/tinny/new /run/tinny/guest /proc/sys/kernel/hostname"
LOOPBACK = """
import socket
print([name for _, name in socket.if_nameindex() if name in open("/proc/net/route").read() and name != "lo"])
for family, address in ((socket.AF_INET, ("127.0.0.1", {port})), (socket.AF_UNIX, "\\0{name}")):
    print(socket.socket(family).connect_ex(address) != 0)
"""


def after(script):
    """The test's `result` is this script's."""

    def note(test):
        SCRIPTS[test.__name__] = script
        return test

    return note


@pytest.fixture(scope="module")
def default_box(backend, tmp_path_factory):
    machine = LandingMachine(tmp_path_factory.mktemp("default"))
    use_backend(machine, backend, tmp_path_factory, for_all_workers=True)
    for path in (".ssh/id_ed25519", "dev/other/plan.txt", "../beside.txt"):
        machine.write(machine.home / path, "private")
    (machine.project / "link").symlink_to(machine.write(machine.home / "diary", "private"))
    (machine.home / "victim").mkdir()
    left_open = os.open(machine.home, os.O_RDONLY)
    with WebServer() as machine.web, socket.socket(socket.AF_UNIX) as abstract, socket.socket(socket.AF_UNIX) as unseen:
        with contextlib.chdir(machine.project):
            unseen.bind("unseen.sock")  # by a relative path tinny cannot find it, as if it came later
        unseen.listen()
        abstract.bind("\0" + (name := f"tinny-test-{os.getpid()}"))
        abstract.listen()
        machine.write("probe.py", LOOPBACK.format(port=machine.web.port, name=name))
        env = {"DATABASE_PASSWORD": "hunter2", "TZ": "Asia/Tokyo"}
        results = in_one_box(machine, SCRIPTS.values(), env=env, pass_fds=[left_open])
    os.close(left_open)
    return machine, dict(zip(SCRIPTS, results, strict=True))


@pytest.fixture
def machine(default_box):
    return default_box[0]


@pytest.fixture
def result(default_box, request):
    return default_box[1][request.function.__name__]


@after("echo hello > made; mkdir ~/.config/tool -p; id -u")
def test_what_the_box_writes_belongs_to_the_host_user(machine, result):
    assert output(result) != "0\n"
    assert (machine.project / "made").stat().st_uid == os.getuid()


@after('find "${PWD%/home/dev/app}" ! -type d ! -path "$PWD/*"; pwd')
def test_the_home_and_other_projects_are_out_of_sight(machine, result):
    assert (output(result), result.stderr) == (f"{machine.folder}/home/dev/app\n", "")


@after("cat link")
def test_a_link_in_the_project_leads_nowhere(result):
    assert output(result, 1) == ""


@after("env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null; true")
def test_host_variables_stay_outside(result):
    assert "hunter2" not in output(result)
    assert "TZ=Asia/Tokyo" in output(result)


@after("ls -l /proc/*/fd/ 2>/dev/null; true")
def test_descriptors_that_the_caller_left_open_stay_outside(machine, result):
    assert "pipe:" in output(result)
    assert str(machine.home) not in output(result)


@after("cp /bin/true a; chmod u+s a; python3 -c \"import os; os.open('b', os.O_CREAT, 0o4755)\"; true")
def test_no_program_becomes_set_user_id_root(machine, result):
    output(result)
    dangerous = [p for p in machine.project.iterdir() if p.stat().st_uid == 0 and p.stat().st_mode & stat.S_ISUID]
    assert dangerous == []
    assert (machine.project / "a").exists()


@after(f"for path in {READ_ONLY}; do true >> $path && echo $path; done; true")
def test_everything_else_is_read_only(result):
    assert output(result) == ""


@after(f"cat {' '.join(map(str, PRIVATE))}; true")
def test_nothing_private_of_the_hosts_is_under_etc(result):
    seen = output(result)
    contents = [path.read_text().strip() for path in PRIVATE if os.access(path, os.R_OK)]
    assert [content for content in contents if content and content in seen] == []


@after('test "$(id -un)" = "$USER" && getent passwd "$USER" | grep -q ":$HOME:" && test -O ~ && uname -n')
def test_the_user_has_a_name_and_a_home(result):
    assert output(result) == "tinny\n"


@after("python3 probe.py")
def test_the_box_has_only_its_own_loopback(machine, result):
    assert output(result) == f"{[*machine.pods.interfaces] if machine.pods else []}\nTrue\nTrue\n"
    assert machine.web.connections == 0


@after("""python3 -c "
from socket import *
(own := socket(AF_UNIX)).bind('/tmp/own'); own.listen()
print(*(socket(AF_UNIX).connect_ex(path) == 0 for path in ('/tmp/own', 'unseen.sock')))
" && mkdir from to && touch from/file && python3 -c 'import os; os.rename("from/file", "to/file")' """)
def test_the_box_reaches_its_own_sockets_and_none_that_the_host_binds_in_the_project(result):
    own, hosts = output(result).split()
    assert own == "True"
    assert hosts == "False" or ctypes.CDLL(None).syscall(444, 0, 0, 1) < 9  # the kernel's version of Landlock


@after("awk '/^nameserver/ {print $2}' /etc/resolv.conf; true")
def test_the_box_knows_no_name_server(result):
    assert set(output(result).split()) <= {"127.0.0.1"}


@after(
    "grep -E '^(Cap|Seccomp:)' /proc/self/status; "
    "python3 -c 'import ctypes; print(\"NoNewPrivs:\", ctypes.CDLL(None).prctl(39, 0, 0, 0, 0))'"
)
def test_the_box_has_no_privileges(result):
    status = {name: int(value, 16) for name, value in map(str.split, output(result).splitlines())}
    assert {name: value for name, value in status.items() if value} == {"NoNewPrivs:": 1, "Seccomp:": 2}
    assert {"CapEff:", "CapPrm:", "CapBnd:"} <= status.keys()


@after("cat /proc/self/oom_score_adj; python3 -c 'import resource as r; print(r.getrlimit(r.RLIMIT_NPROC)[1])'")
def test_the_box_gives_way_when_memory_or_processes_run_out(backend, result):
    if backend in ("bubblewrap", "bubblewrap-image", "docker", "podman"):  # which share the host's tables
        score, processes = map(int, output(result).split())
        assert score == 1000
        assert 0 < processes <= 8192 or backend == "docker"  # whose control group counts them


@after("unshare --user --map-root-user id -u || echo refused")
def test_the_box_makes_no_user_namespace(result):
    assert output(result) == "refused\n"


@after('pie --version; touch "$(dirname "$(command -v pie)")/new" 2>/dev/null || echo read-only')
def test_pie_is_on_path_and_read_only(result):
    assert output(result).split() == [__version__, "read-only"]


@after("set -e; echo x | tee /tmp/mine /var/tmp/mine /dev/shm/mine; mkdir -p ~/.cache; echo kept > ~/.cache/note")
def test_tmp_is_private_and_the_home_lasts_for_each_project_and_profile_and_takes_mounts(machine, result):
    output(result)
    data = machine.write(machine.home / "data/a", "mounted\n").parent
    home = json.loads(machine.tinny("explain", *machine.box_options).stdout)["user"]["home"]
    scripts = ["cat /tmp/mine /var/tmp/mine /dev/shm/mine 2>&1 | grep -c 'No such'", "cat ~/.cache/note ~/deep/data/a"]
    later = in_one_box(machine, scripts, "--mount", f"{data}:{home}/deep/data")
    assert list(map(output, later)) == ["3\n", "kept\nmounted\n"]
    machine.box("cat ~/.cache/note", "--profile", "review", status=1)
    machine.box("cat ~/.cache/note", cwd=machine.home / "dev/other", status=1)
    assert not (machine.home / ".cache/note").exists()


@after('victim=${PWD%/dev/app}/victim; ln -s "/oldroot$victim" ~/one && ln -s "$victim" ~/two && echo ~ "$victim"')
def test_a_link_left_in_the_home_makes_nothing_on_the_host(machine, result):
    home, victim = output(result).split()
    data = machine.write(machine.home / "data/a", "a").parent
    for name in ("one", "two"):
        machine.box("true", "--mount", f"{data}:{home}/{name}/data", status=None)
    assert os.listdir(victim) == []
