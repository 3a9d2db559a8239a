"""Everyday git in a box comes back to the host, in every kind of repository."""

import pytest

from tinny import Box

STATE = "git status --porcelain=v2 -b; git log --branches --tags --format='%H %s %D'; git stash list; git ls-files -vs"
COMMIT = "c() { echo $1 > $1; git add $1; git commit -qm $1; }; "


def comes_back(machine, script, *options, cwd=None):
    """After the script, the host shows what the box showed."""
    inside = machine.box(f"set -e; {COMMIT}({script}) >&2; {STATE}", *options, cwd=cwd)
    assert "git in " not in inside.stderr
    assert machine.host("sh", "-ec", STATE, cwd=cwd).stdout == inside.stdout
    machine.git("fsck", "--no-dangling", cwd=cwd)
    assert machine.git("for-each-ref", "refs/tinny", cwd=cwd) == ""


@pytest.mark.parametrize(
    "script",
    [
        "c a; git commit -q --amend -m better; git tag -am one v1; git notes add -m note",
        "git commit -q --amend -m reworded",
        "git switch -qc topic; c a; git switch -q main; c b; git merge -q --no-edit topic",
        "git switch -qc topic; c a; git switch -q main; c b; git switch -q topic; git rebase -q main",
        "git switch -q --detach; c a",
        "git switch -q --orphan fresh",
        "echo 1 > README.md; git stash -q; echo 2 > new; git stash -qu -m second",
        "git rm -q README.md; mkdir README.md; echo x > README.md/a; ln -s a link; git add .; chmod +x README.md/a",
        "echo x > later; git add -N later; c a; git update-index --assume-unchanged a; "
        "git update-index --skip-worktree README.md",
        r"echo x > \"$(printf 'odd \377\n\tname*')\"; git add .".replace('\\"', '"'),
        "echo 1 > README.md; git stash -q; echo 2 > README.md; git commit -qam two; ! git stash pop",
        "git update-index --split-index --index-version 4; c a; git pack-refs --all; git gc -q",
    ],
)
def test_everyday_git_comes_back(machine, script):
    machine.repository()
    comes_back(machine, script)


def test_the_users_next_commit_builds_on_the_boxs(machine):
    machine.repository()
    machine.write("mine", "staged before")
    machine.git("add", "mine")
    machine.box("echo x > theirs; git add theirs; git commit -qm theirs theirs")
    machine.git("commit", "-qm", "mine")
    assert machine.git("log", "--format=%s", "--name-status", "-2").split() == "mine A mine theirs A theirs".split()


def test_an_edit_in_the_second_of_its_staging_is_still_seen(machine):
    machine.repository()
    machine.host("sh", "-c", "echo 1 > f; git add f; echo 2 > f")
    machine.box("sleep 1.1; echo x > g; git add g")
    assert machine.git("status", "--porcelain") == "AM f\nA  g"


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_the_first_commit_of_an_unborn_repository_comes_back(machine, options):
    machine.git("init", "-qb", "trunk", *options)
    comes_back(machine, "c a")


def test_a_commit_in_a_linked_worktree_reaches_its_own_branch(machine):
    machine.repository()
    machine.git("worktree", "add", "-b", "feature", linked := machine.home / "dev/linked")
    comes_back(machine, "c a", cwd=linked)
    assert machine.git("log", "--format=%s", "feature") == "a\nfirst"
    assert machine.git("status", "--porcelain", "-b") == "## main"


@pytest.mark.parametrize("linked", [False, True])
def test_commits_in_a_submodule_and_above_it_come_back(machine, linked):
    library, top = machine.repository(machine.home / "library"), machine.repository()
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.git("submodule", "add", library, "third/party")
    machine.git("commit", "-qm", "add a submodule")
    if linked:
        machine.git("worktree", "add", top := machine.home / "dev/linked")
        machine.git("submodule", "update", "--init", cwd=top)
    comes_back(machine, "(cd third/party; c inner); git commit -qam outer", cwd=top)
    assert machine.git("log", "-1", "--format=%s", cwd=top / "third/party") == "inner"


@pytest.mark.parametrize("linked", [False, True])
def test_a_worktree_that_the_box_adds_becomes_one_of_the_hosts(machine, linked):
    top = machine.repository()
    if linked:
        machine.git("worktree", "add", "-b", "outer", top := machine.home / "dev/inner")
    script = (
        "git worktree add -q /tmp/gone; git worktree add -q trees/inner; cd trees/inner; c a; echo x > b; git add b"
    )
    assert "git in" not in machine.box(f"set -e; {COMMIT}{script}", cwd=top).stderr
    assert machine.git("status", "--porcelain", "-b", cwd=top / "trees/inner") == "## inner\nA  b"
    assert "gone" not in machine.git("worktree", "list")
    machine.box("git -C trees/inner commit -qm b", cwd=top)
    assert machine.git("log", "--format=%s", "inner") == "b\na\nfirst"


@pytest.mark.parametrize("linked", [False, True])
def test_submodules_that_the_box_sets_up_become_the_hosts(machine, linked):
    leaf, library = (machine.repository(machine.home / "libraries" / name) for name in ("leaf", "library"))
    allowed, top = ("-c", "protocol.file.allow=always"), machine.repository()
    machine.git(*allowed, "submodule", "add", leaf, cwd=library)
    machine.git("commit", "-qm", "add a submodule", cwd=library)
    if linked:
        machine.git("worktree", "add", top := machine.home / "dev/linked")
    git = f"git {' '.join(allowed)} submodule -q"
    script = f"{git} add {library} third/party; {git} update --init --recursive; (cd third/party; c a); git add .; c b"
    machine.box(f"set -e; {COMMIT}{script}", *fetching(library.parent), cwd=top)
    assert machine.git("status", "--porcelain", cwd=top) == ""
    assert machine.git("log", "-1", "--format=%s", cwd=top / "third/party") == "a"
    assert machine.git("log", "--format=%s", cwd=top / "third/party/leaf") == "first"
    assert machine.git("config", "remote.origin.url", cwd=top / "third/party", status=1) == ""
    comes_back(machine, "(cd third/party; c again); git commit -qam again", cwd=top)


def test_a_box_cannot_have_a_worktree_made_of_a_folder_outside_the_project(machine):
    machine.repository()
    machine.write(machine.home / "other/.git", "gitdir: /old/worktrees/inner\n")
    machine.box(f"git worktree add -q inner; echo {machine.home}/other/.git > .git/worktrees/inner/gitdir")
    assert not (machine.project / ".git/worktrees").exists()


@pytest.fixture
def origin(machine):
    """A repository with some history."""
    folder = machine.repository(machine.home / "origin", {"README.md": "hello\n", "folder/file": "x\n"})
    machine.host("sh", "-ec", f"{COMMIT}c one; git branch old; c two; c three", cwd=folder)
    for key in ("uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant"):
        machine.git("config", key, "true", cwd=folder)
    return folder


def fetching(origin):
    return "--mount", f"{origin}:{origin}:ro"


@pytest.mark.parametrize("options", ["--depth=1", "--shared", "--sparse --filter=blob:none", "--separate-git-dir=s"])
def test_commits_come_back_to_clones_of_every_kind(machine, origin, options):
    source = origin if options == "--shared" else f"file://{origin}"
    machine.git("clone", *options.split(), source, machine.project, cwd=machine.home)
    comes_back(machine, "c a; echo x > b; git add b")
    assert ("folder/file" in machine.git("ls-tree", "-r", "HEAD")) and machine.git("status", "--porcelain") == "A  b"


@pytest.mark.parametrize(
    ("options", "script"),
    [
        ("--no-local", "git pull -q"),
        ("--depth=1", "git pull -q"),
        ("--depth=1", "git fetch -q --unshallow"),
        ("--depth=1", "git fetch -q --depth=1 origin old:old"),
        ("--sparse --filter=blob:none", "git pull -q; c a"),
    ],
)
def test_what_the_box_fetches_comes_back(machine, origin, options, script):
    machine.git("clone", *options.split(), f"file://{origin}", machine.project, cwd=machine.home)
    machine.host("sh", "-ec", f"{COMMIT}c folder/far; c near", cwd=origin)
    comes_back(machine, script, *fetching(origin))


def test_after_a_push_the_host_is_level_with_its_remote(machine, origin):
    machine.git("clone", "--bare", origin, remote := machine.home / "remote/app.git")
    machine.git("clone", remote, machine.project, cwd=machine.home)
    comes_back(
        machine, f"c a; cp -r {remote} /tmp/copy; git -c remote.origin.pushurl=/tmp/copy push", *fetching(remote)
    )
    assert machine.git("status", "--porcelain", "-b") == "## main...origin/main"


def test_a_box_cannot_cut_the_hosts_history_short(machine, origin):
    machine.git("clone", f"file://{origin}", machine.project, cwd=machine.home)
    machine.box("git fetch -q --depth=1; git commit -q --allow-empty -m four", *fetching(origin))
    assert machine.git("log", "--format=%s").split() == ["four", "three", "two", "one", "first"]


def test_lfs_content_comes_back(machine):
    machine.git("lfs", "install", "--skip-repo")
    machine.repository(files={".gitattributes": "*.bin filter=lfs -text\n"})
    machine.box("seq 9 > a.bin; seq 3 > b.bin; git add .; git commit -qm large; rm a.bin b.bin")
    assert machine.git("show", "HEAD:a.bin").startswith("version https://git-lfs")
    machine.git("checkout", ".")
    assert (machine.project / "b.bin").read_text() == "1\n2\n3\n"
    machine.git("lfs", "fsck")


def test_an_lfs_object_with_the_wrong_content_is_refused(machine):
    machine.git("lfs", "install", "--skip-repo")
    machine.repository(files={".gitattributes": "*.bin filter=lfs -text\n"})
    spoil = "for f in .git/lfs/objects/*/*/*; do rm -f $f; echo wrong > $f; done"
    assert "does not have that hash" in machine.box(f"seq 9 > a.bin; git add .; {spoil}").stderr
    assert [path for path in (machine.project / ".git/lfs").rglob("*") if path.is_file()] == []


def test_a_commit_fails_rather_than_skip_a_filter_that_stayed_outside(machine):
    machine.repository(files={".gitattributes": "secret filter=crypt\n"})
    machine.git("config", "filter.crypt.clean", "rev")
    assert "crypt" in machine.box("echo plain > secret; git add secret", status=128).stderr


def test_signing_hooks_and_templates_of_the_host_neither_stop_a_commit_nor_run(machine):
    machine.repository()
    ran = machine.home / "ran"
    program = machine.write(machine.home / "program", f"#!/bin/sh\ntouch {ran}; exit 1\n", 0o755)
    for hook in ("pre-commit", "reference-transaction", "post-index-change"):
        (machine.project / ".git/hooks" / hook).symlink_to(program)
    settings = {
        "commit.gpgSign": "true",
        "commit.template": "~/gone",
        "gpg.program": program,
        "core.fsmonitor": program,
    }
    for key, value in settings.items():
        machine.git("config", "--global", key, value)
    machine.box("echo x > a; git add a; git commit -qm second; git config alias.x '!evil'; echo x > .git/hooks/new")
    assert not ran.exists()
    assert machine.git("log", "-1", "--format=%s") == "second"
    assert "evil" not in machine.git("config", "--list") and not (machine.project / ".git/hooks/new").exists()


def test_config_and_hooks_that_a_box_sets_are_named_unless_the_host_has_them(machine):
    machine.repository()
    said = machine.box("git remote add up ../up; echo x > .git/hooks/pre-commit").stderr
    assert "if you want them: remote.up.url, remote.up.fetch, hooks/pre-commit\n" in said
    assert machine.git("remote") == "" and machine.box("git remote").stdout == ""
    machine.git("config", "core.hooksPath", ".husky")
    assert machine.box("git config core.hooksPath .husky; git init -q").stderr == ""
    assert "if you want them: core.hookspath\n" in machine.box("git config core.hooksPath other").stderr


def test_an_editor_that_needs_the_desktop_stays_outside(machine):
    machine.repository()
    assert machine.box("git var GIT_EDITOR", env={"VISUAL": "code --wait", "EDITOR": "nano -w"}).stdout == "nano -w\n"


def test_a_commit_larger_than_one_chunk_comes_back(machine):
    machine.repository()
    machine.box("head -c 35000000 /dev/urandom > big; git -c core.compression=0 add big; git commit -qm big")
    assert machine.git("cat-file", "-s", "HEAD:big") == "35000000"


def test_the_outcome_lists_the_commits_that_last(here):
    here.repository()
    with Box() as box:
        for words in ("-m one", "-m typo", "--amend -m two"):
            box.run(["git", "commit", "--allow-empty", *words.split()])
    (outcome,) = box.git_outcomes
    assert [subject for _, subject in outcome.commits] == ["one", "two"]
    assert (outcome.branches, outcome.warnings) == (("main",), [])


def test_a_run_that_leaves_git_alone_starts_no_git_and_copies_nothing(machine):
    machine.repository()
    log = machine.home / "log"
    machine.write(machine.home / "bin/git", f'#!/bin/sh\necho "$@" >> {log}; exec /usr/bin/git "$@"\n', 0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
    stamps = "stat -c '%z %i' .git/HEAD .git/index .git/config"
    for _ in range(3):  # what changed a moment ago is not believed at once
        before = machine.box(f"sleep 0.05; {stamps}").stdout
    log.unlink()
    assert machine.box(f"sleep 0.5; {stamps}").stdout == before
    assert not log.exists()


@pytest.mark.parametrize(("then", "kept"), [("true", "second"), ("git branch topic", ""), ("git branch -f main", "")])
def test_a_commit_on_a_detached_head_is_kept_though_the_box_switches_away_at_once(machine, then, kept):
    machine.repository()
    commit = "git commit -q --allow-empty -m"
    said = machine.box(f"git switch -qd; {commit} one; {commit} second; {then}; git switch -q main")
    assert machine.git("for-each-ref", "--format=%(subject)", "refs/tinny/conflicts") == kept
    assert ("is on no branch" in said.stderr) == bool(kept)
