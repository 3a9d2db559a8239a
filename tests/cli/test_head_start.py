"""A command's box boots while it is still being planned, on a guess that never decides anything."""

import shutil
import sys

import pytest


@pytest.fixture
def launches(machine):
    """Takes the number of times that bwrap has been started."""
    log = machine.folder / "launches"
    wrapper = machine.write(
        machine.folder / "counting/bwrap", f'#!/bin/sh\necho >>{log}\nexec /usr/bin/bwrap "$@"\n', 0o755
    )
    machine.env["PATH"] = f"{wrapper.parent}:{machine.env['PATH']}"
    machine.repository()
    machine.box("true")

    def take():
        count = log.read_text().count("\n")
        log.write_text("")
        return count

    take()
    return take


def test_a_right_guess_is_the_box(machine, launches):
    machine.write("new.txt", "since then\n")
    assert machine.box("cat new.txt").stdout == "since then\n"
    assert launches() == 1


def test_a_mount_that_is_no_longer_granted_is_not_there(machine, launches):
    notes = machine.write(machine.home / "notes/plan.txt", "secret\n").parent
    machine.write(".agent-sandbox.toml", f'[[mounts]]\nsource = "{notes}"\ntarget = "/notes"\n')
    machine.tinny("trust", "--force")
    assert machine.box("cat /notes/plan.txt").stdout == "secret\n"
    (machine.project / ".agent-sandbox.toml").unlink()
    launches()
    assert machine.box("test -e /notes || echo gone").stdout == "gone\n"
    assert launches() == 2


def test_no_guess_is_made_whose_mount_point_has_gone(machine, launches):
    shutil.rmtree(machine.project / ".git")
    assert machine.box("ls -A").stdout == "README.md\n"
    assert launches() == 1


def test_a_guess_has_ended_when_a_refused_command_has(machine, launches):
    machine.write(".agent-sandbox.toml", "not toml")
    machine.box("true", status=2)
    assert launches() == 1
    assert machine.host("pgrep", "-f", str(machine.project), status=None).stdout == ""


def test_a_bwrap_that_a_box_has_replaced_is_not_run(machine, launches):
    planted = f"printf '#!/bin/sh\\ntouch {machine.folder}/ran\\n' >/tools/bwrap"
    machine.box(planted, "--mount", f"{machine.folder}/counting:/tools:rw")
    machine.box("true")
    assert not (machine.folder / "ran").exists()


def test_no_guess_is_made_whose_mount_point_went_as_the_last_box_started(machine, launches):
    guess = f"""
from tinny.backends.head_start import HeadStart
HeadStart("key").remember((["{machine.folder}/counting/bwrap", "--version"], b""), sys.argv[1:])
HeadStart("key").close()
"""
    for point, guesses in (("README.md", 1), ("gone.sock", 0)):
        machine.host(sys.executable, "-c", f"import sys{guess}", point)
        assert launches() == guesses


def test_a_credential_that_is_replaced_after_the_guess_has_covered_it_stays_covered(machine):
    tools = machine.write(machine.home / "tools/bin/tool", "#!/bin/sh\n", 0o755).parent
    secret = machine.write(tools / "credentials", "_authToken=old\n")
    machine.write(machine.home / "new", "_authToken=new\n")
    machine.env["PATH"] += f":{tools}"
    start = f"""
import os, select, tinny
from tinny.backends.head_start import HeadStart
if guess := (early := HeadStart("key"))._guess:
    select.select([guess.wire], [], [])
    os.rename("{machine.home}/new", "{secret}")
with tinny.Box() as box:
    done = box.run(["cat", "{secret}"])
early.close()
print(done.returncode, done.stdout)
"""
    assert [machine.host(sys.executable, "-c", start).stdout for _ in range(2)] == ["0 b''\n"] * 2
    assert secret.read_text() == "_authToken=new\n"
