"""A cold start of the vm back end beside a bare QEMU, and a join beside bubblewrap's, under emulation.

The bare one has QEMU's and the kernel's own settings, busybox for a root, and a file server that needs root.
"""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from harness import TINNY, TOOLS, apply_workspace, make_repository, race, report, scratch_user

from tinny.backends.vm_kernel import cpio, drivers_of, find_kernel
from tinny.backends.vm_parts import find_busybox, find_file_server, find_qemu
from tinny.backends.vm_qemu import counter_khz

BARE = """
for tag in root project; do
    rm -f "$HOME/$tag.sock"
    {server} --socket-path="$HOME/$tag.sock" -o source="$HOME/$tag" --rlimit-nofile=0 2>/dev/null &
    until [ -S "$HOME/$tag.sock" ]; do sleep 0.01; done
    set -- "$@" -chardev "socket,id=$tag,path=$HOME/$tag.sock" -device "vhost-user-fs-device,chardev=$tag,tag=$tag"
done
{qemu} -M microvm,acpi=on,memory-backend=ram -object memory-backend-memfd,id=ram,size=512M,share=on -m 512 -cpu max \
    -nodefaults -display none -no-reboot -global virtio-mmio.force-legacy=false -device virtio-serial-device "$@" \
    -serial stdio -kernel {kernel} -initrd "$HOME/initramfs" \
    -append 'console=ttyS0 quiet reboot=t tsc_early_khz={khz}' |
    grep -c it-ran
"""
INIT = """
/busybox mount -t virtiofs root /root && /busybox mount -t virtiofs project /root/mnt
/busybox chroot /root /busybox echo it-ran
/busybox reboot -f
"""


def bare_command(home):
    kernel, busybox = find_kernel(), Path(find_busybox()).read_bytes()
    drivers = drivers_of(kernel)
    init = "#!/busybox sh\n" + "".join(f"/busybox insmod /{name}\n" for name in drivers) + INIT
    (home / "initramfs").write_bytes(cpio({"init": init.encode(), "busybox": busybox, **drivers}))
    for folder in ("root/mnt", "project"):
        (home / folder).mkdir(parents=True)
    (home / "root/busybox").write_bytes(busybox)
    (home / "root/busybox").chmod(0o755)
    return [
        "sh",
        "-c",
        BARE.format(server=find_file_server(), qemu=find_qemu(), kernel=kernel.image, khz=counter_khz()),
    ]


with scratch_user() as env:
    env |= {"TINNY_VM_KERNEL": str(TOOLS / "kernel"), "TINNY_VM_EMULATE": "1"}
    os.environ |= env
    here = {"cwd": make_repository(env, 300), "env": env}
    commands = {"tinny": [TINNY, "run", "--backend", "vm", "true"], "bare": bare_command(Path(env["HOME"]))}
    times = race(commands, 5, **here)
    report("cold start", times["tinny"], "bare QEMU", times["bare"], "at least 0.67")

    folders = {"vm": here["cwd"], "bubblewrap": shutil.copytree(here["cwd"], f"{here['cwd']}-copy")}
    with contextlib.ExitStack() as endings:
        for name, folder in folders.items():
            apply_workspace(env, name, {"projects": [str(folder)], "backend": name})
            endings.callback(subprocess.run, [TINNY, "stop", "--force", name], stdout=subprocess.DEVNULL, **here)
        times = race({name: [TINNY, "run", "-w", name, "true"] for name in folders}, 100, folders, env=env)
    report("join", times["vm"], "bubblewrap", times["bubblewrap"], "at least 0.33")
