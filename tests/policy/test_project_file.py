"""`.agent-sandbox.toml`, and the trust that it needs."""

import json
import os
import pty
import subprocess

import pytest

import tinny
from tinny import Box
from tinny.api.trust import Trust
from tinny.config.options import Publish

FILE = ".agent-sandbox.toml"
OPEN, OFFLINE = '[security]\nnetwork = "bridge"\n', '[security]\nnetwork = "none"\n'
GREETING = '[box]\nenv = ["GREETING=hello"]\n'
MANUAL = """version = 1

[project]
state_scope = "worktree" # or "repository"

[security]
git_write = false
network = "bridge" # or "none"

[[mounts]]
source = "~/Documents/Second Brain"
target = "/mnt/second-brain"
mode = "ro"

[[mounts]]
source = "${SECOND_BRAIN_DIR}"
target = "/mnt/writable"
mode = "rw"
"""


def trusted(machine, content):
    machine.write(FILE, content)
    machine.tinny("trust", "--force")


@pytest.mark.parametrize("content", [MANUAL, "\ufeff" + MANUAL.replace("\n", "\r\n").replace('"ro"', '"RO"')])
def test_a_file_of_agents_sandbox_works_once_trusted(machine, content):
    brain = machine.write(machine.home / "Documents/Second Brain/idea", "idea").parent
    machine.env["SECOND_BRAIN_DIR"] = str(brain)
    machine.write(FILE, content)
    refusal = machine.box("touch ran", status=4).stderr
    assert "reach any public host" in refusal and f"read and write {brain}" in refusal and "tinny trust" in refusal
    assert not (machine.project / "ran").exists()
    machine.tinny("trust", "--force")
    machine.box("cp /mnt/second-brain/idea /mnt/writable/copy && ! touch /mnt/second-brain/x")
    assert (brain / "copy").read_text() == "idea"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("version = 2", "version: "),
        ("[security]\nnetwrok = 'none'", "security.netwrok: there is no such key (did you mean network?)"),
        ("[Security]", "did you mean security?"),
        ("network = 'none'", "put it under [security]"),
        ("[security]\ngit_write = 'false'", "security.git_write: "),
        ("[project]\nstate_scope = 'global'", "worktree or repository"),
        ("[mounts]\nsource = '/a'", "[[mounts]]"),
        ("[[mounts]]\ntarget = '/a'", "mounts[1].source: "),
        ("[[mounts]]\nsource = '/a'\nmode = 'write'", "mounts[1].mode: "),
        ("[box]\nmemory = 4", "box.memory: "),
        ("\n[box", "not valid TOML"),
        ("[box]\n'\x9b\u202e' = 1", "\\x9b\\u202e"),
        pytest.param("a = " + "[" * 30_000, "nested too deeply", id="nested"),
        pytest.param("a." * 30_000 + "a = 1", "100 parts", id="dotted"),
        pytest.param("#" * 70_000, "64 KiB", id="large"),
        pytest.param(OPEN.encode("utf-16"), "UTF-8", id="utf-16"),
    ],
)
def test_a_bad_file_exits_2_naming_the_file_key_and_fix(machine, content, words):
    path = machine.write(FILE, content)
    error = machine.box("true", status=2).stderr
    assert str(path) in error and words in error and "fix: " in error


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("../../.gitconfig", path)])
def test_the_file_must_be_a_plain_one(machine, make):
    make(machine.project / FILE)
    assert "cannot read" in machine.box("true", status=2).stderr


@pytest.mark.parametrize(
    "content",
    [
        OPEN,
        GREETING,
        "project.state_scope = 'repository'",
        "mounts = [{source = '/usr/share/doc', target = '/mnt/doc'}]",
        *(f"box.{line}" for line in ("allow = ['a.test']", "env = ['HOME']", "secret = ['K=a.test']", "publish = [1]")),
        *(f"box.{key} = 'x'" for key in ("profile", "backend", "container_profile")),
    ],
)
def test_whatever_goes_beyond_the_defaults_needs_trust(here, content):
    here.write(FILE, content)
    with pytest.raises(tinny.Problem) as caught:
        tinny.Box()
    assert (caught.value.code, caught.value.status, len(caught.value.details["asks"])) == ("trust_required", 4, 1)


def test_a_file_that_only_restricts_needs_no_trust(here):
    here.write(FILE, OFFLINE + "git_write = false\n[box]\ncpus = 2\nmemory = '1g'")
    spec = tinny.Box().spec
    assert (spec.network, spec.cpus, spec.memory, spec.git_write) == ("none", 2, 1 << 30, False)
    here.write(FILE, OFFLINE + "git_write = false\n[box]\ncpus = 1\nmemory = '1g'")
    assert tinny.Box().spec.cpus == 1


@pytest.mark.parametrize("script", [f"rm {FILE}", f": > {FILE}", f"sed -i s/none/allowlist/ {FILE}"])
def test_a_box_cannot_lift_a_limit_for_the_next_one(machine, script):
    machine.write(FILE, OFFLINE)
    machine.box(script)
    assert "use the network, which was off" in machine.box("true", status=4).stderr
    machine.tinny("trust", "--force")
    machine.box("true")


def test_a_box_cannot_silently_escape_a_limit_by_making_a_repository(machine):
    machine.repository(files={FILE: OFFLINE, "src/a": ""})
    machine.box("git init -q src")
    assert "do not hold here" in machine.box("true", cwd=machine.project / "src").stderr


def test_trust_is_for_exact_content_in_one_project(machine):
    trusted(machine, GREETING)
    assert machine.box(f"echo $GREETING; echo '#' >> {FILE}").stdout == "hello\n"
    machine.box("true", status=4)
    machine.box("true", cwd=machine.write(f"../other/{FILE}", GREETING).parent, status=4)


def test_a_wider_file_that_was_once_trusted_cannot_be_brought_back(machine):
    trusted(machine, OPEN)
    machine.write(FILE, "version = 1")
    machine.box(f"echo '{OPEN[:-1]}' > {FILE}")
    machine.box("true", status=4)


def test_what_is_trusted_is_what_was_shown(here):
    here.write(FILE, GREETING)
    shown = Trust().read()
    here.write(FILE, OPEN)
    Trust().give(shown)
    here.box("true", status=4)


def test_trust_needs_a_confirmation_and_can_be_withdrawn(machine):
    machine.tinny("trust", status=3)
    machine.write(FILE, OPEN)
    assert json.loads(machine.tinny("trust", status=4).stderr)["error"]["asks"] == ["reach any public host"]
    machine.box("true", status=4)
    assert json.loads(machine.tinny("trust", "--force").stdout)["asks"] == ["reach any public host"]
    machine.box("true")
    assert json.loads(machine.tinny("trust", "--remove").stdout)["changed"]
    machine.box("true", status=4)


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"\n", 4)])
def test_a_run_at_a_terminal_offers_to_trust(machine, answer, status):
    machine.write(FILE, GREETING)
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
    assert machine.start(machine.run_argv('test "$GREETING"'), **streams).wait(60) == status
    assert b"set GREETING in the box" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    machine.box("true", status=status)


def test_config_needs_trust_only_where_a_box_could_write(machine):
    own = machine.write(machine.home / "policies/own.toml", GREETING)
    assert machine.box("echo $GREETING", "--config", own).stdout == "hello\n"
    machine.box("sed -i s/hello/changed/ /mnt/p/own.toml", "--mount", f"{own.parent}:/mnt/p:rw")
    machine.box("true", "--config", own, status=4)
    machine.write("custom.toml", GREETING)
    assert "tinny trust --config" in machine.box("true", "--config", "./custom.toml", status=4).stderr
    machine.tinny("trust", "--config", "custom.toml", "--force")
    machine.box('test "$GREETING"', "--config", "./custom.toml")
    assert "no file" in machine.box("true", "--config", "missing.toml", status=2).stderr


def test_the_command_line_wins_for_single_values_and_adds_to_lists(here):
    trusted(here, "[box]\nprofile = 'a'\ncpus = 1\nallow = ['a.test']\npublish = [80, 81]\nenv = {A = '1', B = '1'}")
    spec = tinny.Box(profile="b", allow="b.test", publish="80:90", env="B=2").spec
    assert spec.home.endswith("/b") and spec.cpus == 1
    assert {"a.test", "b.test"} <= {allowed.endpoint.host for allowed in spec.allowed}
    assert spec.publish == (Publish(81, 81), Publish(80, 90))
    assert {v.name: v.value for v in spec.variables if v.name in "AB"} == {"A": "1", "B": "2"}
    assert tinny.Box(network="none").spec.allowed == ()


def test_commits_are_on_unless_the_file_or_the_variable_turns_them_off(here, monkeypatch):
    assert Box().spec.git_write
    here.write(FILE, "security.git_write = true")
    monkeypatch.setenv("AGENT_SANDBOX_GIT_WRITE", "0")
    assert not Box().spec.git_write
    here.write(FILE, "security.git_write = false")
    monkeypatch.setenv("AGENT_SANDBOX_GIT_WRITE", "1")
    assert not Box().spec.git_write


def test_explain_leaves_an_untrusted_file_out_and_says_what_it_asks(machine):
    machine.write(FILE, OPEN)
    box = json.loads(machine.tinny("explain").stdout)
    assert box["network"] == "allowlist" and "reach any public host" in box["notices"][0]
    machine.box("true", status=4)


def test_an_unchanged_file_is_not_parsed_again(machine):
    trusted(machine, GREETING)
    machine.box("true")
    machine.box("true")  # the first run changed folders that other caches watch
    imports = machine.box("true", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "tinny.api.settle" in imports and "tomllib" not in imports


@pytest.mark.parametrize("words", [("trust", "--force"), ("allow", "a.test"), ("add", "work")])
def test_inside_a_box_the_commands_point_to_the_host(machine, words):
    assert "has to be run on the host" in machine.tinny(*words, env={"TINNY": "1"}, status=1).stderr
