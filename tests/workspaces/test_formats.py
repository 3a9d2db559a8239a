import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.config import answer, config, refusal
from tinny.api.container_profiles import container_profiles
from tinny.api.workspaces import workspaces
from tinny.base.problem import Problem
from tinny.config.container_profile_file import package_manager_of
from tinny.config.workspace import load_workspace

CLEAN = """profile: node-dev
projects:
  - /dev-folder/app
stopAfterLastSession: 5m
host:
  env:
    TZ: Europe/Zürich
    DAY: 2026-01-02
    NORWAY: NO
  mounts:
    - { host: ~/data, container: /data, readonly: true }
"""
PROFILE = {"description": "Mine", "base_image": "debian:trixie-slim", "user": "dev"}
BOMB = "a: &a [x, x]\n" + "".join(f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True))
with_fixtures = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


def problem_of(action):
    with pytest.raises(Problem) as caught:
        action()
    assert caught.value.status == 2
    assert caught.value.fix
    return caught.value


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff\r\n\r\n" + CLEAN.replace("\n", "  \r\n\r\n"),
        "---\n# mine\n" + CLEAN.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(here, saved):
    here.write(config(here, "workspaces/app.yaml"), saved)
    assert workspaces.show("app") == {
        "profile": "node-dev",
        "projects": ["/dev-folder/app"],
        "stopAfterLastSession": "5m",
        "tools": [],
        "agent": {"skipPermissions": True, "profiles": []},
        "host": {
            "sshAgent": False,
            "githubCLI": False,
            "env": {"TZ": "Europe/Zürich", "DAY": "2026-01-02", "NORWAY": "NO"},
            "mounts": [{"host": "~/data", "container": "/data", "readonly": True}],
        },
        "sshd": False,
        "attach": "shell",
    }
    assert load_workspace("app").stop_after_seconds == 300


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({"projects": None}, "projects"),
        ({"projects": "/a"}, "projects"),
        ({"projects": ["relative"]}, "projects[0]"),
        ({"projects": ["/a/app", "/b/app"]}, "projects"),
        ({"projects": [f"/p{n}" for n in range(101)]}, "projects"),
        ({"Profile": "host"}, "Profile"),
        ({"profile": "../x"}, "profile"),
        ({"stopAfterLastSession": "1h30m"}, "stopAfterLastSession"),
        ({"stopAfterLastSession": 30}, "stopAfterLastSession"),
        ({"tools": [{"name": "x", "package": "x", "binary": "x"}]}, "tools[0].binary"),
        ({"tools": [{"name": "x", "package": "--force"}]}, "tools[0].package"),
        ({"agent": {"skipPermissions": "no"}}, "agent.skipPermissions"),
        ({"agent": []}, "agent"),
        ({"host": {"sshagent": True}}, "host.sshagent"),
        ({"host": {"env": {"PORT": 80}}}, "host.env.PORT"),
        ({"host": {"env": {"A-B": "x"}}}, "host.env.A-B"),
        ({"host": {"mounts": [{"host": "/a", "container": "/a"}]}}, "host.mounts[0].readonly"),
        ({"attach": "screen"}, "attach"),
        ({"allow": ["no host"]}, "allow"),
        ({"network": True}, "network"),
        ({"memory": "lots"}, "memory"),
        ({"version": 2}, "version"),
    ],
)
def test_a_wrong_field_is_named_in_a_file_and_in_json(here, document, field):
    document = {"projects": ["/a"]} | document
    assert problem_of(lambda: workspaces.apply("app", document)).details["field"] == field
    assert not config(here).exists()
    path = here.write(config(here, "workspaces/app.yaml"), json.dumps(document))
    assert problem_of(lambda: workspaces.show("app")).message.startswith(f"{path}: {field}: ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("projects: [/a\nprofile: x: y", "line 2"),
        ("projects: []\nprojects: []", "duplicate key"),
        ("- /a", "mapping"),
        ("", "projects: it is missing"),
        ("projects: []\n---\nprojects: []", "line 2"),
        ("projects: !!python/object/apply:os.getcwd []", "constructor"),
        ("projects: &a [*a]", "alias"),
        (BOMB, "20000 values"),
        ("projects: " + "[" * 100_000, "limit of 32"),
        ("#" * (257 << 10), "limit of 256 KiB"),
        ("projects: []".encode("utf-16"), "UTF-8"),
        ("projects: []\ntmux: {a: !!binary aGk=}", "line 2"),
        ("projects: []\nallow: !!set {a.test}", "line 2"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(here, content, cause):
    path = here.write(config(here, "workspaces/app.yaml"), content)
    message = problem_of(lambda: workspaces.show("app")).message
    assert str(path) in message
    assert cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        ('{"projects": [],}', "line 1"),
        ('{"projects": [], "projects": []}', "given twice"),
        ("[]", "must be an object"),
        ('{"projects": [], "cpus": NaN}', "JSON"),
        ('{"projects": ["/\\ud800"]}', "standard input"),
        ("[" * 100_000, "nested"),
        ('{"projects": [], "tmux": {"a": ' + "[" * 40 + "]" * 40 + "}}", "limit of 32"),
        (" " * (257 << 10), "limit of 256 KiB"),
    ],
    ids=range(9),
)
def test_bad_json_exits_2_and_writes_nothing(machine, text, cause):
    assert cause in refusal(machine, "apply", "app", input=text)["message"]
    assert not config(machine).exists()


@pytest.mark.parametrize("name", ["App", "../app", ".app", "a" * 57, "", "a b"])
def test_a_bad_name_is_refused(here, name):
    assert "cannot be a workspace's name" in problem_of(lambda: workspaces.apply(name, {"projects": []})).message


@pytest.mark.parametrize(
    ("wrong", "fix"), [({"sshAgent": True}, "move it under `host`"), ({"stopAfterLastSession": 30}, "such as 90s")]
)
def test_the_fix_for_a_likely_slip_leads_to_a_valid_file(here, wrong, fix):
    assert fix in problem_of(lambda: workspaces.apply("app", {"projects": ["/a"]} | wrong)).fix


def test_names_that_differ_only_by_case_cannot_coexist(here):
    container_profiles.apply("mine", PROFILE)
    for name in ("Mine", "Node-Dev"):
        assert "only by case" in problem_of(lambda name=name: container_profiles.apply(name, PROFILE)).message
        assert not config(here, f"profiles/{name}.yaml").exists()
    here.write(config(here, "profiles/MINE.yml"), json.dumps(PROFILE))
    assert "only by case" in problem_of(lambda: container_profiles.show("mine")).message


@pytest.mark.parametrize(
    "wrong",
    [
        {"description": None},
        {"base_image": "a b"},
        {"user": "Dev"},
        {"cpus": "4"},
        {"cpus": 0},
        {"memory": "8x"},
        {"package_manager": "yum"},
        {"packages": "git"},
        {"image": "x"},
    ],
)
def test_a_wrong_field_of_a_container_profile_is_named(here, wrong):
    assert [problem_of(lambda: container_profiles.apply("mine", PROFILE | wrong)).details["field"]] == list(wrong)
    assert not config(here).exists()


def test_the_package_manager_follows_from_the_image():
    images = ["node:trixie-slim", "oven/bun:slim", "python:3.12-alpine", "fedora:42", "redhat/ubi9", "rhel:9"]
    assert list(map(package_manager_of, images)) == ["apt", "apt", "apk", "dnf", "dnf", None]
    named = ["images.test/library/debian:13", "images.test/ubi9", "images.test/dotnet/sdk"]
    assert list(map(package_manager_of, named)) == ["apt", "dnf", None]


def test_apply_previews_then_replaces(machine):
    assert answer(machine, "apply", "app", send={"projects": ["/a"], "allow": ["a.test"]})["action"] == "created"
    document = answer(machine, "show", "app")
    del document["allow"]
    document["host"]["env"]["A"], document["projects"] = "1", ["/b"]
    changes = [
        {"path": "allow", "kind": "removed", "before": ["a.test"]},
        {"path": "host.env.A", "kind": "added", "after": "1"},
        {"path": "projects", "kind": "changed", "before": ["/a"], "after": ["/b"]},
    ]
    before = config(machine, "workspaces/app.yaml").read_bytes()
    preview = answer(machine, "apply", "app", "--dry-run", send=document)
    assert preview == {"action": "update", "name": "app", "dryRun": True, "changes": changes}
    assert config(machine, "workspaces/app.yaml").read_bytes() == before
    result = machine.tinny("apply", "app", input="\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n"))
    assert json.loads(result.stdout) == {"action": "updated", "name": "app", "changes": changes}
    assert refusal(machine, "show", "ap", status=3)["validValues"] == ["app"]


def test_apply_repairs_a_broken_file_through_its_link(machine):
    real = machine.write(machine.home / "dotfiles/app.yaml", "projects: [")
    config(machine, "workspaces").mkdir(parents=True)
    config(machine, "workspaces/app.yaml").symlink_to(real)
    assert "replacing what cannot be read" in machine.tinny("apply", "app", input='{"projects": ["/a"]}').stderr
    assert real.read_text() == "projects:\n  - /a\n"


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12) | st.sampled_from(
    [
        "yes",
        "null",
        "1e3",
        "0o7",
        "~",
        "=",
        "<<",
        "2026-01-02",
        "a: b",
        " a ",
        "a\r\nb",
        "\x85",
        "a\u2028 b",
        "${A}",
        "#",
    ]
)
ENV = st.dictionaries(st.sampled_from(["A", "null", "true", "_1", "y"]), TEXT)
ANY = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


@with_fixtures
@given(ENV, st.lists(TEXT, max_size=3), st.booleans())
def test_what_is_applied_is_shown_and_applies_again_without_change(here, env, texts, flag):
    tools = [{"name": text, "package": "x"} for text in texts]
    for shelf, document in (
        (workspaces, {"projects": ["/a"], "tools": tools, "sshd": flag, "tmux": env}),
        (container_profiles, PROFILE | {"env": env, "post_setup": texts}),
    ):
        shelf.apply("some", document)
        shown = shelf.show("some")
        assert {key: shown[key] for key in document} == document
        assert shelf.apply("some", shown)["changes"] == []


@settings(with_fixtures, max_examples=200)
@given(st.sampled_from("projects tools agent host allow secret publish cpus memory unprotected tmux".split()), ANY)
def test_any_value_is_taken_or_refused(here, key, value):
    try:
        workspaces.apply("app", {"projects": [], key: value}, dry_run=True)
    except Problem as problem:
        assert problem.status == 2
