"""The lines at the end of a run."""

import pytest

import tinny


def host_runs(script):
    with tinny.Box() as box:
        assert box.run(["sh", "-ec", script]).returncode == 0
    return [path for path, _ in box.summary.host_runs]


def test_a_run_that_changes_nothing_says_nothing(machine):
    machine.repository()
    machine.write(".venv/pyvenv.cfg", "")
    machine.write(".venv/bin/python", "")
    assert machine.box("git status; mkdir __pycache__; touch __pycache__/a.pyc README.md").stderr == ""


def test_files_commits_and_the_way_back_are_named(machine):
    machine.repository(files={"a": "", "b": ""})
    result = machine.box(
        "echo 1 > a; rm b; touch .envrc; git commit -qam \"$(printf 'Fix\\033[2J')\"; exit 7", status=7
    )
    assert result.stderr.splitlines() == [
        "tinny: 3 files changed: 1 added, 1 modified, 1 deleted",
        f"tinny: 1 commit on main: {machine.git('rev-parse', 'HEAD')[:7]} Fix\\x1b[2J",
        "tinny: check .envrc: run unasked by a shell, on entering the folder",
        "tinny: see it with `tinny diff 1`, put it back with `tinny undo 1`",
    ]


def test_a_switch_of_branch_is_named(machine):
    machine.repository()
    assert machine.box("git switch -qc idea").stderr.splitlines() == [
        "tinny: your checkout went from main to idea",
        "tinny: put it back with `tinny undo 1`",
    ]
    assert f"from idea to commit {machine.git('rev-parse', 'HEAD')[:7]}\n" in machine.box("git switch -qd").stderr


def test_the_summary_is_a_value_once_the_box_has_ended(here):
    here.write("old", "")
    with tinny.Box() as box:
        box.run(["mv", "old", "new"])
        with pytest.raises(tinny.Problem, match="not ended"):
            box.summary  # noqa: B018
    assert box.summary == tinny.Summary(1, added=("new",), deleted=("old",))


def test_what_the_host_runs_is_found_at_any_depth_in_any_case_and_as_a_link(here):
    here.write(".mcp.json", "")
    script = (
        "mkdir -p a/b/.VSCode x; touch a/b/.VSCode/tasks.json a/.EnvRc a/envrc a/x.code-workspace x/f; "
        "ln -s x .github; rm .mcp.json"
    )
    assert host_runs(script) == [".github", "a/.EnvRc", "a/b/.VSCode/tasks.json", "a/x.code-workspace"]


def test_hooks_and_config_among_the_files_are_found(here):
    here.repository(files={"tools/h/pre-commit": "", "shared": "[a]\nb\n", "check": "", "tools/other": ""})
    here.git("config", "core.hooksPath", "tools/h")
    here.git("config", "include.path", "../shared")
    (here.project / ".git/hooks/pre-push").symlink_to("../../check")
    changed = host_runs("for f in tools/h/pre-commit tools/other shared check; do echo '#' >> $f; done")
    assert changed == ["check", "shared", "tools/h/pre-commit"]


def test_changes_in_what_no_checkpoint_holds_are_found_whatever_their_mtime(here):
    packages = "env/lib/python3.12/site-packages"
    for name in ("env/pyvenv.cfg", "env/bin/old", "env/bin/pytest", f"{packages}/old.pth", "web/node_modules/.bin/old"):
        here.write(name, "")
    here.box("true")
    script = (
        f"echo x >> env/bin/pytest; touch -d 2001-01-01 env/bin/pytest {packages}/new.pth {packages}/module.py; "
        "ln -s ../x web/node_modules/.bin/tsc; ln -s lib env/lib64; ln -s libz.so.1 env/libz.so; ln -s ../x env/lib32"
    )
    assert host_runs(script) == ["env/bin/pytest", f"{packages}/new.pth", "env/lib32", "web/node_modules/.bin/tsc"]


def test_a_run_in_a_draft_ends_with_the_way_to_land_it(machine):
    machine.repository()
    said = machine.box("touch new; git add new; git commit -qm new", "--draft", "try").stderr.splitlines()
    assert said[-3:-2] == ["tinny: in the draft, 1 file changed: 1 added"]
    assert said[-2].startswith("tinny: in the draft, 1 commit on main: ")
    assert said[-1] == "tinny: see it with `tinny diff try`, take it with `tinny land try`"


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ("rm -r node_modules .venv __pycache__", ".venv, node_modules"),
        ("rm -r node_modules; mkdir -p node_modules/a", "node_modules"),
        ("rm -r .venv/*; touch .venv/pyvenv.cfg", ".venv"),
        ("mkdir node_modules/b", None),
    ],
)
def test_a_run_that_destroys_installed_packages_says_that_this_cannot_be_undone(machine, script, lost):
    for path in ("node_modules/a/index.js", ".venv/pyvenv.cfg", "__pycache__/a.pyc"):
        machine.write(path, "")
    lines = machine.box(script).stderr.splitlines()
    told = [line.partition(";")[0] for line in lines if "undo cannot" in line]
    assert told == ([f"tinny: the run deleted or replaced {lost}"] if lost else [])
