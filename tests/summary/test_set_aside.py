"""A repository that a box made runs nothing on the host, and the next box can commit in it."""

import os
import time
from pathlib import Path

import pytest

import tinny

COMMIT = "echo 1 > f; git add f; git commit -qm mine"
# `$RUN` leaves a mark on the host, and fails in a box.
ARM = (
    'git config core.fsmonitor "$RUN"; git config filter.x.clean "$RUN"; H=$(git rev-parse --git-path hooks); '
    'printf "#!/bin/sh\\n$RUN\\n" > $H/post-index-change; chmod +x $H/post-index-change'
)


def boxed(machine, script, *options):
    return machine.box(f"set -e; RUN='touch {machine.home}/ran'; {script}", *options)


def assert_harmless(machine, folder=".", subject="mine"):
    folder = machine.project / folder
    (folder / "f").touch()
    machine.git("status", cwd=folder)
    assert machine.git("log", "-1", "--format=%s", cwd=folder) == subject
    assert not (machine.home / "ran").exists()


def remotes(folder):
    return {str(each.endpoint) for each in tinny.Box(folder).spec.allowed if each.why.startswith("git remote")}


@pytest.mark.parametrize(
    ("folder", "options"), [(".", ()), (".", ("--no-checkpoint",)), ("node_modules/a/b/c", ()), ("a\nb", ())]
)
def test_config_and_hooks_are_set_aside_and_kept(machine, folder, options):
    keep = "git config user.name Ada; git remote add origin https://git.example.test/x"
    said = boxed(machine, f"mkdir -p '{folder}'; cd '{folder}'; git init -q; {COMMIT}; {keep}; {ARM}", *options).stderr
    assert_harmless(machine, folder)
    assert machine.git("config", "--get-regexp", "user.name|url", cwd=machine.project / folder).splitlines()[1:] == [
        "user.name Ada",
        "remote.origin.url https://git.example.test/x",
    ]
    kept = Path(said.partition("the originals are in ")[2].splitlines()[0], "app", folder, ".git")
    assert "fsmonitor" in (kept / "config").read_text()
    assert (kept / "hooks/post-index-change").exists()


@pytest.mark.parametrize(
    "script",
    [
        f"{ARM}; cp -r .git other; rm other/HEAD; echo ../other > .git/commondir",
        'git config extensions.worktreeConfig true; git config --worktree core.fsmonitor "$RUN"',
        'git config -f more core.fsmonitor "$RUN"; git config include.path ../more',
        f"{ARM}; mv .git/config c; ln -s ../c .git/config; mv .git/hooks h; ln -s ../h .git/hooks",
        f"{ARM}; chmod 500 .git/hooks; chmod 100 .git",
        f"{ARM}; head -c 2000000 /dev/zero | tr '\\0' '\\n' >> .git/config",
        f"{ARM}; mv .git elsewhere; echo gitdir: elsewhere > .git",
        f"git init -q /tmp/s; (cd /tmp/s; {COMMIT}); git -c protocol.file.allow=always submodule -q add /tmp/s s; "
        f"cd s; {ARM}",
    ],
)
def test_no_detour_makes_git_status_run_anything(machine, script):
    boxed(machine, f"git init -q; {COMMIT}; {script}")
    assert_harmless(machine)


def test_one_in_a_closed_folder_a_writable_mount_or_a_bare_one_is_found(machine):
    (shared := machine.home / "shared").mkdir()
    script = f"git init -q shut/r; (cd shut/r; {COMMIT}; git clone -q --bare . ../../b; {ARM}); (cd b; {ARM})"
    boxed(machine, f"{script}; cp -r shut/r {shared}; chmod 100 shut", "--mount", f"{shared}:rw")
    assert_harmless(machine, "shut/r")
    assert_harmless(machine, shared / "r")
    assert "touch" not in (machine.project / "b/config").read_text()
    assert (machine.project / "shut").stat().st_mode & 0o777 == 0o100
    (machine.project / "shut").chmod(0o700)


def test_a_rebase_goes_on_without_its_commands(machine):
    steps = 'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi --root --exec "$RUN"'
    boxed(machine, f"git init -q; {COMMIT}; {steps}")
    machine.git("rebase", "--continue")
    assert_harmless(machine)


def test_no_link_is_followed_and_a_pointer_to_another_repository_goes(machine):
    other = machine.repository(machine.home / "other")
    hook = machine.write(other / ".git/hooks/pre-commit", "mine")
    boxed(
        machine,
        f"git init -q a; rm -r a/.git/hooks; ln -s {hook.parent} a/.git/hooks; mkdir b c; ln -s {other} link; "
        f"ln -s {other}/.git b/.git; echo gitdir: {other}/.git > c/.git",
    )
    assert hook.read_text() == "mine"
    assert not any(os.path.lexists(machine.project / path) for path in ("a/.git/hooks", "b/.git", "c/.git"))


def test_what_the_user_made_is_left_alone(machine):
    machine.repository()
    machine.git("clone", "-q", "--bare", ".", "fixture.git")
    machine.git("clone", "-q", ".", "node_modules/tool")
    hooks = [machine.write(f"{each}/hooks/update", "") for each in (".git", "fixture.git", "node_modules/tool/.git")]
    box = machine.start_box(f"{COMMIT}; git -C fixture.git log; read go")
    machine.git("worktree", "add", "-q", "beside")
    assert "set aside" not in box.communicate("\n")[1]
    assert all(path.exists() for path in (*hooks, machine.project / "beside/.git"))


def test_the_next_command_sees_to_it_after_a_kill(machine):
    box = machine.start_box(f"RUN='touch {machine.home}/ran'; git init -q; {COMMIT}; {ARM}; echo armed; sleep 60")
    assert box.stdout.readline() == "armed\n"
    box.kill()
    box.wait()
    assert "set aside" in machine.tinny("audit").stderr
    assert_harmless(machine)
    machine.box("git commit -q --allow-empty -m next")
    assert "1 commit" in machine.box("git commit -q --allow-empty -m last").stderr


@pytest.mark.parametrize("folder", [".", "deep/down/clone"])
def test_the_next_box_commits_there_but_only_the_users_remotes_open_the_gate(here, folder):
    boxed(
        here,
        f"git init -q /tmp/s; (cd /tmp/s; {COMMIT}); git clone -q /tmp/s {folder}; cd {folder}; "
        "git remote add box https://evil.example.test/x",
    )
    repository = here.project / folder
    hook = here.write(repository / ".git/hooks/pre-push", "the user's")
    here.git("remote", "rename", "box", "renamed", cwd=repository)
    here.git("remote", "add", "own", "https://git.example.test/x", cwd=repository)
    for subject in ("second", "third"):
        script = f"cd {folder}; git commit -q --allow-empty -m {subject}"
        assert "1 commit" in boxed(here, script).stderr
        assert_harmless(here, folder, subject)
        assert (remotes(repository), hook.exists()) == ({"git.example.test:443"}, True)


def test_one_that_two_boxes_could_write_is_believed_once_both_have_ended(machine):
    slow = machine.start_box("read go")
    boxed(machine, f"git init -q; {COMMIT}")
    slow.communicate("\n")
    assert "1 commit" in machine.box("git commit -q --allow-empty -m next").stderr


def test_a_second_name_for_the_config_does_not_lead_past_the_view(machine):
    boxed(machine, f"git init -q; {COMMIT}; ln .git/config alias")
    boxed(machine, 'printf "[core]\\nfsmonitor = $RUN\\n" >> alias')
    assert_harmless(machine)


def test_an_index_that_names_a_path_outside_is_set_aside(machine):
    boxed(machine, f"git init -q; {COMMIT}; mkdir zz; touch zz/x; git add zz; sed -i s,zz/x,../x, .git/index")
    assert "../x" not in machine.git("ls-files")


def test_a_remote_from_a_box_stays_shut_when_the_repository_is_put_there_anew(here):
    boxed(here, f"git init -q; {COMMIT}; git remote add o https://evil.example.test/x")
    here.host("sh", "-c", "sleep 0.02; cp -r .git copy; rm -rf .git; mv copy .git")
    assert remotes(here.project) == set()


def test_git_status_is_left_no_way_to_another_repository_or_host(machine):
    boxed(
        machine,
        f"git init -q; {COMMIT}; echo /elsewhere > .git/objects/info/alternates; git config remote.a.url /a; "
        "git config remote.a.promisor true; git config remote.b.url 'ext::sh -c id'; git config url./b.insteadOf /a",
    )
    settings = machine.git("config", "--local", "--list").splitlines()
    assert [line for line in settings if not line.startswith("core.")] == ["remote.a.url=/a"]
    assert not (machine.project / ".git/objects/info/alternates").exists()


def test_originals_go_after_ninety_days(machine):
    kept = machine.home / ".local/state/tinny/set-aside-1"
    for name, days in (("20200101-old", 91), ("20200101-young", 89)):
        machine.write(kept / name / "config", "")
        os.utime(kept / name, (then := time.time() - days * 24 * 3600, then))
    boxed(machine, "git init -q")
    assert [path.name for path in kept.glob("2020*")] == ["20200101-young"]
