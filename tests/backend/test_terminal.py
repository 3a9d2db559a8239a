"""A real terminal."""

import re
import shlex
import termios

from support.machine import eventually
from support.terminal import Terminal

BASH = ["env", "PS1=host$ ", "bash", "--norc", "-i"]


def test_the_box_has_a_terminal_of_the_right_size_and_hears_of_changes(visitor):
    script = "trap 'stty size' WINCH; tty; stty size; while :; do sleep 0.05; done"
    with Terminal(visitor, visitor.run_argv(script), rows=30, columns=90) as terminal:
        terminal.expect("/dev/pts/")
        terminal.expect("30 90")
        terminal.resize(41, 123)
        terminal.expect("41 123")


def test_ctrl_c_reaches_the_command_and_the_modes_come_back(visitor):
    with Terminal(visitor, visitor.run_argv("stty -echo -icanon; echo armed; exec sleep 100")) as terminal:
        terminal.expect("armed")
        assert terminal.modes() != terminal.first_modes
        terminal.type("\x03")
        assert terminal.wait() == 130
        assert terminal.modes() == terminal.first_modes


def test_a_killed_full_screen_program_leaves_a_usable_screen(visitor):
    with Terminal(visitor, visitor.run_argv(r"printf '\033[?1049h\033[?25l'; kill -9 $$")) as terminal:
        assert terminal.wait() == 137
        assert "\x1b[?1049l\x1b[?25h" in terminal.seen


def test_a_shell_in_the_box_has_job_control(visitor):
    with Terminal(visitor, visitor.run_argv("PS1='box$ ' exec bash --norc -i")) as terminal:
        terminal.expect("box$ ")
        terminal.type("sh -c 'echo $((6*7)); exec sleep 100'\n")
        terminal.expect("42")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("kill -9 %1; sleep 0.2; jobs; exit 5\n")
        assert terminal.wait() == 5


def test_ctrl_z_returns_to_the_users_shell_and_fg_goes_on(machine):
    with Terminal(machine, BASH) as terminal:
        terminal.type(shlex.join(machine.run_argv('echo $((6*7)); read word; echo "<$word>"')) + "\n")
        terminal.expect("42\r\n")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.expect("host$ ")
        terminal.type("fg\n")
        terminal.expect("read word")
        eventually(lambda: not terminal.modes()[3] & termios.ISIG)
        terminal.type("again\r")
        terminal.expect("again>")  # gVisor leaves the Ctrl-Z in the line


def test_a_box_in_the_background_leaves_the_keyboard_alone(machine):
    with Terminal(machine, BASH) as terminal:
        usual_modes = 'until stty -a | grep -q " icrnl"; do sleep 0.05; done; echo set-$((8*8))'
        script = f'echo $((6*7)); read _; {usual_modes}; read word; echo "<$word>"'
        terminal.type(shlex.join(machine.run_argv(script)) + " &\n")
        terminal.expect("42\r\n")
        terminal.type("echo $((7*7)); jobs\n")
        terminal.expect("49")
        terminal.expect("Running")
        terminal.type("fg\n")
        eventually(lambda: not terminal.modes()[3] & termios.ISIG)
        terminal.type("\n")
        terminal.expect("set-64")
        terminal.type("late\r")
        terminal.expect("<late>")


def test_the_box_cannot_push_input_into_a_terminal(visitor):
    push = "import fcntl, termios; [fcntl.ioctl(2, termios.TIOCSTI, bytes([c])) for c in b'echo pushed\\\\n']"
    with Terminal(visitor, visitor.run_argv(f'python3 -c "{push}" 2>&1 >/dev/null </dev/null')) as terminal:
        assert terminal.wait() == 1
    with Terminal(visitor, visitor.run_argv(f'python3 -c "{push}"')) as terminal:
        assert terminal.wait() == 1
        assert "PermissionError" in terminal.seen


def test_piped_output_stays_binary_while_stderr_is_a_terminal(visitor):
    box = shlex.join(visitor.run_argv(r"test -t 2 && ! test -t 1 && printf 'a\nb'; echo note >&2"))
    with Terminal(visitor, ["sh", "-c", f"{box} > ../out"]) as terminal:
        assert terminal.wait() == 0
        assert terminal.seen == "note\r\n"
    assert (visitor.project / "../out").read_bytes() == b"a\nb"


def test_all_output_arrives_before_the_end(machine):
    with Terminal(machine, machine.run_argv("seq 50000")) as terminal:
        assert terminal.wait() == 0
        assert terminal.seen.split() == [str(n + 1) for n in range(50000)]


def test_closing_the_window_ends_the_box(machine):
    with Terminal(machine, machine.run_argv("echo armed; exec sleep 100")) as terminal:
        terminal.expect("armed")
    assert terminal.process.wait(30) == 129


def test_the_box_can_draw_but_reaches_the_clipboard_only_when_the_user_agrees(visitor):
    script = r"printf '\033[1ma\033]52;c;?\007\033[21tb\n'; for text in bm8= eWVz; do "
    script += r"""read _; printf '\033]52;c;%s\007' $text; read _; echo asked; done"""
    with Terminal(visitor, visitor.run_argv(script)) as terminal:
        terminal.expect("\x1b[1mab\r\n")
        for text, answer in (("no", "n"), ("yes", "y")):
            terminal.type("\r")
            terminal.expect(f"| {text}")
            terminal.expect("[y/N]")
            terminal.type(answer)
            terminal.expect("\x1b[J\x1b[?1049l")
            terminal.type("\r")
            terminal.expect("asked")
    assert re.findall("\x1b]52;c;(.*?)\a", terminal.seen) == ["eWVz"]
    copy = shlex.join(visitor.run_argv(r"printf 'a\033]52;c;bm8=\007b' >&2"))
    with Terminal(visitor, ["sh", "-c", f"{copy} </dev/null >/dev/null"]) as terminal:
        terminal.expect("ab")
