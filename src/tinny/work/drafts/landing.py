"""Plan the landing of a draft against the checkout as it is, and carry that out in full or not at all."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.guest.git_side import GitError, Side
from tinny.work.drafts.bridge import Bridge
from tinny.work.drafts.contents import Contents
from tinny.work.drafts.export import write_all
from tinny.work.drafts.land_branch import GITLINK, plan_branch
from tinny.work.drafts.land_git import GitLanding, plan_git
from tinny.work.drafts.merge import Merge, merge
from tinny.work.drafts.merge_renames import find_renames
from tinny.work.drafts.merge_text import MAX_MERGED_BYTES, merge_text
from tinny.work.drafts.withheld import landable, withheld
from tinny.work.git.host_side import host_side, turn_at
from tinny.work.saved.git_marks import own_repository
from tinny.work.saved.restore import restore
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, Lookup, below, changes, folders_above

_NO_REPOSITORY = "the repository is gone, or a box could have written it"


class Landing:
    """Making one changes nothing of the user's. Paths are from the top of the project."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._draft = contents, contents.draft
        self.changes: tuple[Change, ...] = ()  # to the checkout
        self.git: dict[str, GitLanding] = {}  # by folder
        self.conflicts: dict[str, str] = {}
        self._first: set[str] = set()  # or a kill could leave the user's edit of a renamed file at neither path
        self.withheld: list[str] = []
        self._ours: list[Change] = []  # the checkout's changes since the draft began
        self._theirs: list[Change] = []
        self.left_behind = [*contents.unsaved, *contents.stranded]  # work that only the draft will have

    def plan_merge(self, checkout: Entry) -> Landing:
        contents, draft = self._contents, self._draft
        with Store(contents.store_folder) as store:
            held = withheld(store, contents.top, contents.changes)
            self._ours = list(changes(store, draft.base, checkout))
            self._theirs = list(landable(store, contents.changes, held))
            merged = _merged(store, self._ours, self._theirs)
        self._first = {path for new in merged.moved_to for path in (new, *folders_above(new))}
        self.changes, self.conflicts = merged.changes, dict(merged.conflicts)
        self.withheld = sorted(path for path in held if path.rpartition("/")[0] not in held)
        for folder, history in contents.histories.items():
            if (history.moved or history.others) and self._has_repository(folder):
                with self._bridge(folder) as bridge:
                    self.git[folder] = landing = plan_git(draft.name, history, bridge)
                self.conflicts = {below(folder, p): why for p, why in landing.conflicts.items()} | self.conflicts
        return self

    @cached_property
    def touched(self) -> dict[str, Change]:
        """What a planned merge does to the checkout, by path. At a conflict, the draft's side stands in."""
        now = {change.path: change.new for change in self._ours}
        contested = (c.replace(old=now.get(c.path, c.old)) for c in self._theirs if c.path in self.conflicts)
        return {change.path: change for change in (*self.changes, *contested)}

    def conflicts_after(self, first: Landing) -> dict[str, str]:
        """Those in files that come of landing `first` before it. Both are planned merges into the same checkout."""
        ours, touched = {change.path: change for change in self._ours}, first.touched
        ours |= {path: change.replace(old=ours.get(path, change).old) for path, change in touched.items()}
        with Store(self._contents.store_folder) as store:
            found = _merged(store, (each for each in ours.values() if each.old != each.new), self._theirs).conflicts
        return {path: why for path, why in found.items() if path in touched or path not in self.conflicts}

    def plan_branch(self) -> Landing:
        contents, draft = self._contents, self._draft
        if "" not in contents.histories:
            message = f"the draft {draft.name} has no git history to make a branch of"
            raise Problem("no_repository", message, fix="land it without --branch", status=BAD_INPUT)
        files = (c for c in contents.changes if _is_file(c.old) or _is_file(c.new))
        changed = {c.path: c.new if _is_file(c.new) else None for c in files if "/.git/" not in f"/{c.path.lower()}/"}
        self.left_behind += [path for path in contents.files if f"/{path}".lower().endswith("/.git")]
        for folder in sorted(contents.histories, reverse=True):  # inner ones first
            own = {path: changed.pop(path) for path in list(changed) if not folder or is_within(path, folder)}
            history = contents.histories[folder]
            if (own or history.moved or history.others) and self._has_repository(folder):
                own = {path.removeprefix(f"{folder}/"): entry for path, entry in own.items()}
                with self._bridge(folder) as bridge, Store(contents.store_folder) as store:
                    top = Lookup(contents.top).entry(store, folder)
                    self.git[folder], left_off = plan_branch(draft.name, history, bridge, store, top, own)
                self.left_behind += [below(folder, path) for path in left_off]
                if folder and self.git[folder].tip:
                    changed[folder] = Entry(GITLINK, self.git[folder].tip)
        return self

    def carry_out(self) -> None:
        """After a kill, the same landing again completes it, since equal changes merge."""
        with ExitStack() as bridges, ExitStack() as way_back:
            sides = []
            for folder, landing in self.git.items():
                bridge = bridges.enter_context(self._bridge(folder))
                if landing.objects:
                    bridge.send(landing.objects, landing.user)
                sides.append((bridge.side, landing))
            store = bridges.enter_context(Store(self._contents.store_folder))
            way_back.callback(restore, store, self._draft.root, [Change(c.path, c.new, c.old) for c in self.changes])
            write_all(store, self._draft.root, [change for change in self.changes if change.path in self._first])
            write_all(store, self._draft.root, [change for change in self.changes if change.path not in self._first])
            for side, landing in sides:
                way_back.callback(_take_back, side, landing)
                with turn_at(side):
                    side.apply(landing.change, f"tinny land {self._draft.name}")
            way_back.pop_all()

    def _has_repository(self, folder: str) -> bool:
        if own_repository(self._draft.root, folder) is None:
            self.conflicts[below(folder, ".git")] = _NO_REPOSITORY
        return below(folder, ".git") not in self.conflicts

    @contextmanager
    def _bridge(self, folder: str) -> Iterator[Bridge]:
        try:
            if (repository := own_repository(self._draft.root, folder)) is None:
                raise GitError(_NO_REPOSITORY)
            with host_side(repository) as side:
                yield Bridge(side, self._draft.histories[folder])
        except GitError as error:
            message = f"the draft {self._draft.name} cannot be landed, and nothing was changed: {printable(str(error))}"
            raise Problem("git_failed", message, fix="wait until git is idle, or repair that, and try again") from None


def _take_back(side: Side, landing: GitLanding) -> None:
    with turn_at(side):
        side.apply(landing.reverse(side.read()), "tinny land: taken back")


def _merged(store: Store, ours: Iterable[Change], theirs: Iterable[Change]) -> Merge:
    return merge(ours, theirs, partial(_content, store), partial(find_renames, read=store.read))


def _content(store: Store, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if max(base.size, ours.size, theirs.size) > MAX_MERGED_BYTES:
        return None
    text = merge_text(*(store.read(side.key) for side in (base, ours, theirs)))
    return None if text is None else ours.replace(key=store.put(text), size=len(text))


def _is_file(entry: Entry | None) -> bool:
    return entry is not None and not stat.S_ISDIR(entry.mode)
