"""One run in a box: a checkpoint of each project before it, and the tidying after it."""

from __future__ import annotations

import os

from tinny.base.text import printable
from tinny.work.safekeeping import Safekeeping
from tinny.work.set_aside import Duty, SetAside, writable_roots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tinny.plan.spec import BoxSpec
    from tinny.work.git.outcome import GitOutcome
    from tinny.work.saved.checkpoints import Checkpoints


class Run:
    """Runs in one box may overlap, and each then takes what the others did meanwhile for its own."""

    def __init__(self, spec: BoxSpec, label: str, of_drafts: dict[str, Checkpoints], *, shared: bool = False) -> None:
        """A draft has checkpoints of its own, by its project's root.

        A project that has left the host must not keep the user out of a `shared` box, where others are at work.
        """
        self.spec = spec
        self.kept: dict[str, Safekeeping] = {}  # by the project's root
        self.set_aside = SetAside()
        self.git_before: list[GitOutcome] = []
        self.git_after: list[GitOutcome] = []
        self.notices: list[str] = []
        self.unguarded = ""  # the notice that the running box can write what no checkpoint holds
        self.uncarried: tuple[str, ...] = ()  # these two are as in `Summary`
        self.stranded = ""
        self._duty: Duty | None = None
        self._ended = False
        try:
            for each in spec.checkpointed if spec.checkpoint else ():
                if shared and each.root not in of_drafts and not os.path.isdir(each.root):
                    self.notices.append(f"in no checkpoint, since it is no longer there: {printable(each.root)}")
                    continue
                its = spec.replace(project=each.root, repository=each.repository, state=each.state)
                self.kept[each.root] = Safekeeping(its, label, of_drafts.get(each.root))
            self._duty = Duty(writable_roots(spec))
        except BaseException:
            self.end([])
            raise

    @property
    def work_trees(self) -> list[str] | None:
        """All that the checkpoints met, if any were taken."""
        return [path for kept in self.kept.values() for path in kept.work_trees] if self.kept else None

    @property
    def checkpoints(self) -> dict[str, int]:
        """Their numbers, by the project's root."""
        return {root: kept.began.id for root, kept in self.kept.items()}

    def git_since(self, outcomes: list[GitOutcome]) -> list[GitOutcome]:
        """Of all that has come back from the box, what did so in this run."""
        earlier = {outcome.work_tree: outcome for outcome in self.git_before}
        return [outcome.since(earlier.get(outcome.work_tree)) for outcome in outcomes]

    def end(self, git: list[GitOutcome], late: Callable[[], list[GitOutcome]] = list) -> None:
        """`git` is all that has come back from the box so far. `late` brings back what waited for the setting aside."""
        if self._ended:
            return
        self._ended, self.git_after = True, git
        try:
            if self._duty:
                self._duty.close()
                self.set_aside = self._duty.done
                self.git_after = [*git, *late()]
        finally:
            for kept in self.kept.values():
                kept.close()
