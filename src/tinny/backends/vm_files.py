"""A VM's file servers. They run in the mounts that bubblewrap would give the box, so the host enforces those.

The guest caches the root and the tools, and asks again each time about all else, so there are two servers.
"""

from __future__ import annotations

import os
import resource
import shlex
import socket
import subprocess
import tempfile

from tinny.backends.bubblewrap import check_mounts, layout_words
from tinny.backends.bubblewrap_process import first_process, info_file
from tinny.backends.hostroot import HostRoot
from tinny.backends.seccomp import seccomp_filter
from tinny.backends.vm_kernel import STEADY, Kernel
from tinny.backends.vm_parts import Handed, confined, find_file_server, options_of
from tinny.base.address import Address
from tinny.base.files import write_atomic
from tinny.base.paths import cache_path, is_within
from tinny.guest.assemble import MOUNTS_FILE, SHARES
from tinny.guest.boot import ENV_FILE, LIVE
from tinny.guest.confine import FILTERS, OWNERS_FILE
from tinny.guest.wire import join_fields
from tinny.plan.spec import BoxSpec, Mount

_TOP = "/box"
_SCRATCH = ("/tmp", "/var/tmp", "/dev")  # the guest's own, which hide what the root has there
_POWERS = ("chown", "dac_override", "fowner", "fsetid", "setgid", "setuid", "mknod", "setfcap")  # it would keep these
_MAPS_UNCACHED = (6, 6)  # the first kernel that can


def live_mounts(mounts: tuple[Mount, ...]) -> list[Mount]:
    """Those that the guest takes from the live share, parents first."""
    topmost = {mount.target: mount for mount in mounts}.values()
    live: list[Mount] = []
    for mount in sorted(topmost, key=lambda mount: mount.target.count("/")):
        if not mount.steady or any(is_within(mount.target, top) for top in (*_SCRATCH, *(m.target for m in live))):
            live.append(mount)
    return live


def server_words(options: str, kernel_version: str, share: str) -> list[str]:
    """For the virtiofsd whose help is `options`: QEMU's own, in C, or its successor in Rust."""
    powers = ":".join(f"-{name}" for name in _POWERS)
    if "--shared-dir" not in options:
        cache = "cache=always,timeout=60" if share == STEADY else "cache=auto,timeout=0,no_readdirplus"
        settings = f"source={_TOP},sandbox=chroot,announce_submounts,log_level=err,modcaps={powers},{cache}"
        return ["--rlimit-nofile=0", "-o", settings]
    words = [f"--shared-dir={_TOP}", "--sandbox=chroot", "--announce-submounts", "--log-level=error"]
    words += [f"--modcaps={powers}", "--inode-file-handles=never", "--rlimit-nofile=0"]
    if share == STEADY:
        return [*words, "--cache=always"]
    # It has no timeout to set. Shared mappings, which SQLite needs, are worth a second's delay.
    can_map = "--allow-mmap" in options and tuple(map(int, kernel_version.split(".")[:2])) >= _MAPS_UNCACHED
    return [*words, *(("--cache=never", "--allow-mmap") if can_map else ("--cache=auto",))]


class FileServers:
    """All end when one does, or their input, so also with a keeper that is killed."""

    def __init__(self, spec: BoxSpec, root: HostRoot, kernel: Kernel, busybox: str, for_qemu: Handed) -> None:
        self._spec, server = spec, find_file_server()
        self.shares: dict[str, str] = {}  # by tag, the descriptor of a connection
        with Handed() as handed:
            script = "trap exit USR1\n"
            script += f"ulimit -n {resource.getrlimit(resource.RLIMIT_NOFILE)[1]}\n"  # one for each file in a cache
            for share in (STEADY, LIVE):
                listener, caller = _connection()
                number, self.shares[share] = handed.give(listener), for_qemu.give(caller)
                words = [server, f"--fd={number}", *server_words(options_of(server), kernel.version, share)]
                script += f"{{ {shlex.join(words)} <&0; kill -USR1 $$; }} &\n"
            self._info = info_file()
            info = handed.give(os.dup(self._info))
            command = [*confined(handed, server, busybox), "--info-fd", info, "--uid", "0", "--gid", "0"]
            command += ["--cap-add", "CAP_SYS_CHROOT", "--cap-add", "CAP_SETPCAP"]  # until each has started
            command += ["--tmpfs", _TOP, *_layout(spec, root, handed), "--perms", "0444", "--file", handed.data(b"")]
            command += ["/dev/null", "--remount-ro", "/", busybox, "sh", "-c", f"{script}read _"]
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                env={},
                cwd="/",
                pass_fds=handed.descriptors,
                start_new_session=True,
            )

    def check(self) -> None:
        """Call it once they answer, and before anything runs in the box."""
        check_mounts(self._spec, f"/proc/{first_process(self._info)}/root{_TOP}")

    def complaints(self) -> str:
        return os.pread(self._errors.fileno(), 4096, 0).decode(errors="replace").strip()

    def wait(self) -> None:
        self._process.wait()

    def stop(self) -> None:
        self._process.communicate()
        self._errors.close()
        os.close(self._info)


def _connection() -> tuple[int, int]:
    """A listener that nothing else can call, and its one caller."""
    with (
        tempfile.TemporaryDirectory(prefix="tinny-") as folder,
        Address(f"{folder}/s") as address,
        socket.socket(socket.AF_UNIX) as listener,
        socket.socket(socket.AF_UNIX) as caller,
    ):
        listener.bind(address)
        listener.listen(1)
        caller.connect(address)
        return listener.detach(), caller.detach()


def _layout(spec: BoxSpec, root: HostRoot, handed: Handed) -> list[str]:
    if not os.path.exists(empty := cache_path("vm-1", "empty")):
        write_atomic(empty, b"", mode=0o444)
    fields = (
        field
        for mount in live_mounts(spec.mounts)
        for field in (f"{SHARES}/{LIVE}{mount.target}", mount.target, "rw" if mount.writable else "ro")
    )
    machine = os.uname().machine
    files = {
        MOUNTS_FILE: join_fields(*fields),
        ENV_FILE: join_fields(*map("=".join, root.env.items())),
        OWNERS_FILE: b"",
        f"{FILTERS}/{machine}": seccomp_filter(machine, for_root=os.getuid() == 0),
    }
    own = [(path, ["--dir"]) for path in (*_SCRATCH, "/proc", "/sys", SHARES)]
    own += [(path, ["--perms", "0444", "--file", handed.data(content)]) for path, content in files.items()]
    # No device opens on a share, so a file is not covered with /dev/null.
    blanks = (Mount(empty, cover.path) for cover in spec.covers if not cover.is_folder)
    folders = tuple(cover for cover in spec.covers if cover.is_folder)
    return layout_words(spec.replace(mounts=(*spec.mounts, *blanks), covers=folders), root, own, _TOP)
