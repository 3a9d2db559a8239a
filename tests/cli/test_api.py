"""`tinny.Box`."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinny
from support.machine import eventually


def test_commands_share_one_box(here):
    with tinny.Box(env={"GREETING": "hello"}) as box:
        box.run(["sh", "-c", "cat > /tmp/note"], input=b"kept\0")
        result = box.run(["sh", "-c", "cat /tmp/note; echo $GREETING $NAME >&2; exit 3"], env={"NAME": "you"})
    assert result == tinny.Completed(3, b"kept\0", b"hello you\n")


def test_the_spec_can_be_read_before_anything_starts(here):
    box = tinny.Box(here.project, allow=["example.test:8443"])
    assert "example.test:8443" in [str(allowed.endpoint) for allowed in box.spec.allowed]
    assert not os.path.exists(box.spec.home)
    with pytest.raises(tinny.Problem, match="not running"):
        box.run(["true"])


def test_a_timeout_kills_the_command_and_spares_the_box(here):
    with tinny.Box() as box:
        with pytest.raises(tinny.Problem, match=r"more than 0\.2 s"):
            box.run(["sleep", "31337"], timeout=0.2)
        eventually(lambda: box.run(["pgrep", "sleep"]).returncode == 1)


def test_threads_share_a_box_that_outlives_the_thread_that_started_it(here):
    box = tinny.Box()
    starter = threading.Thread(target=box.start)
    starter.start()
    starter.join()
    with box, ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: box.run(["echo", str(n)]).stdout, range(40)))
    assert results == [b"%d\n" % n for n in range(40)]


def test_boxes_leave_no_descriptor_or_thread_behind(here):
    def use():
        with tinny.Box() as box:
            box.run(["curl", "-s", "http://refused.test"])
        assert box.blocked == ["refused.test"]

    def held():
        return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    use()
    before = held()
    for _ in range(5):
        use()
    eventually(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))


@pytest.mark.parametrize("argv", ["echo hello", [], ["echo", "a\0b"]])
def test_what_is_no_command_is_refused(here, argv):
    with tinny.Box() as box, pytest.raises(tinny.Problem, match="list of one or more words"):
        box.run(argv)
