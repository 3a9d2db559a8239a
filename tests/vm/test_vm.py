"""What the vm back end adds to tests/backend."""

import contextlib
import json
import os
import signal
import sqlite3
import time
from pathlib import Path

import pytest

from support.backends import VM_ENV, use_backend
from support.machine import eventually
from support.shell import Shell
from tinny.backends.bubblewrap_failure import explain_failure
from tinny.backends.vm_files import live_mounts, server_words
from tinny.backends.vm_kernel import find_kernel
from tinny.backends.vm_parts import find_busybox, find_qemu
from tinny.backends.vm_qemu import Machine, boots
from tinny.plan.spec import Mount

KERNEL = VM_ENV["TINNY_VM_KERNEL"]
WAL = """
import sqlite3
db = sqlite3.connect("db")
print(*db.execute("pragma journal_mode=wal").fetchone())
db.executescript("create table t(a); insert into t values(7)")
"""
CALL = """
import ctypes, mmap, os
libc, wrong = ctypes.CDLL(None), 0
libc.mmap.restype = ctypes.c_void_p
for number in [*range(8)] * 25:
    file = os.open(f"code{number}", os.O_RDONLY)
    place = libc.mmap(None, 6, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE, file, 0)
    wrong += ctypes.CFUNCTYPE(ctypes.c_int)(place)() != number
    libc.munmap(ctypes.c_void_p(place), 6)
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    os.close(file)
print(wrong, "wrong")
"""


@pytest.fixture
def machine(machine, tmp_path_factory):
    use_backend(machine, "vm", tmp_path_factory, for_all_workers=True)
    return machine


def descendants(pid):
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return [each for child in children for each in (int(child), *descendants(child))]


def named(pids, name):
    return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text().startswith(name)]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"


def test_it_has_a_kernel_its_size_and_the_hosts_time_sees_changes_at_once_and_leaves_its_log(machine):
    machine.write("wal.py", WAL)
    shell = Shell(machine, "--cpus", "2", "--memory", "256m")
    assert shell("uname -r; nproc; ls /sys/class/net").split() == [*os.listdir(f"{KERNEL}/lib/modules"), "2", "lo"]
    assert 128 << 10 < int(shell("head -1 /proc/meminfo").split()[1]) <= 256 << 10
    before = time.time()
    assert before - 0.5 < float(shell("date +%s.%N")) < time.time() + 0.5

    for content in ("one", "two", "longer", "s"):
        machine.write("changed", f"{content}\n")
        machine.write("new", f"{content}\n").replace(machine.project / "replaced")
        assert shell('read a < changed; read b < replaced; echo "$a $b"') == f"{content} {content}"
    assert shell("python3 -IS wal.py") == "wal"
    with contextlib.closing(sqlite3.connect(machine.project / "db")) as database:
        assert database.execute("select a from t").fetchall() == [(7,)]

    shell.end()
    log = (machine.home / ".local/state/tinny/diagnostics/_run.dmesg.log").read_text()
    assert "Linux version" in log and "Kernel panic" not in log


def test_the_host_confines_qemu_and_the_file_servers_which_end_with_a_killed_keeper_even_if_the_vm_hangs(machine):
    private, shown = (machine.write(machine.home / name, "text") for name in ("private", "shown/file"))
    box = machine.start_box("cat", "--mount", shown.parent)
    everything = descendants(box.pid)
    (qemu,), servers = named(everything, "qemu"), named(everything, "virtiofsd")
    assert len(servers) == 2
    for pid in (qemu, *servers):
        root = f"/proc/{pid}/root"
        assert not os.path.exists(f"{root}{private}")
        assert os.path.exists(f"{root}{machine.project}") == (pid != qemu)
        assert pid == qemu or os.statvfs(f"{root}{shown}").f_flag & os.ST_RDONLY
        assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
        assert "CapEff:\t0000000000000000" in Path(f"/proc/{pid}/status").read_text()
    os.kill(qemu, signal.SIGSTOP)
    box.kill()
    eventually(lambda: not any(map(is_running, everything)))


def test_the_box_ends_if_a_file_server_does(machine):
    box = machine.start_box("exec sleep 1000")
    os.kill(named(descendants(box.pid), "virtiofsd")[0], signal.SIGKILL)
    assert box.wait(30) == 137


def test_the_doctor_names_each_thing_that_is_missing_and_its_fix(machine):
    def failures(kernel):
        said = machine.tinny("doctor", *machine.box_options, env={"TINNY_VM_KERNEL": str(kernel)}, status=1).stdout
        return {check["name"]: check for check in json.loads(said)["checks"] if check["required"] and not check["ok"]}

    folder = machine.home / "kernel"
    assert "linux-image-cloud-amd64" in failures(folder)["kernel"]["fix"]
    for name in ("boot/vmlinuz-6.1", "lib/modules/6.1/modules.order", "lib/modules/6.1/modules.builtin"):
        machine.write(folder / name, "")
    (check,) = failures(folder).values()
    assert check["finding"] == "the kernel 6.1 lacks the module virtio_mmio"
    assert "absolute path" in failures("kernel")["kernel"]["finding"]


def test_a_vm_that_does_not_start_gives_qemus_reason(machine):
    folder = machine.home / "kernel"
    machine.write(folder / "boot/vmlinuz-6.1", bytes(4096))
    machine.write(folder / "lib/modules/6.1/modules.order", "")
    machine.write(folder / "lib/modules/6.1/modules.builtin", "virtio_mmio.ko\nvirtio_console.ko\nvirtiofs.ko\n")
    said = machine.box("true", env={"TINNY_VM_KERNEL": str(folder)}, status=1).stderr
    assert "the box did not start" in said and "qemu" in said


def test_a_start_says_that_it_emulates_exactly_when_it_does(machine):
    del machine.env["TINNY_VM_EMULATE"]
    result = machine.box("cat /proc/cpuinfo")
    assert ("emulating the VM" in result.stderr) == ("QEMU TCG" in result.stdout)


def test_the_probe_knows_a_kernel_that_starts_from_one_that_does_not_in_time(here):
    vm = Machine(find_qemu(), find_kernel(), find_busybox(), emulated=True)
    assert boots(vm, 120) and not boots(vm, 0.01)


def test_only_tools_outside_all_that_can_change_are_cached():
    tools = [Mount("/s", path, steady=True) for path in ("/usr", "/tmp/tool", "/app/tool", "/replaced")]
    others = [Mount("/s", "/app", True), Mount("/s", "/usr/given"), Mount("/s", "/replaced")]
    live = [mount.target for mount in live_mounts((*tools, *others))]
    assert live == ["/replaced", "/app", "/tmp/tool", "/app/tool", "/usr/given"]


@pytest.mark.parametrize(
    ("options", "kernel", "ending"),
    [
        ("--shared-dir --allow-mmap", "6.12.9+deb13-cloud-amd64", ["--cache=never", "--allow-mmap"]),
        ("--shared-dir --allow-mmap", "6.1.0-1-amd64", ["--cache=auto"]),
        ("--shared-dir", "6.12.9", ["--cache=auto"]),
    ],
)
def test_the_newer_file_server_caches_no_project_file_where_those_can_still_be_mapped(options, kernel, ending):
    assert server_words(options, kernel, "live")[-len(ending) :] == ending


def test_a_file_server_that_is_denied_its_capability_names_the_profile_that_does_so():
    said = "[ERROR virtiofsd] Error entering sandbox: Chroot(Os { code: 1, kind: PermissionDenied })"
    problem = explain_failure("/usr/bin/bwrap", said)
    assert problem.code == "file_server_blocked" and "bwrap-userns-restrict" in problem.fix


def test_an_emulator_runs_the_program_that_is_in_a_file_and_not_the_one_that_had_its_memory_before(machine):
    for number in range(8):
        (machine.project / f"code{number}").write_bytes(bytes([0xB8, number, 0, 0, 0, 0xC3]))  # mov eax, number; ret
    machine.write("call.py", CALL)
    assert machine.box("python3 call.py").stdout == "0 wrong\n"
