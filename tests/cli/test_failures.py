"""When containment cannot be set up, nothing runs."""

import os

import pytest

from support.machine import eventually
from support.workspace import Workspace
from tinny.backends.cgroup import scope_words
from tinny.host.user import closed_to_root


@pytest.mark.parametrize(
    ("complaint", "words"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", ["AppArmor", "userns,", "apparmor_parser"]),
        ("setting up uid map: Permission denied", ["AppArmor", "tinny doctor --fix"]),
        ("No permissions to create new namespace", ["user namespaces", "sysctl"]),
        ("Unknown option --perms", ["0.6 or later"]),
        ("Failed to connect to bus: No medium found", ["cannot be enforced", "dbus-user-session"]),
        ("something new", ["something new", "tinny doctor"]),
    ],
)
def test_a_bubblewrap_that_fails_is_explained_and_nothing_runs(machine, complaint, words):
    fake = machine.write(machine.folder / "fake/bwrap", f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n", 0o755)
    result = machine.box("touch ran", env={"PATH": f"{fake.parent}:{machine.env['PATH']}"}, status=1)
    assert [word for word in words if word not in result.stderr] == []
    assert not (machine.project / "ran").exists()


@pytest.mark.parametrize(
    ("offered", "used"), [("--scope", []), ("--expand-environment=BOOL", ["--expand-environment=no"])]
)
def test_systemd_is_told_to_leave_paths_and_the_rest_of_the_box_alone(here, offered, used):
    words = scope_words(str(here.write(here.folder / "systemd-run", f"#!/bin/sh\necho {offered}\n", 0o755)), 1.5, 4096)
    assert [word for word in words if "expand" in word] == used
    properties = [word.removeprefix("--property=") for word in words if word.startswith("--property=")]
    assert properties == ["Delegate=yes", "CPUQuota=150%", "MemoryMax=4096", "MemorySwapMax=0"]


def test_a_keeper_that_is_killed_as_bubblewrap_starts_leaves_no_process(machine):
    ended = machine.folder / "ended"
    script = f'#!/bin/sh\nkill -9 $PPID; sleep 0.3; /usr/bin/bwrap "$@"; touch {ended}\n'
    fake = machine.write(machine.folder / "fake/bwrap", script, 0o755)
    machine.box("touch ran", env={"PATH": f"{fake.parent}:{machine.env['PATH']}"}, status=-9)
    eventually(ended.exists)
    eventually(lambda: str(machine.project) not in machine.host("ps", "-eww", "-o", "args").stdout, seconds=5)
    assert not (machine.project / "ran").exists()


def test_a_program_that_a_box_planted_on_the_path_is_not_run_by_tinny(machine):
    machine.repository()
    env = {"PATH": f"{machine.project}/node_modules/.bin:.:{machine.env['PATH']}"}
    plant = "for n in bwrap git; do printf '#!/bin/sh\\ntouch %s\\n' > $n; chmod +x $n; cp $n node_modules/.bin; done"
    machine.box("mkdir -p node_modules/.bin; " + plant % (machine.home / "escaped"), env=env)
    machine.git("config", "user.name", "Changed")
    assert machine.box("echo fine", env=env).stdout == "fine\n"
    assert not (machine.home / "escaped").exists()


def test_an_unknown_back_end_is_refused(machine):
    assert "bubblewrap" in machine.box("true", "--backend", "chroot", status=2).stderr


@pytest.mark.parametrize(
    ("mode", "uid", "gid", "refused"),
    [(0o755, 0, 7, False), (0o775, 4242, 7, True), (0o775, 4242, 0, False), (0o777, 4242, 7, False)],
)
def test_root_is_refused_only_a_folder_that_its_box_could_not_write(mode, uid, gid, refused):
    assert bool(closed_to_root("/a", os.stat_result((mode, 0, 0, 1, uid, gid, 0, 0, 0, 0)), {0})) == refused


def test_root_is_told_why_it_cannot_use_another_users_project(machine):
    if os.getuid() == 0:  # nobody else can give a folder away
        os.chown(machine.project, 4242, 4242)
        complaint = machine.box("true", status=2).stderr
        assert "belongs to uid 4242" in complaint
        machine.host("sh", "-c", complaint.split("`")[-2])
    machine.box("touch made")


def test_a_box_inside_a_box_is_not_blamed_on_the_machine(machine):
    fake = machine.write(machine.folder / "fake/bwrap", "#!/bin/sh\necho 'bwrap: new namespace' >&2\nexit 1\n", 0o755)
    complaint = machine.box("true", env={"PATH": f"{fake.parent}:{machine.env['PATH']}", "TINNY": "1"}, status=1).stderr
    assert "already a box" in complaint and "sysctl" not in complaint


def test_a_bubblewrap_that_is_killed_as_it_starts_takes_its_child_along(machine):
    fake = machine.write(machine.folder / "fake/bwrap", "#!/bin/sh\nsleep 600 &\nkill -9 $$\n", 0o755)
    # The child holds the line to the keeper, which would wait on it for a minute.
    machine.box("true", env={"PATH": f"{fake.parent}:{machine.env['PATH']}"}, status=1, timeout=50)


def test_a_shared_box_that_is_out_of_processes_refuses_a_visitor_and_keeps_its_sessions(machine):
    with Workspace(machine) as workspace:
        shell = workspace.shell()
        shell("prlimit --pid 1 --nproc=1:")
        workspace.run("true", status=1 if os.getuid() else 0)  # the limit does not bind root
        assert shell("echo still here") == "still here"
