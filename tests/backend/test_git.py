"""Git works in a box, and the host's git directory stays out of reach."""

from support.git_reading import files_in, reads_the_same, with_submodules
from support.machine import eventually
from support.one_box import in_one_box, output


def test_boxes_that_start_together_each_see_the_history_and_a_clean_repository_which_gets_no_file(machine):
    machine.repository()
    before = files_in(machine.project)
    boxes = [machine.start(machine.run_argv("git log --format=%s; git status --porcelain")) for _ in range(3)]
    assert [(*box.communicate(), box.returncode) for box in boxes] == [("first\n", "", 0)] * 3
    assert files_in(machine.project) == before


def test_a_commit_reaches_the_host_with_the_index_and_other_worktrees_stay_hidden(machine):
    machine.repository()
    machine.git("worktree", "add", "-b", "feature", machine.home / "dev/linked")
    scripts = [
        "touch new; git status --porcelain; rm new",
        "git switch -qc topic; echo 1 > a; git add a; git commit -qm second; echo 2 > b; git add b",
    ]
    assert list(map(output, in_one_box(machine, scripts))) == ["?? new\n", ""]
    assert machine.git("log", "--format=%s") == "second\nfirst"
    landed = "## main\n?? b"  # a landing switches no branch, and stages nothing
    assert machine.git("status", "--porcelain", "-b") == (landed if machine.on_drafts else "## topic\nA  b")
    reads_the_same(machine, then="! test -e .git/worktrees")


def test_a_linked_worktree_reads_its_own_state(machine):
    machine.repository()
    linked = machine.home / "dev/linked"
    machine.git("worktree", "add", "-b", "feature", linked)
    machine.git("commit", "--allow-empty", "-qm", "on the feature", cwd=linked)
    reads_the_same(machine, linked, then=f"! echo x > .git && ! rm .git && ! test -e {machine.project}")


def test_lfs_files_are_clean_and_readable_and_a_repository_in_a_writable_mount_is_guarded_too(machine):
    library = machine.repository(machine.home / "library")
    machine.git("lfs", "install", "--skip-repo")
    machine.repository(files={".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "large\n"})
    scripts = [
        "git cat-file --filters HEAD:big.bin; touch -d tomorrow big.bin; git status --porcelain",
        "cd /library; touch new; git commit -q --allow-empty -m second; touch .git/hooks/x",
    ]
    assert list(map(output, in_one_box(machine, scripts, "--mount", f"{library}:/library:rw"))) == ["large\n", ""]
    assert machine.git("log", "--format=%s", cwd=library) == "second\nfirst"
    assert not (library / ".git/hooks/x").exists()


def test_commits_pass_both_ways_while_the_box_runs(machine):
    """A draft is cut off from the checkout, but a writable mount is not."""
    shared = machine.repository(machine.home / "library" if machine.on_drafts else None)
    wait = "until git ls-files | grep -q new && git log | grep -q outside; do sleep 0.05; done"
    script = f"cd {shared}; git commit -q --allow-empty -m inside; {wait}; read _; git status --porcelain"
    box = machine.start_box(script, *(["--mount", f"{shared}:{shared}:rw"] if machine.on_drafts else []))
    eventually(lambda: machine.git("log", "-1", "--format=%s", cwd=shared) == "inside")
    machine.write(shared / "new", "x")
    commit = "git add new && git commit -qm outside"
    eventually(lambda: not machine.host("sh", "-c", commit, cwd=shared, status=None).returncode)
    assert box.communicate("\n")[0] == ""
    assert machine.git("status", "--porcelain", cwd=shared) == ""


def test_a_commit_fails_and_says_why_with_git_write_off(machine):
    machine.repository()
    machine.write(".agent-sandbox.toml", "security.git_write = false")
    assert "Read-only file system" in machine.box("git commit --allow-empty -m no", status=128).stderr


def test_the_hosts_git_directories_cannot_be_destroyed_or_moved(machine):
    library = with_submodules(machine)
    before = files_in(machine.project / ".git"), (library / ".git").read_text()
    machine.box(
        "rm -rf .git; mv .git moved; mv third moved; mv third/party moved; cd third/party/library; "
        "echo x > .git; rm .git; mv .git moved; rm -rf /run/tinny/git; true",
        land=False,
    )
    assert (files_in(machine.project / ".git"), (library / ".git").read_text()) == before
