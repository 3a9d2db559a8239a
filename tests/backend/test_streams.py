"""Standard streams that are not a terminal."""

import random
import shlex
import socket

import pytest


def shell(machine, template, script):
    """Run a host shell's command line in which {} stands for a box."""
    return machine.host("bash", "-c", template.format(shlex.join(machine.run_argv(script)))).stdout


def test_binary_data_passes_through_pipes(machine):
    data = random.Random(1).randbytes(20 << 20)
    result = machine.box("cat; echo err >&2", input=data, text=False)
    assert result.stdout == data
    assert result.stderr == b"err\n"


def test_binary_data_passes_through_files(visitor):
    data = random.Random(2).randbytes(5 << 20)
    visitor.write("../in", data)
    shell(visitor, "{} < ../in > ../out", "cat")
    assert (visitor.project / "../out").read_bytes() == data


def test_a_socket_works_as_the_streams(visitor):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = visitor.start(visitor.run_argv("tr a-z A-Z"), stdin=theirs, stdout=theirs)
        ours.sendall(b"hello")
        ours.shutdown(socket.SHUT_WR)
        assert (ours.recv(100), process.wait(30)) == (b"HELLO", 0)


def test_stdout_and_stderr_stay_apart_or_keep_their_order(visitor):
    result = visitor.box("echo out; echo err >&2")
    assert (result.stdout, result.stderr) == ("out\n", "err\n")
    shell(visitor, "{} > ../both 2>&1", "for n in 1 2 3; do echo o$n; echo e$n >&2; done")
    assert (visitor.project / "../both").read_text().split() == ["o1", "e1", "o2", "e2", "o3", "e3"]


def test_a_conversation_over_pipes_has_no_delay_waiting_for_more(visitor):
    process = visitor.start_box('while read line; do echo "<$line>"; done')
    for word in ("one", "two", "three"):
        print(word, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"<{word}>\n"


def test_a_reader_that_leaves_ends_the_command(visitor):
    assert shell(visitor, "{} | head -1; echo ${{PIPESTATUS[0]}}", "exec yes") == "y\n141\n"


@pytest.mark.parametrize("loop", ["cat ../names | LOOP", "LOOP < ../names"])
def test_input_that_the_command_does_not_read_is_left_for_the_caller(visitor, loop):
    visitor.write("../names", "a\nb\nc\n")
    assert shell(visitor, loop.replace("LOOP", "while read name; do {}; echo $name; done"), "true") == "a\nb\nc\n"


def test_the_box_cannot_change_the_file_on_its_stdin_or_empty_the_log_that_it_appends_to(machine):
    precious, log = machine.write("../precious", "original\n"), machine.write("../log", "earlier\n")
    script = "echo changed > /proc/self/fd/0; : > /proc/self/fd/1; echo later"
    shell(machine, "{} < ../precious >> ../log", script)
    assert (precious.read_text(), log.read_text()) == ("original\n", "earlier\nlater\n")


def test_the_box_cannot_feed_a_shell_that_reads_the_same_pipe(machine):
    offered = "bash -c 'until read -t 0; do sleep 0.01; done'"  # this takes nothing from the pipe
    line = shlex.join(machine.run_argv(f"{offered}; timeout 0.5 sh -c 'echo echo injected > /proc/self/fd/0'; true"))
    assert machine.host("sh", "-c", "cat | bash", input=f"{line}\necho done\n").stdout == "done\n"


def test_a_box_that_writes_to_its_own_stdin_takes_none_of_the_callers_input(visitor):
    feed = "(until [ -e ../wrote ]; do sleep 0.01; done; echo mine)"
    script = "echo x 2>/dev/null > /dev/stdin; echo; exec sleep 1"
    said = shell(visitor, feed + " | ({} | (read _; touch ../wrote); cat)", script)
    assert said == "mine\n"


def test_closed_streams_are_like_dev_null(machine):
    assert shell(machine, "{} <&- >&- 2>&-; echo $?", "cat; echo x; exit 3") == "3\n"


def test_output_that_a_full_disk_did_not_take_is_a_failure(visitor):
    said = shell(visitor, "{} 2>&1 > /dev/full; echo $?", "echo precious")
    assert "output is incomplete: No space left on device" in said and said.endswith("\n1\n")
