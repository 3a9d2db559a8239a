"""QEMU's command for a `microvm`, and whether KVM can run one."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import time
from pathlib import Path

from tinny.backends.devices import seal_devices
from tinny.backends.vm_kernel import Kernel, boot_files, find_kernel
from tinny.backends.vm_parts import Handed, confined, find_busybox, find_qemu
from tinny.base.cache import cached
from tinny.base.record import Record
from tinny.plan.spec import guest_command

EMULATE_VARIABLE = "TINNY_VM_EMULATE"
VERDICT = "kvm"  # in the cache
_KVM = "/dev/kvm"
_PROBE_SECONDS, _PROBE_MIB, _PROBE_WORD = 5, 192, "tinny-probe"
_KERNEL_WORDS = "console=ttyS0 quiet panic=-1 reboot=t no_timer_check cryptomgr.notests"
# An emulator pays dearly for five levels of page tables, for `rep movsb`, and for guards against speculation.
_EMULATED = ("-accel", "tcg", "-cpu", "max,la57=off,erms=off")
# It translates code at a new address anew, but does not see a file server write. So the guest clears each page
# before that, or a program could run the code of the one that had the page last.
_EMULATED_WORDS = "mitigations=off tsc=reliable norandmaps init_on_alloc=1"
_READ_COUNTER = bytes.fromhex("0f31 48c1e220 4809d0 c3")  # rdtsc; shl rdx, 32; or rax, rdx; ret


class Machine(Record):
    qemu: str
    kernel: Kernel
    busybox: str
    emulated: bool
    processors: int = 1
    mib: int = _PROBE_MIB


def qemu_command(machine: Machine, handed: Handed, kernel_words: str) -> list[str]:
    """With no device yet. QEMU sees none of the user's files, and dies with the thread that starts it."""
    guest = f'{shlex.join(guest_command("boot"))} "$@"'
    with boot_files(machine.kernel, machine.busybox, guest, unpacked=machine.emulated) as files:
        image, initramfs = (f"/proc/self/fd/{handed.give(os.dup(file))}" for file in files)
    words = f"{_KERNEL_WORDS} {_EMULATED_WORDS} tsc_early_khz={counter_khz()}" if machine.emulated else _KERNEL_WORDS
    firmware = os.path.normpath(f"{machine.qemu}/../../share/qemu")
    return [
        *(*confined(handed, machine.qemu, firmware), "--die-with-parent"),
        *(() if machine.emulated else ("--dev-bind", _KVM, _KVM)),
        *("--remount-ro", "/", machine.qemu, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"),
        *("-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny"),
        *("-M", "microvm,acpi=on,rtc=on,memory-backend=ram", "-global", "virtio-mmio.force-legacy=false"),
        *(_EMULATED if machine.emulated else ("-accel", "kvm", "-cpu", "host")),
        *("-smp", str(machine.processors), "-m", str(machine.mib)),
        *("-object", f"memory-backend-memfd,id=ram,size={machine.mib}M,share=on"),
        *("-kernel", image, "-initrd", initramfs, "-append", f"{words} {kernel_words}"),
    ]


def guard_kvm(machine: Machine) -> None:
    """Call it on the thread that starts QEMU, which root's QEMU could otherwise use to change the device's mode."""
    if os.getuid() == 0 and not machine.emulated:
        seal_devices()


def why_no_kvm() -> str:
    """Empty if it works. The device may be there and yet run nothing, as inside another VM, so a kernel is started."""
    if os.environ.get(EMULATE_VARIABLE) == "1":
        return f"{EMULATE_VARIABLE} is set"
    if not os.path.exists(_KVM):
        return f"there is no {_KVM}"
    if not os.access(_KVM, os.R_OK | os.W_OK):
        return f"you may not use {_KVM}, which is usually for the group kvm"
    machine = Machine(find_qemu(), find_kernel(), find_busybox(), emulated=False)
    works = cached(VERDICT, (_this_boot(), machine), lambda _: boots(machine, _PROBE_SECONDS))
    return "" if works else f"KVM started no kernel in {_PROBE_SECONDS} s"


def boots(machine: Machine, seconds: float) -> bool:
    from concurrent.futures import ThreadPoolExecutor

    def attempt() -> bool:
        guard_kvm(machine)
        with Handed() as handed, contextlib.suppress(subprocess.TimeoutExpired):
            command = [*qemu_command(machine, handed, f"rdinit=/busybox -- echo {_PROBE_WORD}"), "-serial", "stdio"]
            done = subprocess.run(
                command, input=b"", capture_output=True, env={}, pass_fds=handed.descriptors, timeout=seconds
            )
            return _PROBE_WORD.encode() in done.stdout
        return False

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(attempt).result()


def _this_boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()


def counter_khz() -> int:
    """An emulated guest reads the host's time stamp counter. On a busy host it fails to time that, and hangs."""

    def measure(_: object) -> int:
        import ctypes
        import mmap

        code = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        code.write(_READ_COUNTER)
        counter = ctypes.CFUNCTYPE(ctypes.c_uint64)(ctypes.addressof(ctypes.c_char.from_buffer(code)))

        def sample() -> tuple[int, int, int]:
            tries = ((time.monotonic_ns(), counter(), time.monotonic_ns()) for _ in range(50))
            return min(tries, key=lambda each: each[2] - each[0])  # the one that was least disturbed

        first = sample()
        time.sleep(0.05)
        last = sample()
        return round(2e6 * (last[1] - first[1]) / (last[0] + last[2] - first[0] - first[2]))

    return cached("counter", _this_boot(), measure)
