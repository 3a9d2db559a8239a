"""What a box sees in place of each git directory that it could otherwise write."""

from __future__ import annotations

import os
import stat

from tinny.base.digest import digest, folder_name
from tinny.base.files import make_folder, write_atomic
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.guest.git_names import SPARE
from tinny.host.git_ledger import LedgerEntry
from tinny.host.git_nested import repositories_in
from tinny.plan.pins import PIN
from tinny.plan.spec import BoxSpec, Mount
from tinny.work.git.store import ViewStore, claim_slot
from tinny.work.placing import place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tinny.base.locks import Lock
    from tinny.host.git import Repository
    from tinny.work.drafts.record import Draft
    from tinny.work.git.exchange import Owning
    from tinny.work.git.far_side import RunInBox
    from tinny.work.git.follower import Follower
    from tinny.work.git.late_links import LateLinks
    from tinny.work.git.outcome import GitOutcome
    from tinny.work.git.sync import Sync

NESTED_DEPTH = 2
_IN_BOX = "/run/tinny/git"


class View:
    """The private git directory of one work tree, in a slot that this box holds."""

    def __init__(self, repository: Repository, slot: str, *, writable: bool) -> None:
        self.repository, self.writable = repository, writable and not repository.foreign
        name = folder_name(repository.work_tree)
        self.folder = f"{slot}/{name}"
        self.store = ViewStore(self.folder)
        self.store.prepare()
        self._borrowed = [f"{_IN_BOX}/borrowed/{digest(folder, 8)}/objects" for folder in repository.object_folders]
        self.mounts = self._borrow(slot)  # those outside the project
        own = Mount(self.folder, repository.dot_git, self.writable, "the box's own git directory")
        # A separate git directory may itself lie in the project.
        self.stand_ins = [own.replace(target=repository.common_dir), own]  # each target is a path on the host
        self.place = place_in_box(repository)  # wherever the box has the work tree
        self.mounts.append(own.replace(target=self.place))
        if repository.git_dir != repository.dot_git:
            pointer = _constant_file(f"{self.folder}.pointer", f"gitdir: {self.place}\n")
            self.stand_ins[1] = Mount(pointer, repository.dot_git, why="leads to the box's own git directory")
            if os.path.islink(repository.dot_git):  # cannot be mounted over, but leads to the same view
                self.stand_ins.pop()
                self.mounts.append(own.replace(target=repository.git_dir))

    def _borrow(self, slot: str) -> list[Mount]:
        mounts = []
        for source, target in zip(self.repository.object_folders, self._borrowed, strict=True):
            mounts.append(Mount(source, target, why="git history"))
            if os.path.isfile(f"{source}/info/alternates"):  # the view lists them all, by their paths in the box
                mounts.append(Mount(_constant_file(f"{slot}/empty", ""), f"{target}/info/alternates"))
            beside = self.repository.common_dir if target == self._borrowed[0] else os.path.dirname(source)
            lfs = f"{beside}/lfs/objects"
            if os.path.isdir(lfs) and os.path.realpath(lfs) == lfs:  # git-lfs looks beside alternates
                mounts.append(Mount(lfs, f"{os.path.dirname(target)}/lfs/objects", why="git history"))
        return mounts

    def cover_spare(self, placed: list[Mount]) -> list[Mount]:
        """Wherever the view is in the project, `rm -rf` must not reach its spare."""
        targets = [f"{mount.target}/{SPARE}" for mount in placed if mount.source == self.folder and mount.writable]
        spare = f"{self.folder}/{SPARE}"
        try:
            if targets and (not os.path.lexists(spare) or stat.S_ISDIR(os.lstat(spare).st_mode)):
                make_folder(spare)
                empty = make_folder(f"{os.path.dirname(self.folder)}/nothing")
                return [Mount(empty, target, why="hides a spare copy of the box's commits") for target in targets]
        except OSError:
            pass  # an earlier box's view, in whatever state that left it
        return []

    def seed(self) -> None:
        from tinny.work.view_layout import view_layout

        layout = view_layout(self.repository, self.place, self._borrowed, writable=self.writable)
        try:
            self.store.seed(self.repository, layout)
        except OSError as error:
            message = f"cannot copy the git state of {self.repository.work_tree}: {error}"
            raise Problem("git_view_failed", message, fix="repair that, or free some space, and try again") from None


class GitViews:
    def __init__(self, spec: BoxSpec, work_trees: list[str] | None = None, drafts: Sequence[Draft] = ()) -> None:
        """`work_trees` are all those in the project, if it has been walked. `drafts` bring their own repositories."""
        self._work_trees, self._drafts = work_trees, drafts
        self.views: list[View] = []
        self._slots: dict[str, Lock] = {}  # by the project's state
        self._follower: Follower | None = None
        self._syncs: list[Sync] = []
        self.late: list[GitOutcome] = []  # of what came back after the box had ended
        self._with_vacant: set[str] = set()  # slots
        self._refused: list[GitOutcome] = []
        self._entries: list[LedgerEntry] = []
        self._hosted: list[Repository] = []  # those that the host's git opens
        self._late_links: LateLinks | None = None
        try:
            self.mounts = self._prepare(spec)
        except BaseException:
            self.close()
            raise

    def _prepare(self, spec: BoxSpec) -> tuple[Mount, ...]:
        writable = {mount.source for mount in spec.mounts if mount.writable and mount.why != PIN}
        depth = NESTED_DEPTH if self._work_trees is None else 0
        drafts, met = self._drafts, self._work_trees or ()
        owners = spec.projects
        found = (
            repositories_in(each.root, each.repository, depth, (path for path in met if is_within(path, each.root)))
            for each in owners
        )
        inside = [each for some in [draft.repositories for draft in drafts] or found for each in some]
        repositories = {each.work_tree: each for each in inside}
        for folder in sorted(
            writable - {*([draft.files for draft in drafts] or (each.root for each in owners)), spec.home}
        ):
            repositories = {each.work_tree: each for each in repositories_in(folder, None, 0)} | repositories
        for path, repository in repositories.items():
            # Each project keeps its own views, so that its commands find what a killed box left.
            state = next((each.state for each in owners if is_within(path, each.root)), spec.state)
            self._slots[state] = slot = self._slots.get(state) or claim_slot(state)
            self.views.append(View(repository, slot.path.removesuffix(".lock"), writable=spec.git_write))
        mounts = {mount.target: mount for view in self.views for mount in view.mounts}
        guarded: set[str] = set()
        # Outer ones first, as a git directory may lie inside another, which then hides it.
        hosted = [view for view in self.views if not (drafts and view.repository in inside)]
        self._hosted = [view.repository for view in hosted if not view.repository.foreign]
        stand_ins = {mount.target: (mount, view) for view in reversed(hosted) for mount in view.stand_ins}
        # A main work tree keeps its own view, though linked ones share its git directory.
        stand_ins |= {mount.target: (mount, view) for view in hosted for mount in view.stand_ins[1:]}
        for path, (stand_in, view) in sorted(stand_ins.items()):
            if not any(is_within(path, other) for other in guarded):
                placed = place(stand_in, spec, pin=not view.repository.contested)
                mounts |= {mount.target: mount for mount in (*placed, *view.cover_spare(placed))}
                if not view.repository.contested:
                    guarded.add(path)
        for view in hosted:
            for path in (path for path in view.repository.vacant if path not in repositories):
                mounts = {mount.target: mount for mount in self._keep_out(path, view, spec)} | mounts
        for folder in writable:
            self._entries.append(LedgerEntry(folder, {path for path in guarded if is_within(path, folder)}))
        return tuple(mounts.values())

    def _keep_out(self, path: str, view: View, spec: BoxSpec) -> list[Mount]:
        from tinny.work.git.vacant import stand_in

        self._with_vacant.add(slot := os.path.dirname(view.folder))
        return place(stand_in(path, slot), spec, pin=not view.repository.contested)

    def seed(self) -> None:
        """Fill the views. This runs while the box boots."""
        for view in self.views:
            view.seed()

    def follow(self, run: RunInBox, halt: Callable[[], None], owning: Owning) -> None:
        """Keep the views in step with the host from now on. The box is ready, and has run nothing yet.

        `halt` ends all that runs in it.
        """
        from tinny.work.git.follower import Follower
        from tinny.work.git.sync import Sync

        syncs = self._syncs
        for view in (view for view in self.views if view.writable):
            syncs.append(Sync(view.repository, view.store, view.place, run, owning))
            if view.store.unfinished():  # an earlier box's
                syncs[-1].step(abandoned=True)
        self._follower = Follower(syncs, lambda: self._guard(halt)) if syncs or self._hosted else None

    def _guard(self, halt: Callable[[], None]) -> None:
        from tinny.work.git.late_links import LateLinks
        from tinny.work.git.outcome import GitOutcome

        self._late_links = self._late_links or LateLinks(self._hosted)
        if folder := self._late_links.open_one():
            told = (
                "this became a submodule while a box could write its config, which your `git status` obeys, so the "
                "box's commands were ended; a new box guards it (in a workspace, `tinny stop` first)"
            )
            self._refused = list(dict.fromkeys((*self._refused, GitOutcome(folder, unfinished=(told,)))))
            halt()

    def sync(self) -> None:
        """Bring them into step now."""
        if self._follower:
            self._follower.step()

    def rest(self, resting: bool) -> None:
        if self._follower:
            self._follower.rest(resting)

    def finish(self) -> None:
        """Bring back the last of the box's work, while it still answers."""
        if self._follower:
            self._follower.finish()

    @property
    def outcomes(self) -> list[GitOutcome]:
        return [*(sync.outcome for sync in self._syncs if sync.outcome), *self._refused, *self.late]

    @property
    def left_behind(self) -> bool:
        return any(sync.left_behind for sync in self._syncs)

    def close(self) -> None:
        """The box has ended."""
        while self._entries:
            self._entries.pop().close()
        while self._with_vacant:
            from tinny.work.git.vacant import bring_in

            self._refused += bring_in(self._with_vacant.pop())
        for slot in self._slots.values():
            slot.release()


def place_in_box(repository: Repository) -> str:
    return f"{_IN_BOX}/{folder_name(repository.work_tree)}"


def _constant_file(path: str, content: str) -> str:
    if not os.access(path, os.F_OK):
        write_atomic(path, content)
    return path
