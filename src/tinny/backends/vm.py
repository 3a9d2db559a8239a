"""The `vm` back end: a kernel of its own for each box, in QEMU, on the files that bubblewrap would show."""

from __future__ import annotations

import compileall
import contextlib
import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from tinny.backends.bubblewrap import can_overlay as can_overlay
from tinny.backends.bubblewrap import prepare_image as prepare_image
from tinny.backends.bubblewrap import root_of
from tinny.backends.bubblewrap_failure import explain_failure
from tinny.backends.kernel_log import MAX_LOG, save_kernel_log
from tinny.backends.link import LinkedBox
from tinny.backends.vm_files import FileServers
from tinny.backends.vm_kernel import drivers_of, find_kernel
from tinny.backends.vm_limits import MIB, refuse_runtime, refuse_unenforceable, usual_processors
from tinny.backends.vm_parts import Handed, find_busybox, find_file_server, find_qemu
from tinny.backends.vm_qemu import EMULATE_VARIABLE, VERDICT, Machine, guard_kvm, qemu_command, why_no_kvm
from tinny.base.cache import forget
from tinny.base.paths import package_path
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.boot import LINK_PORT, NOTES_PORT, TIME_BYTES
from tinny.host.programs import need_program
from tinny.plan.spec import BoxSpec

_LEAST_MIB, _EMULATED_MIB, _USUAL_MIB = 192, 2048, 8192
_SHOWN_LOG = 2000
_LAST_SECONDS = 2


def start(spec: BoxSpec) -> VmBox:
    refuse_runtime(spec)
    refuse_unenforceable(spec.cpus, spec.memory, _LEAST_MIB)
    compileall.compile_dir(package_path("guest"), quiet=2)  # a box cannot write bytecode, and compiles slowly
    machine = Machine(find_qemu(), find_kernel(), find_busybox(), emulated=bool(why_no_kvm()))
    if machine.emulated:  # where each further processor and gigabyte slows the start
        processors, mib = 1, _EMULATED_MIB
    else:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB
        processors, mib = usual_processors(), min(_USUAL_MIB, installed // 2)
    return VmBox(spec, machine.replace(processors=int(spec.cpus or processors), mib=(spec.memory or 0) // MIB or mib))


def notices() -> list[str]:
    if os.environ.get(EMULATE_VARIABLE) == "1" or not (reason := why_no_kvm()):
        return []
    return [f"emulating the VM, which is many times slower: {reason}; {EMULATE_VARIABLE}=1 accepts that"]


def findings() -> Iterator[tuple[str, str | Problem]]:
    def kernel() -> str:
        drivers_of(found := find_kernel())
        return found.image

    looks: dict[str, Callable[[], str]]
    looks = {"qemu": find_qemu, "virtiofsd": find_file_server, "busybox": find_busybox, "kernel": kernel}
    whole = True
    for name, look in looks.items():
        try:
            yield name, f"at {look()}"
        except Problem as problem:
            whole = False
            yield name, problem
    if whole:
        forget(VERDICT)
        reason = why_no_kvm()
        yield "processor", f"emulating, which is many times slower: {reason}" if reason else "KVM works"


class VmBox(LinkedBox):
    def __init__(self, spec: BoxSpec, machine: Machine) -> None:
        self._log = b""
        with contextlib.ExitStack() as endings, Handed() as handed:
            command = qemu_command(machine, handed, f"-- {spec.user.uid} {spec.user.gid} link")
            endings.callback((root := root_of(spec)).release)
            root.mounts = [mount for mount in root.mounts if not mount.target.startswith("/sys/")]
            self._files = FileServers(spec, root, machine.kernel, machine.busybox, handed)
            endings.callback(self._files.stop)
            for tag, descriptor in self._files.shares.items():
                command += ["-chardev", f"socket,id={tag},fd={descriptor}"]
                command += ["-device", f"vhost-user-fs-device,chardev={tag},tag={tag}"]
            command += ["-device", "virtio-serial-device,max_ports=3", "-chardev", "stdio,id=link,signal=off"]
            command += ["-device", f"virtserialport,chardev=link,nr={LINK_PORT}"]
            self._hearers: list[threading.Thread] = []
            for name in ("console", "notes"):
                command += ["-chardev", f"socket,id={name},fd={handed.give(self._hear_from(name))}"]
            command += ["-serial", "chardev:console", "-device", f"virtserialport,chardev=notes,nr={NOTES_PORT}"]
            endings.callback(lambda: save_kernel_log(spec, self._whole_log()))

            def be_parent() -> None:
                try:
                    guard_kvm(machine)
                    LinkedBox.__init__(
                        self, command, {}, spec.user.home, explain=self._why, pass_fds=handed.descriptors
                    )
                except Exception as error:
                    return launched.set_exception(error)
                launched.set_result(None)
                # QEMU dies with this thread. Without its files it would hang, unless it is ending anyway.
                self._files.wait()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(_LAST_SECONDS)

            launched = Future[None]()
            threading.Thread(target=be_parent, name="vm", daemon=True).start()
            launched.result()
            self._endings = endings.pop_all()

    def _hear_from(self, name: str) -> int:
        def hear() -> None:
            with ours, contextlib.suppress(OSError):
                if name == "notes" and ours.recv(1):
                    ours.sendall(time.time_ns().to_bytes(TIME_BYTES, "big"))
                while data := ours.recv(MAX_LOG):
                    self._log = (self._log + data)[-MAX_LOG:]

        ours, theirs = socket.socketpair()
        self._hearers.append(threading.Thread(target=hear, name="vm", daemon=True))
        self._hearers[-1].start()
        return theirs.detach()

    def _whole_log(self) -> bytes:
        for thread in self._hearers:
            thread.join(1)
        return self._log

    def _why(self, said: str) -> Problem:
        console = self._whole_log().partition(b"<5>[    0.000000]")[0][:_SHOWN_LOG].decode(errors="replace")
        lines = "\n".join((self._files.complaints(), said, console)).splitlines()
        return explain_failure(need_program("bwrap", "bubblewrap"), "\n".join(map(printable, filter(None, lines))))

    def wait_ready(self) -> None:
        super().wait_ready()
        self._files.check()

    def stop(self) -> None:
        with self._endings:
            super().stop()
