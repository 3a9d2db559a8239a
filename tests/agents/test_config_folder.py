"""An agent can write its own folder, whatever the host user's id is."""

import os

from support.pi import Pi, in_box


def test_what_an_agent_writes_in_its_folder_belongs_to_the_host_user(here):
    Pi(here).write("settings.json", {"theme": "dark"})
    assert in_box("cd ~/.pi/agent && echo >> settings.json && touch note && echo written") == "written\n"
    (note,) = here.home.glob(".local/state/tinny/homes/*/*/.pi/agent/note")
    assert note.stat().st_uid == os.getuid()
