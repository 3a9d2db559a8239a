"""The distribution's kernel, and what is made of it once for a VM: an initramfs with its drivers."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tinny.base.cache import stamp
from tinny.base.digest import digest
from tinny.base.files import list_folder, read_text, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.host.programs import find_program
from tinny.host.writable import beyond_boxes

KERNEL_VARIABLE = "TINNY_VM_KERNEL"
STEADY = "steady"  # the share that is the root
_DRIVERS = ("virtio_mmio", "virtio_console", "virtiofs")
_UNPACKERS = {b"\x1f\x8b": "gzip", b"\xfd7": "xz", b"\x28\xb5": "zstd", b"\x02\x21": "lz4"}
_KEPT = 3
_FIX = (
    "install your distribution's kernel (linux-image-cloud-amd64 on Debian), "
    f"or unpack its package into a folder and name that in {KERNEL_VARIABLE}"
)
_INIT = """#!/busybox sh
set -e
{load}
/busybox mount -t virtiofs -o ro,nosuid,nodev {root} /root
/busybox mount -t devtmpfs -o nosuid devtmpfs /root/dev
exec /busybox switch_root /root {command}
"""


class Kernel(Record):
    version: str
    image: str
    modules: str  # their folder


def find_kernel() -> Kernel:
    """The newest, but one that is made for virtual machines first: it starts faster."""
    top = os.environ.get(KERNEL_VARIABLE) or "/"
    if not beyond_boxes(top):
        message = f"{KERNEL_VARIABLE} must be an absolute path that no box could write, and is {top}"
        raise Problem("kernel_missing", message, fix="name a folder outside your projects")
    found = [
        Kernel(version, image, modules)
        for folder in ("lib/modules", "usr/lib/modules")
        for version in list_folder(os.path.join(top, folder))
        if os.path.isfile(f"{(modules := os.path.join(top, folder, version))}/modules.order")
        for image in (os.path.join(top, "boot", f"vmlinuz-{version}"), f"{modules}/vmlinuz")
        if os.path.isfile(image)
    ]
    if not found:
        raise Problem("kernel_missing", f"there is no kernel with its modules in {os.path.join(top, 'boot')}", fix=_FIX)
    found.sort(key=lambda k: ("cloud" in k.version, [int(n) for n in re.findall(r"\d+", k.version)]), reverse=True)
    if not (readable := [kernel for kernel in found if os.access(kernel.image, os.R_OK)]):
        fix = (
            f"run `sudo chmod a+r {found[0].image}`, or unpack a kernel's packages "
            f"(linux-image and linux-modules on Ubuntu) into a folder and name that in {KERNEL_VARIABLE}"
        )
        raise Problem("kernel_missing", f"you may not read {found[0].image}", fix=fix)
    return readable[0]


@contextlib.contextmanager
def boot_files(kernel: Kernel, busybox: str, command: str, *, unpacked: bool) -> Iterator[tuple[int, int]]:
    """Descriptors of the kernel and of an initramfs that runs the shell's `command` in the root share.

    An emulator is slow to decompress, so it is given the kernel `unpacked` where that can be done.
    """
    folder = cache_path("vm-1")
    name = f"{folder}/{digest(repr((kernel, stamp(kernel.image), stamp(busybox), stamp(__file__), command)))}"
    with contextlib.ExitStack() as opened:
        with Lock(f"{folder}/lock"):
            if not os.path.exists(f"{name}.initramfs"):
                _prune(folder)
                write_atomic(f"{name}.initramfs", _initramfs(kernel, busybox, command))
            if unpacked and not os.path.exists(f"{name}.kernel"):
                write_atomic(f"{name}.kernel", _unpacked_kernel(Path(kernel.image).read_bytes()))
            paths = (f"{name}.kernel" if unpacked else kernel.image, f"{name}.initramfs")
            image, initramfs = (opened.enter_context(open(path, "rb")).fileno() for path in paths)
        yield image, initramfs


def _prune(folder: str) -> None:
    for old in sorted(Path(folder).glob("*.initramfs"), key=os.path.getmtime)[: 1 - _KEPT]:
        remove_file(str(old.with_suffix(".kernel")))
        remove_file(str(old))


def _initramfs(kernel: Kernel, busybox: str, command: str) -> bytes:
    drivers = {f"{name}.ko": content for name, content in drivers_of(kernel).items()}
    init = _INIT.format(load="\n".join(f"/busybox insmod /{name}" for name in drivers), root=STEADY, command=command)
    return cpio({"init": init.encode(), "busybox": Path(busybox).read_bytes(), **drivers})


def cpio(files: dict[str, bytes]) -> bytes:
    """An archive of these programs, and of an empty folder `root`."""
    entries = [("root", stat.S_IFDIR, b""), *((name, stat.S_IFREG, content) for name, content in files.items())]
    archive = bytearray()
    for number, (name, kind, content) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
        fields = (number, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)  # cpio's "newc"
        for part in (f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode(), content):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def drivers_of(kernel: Kernel) -> dict[str, bytes]:
    """The modules that a VM needs, each after those that it needs. A package that was only unpacked has no index."""

    def listed(name: str) -> dict[str, str]:
        paths = (read_text(f"{kernel.modules}/{name}") or "").split()
        return {Path(path).stem.replace("-", "_"): path for path in paths}

    built_in, paths = listed("modules.builtin"), listed("modules.order")
    found: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in built_in or name in found:
            return
        if not (files := sorted(Path(kernel.modules).glob(f"{paths[name]}*")) if name in paths else []):
            raise Problem("kernel_unfit", f"the kernel {kernel.version} lacks the module {name}", fix=_FIX)
        content = _decompressed(files[0].read_bytes())
        needs = re.search(rb"(?<![a-z_])depends=([\w,-]*)\0", content)
        for other in filter(None, needs[1].decode().split(",") if needs else ()):
            add(other.replace("-", "_"))
        found[name] = content

    for name in _DRIVERS:
        add(name)
    return found


def _unpacked_kernel(image: bytes) -> bytes:
    """The ELF file inside a bzImage, if QEMU can start that: it needs the entry point for PVH. Else `image`."""
    start, length = struct.unpack_from("<II", image, 0x248)
    start += (image[0x1F1] + 1) * 512
    with contextlib.suppress(Problem):
        inner = _decompressed(image[start : start + length])
        if inner.startswith(b"\x7fELF") and b"\x12\0\0\0Xen\0" in inner:
            return inner
    return image


def _decompressed(data: bytes) -> bytes:
    if not (name := _UNPACKERS.get(data[:2])):
        return data
    if not (program := find_program(name)):
        raise Problem("program_missing", f"{name} is not installed, and the kernel needs it", fix=f"install {name}")
    # They complain of the size that follows a kernel, once all of that is out.
    return subprocess.run([program, "-dc"], input=data, capture_output=True, env={}, cwd="/").stdout
