"""Git works in a box, and the host's git directory stays out of reach."""

import pytest

from support.machine import eventually

READING = (
    "git status --porcelain -b; git diff; git log --all --format='%H %s %D'; git show -s; git blame README.md; "
    "git stash list; git describe --always --dirty; git submodule status --recursive; git for-each-ref"
)


def reads_the_same(machine, folder=None):
    inside = machine.box(f"set -e; {READING}", cwd=folder)
    assert inside.stdout == machine.host("sh", "-ec", READING, cwd=folder).stdout
    assert inside.stderr == ""


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def submodule(machine, *words, cwd=None):
    machine.git("-c", "protocol.file.allow=always", "submodule", *words, cwd=cwd)


def with_submodules(machine):
    leaf, library = (machine.repository(machine.home / name) for name in ("leaf", "library"))
    for parent, child, path in ((library, leaf, "leaf"), (machine.repository(), library, "third/party/library")):
        submodule(machine, "add", child, path, cwd=parent)
        machine.git("commit", "-qm", "add a submodule", cwd=parent)
    submodule(machine, "update", "--init", "--recursive")
    return machine.project / "third/party/library"


def test_a_clean_repository_is_clean_in_the_box_and_gets_no_file(machine):
    machine.repository()
    before = files_in(machine.project)
    assert machine.box("git status --porcelain").stdout == ""
    assert files_in(machine.project) == before
    assert machine.box("touch new; git status --porcelain").stdout == "?? new\n"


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


def test_a_commit_reaches_the_host_with_the_index(machine):
    machine.repository()
    machine.box("git switch -qc topic; echo 1 > a; git add a; git commit -qm second; echo 2 > b; git add b")
    assert machine.git("log", "--format=%s") == "second\nfirst"
    assert machine.git("status", "--porcelain", "-b") == "## topic\nA  b"
    reads_the_same(machine)


def test_commits_pass_both_ways_while_the_box_runs(machine):
    machine.repository()
    wait = "until git ls-files | grep -q new && git log | grep -q outside; do sleep 0.05; done"
    box = machine.start_box(f"git commit -q --allow-empty -m inside; {wait}; read _; git status --porcelain")
    eventually(lambda: machine.git("log", "-1", "--format=%s") == "inside")
    machine.write("new", "x")
    eventually(lambda: not machine.host("sh", "-c", "git add new && git commit -qm outside", status=None).returncode)
    assert box.communicate("\n")[0] == ""
    assert machine.git("status", "--porcelain") == ""


def test_a_commit_fails_and_says_why_with_git_write_off(machine):
    machine.repository()
    machine.write(".agent-sandbox.toml", "security.git_write = false")
    assert "Read-only file system" in machine.box("git commit --allow-empty -m no", status=128).stderr


def test_the_hosts_git_directories_cannot_be_destroyed_or_moved(machine):
    library = with_submodules(machine)
    before = files_in(machine.project / ".git"), (library / ".git").read_text()
    machine.box(
        "rm -rf .git; mv .git moved; mv third moved; mv third/party moved; cd third/party/library; "
        "echo x > .git; rm .git; mv .git moved; rm -rf /run/tinny/git; true"
    )
    assert (files_in(machine.project / ".git"), (library / ".git").read_text()) == before


def test_a_linked_worktree_reads_its_own_state(machine):
    machine.repository()
    linked = machine.home / "dev/linked"
    machine.git("worktree", "add", "-b", "feature", linked)
    machine.git("commit", "--allow-empty", "-qm", "on the feature", cwd=linked)
    reads_the_same(machine, linked)
    machine.box(f"! echo x > .git && ! rm .git && ! test -e {machine.project}", cwd=linked)
    machine.box("! test -e .git/worktrees")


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


def test_lfs_files_are_clean_and_their_content_can_be_read(machine):
    machine.git("lfs", "install", "--skip-repo")
    machine.repository(files={".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "large\n"})
    script = "git cat-file --filters HEAD:big.bin; touch -d tomorrow big.bin; git status --porcelain"
    assert machine.box(script).stdout == "large\n"


def test_a_worktree_inside_the_project_is_guarded_too(machine):
    machine.repository()
    machine.git("worktree", "add", "-b", "inner", "a/b/inner")
    script = "cd a/b/inner; git branch --show-current; ! echo x > .git && ! rm .git"
    assert machine.box(script).stdout == "inner\n"


def test_a_repository_in_a_writable_mount_is_guarded_too(machine):
    library = machine.repository(machine.home / "library")
    script = "cd /library; touch new; git commit -q --allow-empty -m second; touch .git/hooks/x"
    machine.box(script, "--mount", f"{library}:/library:rw")
    assert machine.git("log", "--format=%s", cwd=library) == "second\nfirst"
    assert not (library / ".git/hooks/x").exists()


def test_boxes_that_start_together_each_see_the_history(machine):
    machine.repository()
    boxes = [machine.start(machine.run_argv("git log --format=%s")) for _ in range(8)]
    assert [box.communicate() for box in boxes] == [("first\n", "")] * 8
