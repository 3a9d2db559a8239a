"""What Docker and Podman must do beyond the suite in tests/backend."""

import json
import os

import pytest

import tinny
from support.backends import use_backend
from support.engines import BASE_IMAGE, PROFILE, use_engine
from support.machine import SYSTEM_PATH, eventually, need
from tinny.backends.container_layout import lay_out
from tinny.backends.engine import Engine
from tinny.base.problem import Problem
from tinny.plan.spec import Link, Mount

pytestmark = pytest.mark.xdist_group("engines")  # each worker would build the images


@pytest.fixture(params=["docker", "podman"])
def engine(request, machine, tmp_path_factory):
    """Runs the engine's own command line."""
    use_backend(machine, request.param, tmp_path_factory)
    return lambda *words, **keywords: machine.host(request.param, *words, **keywords).stdout


@pytest.fixture
def docker(machine, tmp_path_factory):
    use_backend(machine, "docker", tmp_path_factory)


def stages(machine):
    return [path for path in machine.home.glob(".cache/tinny/containers-1/*/tinny-*") if path.is_dir()]


def in_place_of_docker(machine, script):
    program = machine.write(machine.folder / "bin/docker", f"#!/bin/sh\n{script}\n", 0o755)
    machine.env["PATH"] = f"{program.parent}:{SYSTEM_PATH}"


def test_the_doctor_finds_every_promise_kept(machine, engine):
    assert json.loads(machine.tinny("doctor", *machine.box_options).stdout)["ok"]
    assert stages(machine) == []


def test_a_container_is_hardened_and_goes_when_tinny_is_killed(machine, engine):
    box = machine.start_box("sleep 300", env={"ANTHROPIC_API_KEY": "hunter2"})
    (stage,) = stages(machine)
    text = engine("inspect", stage.name)
    (container,) = json.loads(text)
    host = container["HostConfig"]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["LogConfig"]["Type"]) == ("none", True, "none")
    assert {name.removeprefix("CAP_") for name in host["CapAdd"] or ()} <= {"SETFCAP"}
    assert "no-new-privileges" in host["SecurityOpt"] and not host["Privileged"]
    assert "hunter2" not in text
    box.kill()
    eventually(lambda: stage.name not in engine("ps", "--all", "--format={{.Names}}"), 60)


def test_cleanup_removes_only_our_containers_whose_box_has_ended(machine, engine):
    machine.start_box("sleep 300")
    (live,) = stages(machine)
    label = json.loads(engine("inspect", live.name))[0]["Config"]["Labels"]["tinny.stages"]
    left, anothers = (f"tinny-{os.urandom(8).hex()}" for _ in range(2))
    try:
        for name, owner in ((left, label), (anothers, "another")):
            engine("create", "--network=none", f"--name={name}", f"--label=tinny.stages={owner}", BASE_IMAGE, "true")
        removed = json.loads(machine.tinny("cleanup", "--force").stdout)["removed"]
        assert [entry["path"].split()[-1] for entry in removed if "container" in entry["why"]] == [left]
        assert set(engine("ps", "--all", "--format={{.Names}}").split()) & {live.name, left, anothers} == {
            live.name,
            anothers,
        }
    finally:
        engine("rm", "--force", left, anothers, status=None)


def test_a_runtime_that_the_engine_lacks_is_named(machine, engine):
    assert "has no runtime 'nothing'" in machine.box("true", "--runtime", "nothing", status=1).stderr


def test_bubblewrap_refuses_a_runtime(machine):
    assert "--backend docker" in machine.box("true", "--runtime", "runsc", status=2).stderr


def test_the_engines_own_proxy_stays_outside(machine, docker):
    proxies = {f"{kind}Proxy": "http://ann:hunter2@proxy.example.test" for kind in ("http", "https", "ftp", "all")}
    machine.write(machine.home / ".docker/config.json", json.dumps({"proxies": {"default": proxies}}))
    assert "hunter2" not in machine.box("env; cat /proc/*/environ; true").stdout


def test_a_docker_that_is_rootless_or_really_podman_works_too(machine):
    use_engine(machine, "podman")
    machine.box_options = ("--backend", "docker", "--container-profile", PROFILE)
    in_place_of_docker(machine, f'exec {need("podman")} "$@"')
    for name in ("first", "second"):
        assert machine.box(f"touch {name}; id -u").stdout != "0\n"
        assert (machine.project / name).stat().st_uid == os.getuid()


def test_a_mount_that_is_swapped_for_a_link_and_back_during_the_start_stops_the_run(machine, docker):
    data, private = machine.write("data/a", "").parent, machine.write(machine.home / "private/a", "").parent
    swap = f"mv {data} {data}.old; ln -s {private} {data}; rm {data}; mv {data}.old {data}"
    in_place_of_docker(machine, f'[ "$1" != run ] || {{ {swap}; }}; exec {need("docker")} "$@"')
    assert "was replaced" in machine.box("touch ran", "--mount", f"{data}:/data", status=2).stderr
    assert not (machine.project / "ran").exists()


def test_a_name_that_the_engine_would_mangle_is_refused(machine, docker):
    project = machine.write(machine.home / os.fsdecode(b"caf\xe9/a"), "").parent
    assert "not plain UTF-8" in machine.box("true", cwd=project, status=2, errors="replace").stderr


def test_an_engine_that_is_not_running_is_an_error_with_the_fix(machine, docker):
    result = machine.box("true", env={"DOCKER_HOST": "unix:///nonexistent/docker.sock"}, status=1)
    assert "start docker" in result.stderr
    assert stages(machine) == []


def test_an_engine_that_is_missing_or_silent_is_a_problem(here):
    with pytest.raises(Problem, match="install no-such-engine"):
        Engine("no-such-engine")
    with pytest.raises(Problem, match="did not answer"):
        Engine("sleep").call("60", seconds=0.1)


def test_a_disk_inside_a_read_only_mount_is_read_only_too_wherever_it_shows(here):
    mounts = (Mount("/data", "/mnt/data"), Mount("/other", "/mnt/data/hidden", writable=True))
    spec = tinny.Box().spec.replace(mounts=mounts, covers=(), links=(Link("/short", "mnt/data"),))
    layout = lay_out(spec, "/stage", ["/", "/data/disk", "/data/hidden/disk", "/database"])
    assert {(m.source, m.target, m.writable) for m in layout.mounts if not m.source.startswith("/stage")} == {
        (source, f"{top}{rest}", source == "/other")
        for top in ("/mnt/data", "/short")
        for source, rest in (("/data", ""), ("/data/disk", "/disk"), ("/other", "/hidden"))
    }
