"""One round of bringing a view and its repository into step: look at both, merge, change the host, then the box."""

from __future__ import annotations

import marshal
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from tinny.base.digest import digest
from tinny.base.files import write_atomic
from tinny.guest.git_names import SPARE
from tinny.guest.git_side import Change, DestroyedError, GitError, RaceError, Side, State, lines
from tinny.host.git import Repository
from tinny.host.git_trust import contested
from tinny.work.git.far_side import FarSide, Report
from tinny.work.git.host_side import HostSide, checked_out_elsewhere, host_side, is_on_the_way, turn_at
from tinny.work.git.merge import BRANCHES, KEPT, Agreed, Merge, changed_entries, merge, offered
from tinny.work.git.objects import take_lfs, take_objects
from tinny.work.git.offspring import is_checkout, make_offspring
from tinny.work.git.outcome import Conflict, GitOutcome
from tinny.work.git.settings import dropped_settings
from tinny.work.git.spare import unseen

PINS = "refs/tinny/pins/"
_WHY = "tinny: from a box"
_LEFT = "moved away from a commit that is on no branch"
_MAX_COMMITS = 1000
_MAX_DEPTH = 64
_MAX_HELD = 200
_HELD = "held/"
_GITLINK = "\n160000 "

Owning = Callable[[Repository], AbstractContextManager[None] | None]  # what makes a change undoable, if no run does


class Exchange:
    """`folder` is the view. Beside it lie the copy that it was seeded from, and the last agreed state."""

    def __init__(self, repository: Repository, folder: str, far: FarSide, owning: Owning) -> None:
        self._repository, self._folder, self._far, self._owning = repository, folder, far, owning
        self._pins = f"{PINS}{digest(folder, 4)}/"
        self._agreed: Agreed | None = None
        self._commits: dict[str, str] = {}
        self._moved: dict[str, str] = {}
        self._pinned = self._has_offspring = self._links_wait = False
        self.holds_tips = False  # whether it pins what the host still has, too
        self.outcome = GitOutcome(repository.work_tree)

    @property
    def pending(self) -> bool:
        """Whether a last round is needed, even if nothing more changes."""
        return self._pinned or self._has_offspring or self._links_wait

    def run(self, *, to_box: bool, patient: bool, abandoned: bool) -> None:
        """Without `to_box` it is the last round. A lock raises `RaceError` if `patient`.

        Afterwards, `outcome.unfinished` says why the view is still needed.
        """
        try:
            report = self._far.read(abandoned=abandoned)
        except DestroyedError:
            self._rescue(patient=patient)
            raise
        self._round(self._far, report, to_box=to_box, patient=patient, links=abandoned and not to_box)
        self._has_offspring = bool(report.worktrees or report.modules)
        if self._has_offspring and not to_box:
            if is_checkout(self._repository):
                self._adopt(report, abandoned=abandoned)
            elif report.modules:
                kept = "a submodule that was set up in a box works in boxes only"
                self.outcome = self.outcome.replace(unfinished=(*self.outcome.unfinished, kept))
            # The files of a submodule that was vacant arrive only once the box has ended.
            self._has_offspring = bool(report.modules and self._repository.vacant) and not abandoned
        if not (to_box or self.outcome.unfinished):
            self._unpin()

    def note_settings(self) -> None:
        with suppress(GitError):  # which must not pass for a failed round
            dropped = dropped_settings(self._repository, f"{self._folder}.seed", self._far)
            self.outcome = self.outcome.replace(dropped=dropped)

    def _rescue(self, *, patient: bool) -> None:
        """Take the commits that were made between the last round and the view's destruction."""
        far = self._far.below(SPARE)
        try:
            report = far.read(abandoned=True)
        except GitError:
            return  # no commit was made, so there is no spare
        with host_side(self._repository) as side:
            base = self._agreed = self._agreed or self._load(side)
            box = unseen(side, base, report.state, PINS)
        if box:
            self._round(far, Report(box, report.lfs, {}, [], report.left), to_box=False, patient=patient, links=False)
        if box and (self.outcome.unfinished or self._links_wait):  # there is no view for them to wait in
            with host_side(self._repository) as side, turn_at(side):
                host = side.read()
                nothing = Change((host.head, host.head), host.index_stamp)
                waiting = {name: tip for name, tip in offered(base, box).items() if host.refs.get(name) != tip}
                lost = {name: (tip, "could not be moved at the time") for name, tip in waiting.items()}
                self._change_host(side, Merge(nothing, nothing, base, base, lost), host, [])
        self._unpin()

    def _round(self, far: FarSide, report: Report, *, to_box: bool, patient: bool, links: bool) -> None:
        """`links`: the box has ended, and what it left in nested repositories has been set aside."""
        box = report.state
        if box.locked and patient:
            raise RaceError("git is at work in the box")
        with host_side(self._repository) as side:
            base = self._agreed = self._agreed or self._load(side)
            take_objects(side, far, base, box, report.left)
            take_lfs(side, far, report.lfs)
            with turn_at(side):
                host = side.read()
                if host.locked and patient:
                    raise RaceError("git is at work on the host")
                base = _with_taken(side, base, host, box)
                busy = bool(host.operation or box.operation or host.locked)
                self._links_wait = not links and self._adds_link(base, host, box)
                hold = busy or self._links_wait
                result = merge(base, host, box, checked_out_elsewhere(side), hold=hold)
                result.halfway.shallow = box.shallow
                self._change_host(side, result, host, report.left)
                waiting = self._pin(side, base, host, box, hold=hold)
                if self.holds_tips and to_box and is_checkout(self._repository):
                    self._hold(side, host)
        held = _held(base, host, box, waiting, self._repository) if busy else []
        self.outcome = self.outcome.replace(unfinished=tuple(held))
        self._save(result.halfway)
        if to_box:
            result.agreed.shallow = host.shallow
            if result.box or host.shallow != box.shallow:
                far.apply(result.box, None if host.shallow == box.shallow else host.shallow)
            self._save(result.agreed)

    def _adds_link(self, base: Agreed, host: State, box: State) -> bool:
        """The host's `git status` enters each submodule in its index, and would obey the box's config there."""
        links = (path for path, entry in changed_entries(base.index, box.index).items() if _GITLINK in f"\n{entry}")
        new = (path for path in links if _GITLINK not in f"\n{(host.index or {}).get(path, '')}")
        return any(contested(os.path.normpath(f"{self._repository.work_tree}/{path}/.git"), str) for path in new)

    def _adopt(self, report: Report, *, abandoned: bool) -> None:
        with host_side(self._repository) as side, tempfile.TemporaryDirectory() as scratch:
            for place, repository in make_offspring(self._repository, side, report, abandoned=abandoned):
                child = Exchange(repository, f"{scratch}/{digest(place)}", self._far.below(place), self._owning)
                child._fill(abandoned=abandoned)
                self.outcome = self.outcome.replace(conflicts=(*self.outcome.conflicts, *child.outcome.conflicts))

    def _fill(self, *, abandoned: bool) -> None:
        """The only round of a git directory that the box made."""
        report = self._far.read(abandoned=abandoned)
        box, is_linked = report.state, self._repository.git_dir != self._repository.common_dir
        box.operation = ""  # there is no view for it to wait in
        with host_side(self._repository) as side:
            host = side.read()
        self._agreed = Agreed(host.head, {}, host.index or {}, [], [])
        if is_linked:  # the rest it shares with the view
            box.refs, box.shallow = host.refs, host.shallow
            self._agreed = Agreed(host.head, host.refs, {}, list(box.stashes), host.shallow)
        self._round(self._far, report, to_box=False, patient=False, links=True)
        self._unpin()
        if report.modules and self._repository.git_dir.count("/") < _MAX_DEPTH:
            self._adopt(report, abandoned=abandoned)

    def _unpin(self) -> None:
        if self._pinned:
            with host_side(self._repository) as side:
                listing = side.git("for-each-ref", "--format=%(refname) %(objectname)", self._pins).splitlines()
                side.move_refs({name: (value, "") for name, value in map(str.split, listing)}, _WHY)
            self._pinned = False

    def _load(self, host: HostSide) -> Agreed:
        if os.path.exists(path := f"{self._folder}.agreed"):
            return Agreed(**marshal.loads(Path(path).read_bytes()))
        state = host.copy_at(f"{self._folder}.seed").read()
        return Agreed(state.head, state.refs, state.index or {}, list(state.stashes), state.shallow)

    def _save(self, agreed: Agreed) -> None:
        if agreed != self._agreed:
            write_atomic(f"{self._folder}.agreed", marshal.dumps(vars(agreed)))
            self._agreed = agreed

    def _change_host(self, side: Side, result: Merge, host: State, left: list[str]) -> None:
        lost = dict(result.lost)
        if result.lost_entries:
            paths = sorted(result.lost_entries)
            more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
            why = f"was changed on both sides at once, at {paths[0]}{more}"
            lost["the index"] = (_commit_of(side, result.lost_entries), why)
        conflicts = []
        for name, (tip, why) in (*lost.items(), *(("HEAD", (tip, _LEFT)) for tip in left)):
            what = name.removeprefix(BRANCHES)
            kept = f"{KEPT}{what.removeprefix('the ').replace('/', '-')[:100]}-{tip[:10]}"
            if tip and kept not in host.refs:
                result.host.refs[kept] = ("", tip)
            conflicts += [Conflict(what, why, kept)] if tip else []
        moved = {name: new for name, (_, new) in result.host.refs.items() if name.startswith(BRANCHES)}
        if result.host.head[1] != host.head and not result.host.head[1].startswith("refs/"):
            moved["HEAD"] = result.host.head[1]
        old = {host.tip, *(value for name, value in host.refs.items() if not name.startswith(PINS))} - {""}
        commits = _subjects(side, set(moved.values()), old)
        is_marked = moved or result.host.index or result.host.head[1] != host.head
        with (is_marked and self._owning(self._repository)) or nullcontext():
            side.apply(result.host, _WHY)
        self._commits |= commits
        self._moved |= moved
        if moved and self._commits.keys() - commits.keys():  # some may have been amended since
            gone = _subjects(side, set(self._commits), set(self._moved.values()))
            self._commits = {commit: subject for commit, subject in self._commits.items() if commit not in gone}
        self.outcome = self.outcome.replace(
            commits=tuple(self._commits.items()),
            branches=tuple(name.removeprefix(BRANCHES) for name in self._moved if name != "HEAD"),
            conflicts=tuple(dict.fromkeys((*self.outcome.conflicts, *conflicts))),
        )

    def _pin(self, side: Side, base: Agreed, host: State, box: State, *, hold: bool) -> str:
        """Keep from the host's gc what the view uses and the host's refs no longer lead to. Returns HEAD's pin."""
        tips = {value for name, value in base.refs.items() if host.refs.get(name) != value}
        tips |= {*base.stashes, base.tip} - {*host.stashes, host.tip, "", *base.own_stashes}
        if hold:
            tips |= {box.tip, box.refs.get(box.rebasing, ""), *offered(base, box).values()} - {""}
        if tips:
            words = ("rev-list", "--missing=allow-any", "--ignore-missing", "--stdin", "--not")
            tips &= set(side.git(*words, f"--exclude={PINS}*/{_HELD}*", "--all", feed=lines(tips)).split())
            side.move_refs({self._pins + tip[:12]: ("", tip) for tip in tips}, _WHY)
        self._pinned = self._pinned or bool(tips) or any(name.startswith(self._pins) for name in host.refs)
        pin = self._pins + box.tip[:12]
        return pin if box.tip in tips or pin in host.refs else ""

    def _hold(self, side: Side, host: State) -> None:
        """Pin the host's own tips before it drops one, since its gc can follow sooner than the next round."""
        branches = (tip for name, tip in host.refs.items() if name.startswith(BRANCHES))
        tips = [tip for tip in dict.fromkeys((host.tip, *branches, *host.stashes)) if tip][:_MAX_HELD]
        wanted = {f"{self._pins}{_HELD}{tip[:12]}": tip for tip in tips}
        held = {name: tip for name, tip in host.refs.items() if name.startswith(self._pins + _HELD)}
        self._pinned = self._pinned or bool(wanted)
        side.move_refs({name: ("", tip) for name, tip in wanted.items() if name not in held}, _WHY)
        side.move_refs({name: (tip, "") for name, tip in held.items() if name not in wanted}, _WHY)


def _with_taken(side: Side, base: Agreed, host: State, box: State) -> Agreed:
    """A round that was cut short may have moved a branch to a commit of the box's, and not saved that."""
    taken = {
        name: host.refs[name]
        for name, tip in offered(base, box).items()
        if name.startswith(BRANCHES) and is_on_the_way(side, base.refs.get(name, ""), host.refs.get(name, ""), tip)
    }
    return replace(base, refs=base.refs | taken)


def _subjects(side: Side, tips: set[str], known: set[str]) -> dict[str, str]:
    if not tips:
        return {}
    words = ("rev-list", "--reverse", f"-{_MAX_COMMITS}", "--format=%s%x00", "--ignore-missing", "--stdin")
    listing = side.git(*words, feed=lines([*tips, *(f"^{each}" for each in known)]))
    entries = (entry.removeprefix("commit ").partition("\n") for entry in listing.split("\0\n")[:-1])
    return {commit: subject[:200] for commit, _, subject in entries}


def _commit_of(side: Side, entries: dict[str, str]) -> str:
    """A commit that holds these index entries alone."""
    last = {path: entry.rpartition("\n")[2].split(" ") for path, entry in entries.items() if entry}
    with tempfile.TemporaryDirectory() as folder:
        staged = {path: f"{mode} {blob} 0 " for path, (mode, blob, _, flags) in last.items() if "i" not in flags}
        side.edit_index(f"{folder}/index", staged)
        tree = side.git("write-tree", "--missing-ok", GIT_INDEX_FILE=f"{folder}/index").strip()
    return side.git("commit-tree", "--no-gpg-sign", "-m", "Staged in a box", tree).strip()


def _held(base: Agreed, host: State, box: State, pin: str, repository: Repository) -> list[str]:
    kept = f"; its commits so far are at {pin}" if pin else ""
    if box.operation:
        where = "" if is_checkout(repository) else " --draft NAME"
        finish = f"`tinny run{where} -- git {box.operation} --continue`, or `--abort`"
        return [f"a {box.operation} is unfinished in the box, and the next box has it: {finish}{kept}"]
    if (box.head, box.tip) == (base.head, base.tip) and not (
        offered(base, box).keys() & {base.head, host.head, host.rebasing} or changed_entries(base.index, box.index)
    ):
        return []
    cause = f"your {host.operation} has ended" if host.operation else "index.lock is gone"
    return [f"the box's HEAD and index come back with the first tinny command after {cause}{kept}"]
