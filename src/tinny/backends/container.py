"""A box that is a container of Docker or Podman, reached by the standard streams of `run`."""

from __future__ import annotations

import os

from tinny.backends.container_stage import NO_PYTHON, Stage, stages_folder
from tinny.backends.engine import Engine
from tinny.backends.image_build import image_name
from tinny.backends.link import LinkedBox, OverLink
from tinny.backends.swapped import SwapWatch
from tinny.base.digest import digest
from tinny.base.files import remove_file, write_atomic
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import is_utf8, printable
from tinny.guest.confine import WRONG_USER
from tinny.plan.spec import HOST_SOCKET, BoxSpec, Mount, guest_command

LABEL = "tinny.stages"
_SCRATCH = ("/tmp", "/var/tmp", "/dev/shm")
# An engine gives a container its own proxies, logins included, unless these are set.
_PROXIES = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "all", "no")]
_HARDENING = (
    *("--network=none", "--ipc=private", "--userns=host", "--read-only", "--cap-drop=ALL", "--init=false"),
    *("--security-opt=no-new-privileges", "--no-healthcheck", "--pull=never", "--hostname=tinny", "--workdir=/"),
    "--security-opt=label=disable",  # SELinux would otherwise need the user's files relabelled
    "--detach-keys=",  # or two bytes on the link would end it
    "--oom-score-adj=1000",  # when memory runs out, the kernel ends the box's processes first
    "--log-driver=none",  # a log would hold all that passes the link
    "--sysctl=net.ipv4.ip_unprivileged_port_start=0",  # the gate answers for localhost:80 too
    *(f"--env={name}=" for proxy in _PROXIES for name in (proxy, proxy.upper())),
)


class ContainerBox(OverLink):
    """A `RunningBox`. Each engine's subclass says where that engine differs."""

    root_is_likely: bool  # whether the host's user is usually the container's root, as in a rootless engine

    def own_words(self, *, as_root: bool) -> list[str]:
        """The options of `run` that only this engine has or needs."""
        raise NotImplementedError

    def limit_words(self, cpus: float | None, memory: int | None) -> list[str] | None:
        """The options for these limits, or None if the engine would ignore one."""
        raise NotImplementedError

    def find_engine(self) -> Engine:
        return Engine(self.spec.backend)

    def __init__(self, spec: BoxSpec) -> None:
        assert spec.image
        self.spec = spec
        self.engine = self.find_engine()
        self._limits = self.limit_words(spec.cpus, spec.memory) if spec.cpus or spec.memory else []
        if self._limits is None:
            message = f"--cpus and --memory cannot be enforced by this {spec.backend} engine, so nothing was run"
            fix = "leave them out, or use an engine with cgroup v2 and systemd that has the cpu and memory controllers"
            raise Problem("limit_unenforceable", message, fix=fix)
        self._image = image_name(self.engine.name, spec.image)
        # Asking the engine takes as long as a start. So the guest checks a guess, and a wrong one is remembered.
        self._wrong_guess = f"{stages_folder(spec.backend)}/wrong-guess-{digest(repr(self._engine_address()), 8)}"
        self._as_root = os.getuid() == 0 or self.root_is_likely != os.path.exists(self._wrong_guess)
        self.stage = Stage(spec)
        try:
            self._swaps = SwapWatch(list(self.stage.layout.mounts))
            self.stage.make()
            self.stage.add_confinement()
            self._link = self._launch()
        except BaseException:
            self.stage.remove()
            raise

    def _engine_address(self) -> list[str]:
        return [value for name, value in self.engine.env.items() if name.endswith(("_HOST", "_CONTEXT", "_CONNECTION"))]

    def _launch(self) -> LinkedBox:
        spec, user, mounts = self.spec, self.spec.user, self.stage.layout.mounts
        guest, *arguments = guest_command("confine", str(user.uid), str(user.gid), "link")
        scratch = [path for path in _SCRATCH if all(mount.target != path for mount in mounts)]
        command = [
            *(self.engine.program, "run", "--rm", "--interactive", f"--name={self.stage.name}", *_HARDENING),
            f"--label={LABEL}={digest(stages_folder())}",
            # The kernel wants SETFCAP of a root that takes another number. The guest then gives it up.
            *(("--user=0:0", "--cap-add=SETFCAP") if self._as_root else (f"--user={user.uid}:{user.gid}",)),
            *self.own_words(as_root=self._as_root),
            *(self._limits or ()),
            *([f"--runtime={spec.runtime}"] if spec.runtime else []),
            *(f"--tmpfs={path}:rw,exec,nosuid,nodev,mode=1777" for path in scratch),
            *(f"--mount={_mount_value(mount)}" for mount in mounts),
            *(f"--entrypoint={guest}", self._image, *arguments),
        ]
        return LinkedBox(command, self.engine.env, user.home, explain=self._explain, force=self._force)

    def _explain(self, said: str) -> Problem:
        name, runtime = self.engine.name, self.spec.runtime
        if WRONG_USER in said:
            fix = "use an engine of this machine that runs as root or as you"
            return Problem("engine_user", f"no user of a {name} container can read your files", fix=fix)
        if NO_PYTHON in said:
            message = f"the image {self._image} has no python3 in /usr/bin or /usr/local/bin"
            return Problem("image_unfit", message, fix="add python3 to the container profile's packages")
        if runtime and runtime in said and any(sign in said.lower() for sign in ("unknown", "not found")):
            fix = f"install it and name it in {name}'s settings, or leave out --runtime"
            return Problem("runtime_missing", f"{name} has no runtime {runtime!r}", fix=fix)
        sockets = (cover.path for cover in self.spec.covers if cover.why == HOST_SOCKET)
        if runtime and "cannot create sandbox" in said and (socket := next(sockets, None)):  # all that gVisor says
            message = f"{runtime} cannot hide the host's socket {printable(socket)} from the box, so nothing was run"
            fix = "stop the program that listens there, have it listen elsewhere, or leave out --runtime"
            return Problem("backend_unable", message, fix=fix, status=BAD_INPUT)
        return self.engine.failure("run", said.encode(errors="replace"))

    def _force(self) -> None:
        try:
            self.engine.attempt("rm", "--force", "--volumes", self.stage.name, seconds=30)
        except Problem:
            pass  # the link is closed, so the container ends as soon as its engine answers again

    def _rebuilt(self) -> bool:
        """Start again if the engine had lost the image, as after a prune."""
        assert self.spec.image
        lost, self._image = self._image, image_name(self.engine.name, self.spec.image, verify=True)
        if self._image != lost:
            self._link.stop()
            self._link = self._launch()
        return self._image != lost

    def wait_ready(self) -> None:
        try:
            self._link.wait_ready()
        except Problem as problem:
            if problem.code == "engine_failed" and self._rebuilt():
                return self.wait_ready()
            if problem.code != "engine_user" or os.getuid() == 0:
                raise
            self._as_root = not self._as_root
            self._link.stop()
            self._link = self._launch()
            self._link.wait_ready()
            if self._as_root == self.root_is_likely:
                remove_file(self._wrong_guess)
            else:
                write_atomic(self._wrong_guess, "", durable=False)
        self._swaps.check()

    def stop(self) -> None:
        try:
            self._link.stop()
        finally:
            self.stage.remove()


def usual_limit_words(cpus: float | None, memory: int | None) -> list[str]:
    """Swap would be a way around the limit on memory."""
    return [
        *([f"--cpus={cpus:.3f}"] if cpus else []),
        *([f"--memory={memory}", f"--memory-swap={memory}"] if memory else []),
    ]


def _mount_value(mount: Mount) -> str:
    """A line of CSV, which goes to the engine as JSON. Neither carries every name."""
    for path in (mount.source, mount.target):
        if "\r\n" in path or not is_utf8(path):
            message = f"a container engine cannot mount {path!a}, whose name is not plain UTF-8 text"
            raise Problem("backend_unable", message, fix="rename it, or use the bubblewrap back end", status=BAD_INPUT)
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}", *([] if mount.writable else ["ro"])]
    return ",".join('"' + field.replace('"', '""') + '"' for field in fields)
