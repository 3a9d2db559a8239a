"""Random git commands on the host and in a box end as they do in one plain repository, or lose nothing."""

import random
import signal

import pytest

from support.machine import eventually
from support.shell import Shell
from tinny import Box

# The same commands then make the same commits anywhere.
CLOCK = "export GIT_AUTHOR_DATE='{0} +0000' GIT_COMMITTER_DATE='{0} +0000' GIT_EDITOR=true; "
STATE = (
    "git status --porcelain=v2 -b; git for-each-ref refs/heads refs/tags; git ls-files -vs; "
    "git stash list --format='%H %gs'"
)
POSTMAN = "if mv /mail/in /mail/now; then sh /mail/now >/mail/out; rm /mail/now; fi"
COMMANDS = [
    *["echo {n} > {file}; git add {file}; git commit -qm {n}"] * 4,
    *["echo {n} > {file}; git add {file}"] * 2,
    "echo {n} > {file}",
    "echo {n} > new{n}; git add -N new{n}",
    "git rm -qf {file}",
    "git add -A; git commit -qm {n}",
    "git commit -q --amend -m {n}",
    "git reset -q",
    "git reset -q --soft @~",
    "git reset -q --hard {branch}",
    "git branch {branch}",
    "git switch -q {branch}",
    "git switch -qc {branch}",
    "git switch -q --detach",
    "git tag v{n}",
    "git merge -q {branch} || git merge --abort",
    "git rebase -q {branch} || git rebase --abort",
    "git cherry-pick {branch} || git cherry-pick --abort",
    "git stash -q && git stash pop -q --index",
    "git pack-refs --all",
]


def command(chance, number, choices):
    names = {"file": chance.choice("abc"), "branch": chance.choice(("main", "one", "two")), "n": number}
    return CLOCK.format(1_700_000_000 + number) + chance.choice(choices).format(**names)


def start(machine, folder):
    folder.mkdir(exist_ok=True)
    script = "git init -qb main; echo 0 | tee a b c; git add .; git commit -qm 0; git branch one"
    machine.host("sh", "-ec", CLOCK.format(1_700_000_000) + script, cwd=folder)
    return folder


@pytest.mark.parametrize("seed", range(4))
def test_commands_in_turn_end_as_in_one_repository(here, seed):
    chance, plain = random.Random(seed), start(here, here.home / "plain")
    start(here, here.project)
    with Box() as box:
        for number in range(1, 31):
            inside = chance.random() < 0.6
            line = command(chance, number, COMMANDS if inside else [*COMMANDS, "git branch -D {branch}"])
            expected = here.host("sh", "-c", f"({line}) >&2; echo $?; {STATE}", cwd=plain).stdout
            if inside:
                status = box.run(["sh", "-c", line]).returncode
            else:
                status = here.host("sh", "-c", line, status=None).returncode
            seen = box.run(["sh", "-c", f"export GIT_OPTIONAL_LOCKS=0; {STATE}"]).stdout.decode()
            assert f"{status}\n{seen}" == expected, line
            assert here.host("sh", "-c", STATE, env={"GIT_OPTIONAL_LOCKS": "0"}).stdout == seen, line
    # The one difference: a commit that a detached HEAD left is kept by a ref, where plain git has only its reflog.
    kept = here.git("for-each-ref", "--format=%(objectname)", "refs/tinny/conflicts").split()
    assert set(kept) <= set(here.git("rev-list", "--reflog", "--not", "--all", cwd=plain).split())
    warnings = [line for outcome in box.git_outcomes for line in outcome.warnings]
    assert len(warnings) == len(kept) and all("a commit that is on no branch" in line for line in warnings)


@pytest.mark.parametrize("seed", range(4))
def test_commands_at_once_lose_nothing(machine, seed):
    chance = random.Random(seed)
    start(machine, machine.project)
    # Neither side sees the other's commands until the burst is over.
    choices = [line for line in COMMANDS if "stash" not in line] + ["echo {n} > {file}; git stash -q"] * 2
    held = "git for-each-ref --format='%(objectname)' refs/heads refs/tags; git rev-parse @; git stash list --format=%H"
    held += "; git ls-files -s | cut -d' ' -f2"
    mail = machine.home / "mail"
    mail.mkdir()
    for burst in range(4):
        before = set(machine.host("sh", "-c", held).stdout.split())
        shell = Shell(machine, "--mount", f"{mail}:/mail:rw")
        shell(f"(while :; do {POSTMAN}; sleep 0.01; done) >/dev/null 2>&1 &")
        shell.process.send_signal(signal.SIGSTOP)

        def inside(line):
            machine.write(mail / "draft", line).rename(mail / "in")
            eventually(lambda: not ((mail / "in").exists() or (mail / "now").exists()))
            return (mail / "out").read_text()

        for number in range(burst * 10 + 1, burst * 10 + 7):
            line = command(chance, number, choices)
            inside(line) if chance.random() < 0.5 else machine.host("sh", "-c", line, status=None)
        made = {*inside(held).split(), *machine.host("sh", "-c", held).stdout.split()} - before
        shell.process.send_signal(signal.SIGCONT)
        said = shell.end()
        everything = "git rev-list --objects --all --indexed-objects $(git stash list --format=%H) | cut -d' ' -f1"
        empty = machine.git("hash-object", "/dev/null")  # of a path that is only to be added
        assert made - {empty, *machine.host("sh", "-c", everything).stdout.split()} == set()
        assert "not come back" not in said
        for ref in machine.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/tinny").splitlines():
            assert ref.split()[0] in said
            machine.git("update-ref", "-d", *ref.split())
        machine.git("fsck", "--no-dangling")
