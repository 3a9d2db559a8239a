"""A box on a draft."""


def test_a_draft_has_the_projects_path_and_history_and_leaves_the_checkout_alone(machine):
    machine.repository(files={"a": "one\n", "folder/b": "two\n"})
    machine.write("a", "uncommitted\n")
    script = "pwd; cat a; git status --short; mv folder moved; git add -A; git commit -qm second"
    assert machine.box(script, "--draft", "work").stdout == f"{machine.project}\nuncommitted\n M a\n"
    assert machine.git("log", "--all", "--format=%s") == "first"
    assert machine.git("status", "--short") == " M a"
    machine.write("later", "")
    assert machine.box("ls; git log --format=%s", "--draft", "work").stdout == "a\nmoved\nsecond\nfirst\n"
