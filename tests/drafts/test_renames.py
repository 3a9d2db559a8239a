"""An edit on one side of a landing follows a rename on the other."""

import pytest

RENAME, EDIT = "mkdir to; git mv a to/z", "sed -i 1s/line/edited/ a"


@pytest.mark.parametrize("draft_renames", [False, True])
@pytest.mark.parametrize(("more", "commit"), [("", ""), ("; echo more >> to/z", "; git commit -qam work")])
def test_the_edit_ends_up_at_the_new_path(machine, drafting, repository, draft_renames, more, commit):
    expected = (machine.project / "a").read_text().replace("line", "edited", 1) + ("more\n" if more else "")
    theirs, ours = (RENAME + more, EDIT) if draft_renames else (EDIT, RENAME + more)
    drafting.run(theirs + commit)
    drafting.sh(ours + commit)
    before = drafting.state()
    drafting.land()
    assert (machine.project / "to/z").read_text() == expected
    assert not (machine.project / "a").exists()
    assert not commit or machine.git("status", "--porcelain") == ""
    machine.tinny("undo", "--force")
    assert drafting.state() == before


@pytest.mark.parametrize("users", ["mv a other", "sed -i 9s/line/user/ a", f"{EDIT}; mkdir to; echo own > to/z"])
def test_what_does_not_go_with_a_rename_is_a_conflict(drafting, repository, users):
    drafting.run(f"{RENAME}; sed -i 9s/line/draft/ to/z")
    drafting.sh(users)
    before = drafting.state()
    assert drafting.refused("land", "work", "--force")["code"] == "draft_conflicts"
    assert drafting.state() == before
