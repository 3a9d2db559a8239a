"""Real builds on the test base. No registry is asked: a build's proxy is a server of the test's own."""

import base64
import json
import os
import subprocess
import sys
import tarfile

import pytest

from support.config import answer
from support.engines import BASE_IMAGE, engine_env
from support.machine import SYSTEM_PATH
from support.mirror import Mirror, basic
from support.terminal import Terminal
from support.workspace import Workspace

# Debian's client has BuildKit built in.
BUILDERS = {
    "docker": ("docker", {"DOCKER_BUILDKIT": "0"}),
    "buildkit": ("docker", {"DOCKER_BUILDKIT": "1", "PATH": f"/usr/bin:{SYSTEM_PATH}"}),
    "podman": ("podman", {}),
}
AWKWARD = "a'b\"c $(touch /tmp/broke) `id` \\\n# x\nRUN false\n<<EOF ${HOME} é\\"
BUILD = """
import sys
from tinny.backends.image_build import image_name
from tinny.config.container_profile import PROFILES
from tinny.plan.image import image_of
print(image_name(sys.argv[1], image_of(PROFILES.load("own"))))
"""


def define(machine, **fields):
    profile = {"description": "x", "base_image": BASE_IMAGE, "package_manager": "apt", "user": "dev", **fields}
    machine.write(machine.home / ".config/tinny/profiles/own.yaml", json.dumps(profile))


def use(machine, builder):
    engine, env = BUILDERS[builder]
    machine.env |= engine_env(engine) | env
    return engine


def build(machine, engine, **keywords):
    return machine.host(sys.executable, "-c", BUILD, engine, **keywords)


def has(machine, engine, name):
    return machine.host(engine, "image", "inspect", name, status=None).returncode == 0


def images(entries):
    return [entry["image"] for entry in entries if "image" in entry]


@pytest.fixture(autouse=True)
def no_image_is_left(machine):
    yield
    machine.tinny("cleanup", "--all", "--force", status=None)


@pytest.fixture
def mirror():
    mirror = Mirror()
    yield mirror
    mirror.close()


def own_layers(machine, engine, name):
    """All that the engine would hand out for the image, but for the base's layer."""
    saving = subprocess.Popen([engine, "save", name], env=machine.env, stdout=subprocess.PIPE)
    with saving, tarfile.open(fileobj=saving.stdout, mode="r|") as archive:
        return b"".join(archive.extractfile(m).read() for m in archive if m.isreg() and m.size < 50 << 20)


@pytest.mark.parametrize("builder", BUILDERS)
def test_awkward_values_arrive_whole_and_passwords_serve_the_build_but_are_not_kept(machine, mirror, builder):
    engine, passwords = use(machine, builder), ("proxy-password-1", "mirror/password-2")
    mirror.put("http://mirror.test/simple/page", "from the mirror")
    mirror.logins["mirror.test"] = basic(f"me:{passwords[1]}")
    machine.env["http_proxy"] = f"http://me:{passwords[0]}@127.0.0.1:{mirror.port}"
    machine.write(
        machine.home / ".pip/pip.conf", "[global]\nindex-url = http://me:mirror%2Fpassword-2@mirror.test/simple\n"
    )
    fetch = 'curl -fsS "$(sed -n "s/^index-url *= *//p" ~/.pip/pip.conf)/page" > ~/fetched'
    define(
        machine,
        env={"ODD": AWKWARD, "PATH": "/opt/it's here:$PATH", "UNCACHED": os.urandom(8).hex()},
        post_install=['printf %s "$ODD" > /odd # \\', "cat <<EOF > /who\n$(id -un) $USERNAME ${PATH%%:*}\nEOF"],
        post_setup=[fetch, "id -un > who", 'grep -q "BEGIN CERTIFICATE" "$SSL_CERT_FILE"'],
    )
    name = build(machine, engine).stdout.strip()

    look = "cat /odd /who /home/dev/who /home/dev/fetched; ls -d /tmp/* /home/dev/.pip /usr/local/share/tinny-build; :"
    seen = machine.host(engine, "run", "--rm", "--network", "none", name, "sh", "-c", look, env={"http_proxy": ""})
    assert seen.stdout == f"{AWKWARD}root dev /opt/it's here\ndev\nfrom the mirror"
    assert mirror.hosts() == {"mirror.test"}  # the base is complete, so apt was not run
    kept = own_layers(machine, engine, name)
    for words in (("history", "--no-trunc"), ("image", "inspect")):
        kept += machine.host(engine, *words, name).stdout.encode()
    assert b"from the mirror" in kept
    for secret in (b"proxy-password-1", b"password-2", base64.b64encode(b"tinny_trust ")):
        assert secret not in kept


def test_a_step_that_would_keep_a_password_fails_and_does_not_show_it(machine):
    engine = use(machine, "podman")
    machine.env["https_proxy"] = "http://me:proxy-password-1@127.0.0.1:9"
    define(machine, post_setup=['echo "$https_proxy" | tee ~/.settings'])
    no_docker = {"DOCKER_HOST": "unix:///none"}  # so bubblewrap has Podman build it
    said = machine.box("true", "--container-profile", "own", env=no_docker, status=1).stderr
    assert f"with {engine}" in said
    assert "at `post_setup`" in said
    assert "would be left in the image, in: /home/dev/.settings" in said
    assert "http://me:***@127.0.0.1:9" in said
    assert "proxy-password-1" not in said + next(machine.home.glob(".cache/tinny/build-logs/*")).read_text()


def test_what_the_base_lacks_is_asked_of_the_hosts_proxy_and_a_failure_names_the_step(machine, mirror):
    engine = use(machine, "podman")
    machine.env |= mirror.env
    define(machine, global_tools=["greeting"])
    said = build(machine, engine, status=1).stderr
    assert "at `packages`" in said
    assert "does not have a Release file" in said
    assert any("/dists/" in url for url, _ in mirror.seen)


def test_a_short_name_that_podman_cannot_place_is_explained(machine):
    engine = use(machine, "podman")
    define(machine, base_image="nobody/nothing:1")
    failed = machine.box("true", "--backend", engine, "--container-profile", "own", status=1)
    assert "write `base_image` with its registry" in failed.stderr


def test_simultaneous_starts_build_once_and_a_warm_one_needs_no_engine(machine):
    engine = use(machine, "docker")
    define(machine)
    starts = [machine.start([sys.executable, "-c", BUILD, engine]) for _ in range(3)]
    results = [start.communicate() for start in starts]
    names = {name for name, _ in results}
    assert len(names) == 1
    assert sum("tinny: building the image" in said for _, said in results) == 1
    assert {build(machine, engine, env={"DOCKER_HOST": "unix:///none"}).stdout} == names

    machine.host(engine, "image", "rm", lost := names.pop().strip())
    assert machine.box("echo ran", "--backend", engine, "--container-profile", "own").stdout == "ran\n"
    planned = answer(machine, "cleanup", "--dry-run")
    (again,) = images(planned["kept"])
    assert (again != lost, has(machine, engine, again), images(planned["removed"])) == (True, True, [])


def test_a_workspace_shares_rebuilds_falls_back_on_and_deletes_its_image(machine):
    engine = use(machine, "docker")
    define(machine, post_install=["od -An -N8 -tx8 /dev/urandom > /made", 'chsh -s /bin/dash "$USERNAME"'])
    with Workspace(machine) as work, Workspace(machine, "other") as other:
        work.define(profile="own", backend=engine)
        other.define(profile="own", backend=engine)
        first = work.run("cat /made; echo $SHELL").stdout
        assert first.endswith("\n/bin/dash\n")
        shared = other.run("cat /made; echo $SHELL")
        assert (shared.stdout, "building" in shared.stderr) == (first, False)
        machine.tinny("stop", "other")
        shell = work.shell()
        refused = work.run("true", "--build", status=1).stderr
        assert "while it is in use" in refused
        assert "building" not in refused
        shell.end()
        work.wait_for(sessions=0)
        second = work.run("cat /made", "--build").stdout
        assert second not in first

        define(machine, post_install=["echo the cause; exit 3"])
        assert "  the cause\n" in work.run("true", status=1).stderr
        with Terminal(machine, machine.run_argv("cat /made", "-w", "work")) as terminal:
            assert "the cause" in terminal.expect("Start on the previous image")
            terminal.type("y\n")
            terminal.expect(second.strip())
            assert terminal.wait() == 0

        assert images(answer(machine, "cleanup", "--dry-run")["removed"]) == []  # a box runs
        machine.tinny("stop", "work")
        planned = answer(machine, "cleanup", "--dry-run")
        (old,), (new,) = images(planned["removed"]), images(planned["kept"])
        assert has(machine, engine, old)
        assert images(answer(machine, "cleanup", "--force")["removed"]) == [old]
        assert not has(machine, engine, old)

        deleted = answer(machine, "delete", "--force", "work")
        assert (deleted["images"], deleted["keptImages"][0]["why"]) == ([], "the workspace other uses it")
        assert images(answer(machine, "delete", "--dry-run", "other")["images"]) == [new]
        unreachable = answer(machine, "cleanup", "--all", "--force", env={"DOCKER_HOST": "unix:///none"})
        assert images(unreachable["kept"]) == [new]
        other.define(profile="own", backend=engine)
        define(machine, post_install=["od -An -N8 -tx8 /dev/urandom > /made", 'chsh -s /bin/dash "$USERNAME"'])
        assert other.run("cat /made").stdout == second
        assert images(answer(machine, "delete", "--force", "other")["images"]) == [new]
        assert (has(machine, engine, new), has(machine, engine, BASE_IMAGE)) == (False, True)
