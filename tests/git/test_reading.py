"""Repositories of every kind read the same in a box, with nothing private in them."""

import pytest

from support.git_reading import reads_the_same, submodule, with_submodules


def test_each_box_reads_the_history_as_it_stands(machine):
    machine.repository()
    machine.git("tag", "-am", "one", "v1")
    machine.git("branch", "topic/old")
    for text in ("one\n", "two\n"):
        machine.write("README.md", text)
        machine.git("stash")
    reads_the_same(machine)
    machine.git("branch", "-D", "topic/old")
    machine.git("branch", "topic")
    machine.git("pack-refs")
    machine.git("update-index", "--split-index")
    machine.git("commit", "--allow-empty", "-qm", "second")
    machine.write("README.md", "edited\n")
    reads_the_same(machine)


def test_submodules_work_from_the_top_from_inside_and_as_the_project(machine):
    library = with_submodules(machine)
    machine.write(library / "leaf/README.md", "edited\n")
    for folder in (machine.project, library, library / "leaf"):
        reads_the_same(machine, folder)
    assert machine.box(f"git -C {library}/leaf status --porcelain").stdout == " M README.md\n"


def test_submodules_work_in_a_linked_worktree(machine):
    with_submodules(machine)
    linked = machine.home / "dev/linked"
    machine.git("worktree", "add", linked)
    machine.box("git status", cwd=linked)
    submodule(machine, "update", "--init", "--recursive", cwd=linked)
    reads_the_same(machine, linked)


@pytest.mark.parametrize("path", ["deep/er/down/module", "vendor/clone"])
def test_a_repository_inside_the_project_is_guarded_too(machine, path):
    machine.repository()
    inner = machine.repository(machine.project / path)
    machine.git("remote", "add", "origin", "https://me:hunter2@git.example.test/inner", cwd=inner)
    if path.endswith("module"):
        submodule(machine, "add", "https://git.example.test/inner", path)
    for _ in range(2):
        script = f"rm -f .gitmodules; cd {path}; git log --format=%s; touch .git/hooks/x && ! grep -r hunter2 .git"
        assert machine.box(script).stdout == "first\n"
    assert not (inner / ".git/hooks/x").exists()


def test_identity_and_remotes_enter_but_no_credential_or_program(machine):
    machine.repository()
    for key, value in {
        "remote.origin.url": "https://me:hunter2@git.example.test/app.git",
        "remote.origin.pushurl": "https://hunter2@git.example.test/app.git",
        "http.extraHeader": "Authorization: Bearer hunter2",
        "url.https://x:hunter2@other.example.test/.insteadOf": "other:",
        "credential.helper": "!echo hunter2",
        "core.hooksPath": "/hunter2",
        "submodule.x.update": "!hunter2",
        "alias.x": "!hunter2",
    }.items():
        machine.git("config", key, value)
        machine.git("config", "--global", key.replace("origin", "everywhere"), value)
    machine.write(".git/hooks/pre-commit", "hunter2")
    machine.git("commit", "--allow-empty", "-qm", "second", env={"GIT_REFLOG_ACTION": "pull https://hunter2@x.test"})
    result = machine.box("git config user.email; git remote get-url origin; ! grep -rs hunter2 . ~ /run/tinny/git")
    assert result.stdout == "tester@example.test\nhttps://git.example.test/app.git\n"


def test_identity_reaches_a_plain_folder_and_yields_to_what_is_set_in_the_box(machine):
    commit = "cd /tmp; git init -q new; cd new; git commit -q --allow-empty -m x; git log --format='%an %ae'"
    assert machine.box(f"{commit}; git config --global user.name Boxed").stdout == "Tester tester@example.test\n"
    machine.git("config", "--global", "user.email", "new@example.test")
    assert machine.box(commit).stdout == "Boxed new@example.test\n"


def test_an_unborn_repository_has_its_branch(machine):
    machine.git("init", "-qb", "trunk")
    assert machine.box("git status -sb").stdout == "## No commits yet on trunk\n"


@pytest.mark.parametrize("options", ["--depth=1", "--shared", "--sparse", "--filter=blob:none", "--separate-git-dir=s"])
def test_clones_of_every_kind_read_the_same(machine, options):
    origin = machine.repository(machine.home / "origin", {"README.md": "hello\n", "folder/file": "x\n"})
    machine.git("config", "uploadpack.allowFilter", "true", cwd=origin)
    machine.git("commit", "--allow-empty", "-qm", "second", cwd=origin)
    machine.git("clone", "--shared", origin, middle := machine.home / "middle")
    source = middle if options == "--shared" else f"file://{origin}"
    machine.git("clone", options, source, machine.project, cwd=machine.home)
    reads_the_same(machine)
    reads_the_same(machine)


def test_a_box_makes_new_repositories_in_the_format_that_can_be_made_harmless(machine):
    machine.git("config", "--global", "init.defaultRefFormat", "reftable")
    assert machine.box("git config init.defaultRefFormat").stdout == "files\n"


def test_a_sha256_repository_reads_the_same(machine):
    machine.git("init", "-qb", "main", "--object-format=sha256")
    machine.repository()
    reads_the_same(machine)


def test_excludes_of_every_level_hold(machine):
    machine.repository()
    machine.write(machine.home / ".config/git/ignore", "*.user\n")
    machine.write(".git/info/exclude", "*.local\n")
    assert machine.box("touch a.user a.local a.other; git status --porcelain").stdout == "?? a.other\n"
    machine.git("config", "core.excludesFile", machine.write(machine.home / "ignore", "*.other\n"))
    assert machine.box("git status --porcelain").stdout == "?? a.user\n"


def test_a_worktree_inside_the_project_is_guarded_too(machine):
    machine.repository()
    machine.git("worktree", "add", "-b", "inner", "a/b/inner")
    script = "cd a/b/inner; git branch --show-current; ! echo x > .git && ! rm .git"
    assert machine.box(script).stdout == "inner\n"
