"""The drafts and homes of a back end that carries files, as far as they can be shown with no cluster."""

import os

from support.config import answer, config
from support.machine import eventually
from support.shell import Shell
from tinny import Box
from tinny.host.project import state_of
from tinny.plan.draft import draft_folder
from tinny.work.drafts import unasked


def test_the_unasked_draft_of_a_killed_box_goes_unless_it_has_work_or_was_named_since(here):
    here.repository()
    state = state_of(str(here.project))
    here.box("true", "--draft", "named")
    unasked.mark(state, "named", is_unasked=True)
    here.box("true", "--draft", "named")
    shells = {name: Shell(here, "--draft", name) for name in ("busy", "idle")}
    for name, shell in shells.items():
        shell("git commit -qm kept --allow-empty" if name == "busy" else "true")
        unasked.mark(state, name, is_unasked=True)
    assert [each["name"] for each in answer(here, "drafts")] == ["busy", "idle", "named"]
    for shell in shells.values():
        shell.kill()
    os.makedirs(half_made := draft_folder(state, "half"))
    unasked.mark(state, "half", is_unasked=True)
    eventually(lambda: answer(here, "drafts") and not unasked.marked(state))
    assert [(each["name"], each["commits"]) for each in answer(here, "drafts")] == [("busy", 1), ("named", 0)]
    assert not os.path.exists(half_made)


def test_a_resident_in_a_pod_has_a_home_and_a_lasting_draft_of_its_own(here):
    here.repository()
    here.box("true", "--draft", "taken")
    here.write(config(here, "kubernetes.yaml"), "registry: localhost/tinny")
    options = {"backend": "kubernetes", "container_profile": "node-dev", "team": "crew", "preview": True}
    free, taken = (Box(resident=name, **options).spec for name in ("free", "taken"))
    assert (free.draft, free.draft_is_unasked, taken.draft[:6]) == ("free", False, "taken-")
    assert "+resident-free-" in free.home and free.home != taken.home
