"""The `apple` back end: a small VM for each box, through Apple's `container`."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator

from tinny.backends.apple_cli import PROGRAM, QUICK_SECONDS, RESTART, apple_engine, need_running
from tinny.backends.apple_shares import MAX_SHARES, Share, choose_shares, share_words
from tinny.backends.container import LABEL, ContainerBox
from tinny.backends.container_layout import OWN
from tinny.backends.container_stage import stage_lock, stages_folder
from tinny.backends.engine import Engine
from tinny.backends.image_build import image_name
from tinny.backends.images.ledger import latest
from tinny.backends.kernel_log import save_kernel_log
from tinny.backends.link import LinkedBox
from tinny.backends.vm_limits import MIB, refuse_runtime, refuse_unenforceable, usual_processors
from tinny.base.digest import digest
from tinny.base.files import list_folder, remove_file
from tinny.base.paths import cache_path, is_within, state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.guest.assemble import MOUNTS_FILE, SHARES
from tinny.guest.wire import join_fields
from tinny.host.sensitive import is_system_folder, why_sensitive
from tinny.plan.image import Image
from tinny.plan.spec import BoxSpec, Mount, guest_command

_USUAL_MIB, _LEAST_MIB = 8192, 200  # pi-tin's default, and the least that Apple's takes
_LOG_LINES = 2000
_MAX_COPY = 64 * MIB
# For `tinny.guest.assemble` and `tinny.guest.confine`, which give them up before any command runs.
_POWERS = ("SYS_ADMIN", "NET_ADMIN", "DAC_OVERRIDE", "SETFCAP")


def start(spec: BoxSpec) -> AppleBox:
    refuse_runtime(spec)
    return AppleBox(spec)


def prepare_image(image: Image, *, rebuild: bool) -> None:
    need_running(engine := apple_engine())
    if latest(PROGRAM, image.key) and not rebuild:
        return
    try:
        image_name(PROGRAM, image, rebuild=rebuild)
    finally:
        _try(engine, "builder", "stop")  # its VM would keep 2 GiB


class AppleBox(ContainerBox):
    root_is_likely = True

    def find_engine(self) -> Engine:
        return apple_engine()

    def limit_words(self, cpus: float | None, memory: int | None) -> list[str]:
        refuse_unenforceable(cpus, memory, _LEAST_MIB)
        mib = memory // MIB if memory else _USUAL_MIB
        return ["--cpus", str(int(cpus or usual_processors())), "--memory", f"{mib}M"]

    def _launch(self) -> LinkedBox:
        spec, user, stage = self.spec, self.spec.user, self.stage
        guest, *arguments = guest_command("assemble", str(user.uid), str(user.gid), "link")
        command = [
            # Not --rm, which would take the kernel's log away just when the VM has crashed.
            *(self.engine.program, "run", "--interactive", "--progress", "none", "--name", stage.name),
            *("--label", f"{LABEL}={digest(stages_folder())}", "--network", "none", "--no-dns"),
            *("--user", "0:0", "--workdir", "/", "--cap-drop", "ALL"),
            *(word for power in _POWERS for word in ("--cap-add", power)),
            *self.limit_words(spec.cpus, spec.memory),
            *share_words(Share(stage.folder + OWN, False), OWN),
            *self._share(),
            *("--entrypoint", guest, self._image, *arguments),
        ]
        return LinkedBox(command, self.engine.env, user.home, explain=self._explain, force=self._force)

    def _share(self) -> list[str]:
        """Tell the guest what to bind, and return the options that give it the folders."""
        mounts = self.stage.layout.mounts
        folders = [Share(mount.source, mount.writable) for mount in mounts if os.path.isdir(mount.source)]
        folders.append(Share(self.stage.folder, False))
        if any(mount.writable and not os.path.isdir(mount.source) for mount in mounts):
            folders.append(Share(os.path.dirname(self.stage.write("/writable/.keep", b"")), True))
        shares = choose_shares(folders, MAX_SHARES - 1, _may_widen)
        fields: list[str] = []
        for number, mount in enumerate(mounts):
            wanted = Share(mount.source, mount.writable)
            if not any(share.holds(wanted) for share in shares):
                wanted = Share(self._carry(mount, number), mount.writable)
            at = next(at for at, share in enumerate(shares) if share.holds(wanted))
            source = f"{SHARES}/{at}{wanted.folder.removeprefix(shares[at].folder)}"
            fields += [source, mount.target, "rw" if mount.writable else "ro"]
        self.stage.write(MOUNTS_FILE, join_fields(*fields))
        return [word for at, share in enumerate(shares) for word in share_words(share, f"{SHARES}/{at}")]

    def _carry(self, mount: Mount, number: int) -> str:
        """Put a lone file in the stage, so that the VM is not given the folder that it lies in.

        A hard link changes the original's ctime, which caches watch, so a copy is made wherever one will do.
        """
        place = f"{self.stage.folder}{'/writable' if mount.writable else ''}/file-{number}"
        remove_file(place)  # of a first try
        if not mount.writable and os.path.isfile(mount.source) and os.path.getsize(mount.source) <= _MAX_COPY:
            return shutil.copy2(mount.source, place, follow_symlinks=False)
        try:
            os.link(mount.source, place, follow_symlinks=False)
        except OSError as error:
            if mount.writable:
                message = f"the apple back end cannot mount the file {mount.source} writable: {error.strerror}"
                raise Problem("backend_unable", message, fix="mount its folder", status=BAD_INPUT) from None
            shutil.copy2(mount.source, place, follow_symlinks=False)
        return place

    def _explain(self, said: str) -> Problem:
        try:
            need_running(self.engine)
        except Problem as problem:
            return problem
        if "no answer in" in said:
            return Problem("engine_timeout", f"the VM did not start: {said}", fix=RESTART)
        return super()._explain(said)

    def _force(self) -> None:
        _try(self.engine, "kill", self.stage.name)

    def stop(self) -> None:
        try:
            self._link.stop()
            log = _try(self.engine, "logs", "--boot", "-n", str(_LOG_LINES), self.stage.name)
            save_kernel_log(self.spec, log)
            if log is not None:  # else it hangs, and `tinny cleanup` will find the container
                with _abandoned() as others:
                    _try(self.engine, "delete", "--force", self.stage.name, *others)
        finally:
            self.stage.remove()


@contextlib.contextmanager
def _abandoned() -> Iterator[list[str]]:
    """The stopped containers of keepers that were killed."""
    names = (each[:-5] for each in list_folder(stages_folder("apple")) if each.endswith(".lock"))
    held = {name: lock for name in names if (lock := stage_lock("apple", name)).acquire(wait=False)}
    try:
        yield list(held)
    finally:
        for lock in held.values():
            lock.release()


def _try(engine: Engine, *words: str) -> bytes | None:
    """The output of a command whose failure changes nothing, or None if it did not end in time."""
    try:
        return engine.attempt(*words, seconds=QUICK_SECONDS).stdout
    except Problem:
        return None


def _may_widen(folder: str) -> bool:
    """A VM whose kernel was broken into could reach all of a share. The gate's CA lies higher than these of tinny's."""
    own = (os.path.realpath(top) for top in (state_path(), cache_path()))
    if any(is_within(os.path.dirname(folder), top) for top in own):
        return True
    return not (why_sensitive(folder) or is_system_folder(folder))
