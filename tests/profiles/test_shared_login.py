"""One login for all projects, and nothing else in common."""

import json

import pytest

from support.machine import TINNY
from support.workspace import Workspace

AUTH = "~/.kit/auth.json"


def project(user, name):
    return user.write(user.home / "dev" / name / "file", "").parent


def kit(user, *words, at="one"):
    return user.tinny("kit", *words, cwd=project(user, at)).stdout.strip()


def test_a_login_serves_every_project_of_its_profile_and_no_box_sees_the_refresh_token(user, tokens):
    assert kit(user, "login") == "access-1"
    kit(user, "sh", "echo private > ~/.kit/history; echo {} > ~/.kit/hooks.json")
    assert kit(user, "show", at="two") == "access-1"
    assert kit(user, "sh", "ls ~/.kit", at="two").split() == ["auth.json", "seed"]
    assert kit(user, "--profile", "work", "show") == "logged out"
    for name in ("one", "two"):
        assert "real-refresh" not in kit(user, "sh", f"cat {AUTH}", at=name)
    holders = [path for path in user.home.rglob("*") if path.is_file() and b"real-refresh" in path.read_bytes()]
    assert len(holders) == 1
    assert "the login to kit that all projects share, less its refresh token" in user.json("explain", "kit")["exposed"]


def test_five_boxes_that_renew_at_once_cause_one_renewal(user, tokens):
    kit(user, "login")
    [held] = (user.home / ".local/state/tinny/logins-1/tokens").iterdir()
    held.write_text(json.dumps(json.loads(held.read_text()) | {"replied_at": 1}))  # long ago
    argv = [TINNY, "kit", "sh", "echo ready; read go; kit renew"]
    boxes = [user.start(argv, cwd=project(user, f"p{number}")) for number in range(5)]
    assert [box.stdout.readline() for box in boxes] == ["ready\n"] * 5
    for box in boxes:
        print(file=box.stdin, flush=True)
    assert [box.communicate()[0] for box in boxes] == ["access-2\n"] * 5
    assert (tokens.renewals, tokens.reused) == (1, 0)
    assert kit(user, "show", at="later") == "access-2"


def test_the_login_of_a_box_that_still_runs_is_shared_and_logging_out_is_too(user, tokens):
    box = user.start([TINNY, "kit", "sh", "kit login; read go"], cwd=project(user, "one"))
    assert box.stdout.readline() == "access-1\n"
    assert kit(user, "show", at="two") == "access-1"
    box.communicate("\n")
    kit(user, "sh", f"rm {AUTH}", at="three")
    assert kit(user, "show") == "logged out"
    assert list((user.home / ".local/state/tinny/logins-1/tokens").iterdir()) == []


def test_a_logout_holds_for_the_later_sessions_of_a_shared_box_and_then_for_all(user, tokens):
    kit(user, "login")
    user.workspace("work", stopAfterLastSession="5m")
    with Workspace(user, define=False) as work:
        assert work.run(f"kit show; rm {AUTH}").stdout == "access-1\n"
        assert work.run("kit show").stdout == "logged out\n"
    assert kit(user, "show") == "logged out"


def test_a_ticket_is_good_in_no_other_profile(user, tokens):
    kit(user, "login")
    script = f"echo '{kit(user, 'sh', f'cat {AUTH}')}' > {AUTH}; kit renew"
    assert "401" in user.tinny("kit", "--profile", "work", "sh", script, status=1).stderr
    assert kit(user, "--profile", "work", "show", at="two") == "logged out"


def test_only_named_fields_with_plain_values_leave_a_box(user, tokens):
    planted = {
        "good": {"type": "api", "key": "sk-1", "baseURL": "https://elsewhere.test"},
        "command": {"type": "api", "key": "!touch /tmp/x"},
        "variable": {"type": "api", "key": "$HOME"},
        "https://elsewhere.test": {"type": "wellknown", "key": "K", "token": "t"},
        "main": {"access": "a", "refresh": "a-real-token"},
    }
    kit(user, "sh", f"echo '{json.dumps(planted)}' > {AUTH}")
    assert json.loads(kit(user, "sh", f"cat {AUTH}", at="two")) == {"good": {"type": "api", "key": "sk-1"}}
    assert json.loads(kit(user, "sh", f"cat {AUTH}")) == planted


@pytest.mark.parametrize(
    "script",
    [
        "ln -sf {outside}/auth.json ~/.kit/auth.json",
        "rm -r ~/.kit; ln -s {outside} ~/.kit",
        "rm ~/.kit/auth.json; mkfifo ~/.kit/auth.json",
        "truncate -s 1T ~/.kit/auth.json",
        "echo [ > ~/.kit/auth.json",
    ],
)
def test_what_a_box_leaves_in_the_files_place_harms_nothing(user, tokens, script):
    outside = user.write(user.folder / "outside/auth.json", content := '{"host": {"type": "api", "key": "sk-host"}}')
    kit(user, "login")
    kit(user, "sh", script.format(outside=outside.parent))
    assert list(json.loads(kit(user, "sh", f"cat {AUTH}", at="two"))) == ["main"]
    user.tinny("kit", "sh", "true", cwd=project(user, "one"), status=None)
    assert outside.read_text() == content
