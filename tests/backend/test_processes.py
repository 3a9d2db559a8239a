"""Exit statuses, signals, limits, and promise 7: nothing is left."""

import os
import signal
import subprocess
import time

import pytest

from support.machine import TINNY, eventually

# Not a lock, which a box with a kernel of its own would hold unseen.
DETACH = "setsid sh -c 'while :; do : > alive; sleep 0.02; done' </dev/null >/dev/null 2>&1 & "
DETACH += "until [ -e alive ]; do sleep 0.01; done; "


def has_ended(machine):
    if machine.pods:  # whose files would stop coming back anyway
        return machine.pods.have_ended()
    (machine.project / "alive").unlink(missing_ok=True)
    time.sleep(0.5)
    return not (machine.project / "alive").exists()


@pytest.mark.parametrize(
    ("script", "status"), [("true", 0), ("exit 42", 42), ("kill -TERM $$", 143), ("kill -9 $$", 137)]
)
def test_the_commands_status_is_tinnys(visitor, script, status):
    assert visitor.box(script, status=status).stderr == ""


def test_a_missing_command_exits_127(visitor):
    result = visitor.tinny("run", *visitor.box_options, "no-such-program", status=127)
    assert "no-such-program" in result.stderr
    assert "not found" in result.stderr


def test_a_file_that_is_not_executable_exits_126(visitor):
    visitor.tinny("run", *visitor.box_options, "./data", status=126)


def test_a_script_with_no_interpreter_line_runs(visitor):
    assert visitor.tinny("run", *visitor.box_options, "./script", "hello").stdout == "hello\n"


def test_arguments_arrive_unchanged(visitor):
    words = [b"", b"a b", b"--allow", b"--", b"\xff\n", b"$HOME", b"x" * 100_000]
    argv = [TINNY, "run", *visitor.box_options, "printf", "%s\\0", *words]
    output = subprocess.run(argv, cwd=visitor.project, env=visitor.env, capture_output=True, stdin=subprocess.DEVNULL)
    assert output.stdout.split(b"\0")[:-1] == words


def test_signals_reach_the_command_and_a_detached_process_ends_with_the_box(machine):
    names = ("INT", "HUP", "QUIT", "USR1", "USR2", "TERM")
    traps = "".join(f"trap 'echo got {name}; test {name} != TERM || exit 7' {name}; " for name in names)
    numbers = [signal.Signals[f"SIG{name}"] for name in names]
    process = machine.start_box(
        f"{DETACH}{traps}echo armed; while :; do sleep 0.05; done",
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in numbers],
    )
    assert process.stdout.readline() == "armed\n"
    for name, number in zip(names, numbers, strict=True):
        process.send_signal(number)
        assert process.stdout.readline() == f"got {name}\n"
    assert process.wait(30) == 7
    assert has_ended(machine)


def test_the_command_starts_with_no_signal_ignored_or_blocked(visitor):
    assert visitor.tinny("run", *visitor.box_options, "env", "--list-signal-handling", "true").stderr == ""


def test_killing_every_python_in_the_box_spares_the_session(visitor):
    assert visitor.box("pkill -9 'pytho[n]'; pkill -9 -f 'pytho[n]'; sleep 0.1; echo alive").stdout == "alive\n"


def test_a_box_is_hidden_from_others_puts_no_file_in_the_project_and_ends_whole_when_tinny_is_killed(machine, visitor):
    machine.repository()

    def listing():
        paths = machine.project.rglob("*")
        return sorted(path for path in paths if ".git" not in path.parts[:-1] and path != machine.project / "alive")

    before = listing()
    if machine.pods:
        machine.pods.end_soon_when_left()
    process = machine.start_box(DETACH + "exec sleep 31337")
    eventually((machine.worked() / "alive").exists)
    machine.start(["sleep", "31337"])
    assert "31337" not in visitor.box("cat /proc/[0-9]*/cmdline").stdout
    during = listing()
    process.kill()
    process.wait()
    assert before == during == listing()
    eventually(lambda: has_ended(machine))


def test_a_memory_limit_is_enforced_or_refused(machine):
    script = "touch ran; python3 -c 'b\"x\" * (400 << 20)'"
    result = machine.box(script, "--memory", "200m", status=None)
    if (machine.project / "ran").exists():
        assert result.returncode == 137
    else:
        assert "cannot be enforced" in result.stderr
        assert os.getuid() != 0, "root can always make a control group on a test machine"


def test_a_processor_limit_is_enforced_or_refused(machine):
    # The share of a second in which it was let run. gVisor counts processor time wrongly, and its clock settles late.
    spin = """
import time
def share():
    ran, end = 0, (last := time.monotonic()) + 1
    while last < end:
        step, last = (now := time.monotonic()) - last, now
        ran += step if step < 0.005 else 0
    return ran
print(any(share() < 0.5 for _ in range(20)))"""
    result = machine.box(f"touch ran; python3 -ISc '{spin}'", "--cpus", "0.25", status=None)
    if (machine.project / "ran").exists():
        assert result.stdout == "True\n"
    else:
        assert "cannot be enforced" in result.stderr
        assert os.getuid() != 0 or "by a VM" in result.stderr, "root can always make a control group here"
