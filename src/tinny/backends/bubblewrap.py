"""The `bubblewrap` back end: Linux namespaces around the host's own tools, or an image."""

from __future__ import annotations

import _socket
import _thread
import os
import sys

from tinny.backends.bubblewrap_process import FILTER, INFO, KEEPER, Bwrap
from tinny.backends.head_start import head_start
from tinny.backends.hostroot import HostRoot
from tinny.base.cache import cached
from tinny.base.paths import PIE_LIBRARY, PIE_NEEDS, installed_libraries, package_path, parents
from tinny.base.problem import BAD_INPUT, Problem
from tinny.guest.wire import LOOPBACKS, close_all, listen_on_loopback, wire_pair
from tinny.host.programs import need_program
from tinny.plan.spec import GUEST_LIBRARY, GUEST_PYTHON, BoxSpec, Link, Mount, Seed, guest_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.backends.cgroup import Limits
    from tinny.base.cache import Watch
    from tinny.plan.image import Image

    Step = tuple[str, list[str]]  # a path in the box, and the options that make it


def start(spec: BoxSpec) -> BubblewrapBox:
    if sys.platform != "linux":
        raise Problem("platform_unsupported", "the bubblewrap back end needs Linux", fix="run tinny on Linux")
    if spec.runtime:
        message = f"the runtime {spec.runtime} needs a container engine"
        raise Problem("backend_unable", message, fix="add --backend docker or --backend podman", status=BAD_INPUT)
    return BubblewrapBox(spec)


def prepare_image(image: Image, *, rebuild: bool) -> None:
    from tinny.backends.imageroot_store import hold

    hold(image, rebuild=rebuild).use.release()


def can_overlay(folder: str) -> bool:
    def look(watch: Watch) -> bool:
        from tinny.backends.bubblewrap_overlay import probe

        watch(need_program("bwrap", "bubblewrap"))
        return probe(folder)

    return cached("overlay", (os.uname().release, os.stat(folder).st_dev), look)


def mount_words(mount: Mount) -> list[str]:
    """bwrap's options for a mount, but for its target."""
    if not mount.layers:
        return ["--bind" if mount.writable else "--ro-bind", mount.source]
    layers = (word for layer in reversed(mount.layers) for word in ("--overlay-src", layer))
    return [*layers, "--overlay", mount.source, f"{mount.source}.work"]


def _all_mounts(spec: BoxSpec, root: HostRoot) -> list[Mount]:
    libraries = {"tinny": package_path(), **installed_libraries(PIE_NEEDS)}
    return [*root.mounts, *(Mount(path, f"{GUEST_LIBRARY}/{name}") for name, path in libraries.items()), *spec.mounts]


def _points_on_host(mounts: list[Mount], targets: list[str]) -> list[str]:
    """The mount points of `targets`. bwrap makes one that is missing, and a mount is lost if its point is replaced."""
    by_target = {mount.target: mount for mount in mounts}
    nearest = {path: next((by_target[p] for p in parents(path) if p in by_target), None) for path in targets}
    return [it.source + path.removeprefix(it.target) for path, it in nearest.items() if it]


def layout_words(spec: BoxSpec, root: HostRoot, own: Sequence[Step], top: str = "") -> list[str]:
    """bwrap's options for the box's files, below the folder `top`. `own` are the back end's additions."""
    links = [*root.links, Link(GUEST_PYTHON, root.python), Link(PIE_LIBRARY, GUEST_LIBRARY)]
    steps = [*own, *((m.target, mount_words(m)) for m in _all_mounts(spec, root))]
    steps += [(c.path, ["--tmpfs"] if c.is_folder else ["--dev-bind", os.devnull]) for c in spec.covers]
    steps += [(link.path, ["--symlink", link.target]) for link in (*links, *spec.links)]
    steps.sort(key=lambda step: step[0].count("/"))  # parents first
    sealed = ["/", *(cover.path for cover in spec.covers if cover.is_folder)]
    return [
        *(word for path, words in steps for word in (*words, top + path)),
        *(word for path in sealed for word in ("--remount-ro", top + path)),
    ]


def arguments(spec: BoxSpec, root: HostRoot, *, for_root: bool) -> list[str]:
    scratch = ["--perms", "1777", "--tmpfs"]
    return [
        *("--unshare-all", "--unshare-user", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"),
        *("--uid", str(spec.user.uid), "--gid", str(spec.user.gid), "--hostname", "tinny", "--chdir", "/"),
        *("--seccomp", str(FILTER), "--info-fd", str(INFO)),
        *layout_words(
            spec, root, [("/proc", ["--proc"]), ("/dev", ["--dev"]), ("/tmp", scratch), ("/var/tmp", scratch)]
        ),
        # Root owns the files in /proc, and the box's user is root as far as file modes go.
        *(("--remount-ro", "/proc") if for_root else ()),
    ]


def root_of(spec: BoxSpec) -> HostRoot:
    if not spec.image:
        return HostRoot(spec)
    from tinny.backends.imageroot import ImageRoot

    return ImageRoot(spec, spec.image)


def check_mounts(spec: BoxSpec, box_root: str) -> None:
    topmost = {mount.target: mount for mount in spec.mounts}.values()
    if chosen := [mount for mount in topmost if mount.checked]:
        from tinny.backends.swapped import refuse_swapped

        refuse_swapped(chosen, box_root)


def seccomp_rules(machine: str, *, for_root: bool) -> bytes:
    def assemble(watch: Watch) -> bytes:
        from tinny.backends import seccomp

        watch(seccomp.__file__)
        return seccomp.seccomp_filter(machine, for_root=for_root)

    return cached("seccomp", (machine, for_root), assemble)


def _expend_first(pid: int) -> None:
    """When memory runs out, the kernel is to end the box's processes before the user's."""
    try:
        with open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        pass  # as in some containers


class BubblewrapBox:
    def __init__(self, spec: BoxSpec) -> None:
        self._spec, for_root = spec, os.getuid() == 0
        self._program = need_program("bwrap", "bubblewrap")
        self._asking = _thread.allocate_lock()
        self._limits: Limits | None = None
        rules = seccomp_rules(os.uname().machine, for_root=for_root)
        self._root = root_of(spec)
        if spec.cpus or spec.memory:
            from tinny.backends import cgroup

            self._limits = cgroup.Limits(spec.cpus, spec.memory)
        command = [*(self._limits.prefix if self._limits else ()), self._program, "--clearenv"]
        command += [word for variable in self._root.env.items() for word in ("--setenv", *variable)]
        command += [*arguments(spec, self._root, for_root=for_root), *guest_command("init", str(KEEPER))]
        self._launch, self._early = (command, rules), head_start()
        claimed = self._early and self._early.claim(self._launch)
        self._bwrap = claimed or Bwrap(command, rules, self._limits.env if self._limits else {})
        # A box cannot write bytecode. Unless we do, it compiles these at every start where no installer has.
        from tinny.guest import init, seed  # noqa: F401

    def wait_ready(self) -> None:
        spec, pid = self._spec, self._bwrap.wait_ready(self._program)
        # A control group is one box's, and an overlay must not be mounted without its draft's lock.
        if self._early and not (self._limits or any(mount.layers for mount in spec.mounts)):
            mounts = _all_mounts(spec, self._root)
            targets = [*(m.target for m in mounts), *(c.path for c in spec.covers), *(link.path for link in spec.links)]
            self._early.remember(self._launch, [*(m.source for m in mounts), *_points_on_host(mounts, targets)])
        _expend_first(pid)
        if self._limits:
            self._limits.confine(pid)
        check_mounts(spec, f"/proc/{pid}/root")

    def _ask(self, *fields: bytes | str | int, descriptors: Sequence[int] = (), expect: int = 0) -> list[int]:
        with self._asking:
            self._bwrap.wire.send(*fields, descriptors=descriptors)
            reply, received = self._bwrap.wire.receive()
        if reply != [b"ok"] or len(received) != expect:
            close_all(received)
            raise OSError(reply[-1].decode(errors="replace"))
        return received

    def plant(self, seeds: Sequence[Seed]) -> None:
        fields = (field for seed in seeds for field in (seed.path, seed.action, seed.content))
        self._ask("seed", self._spec.user.home, *fields)

    def _socket(self, family: int) -> _socket.socket:
        """A socket stays in the network that it was made in, whoever then binds or connects it."""
        return _socket.socket(family, _socket.SOCK_STREAM, 0, self._ask("socket", family, expect=1)[0])

    def listen(self, port: int) -> list[int]:
        # Low ports too: the keeper owns the box's user namespace.
        return [listener.detach() for listener in listen_on_loopback(self._socket, port)]

    def dial(self, port: int) -> int:
        for family, address in LOOPBACKS:
            try:
                connection = self._socket(family)
                connection.connect((address, port))
                return connection.detach()
            except OSError:
                continue
        raise ConnectionRefusedError(f"nothing in the box listens on port {port}")

    def open_session(self) -> int:
        ours, theirs = wire_pair()
        try:
            self._ask("session", descriptors=[theirs])
        finally:
            os.close(theirs)
        return ours.socket.detach()

    def clock_lag(self) -> int:
        return 0

    def stop(self) -> None:
        self._bwrap.stop()
        self._root.release()
        if self._limits:
            self._limits.remove()
