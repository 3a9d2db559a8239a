"""When containment cannot be set up, nothing runs."""

import pytest


@pytest.mark.parametrize(
    ("complaint", "words"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", ["AppArmor", "userns,", "apparmor_parser"]),
        ("setting up uid map: Permission denied", ["AppArmor", "tinny doctor --fix"]),
        ("No permissions to create new namespace", ["user namespaces", "sysctl"]),
        ("Unknown option --perms", ["0.6 or later"]),
        ("something new", ["something new", "tinny doctor"]),
    ],
)
def test_a_bubblewrap_that_fails_is_explained_and_nothing_runs(machine, complaint, words):
    fake = machine.write(machine.folder / "fake/bwrap", f"#!/bin/sh\necho 'bwrap: {complaint}' >&2\nexit 1\n", 0o755)
    result = machine.box("touch ran", env={"PATH": f"{fake.parent}:{machine.env['PATH']}"}, status=1)
    assert [word for word in words if word not in result.stderr] == []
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
