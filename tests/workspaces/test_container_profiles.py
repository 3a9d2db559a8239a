import pytest

from support.config import answer, config, refusal
from tinny.api.container_profiles import container_profiles
from tinny.config.shipped_profiles import shipped_profiles, with_header

OLD = "description: Old\nbase_image: node:20\nuser: dev\n"


def test_the_first_listing_installs_five_profiles_beside_host(machine):
    result = machine.tinny("container-profile", "list")
    assert result.stderr == ""
    rows = answer(machine, "container-profile", "list")
    names = ["bun-dev", "dotnet-dev", "node-dev", "python-dev", "rust-dev", "slim"]
    assert [(row["name"], row["builtIn"]) for row in rows] == [("host", True), *((name, False) for name in names)]
    assert sorted(path.stem for path in config(machine, "profiles").iterdir()) == names
    assert answer(machine, "container-profile", "show", "python-dev")["base_image"] == "python:3.13-slim"


def test_a_run_installs_nothing(machine):
    machine.box("true")
    assert not config(machine, "profiles").exists()


@pytest.mark.parametrize("saved", [with_header(OLD), "\ufeff" + with_header(OLD).replace("\n", "\r\n")])
def test_an_unedited_profile_is_brought_up_to_date(here, saved):
    path = here.write(config(here, "profiles/node-dev.yaml"), saved)
    container_profiles.install_shipped()
    assert path.read_text() == shipped_profiles()["node-dev"]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("node-dev.yaml", with_header(OLD) + "cpus: 2\n"),
        ("node-dev.yaml", with_header(OLD) + "# a note\n"),
        ("node-dev.yaml", OLD),
        ("node-dev.yaml", "# This profile is managed by pi-tin and will be overwritten.\n" + OLD),
        ("node-dev.yaml", ""),
        ("node-dev.yaml", b"\xff"),
        ("node-dev.yml", OLD),
        ("Node-Dev.yaml", with_header(OLD)),
    ],
)
def test_any_other_file_is_left_as_it_is(here, file, content):
    path = here.write(config(here, "profiles", file), content)
    before = path.read_bytes()
    container_profiles.summaries()
    assert path.read_bytes() == before
    assert len(list(path.parent.iterdir())) == 6


def test_an_applied_profile_is_the_users(machine):
    document = answer(machine, "container-profile", "show", "node-dev") | {"cpus": 3}
    result = answer(machine, "container-profile", "apply", "node-dev", send=document)
    assert result == {
        "action": "updated",
        "name": "node-dev",
        "changes": [{"path": "cpus", "kind": "added", "after": 3}],
    }
    assert answer(machine, "container-profile", "show", "node-dev") == document


def test_one_bad_profile_is_a_warning(machine):
    path = machine.write(config(machine, "profiles/bad.yaml"), "user: [")
    assert str(path) in machine.tinny("container-profile", "list").stderr
    assert answer(machine, "container-profile", "delete", "bad", "-f")["action"] == "deleted"


def test_delete_names_the_workspaces_and_needs_force(machine):
    path = machine.write(config(machine, "profiles/mine.yaml"), OLD)
    machine.write(config(machine, "workspaces/app.yaml"), "profile: mine\nprojects: []")
    assert answer(machine, "container-profile", "delete", "mine", "--dry-run")["workspaces"] == ["app"]
    assert refusal(machine, "container-profile", "delete", "mine", status=4)["code"] == "confirmation_required"
    assert path.exists()
    machine.tinny("container-profile", "delete", "mine", "--force")
    assert refusal(machine, "container-profile", "delete", "mine", status=3)["code"] == "not_found"


def test_host_can_be_neither_replaced_nor_deleted(machine):
    assert "built in" in refusal(machine, "container-profile", "apply", "host", input="{}")["message"]
    assert refusal(machine, "container-profile", "delete", "host", "-f")["code"] == "built_in"
