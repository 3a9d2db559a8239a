"""Landing a draft."""

import pytest

from tinny.host.project import find_project
from tinny.work.saved.checkpoints import Checkpoints


def edit(path, line, text):
    return f"sed -i '{line}s/.*/{text}/' {path}"


def test_commits_and_uncommitted_work_merge_with_the_users_own_and_can_be_undone(machine, drafting, repository):
    drafting.run(f"{edit('a', 1, 'draft')}; {edit('b', 1, 'draft')}; git commit -qam theirs; {edit('c', 1, 'draft')}")
    drafting.sh(f"{edit('a', 9, 'user')}; git commit -qam ours; {edit('b', 5, 'staged')}; git add b")
    drafting.sh(f"{edit('b', 9, 'unstaged')}; {edit('c', 9, 'unstaged')}")
    before = drafting.state()
    assert drafting.refused("land", "work", status=4)["plan"]["files"] == dict.fromkeys("abc", "modified")
    assert drafting.state() == before
    drafting.land()
    assert machine.git("log", "--first-parent", "--format=%s, %an") == "\n".join(
        f"{subject}, Tester" for subject in ("Merge the draft work", "ours", "first")
    )
    assert drafting.sh("git show @:a @:b | grep -v line") == "draft\nuser\ndraft\n"
    assert drafting.sh("git diff --cached | grep '^+[a-z]'") == "+staged\n"
    assert drafting.sh("git diff | grep '^+[a-z]'") == "+unstaged\n+draft\n+unstaged\n"
    assert drafting.listed() == {}
    machine.git("fsck", "--full")
    machine.tinny("undo", "--force")
    assert drafting.state() == before


def test_work_that_was_uncommitted_at_the_start_is_built_on(machine, drafting, repository, either_kind):
    drafting.sh(f"{edit('a', 1, 'staged')}; git add a; {edit('b', 1, 'unstaged')}; {edit('c', 1, 'left')}")
    drafting.run(f"{edit('a', 1, 'draft')}; {edit('b', 1, 'draft')}; git commit -qm theirs a b")
    drafting.land()
    assert (machine.git("status", "--short"), machine.git("log", "--format=%s")) == (" M c", "theirs\nfirst")


@pytest.mark.parametrize(
    ("users", "path"),
    [
        (edit("a", 1, "user"), "a"),
        (f"cp a ../a; {edit('a', 1, 'user')}; git add a; cp ../a a", "a"),
        (f"cp a ../a; {edit('a', 1, 'user')}; git commit -qam ours; cp ../a a", "a"),
        ("git commit -q --amend -m rewritten", ".git"),
        ("rm -r src; ln -s .. src", "src"),
    ],
    ids=["file", "staged", "committed", "history", "link"],
)
def test_a_conflict_changes_nothing(drafting, repository, users, path):
    drafting.run(f"{edit('a', 1, 'draft')}; git commit -qam theirs; echo new >src/new")
    drafting.sh(users)
    before = drafting.state()
    error = drafting.refused("land", "work", "--force")
    assert (list(error["conflicts"]), list(drafting.listed()["work"]["conflicts"])) == ([path], [path])
    assert "--branch" in error["remediation"]
    assert drafting.state() == before


def test_a_landing_that_fails_half_way_is_taken_back(machine, drafting, repository):
    drafting.run("rm -r src; echo new >a; git commit -qam theirs; mkdir more; echo new >more/new")
    before, lock = drafting.state(), machine.write(".git/index.lock", "")
    assert drafting.refused("land", "work", "--force")["code"] == "git_failed"
    assert drafting.state() == before
    lock.unlink()
    drafting.land()
    assert machine.git("status", "--short") == "?? more/"


def test_a_landing_names_the_killed_try_that_must_be_undone_too(here, drafting, repository):
    drafting.run("echo new | tee a b")
    before, project = drafting.state(), find_project(str(here.project))
    checkpoints = Checkpoints(project.root, project.repository, project.state)
    killed, _ = checkpoints.begin("tinny land work")
    here.write("a", "new\n")
    checkpoints.abandon(killed)
    landed = drafting.land()
    for number in (landed["saved_as"], *landed["killed_tries"]):
        here.tinny("undo", "--force", number)
    assert drafting.state() == before


def test_a_branch_holds_the_commits_and_the_rest_and_what_is_ignored_keeps_the_draft(machine, drafting, repository):
    drafting.sh(edit("c", 1, "mine"))
    drafting.run(f"{edit('a', 1, 'draft')}; git commit -qm theirs a; rm -r src; echo new >'src'; echo KEY=1 >.env")
    drafting.sh(edit("a", 1, "user"))
    landed = drafting.land("--branch")
    assert (landed["branch"], landed["left_behind"]) == ("draft/work", [".env"])
    assert machine.git("diff", "--name-status", "main", "draft/work") == "M\ta\nA\tsrc\nD\tsrc/d"
    assert machine.git("status", "--short") == " M a\n M c"
    drafting.run("rm .env")
    assert drafting.land("--branch")["left_behind"] == []
    assert drafting.listed() == {}


def test_a_branch_runs_no_filter_and_stores_nothing_raw_that_has_one(machine, drafting, repository):
    machine.git("config", "filter.seal.clean", f"touch {machine.home}/ran; rev")
    drafting.run("echo 'note filter=seal' >.gitattributes; echo private >note")
    assert drafting.land("--branch")["left_behind"] == ["note"]
    assert machine.git("diff", "--name-only", "main", "draft/work") == ".gitattributes"
    assert not (machine.home / "ran").exists()


def test_other_branches_and_stashes_are_kept(machine, drafting, repository):
    drafting.run(
        "git switch -qc side; git commit -q --allow-empty -m aside; git switch -q main; rm a; git stash -qm held"
    )
    kept = drafting.land()["kept_refs"]
    assert [machine.git("log", "-1", "--format=%s", ref) for ref in kept] == ["aside", "On main: held"]


def test_an_unfinished_merge_is_not_landed(drafting, repository):
    commit = "git commit -qam next"
    drafting.run(f"git switch -qc side; echo 1 >a; {commit}; git switch -q main; echo 2 >a; {commit}; ! git merge side")
    assert drafting.refused("land", "work", "--force")["code"] == "draft_unfinished"
    drafting.run(f"echo 3 >a; {commit}")
    assert drafting.land()["commits"] == 3


@pytest.mark.parametrize("branch", [False, True], ids=["merged", "branch"])
def test_a_linked_worktree_with_a_submodule(machine, drafting, repository, branch):
    library, linked = machine.repository(machine.home / "dev/library"), machine.home / "dev/linked"
    machine.git("worktree", "add", "-q", linked)
    machine.project = linked
    drafting.sh(f"git -c protocol.file.allow=always submodule -q add {library} vendor/lib; git commit -qm module")
    drafting.run("(cd vendor/lib; echo new >README.md; git commit -qam inner); git commit -qam outer")
    drafting.land(*["--branch"] * branch)
    tip = "draft/work" if branch else "HEAD"
    assert machine.git("log", "-1", "--format=%s", tip) == "outer"
    assert (
        machine.git("-C", "vendor/lib", "log", "-1", "--format=%s", machine.git("rev-parse", f"{tip}:vendor/lib"))
        == "inner"
    )
    assert (machine.git("status", "--short"), machine.git("log", "--format=%s", "main")) == ("", "first")


def test_a_submodule_that_a_box_added_lands_as_files_and_keeps_the_draft(machine, drafting, repository):
    drafting.run("git clone -q . /tmp/lib; git -c protocol.file.allow=always submodule -q add /tmp/lib lib")
    assert drafting.run("git -C lib rev-parse --show-toplevel").stdout == f"{machine.project}/lib\n"
    landed = drafting.land()
    assert (landed["files"]["lib/a"], landed["withheld"], landed["left_behind"]) == ("added", ["lib/.git"], [".git"])


def test_a_repository_without_commits_gets_its_first(machine, drafting):
    machine.git("init", "-qb", "main")
    drafting.run("echo new >a; git add a; git commit -qm first")
    drafting.land()
    assert (machine.git("status", "--short"), machine.git("log", "--format=%s")) == ("", "first")


def test_what_the_host_would_run_is_named_and_no_config_or_hook_lands(machine, drafting):
    hook = "echo true >.git/hooks/post-commit; chmod +x .git/hooks/post-commit; git config alias.x '!true'"
    drafting.run(
        f"touch .envrc; git init -q; git add .; git commit -qm made; {hook}; mkdir in; echo 'gitdir: /' >in/.git"
    )
    landed = drafting.land()
    assert list(landed["host_runs"]) == [".envrc"]
    assert landed["withheld"] == [".git/config", ".git/hooks", "in/.git"]
    assert not any((machine.project / path).exists() for path in landed["withheld"])
    assert machine.git("log", "--format=%s") == "made"


def test_a_new_sha256_repository_lands_with_its_format_and_no_other_setting(machine, drafting):
    drafting.run("git init -q --object-format=sha256; git commit -qm made --allow-empty; git config alias.x '!true'")
    drafting.land()
    assert machine.git("log", "--format=%s") == "made"
    assert machine.git("config", "-l", "--local") == "core.repositoryformatversion=1\nextensions.objectformat=sha256"
