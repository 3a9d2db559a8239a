"""What is planned for a box on an image. Nothing here needs an engine."""

import pytest

from support.config import answer, refusal
from support.images import define_profile
from tinny import Box


def spec_of(machine, name="mine", options=None, **fields):
    define_profile(machine, name, **fields)
    return Box(container_profile=name, **options or {}).spec


def variables(spec):
    return {variable.name: variable.value for variable in spec.variables}


def test_the_key_follows_the_recipe_and_nothing_else(here):
    key = spec_of(here, packages=["a", "b"]).image.key
    apart = {"description": "x", "cpus": 2, "memory": "1g", "workspace_state": [".history"]}
    assert spec_of(here, "other", packages=["b"], extra_packages=["a"], **apart).image.key == key
    changes = {"base_image": "debian", "user": "me", "package_manager": "apk", "env": {"A": "1"}, "packages": ["a"]}
    changes |= {name: ["x"] for name in ("global_tools", "post_install", "post_setup")}
    keys = {spec_of(here, **{"packages": ["a", "b"], name: value}).image.key for name, value in changes.items()}
    assert len(keys | {key}) == len(changes) + 1


def test_the_hosts_tools_stay_out_and_its_mirrors_come_in(here, monkeypatch):
    for name, value in {"SHELL": "/bin/fish", "LC_ALL": "de_DE", "PIP_INDEX_URL": "https://pip.test/simple"}.items():
        monkeypatch.setenv(name, value)
    spec = spec_of(here, env={"NODE_EXTRA_CA_CERTS": "/mine.pem", "TERM": "dumb", "PATH": "/first:${PATH}"})
    given = variables(spec)
    assert [m.target for m in spec.mounts if not m.why.endswith("settings")] == ["/home/dev", str(here.project)]
    assert {"SHELL", "LC_ALL", "LANG"}.isdisjoint(given)
    assert (given["PIP_INDEX_URL"], given["TERM"]) == ("https://pip.test/simple", "dumb")
    assert given["PATH"] == "/home/dev/.local/bin:/run/tinny/pie/tinny/bin/first:/first:$PATH:/run/tinny/pie/tinny/bin"
    assert given["NODE_EXTRA_CA_CERTS"].startswith("/run/tinny/")
    assert spec.home != Box().spec.home


def test_root_is_only_a_home(here):
    user = spec_of(here, user="root").user
    assert (user.name, user.home, user.uid) == ("tinny", "/root", Box().spec.user.uid)


def test_only_limits_that_the_user_set_are_limits(here):
    assert ((spec := spec_of(here)).cpus, spec.memory) == (None, None)
    assert ((spec := spec_of(here, options={"cpus": 1}, cpus=4, memory="2g")).cpus, spec.memory) == (1, 2 << 30)


@pytest.mark.parametrize(
    ("options", "profile"),
    [("", "host"), ("--backend docker", "slim"), ("--container-profile node-dev", "node-dev")],
)
def test_the_default_profile_suits_the_back_end(machine, options, profile):
    assert answer(machine, "explain", *options.split())["containerProfile"] == profile


def test_a_profile_that_cannot_be_had_is_refused(machine):
    assert refusal(machine, "explain", "--backend", "docker", "--container-profile", "host")["code"] == "image_needed"
    assert refusal(machine, "explain", "--container-profile", "nonesuch", status=3)["code"] == "not_found"


def test_a_mistyped_profile_is_met_with_those_that_come_with_tinny(machine):
    said = machine.box("true", "--container-profile", "node-dve", status=3).stderr
    assert "node-dev" in said and "python-dev" in said
