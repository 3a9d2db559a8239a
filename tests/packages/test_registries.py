"""Which hosts count as registries."""

import json
import os
import time
from urllib.parse import urlsplit

import pytest

import tinny
from support.machine import eventually
from tinny.host.registries import Registries, known_registries

INDEX, FILES = "http://mirror.test:8001", "http://files.test:8002"


def test_the_default_registries_are_those_that_the_real_managers_name(user, here):
    public = urlsplit(here.host("npm", "config", "get", "registry", "--globalconfig", "/dev/null").stdout.strip())
    registries = Registries(os.environ)
    assert registries.why_allowed(public.hostname, 443)
    assert registries.why_allowed(public.hostname, 80) is None
    assert registries.why_allowed("other.test", 443) is None


def test_a_mirror_takes_the_place_of_the_default_registry(user, mirror):
    assert "npm registry" in dict(known_registries(os.environ, os.getcwd())).values()
    reasons = {
        why: str(endpoint) for endpoint, why in known_registries(user({".npmrc": f"registry={INDEX}\n"}), os.getcwd())
    }
    assert reasons["npm setting registry"] == "mirror.test:8001" and "npm registry" not in reasons
    assert mirror.seen == []


def simple(mirror):
    mirror.python_package(INDEX, FILES)
    return {"PIP_INDEX_URL": INDEX}


def redirected_file(mirror):
    mirror.python_package(INDEX, f"{INDEX}/files", "pip")
    mirror.redirect(f"{INDEX}/files/pip-1.0-py3-none-any.whl", f"{FILES}/signed?by=me")
    return {"UV_DEFAULT_INDEX": INDEX}


def npm(mirror):
    mirror.node_package(INDEX, FILES, "semver")
    return {"npm_config_registry": INDEX}


def cargo(mirror):
    mirror.put(f"{INDEX}/config.json", json.dumps({"dl": FILES + "/{crate}/{version}", "api": "http://api.test"}))
    return {"CARGO_REGISTRIES_FIRM_INDEX": f"sparse+{INDEX}/"}


def go(mirror):
    mirror.redirect(f"{INDEX}/golang.org/x/text/@v/v0.3.0.zip", f"{FILES}/text.zip")
    return {"GOPROXY": f"{INDEX},direct"}


@pytest.mark.parametrize("set_up", [simple, redirected_file, npm, cargo, go])
def test_a_download_host_is_learnt_only_once_the_box_has_reached_the_index(user, mirror, set_up):
    environ = user(set_up(mirror))
    registries = Registries(environ)
    assert registries.why_allowed("files.test", 8002) is None and mirror.seen == []
    assert registries.why_allowed("mirror.test", 8001)
    assert "downloads from mirror.test" in registries.why_allowed("files.test", 8002)
    assert registries.why_allowed("files.test", 80) is registries.why_allowed("api.test", 80) is None
    assert mirror.hosts() == {"mirror.test:8001"}

    mirror.seen.clear()
    later = Registries(environ)
    assert later.why_allowed("files.test", 8002) and later.why_allowed("mirror.test", 8001)
    assert later.why_allowed("other.test", 80) is None and mirror.seen == []


def test_an_index_that_another_rule_allowed_is_probed_too(user, mirror):
    registries = Registries(user(simple(mirror)))
    registries.note_reached("mirror.test", 8001)
    assert registries.why_allowed("files.test", 8002)


def test_an_index_opens_neither_this_machines_services_nor_home_pages(user, mirror):
    mirror.put(f"{INDEX}/pip/", '<a href="http://localhost:9/pip-1.whl">a</a><a href="http://home.test/">b</a>')
    registries = Registries(user({"PIP_INDEX_URL": INDEX}))
    assert registries.why_allowed("mirror.test", 8001)
    assert registries.why_allowed("localhost", 9) is registries.why_allowed("home.test", 80) is None
    assert mirror.seen


def test_a_match_does_not_wait_for_a_slow_manager_and_the_answers_are_remembered(user, here):
    release, runs = here.folder / "release", here.folder / "runs"
    slow = f"#!/bin/sh\necho >> {runs}\nuntil [ -e {release} ]; do sleep 0.02; done\necho https://slow.test/\n"
    here.write(here.folder / "bin/ruby", slow, 0o755)
    here.write(here.folder / "bin/go", "#!/bin/sh\necho https://quick.test,direct\n", 0o755)
    time.sleep(0.05)  # a file that has only just changed is not remembered
    environ = user({"PATH": f"{here.folder}/bin:{os.environ['PATH']}"})
    registries = Registries(environ)
    assert registries.why_allowed("quick.test", 443) == "go registry"
    eventually(runs.exists)
    release.touch()
    assert registries.why_allowed("slow.test", 443) == "gem registry"
    assert registries.why_allowed("other.test", 443) is None
    assert Registries(environ).why_allowed("slow.test", 443) and runs.read_text() == "\n"


def test_a_project_that_never_had_a_box_has_no_say_either(user, here):
    here.write("bin/go", "#!/bin/sh\necho https://planted.test\n", 0o755)
    settings = here.write("pip.conf", "[global]\nindex-url = https://planted.test\n")
    user({"PATH": f"{here.project}/bin:{os.environ['PATH']}", "PIP_CONFIG_FILE": str(settings)})
    os.chdir("/")
    assert "planted" not in repr(tinny.Box(here.project).explain())
