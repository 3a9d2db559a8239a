"""The box options on the command line, and which folders can be a project."""

import pytest

import tinny
from support.machine import TINNY
from tinny.cli.grammar import parse
from tinny.cli.main import _WRAPPER_OPTIONS
from tinny.cli.table import AGENT
from tinny.config.endpoint import Endpoint


def test_env_gives_the_box_a_value_or_the_hosts(machine):
    options = ("--env", "A=1 2", "--env=B", "--env", "C")
    result = machine.box('echo "$A/$B/${C-unset}/${D-unset}"', *options, env={"B": "b", "D": "d"})
    assert result.stdout == "1 2/b/unset/unset\n"
    assert "C is not set" in result.stderr


def test_a_secret_enters_the_box_as_a_placeholder(here, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    with tinny.Box(secret=["KEY=a.test", "KEY=b.test:81"], env="A=private") as box:
        seen = box.run(["printenv", "KEY"]).stdout
    (secret,) = (secret for secret in box.spec.secrets if secret.name == "KEY")
    assert seen == f"{secret.placeholder}\n".encode()
    assert (secret.source, secret.hosts) == (("env", "KEY"), (Endpoint("a.test"), Endpoint("b.test", 81)))
    assert "hunter2" not in repr(box.spec)
    assert "A from --env" in box.spec.exposed


def test_a_secret_that_is_not_set_is_an_error(machine):
    assert "KEY is not set" in machine.box("true", "--secret", "KEY=a.test", status=2).stderr


def test_each_profile_has_its_own_home(machine):
    machine.box("touch ~/mark", "--profile", "review")
    machine.box("test ! -e ~/mark")
    machine.box("test -e ~/mark", env={"AGENT_SANDBOX_PROFILE": "review"})
    machine.box("test ! -e ~/mark", "--profile", "other", env={"AGENT_SANDBOX_PROFILE": "review"})
    assert "AGENT_SANDBOX_PROFILE" in machine.box("true", env={"AGENT_SANDBOX_PROFILE": "../x"}, status=2).stderr


@pytest.mark.parametrize("agent", ["pi", "claude"])
@pytest.mark.parametrize(
    ("line", "forwarded", "ours"),
    [
        ("--session-id 7 --resume", "--session-id 7 --resume", {}),
        ("-- --config ./agent-settings.json", "--config ./agent-settings.json", {}),
        ("--profile review --resume", "--resume", {"profile": ["review"]}),
        ("--continue --config ./c.toml -p hi", "--continue -p hi", {"config": ["./c.toml"]}),
        ("--resume -- --profile x -- y", "--resume --profile x -- y", {}),
        ("-p hi --env A --help", "-p hi --env A --help", {}),
    ],
)
def test_an_agents_arguments_are_forwarded_as_in_agents_sandbox(agent, line, forwarded, ours):
    call = parse(AGENT.replace(name=agent), line.split(), anywhere=_WRAPPER_OPTIONS[agent])
    assert (call.words, call.values) == (tuple(forwarded.split()), ours)


def test_options_end_at_the_command(machine):
    result = machine.tinny("run", "--env", "A=1", "printf", "[%s]", "--env", "--", "", "--profile", "a b")
    assert result.stdout == "[--env][--][][--profile][a b]"


@pytest.mark.parametrize(
    "folder",
    "/ /tmp /usr /usr/lib /etc /proc ~ ~/.. ~/.ssh ~/.aws/x ~/.config ~/.local ~/.cache/tinny/x ~/.claude".split(),
)
def test_a_folder_that_is_no_project_is_refused(machine, folder):
    if folder.startswith("~"):
        (folder := machine.home / f".{folder[1:]}").mkdir(parents=True, exist_ok=True)
    assert "cannot be a box's project" in machine.box("true", cwd=folder, status=2).stderr


def test_a_folder_that_holds_tinnys_state_by_a_link_is_refused(machine):
    (machine.home / "state").symlink_to(machine.project)
    assert "tinny's own state" in machine.box("true", env={"XDG_STATE_HOME": f"{machine.home}/state"}, status=2).stderr


def test_a_home_kept_in_git_is_not_the_project_of_a_folder_in_it(machine):
    machine.repository(machine.home)
    machine.box(f"touch made && test ! -e {machine.home}/README.md")
    assert (machine.project / "made").exists()


@pytest.mark.parametrize("options", ["", "--env A=1"])
def test_a_deleted_folder_is_refused(machine, options):
    result = machine.host("sh", "-c", f"mkdir gone; cd gone; rmdir ../gone; exec {TINNY} run {options} true", status=2)
    assert "has been deleted" in result.stderr


def test_a_missing_folder_is_refused(here):
    with pytest.raises(tinny.Problem, match="is not a folder"):
        tinny.Box("missing")
