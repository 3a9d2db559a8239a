"""A scratch machine for any back end, on which what a box did is in the checkout once that box has ended."""

import json

from support.machine import Machine
from tinny.base.digest import folder_name


class LandingMachine(Machine):
    """Where the back end works on drafts, that takes a landing. Elsewhere there is nothing to land."""

    pods = None  # a `support.cluster.Pods`, if its boxes are none of this machine's processes
    on_drafts = False  # as its back end declares. `use_backend` sets both

    def box(self, script, *options, land=True, **keywords):
        """A workspace's box has not ended, and a draft with a name is the test's own business."""
        result = super().box(script, *options, **keywords)
        if land and {"-w", "--draft"}.isdisjoint((*self.box_options, *options)):
            self.land(keywords.get("cwd"))
        return result

    def land(self, folder=None):
        for draft in self._drafts(folder):
            landed = json.loads(self.tinny("land", "--force", draft.name, cwd=folder).stdout)
            assert not draft.exists(), landed

    def in_draft(self, folder=None):
        """The words that turn `undo` or `checkpoints` to where the box worked."""
        return [word for draft in self._drafts(folder) for word in ("--draft", draft.name)]

    def undo(self):
        """The last run. If that left anything in a draft, the checkout then shows it."""
        self.tinny("undo", "--force", *self.in_draft())
        self.land()

    def worked(self, folder=None):
        """Where the host has the project's files, as the box has made them."""
        return next((draft / "mount/files" for draft in self._drafts(folder)), folder or self.project)

    def _drafts(self, folder):
        folder, projects = folder or self.project, self.home / ".local/state/tinny/projects"
        named = (projects / folder_name(str(root)) / "drafts-1/named" for root in (folder, *folder.parents))
        return [record.parent for each in named for record in each.glob("*/record")] if self.on_drafts else []
