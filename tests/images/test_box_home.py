"""A box on a built image: its variables, its shell, its home, and bubblewrap's use of it as a root."""

import json
import os
import signal

import pytest

from support.config import config
from support.images import define_profile, make_base, use_images, with_the_images
from support.workspace import Workspace

pytestmark = with_the_images

FIRST = (
    "mkdir -p .local/bin .old/deep .config/tool; printf '#!/bin/sh\\necho baked' > .local/bin/baked; "
    "chmod 700 .local/bin/baked; ln -s .local/bin/baked link; "
    "for name in same edited replaced both .history .old/deep/file .config/tool/rc; do echo one > $name; done"
)
SECOND = "mkdir -p .config/tool; echo one | tee same edited; echo two | tee replaced both .history new .config/tool/rc"


@pytest.fixture
def victim(machine, tmp_path_factory):
    """A folder of the host's, to which links in the profile `rich` lead."""
    use_images(machine, tmp_path_factory)
    (folder := tmp_path_factory.getbasetemp() / "victim").mkdir(exist_ok=True)
    define(machine, folder, FIRST)
    yield folder
    machine.tinny("stop", "--force", "app", status=None)


def define(machine, victim, setup):
    links = f"rmdir /mnt /srv /media; ln -s /oldroot{victim} /mnt; ln -s {victim} /srv; ln -s usr/games /media"
    fields = {
        "base_image": make_base("variables", ["ENV PATH=/opt/kit:/usr/bin FROM_BASE=base BOTH=base"]),
        "post_install": [links, "echo game > /usr/games/one", "sed -i '/^dev:/s#[^:]*$#/usr/bin/rbash#' /etc/passwd"],
        "post_setup": [setup],
        "env": {"BOTH": "profile $HOME"},
        "workspace_state": [".history"],
    }
    define_profile(machine, "rich", **fields)


def rich(machine, script, *options, **keywords):
    return machine.box(script, "--container-profile", "rich", *options, **keywords).stdout


def test_a_box_has_the_images_variables_shell_and_home(machine, victim):
    script = "echo $FROM_BASE $BOTH $SHELL $HOME $(id -un); baked; ~/link; echo $PATH; bash -lc 'echo $PATH'"
    *lines, path, login_path = rich(machine, script, env={"SHELL": "/bin/fish"}).splitlines()
    assert lines == ["base profile $HOME /usr/bin/rbash /home/dev dev", "baked", "baked"]
    assert path.startswith("/home/dev/.local/bin:")
    assert path.endswith("/opt/kit:/usr/bin:/run/tinny/pie/tinny/bin")
    assert login_path.endswith(path)
    assert rich(machine, "echo $FROM_BASE", "--env", "FROM_BASE=mine") == "mine\n"


def test_no_engine_is_asked_once_the_image_is_unpacked(machine, victim):
    rich(machine, "true")
    assert rich(machine, "echo fine", env={"DOCKER_HOST": f"unix://{machine.folder}/none"}) == "fine\n"


def test_no_mount_point_is_made_through_a_link_in_the_image_or_in_the_image(machine, victim):
    data = machine.write(machine.home / "data/file", "data\n").parent
    targets = ("/mnt/new/a", "/srv/new/b", "/media/new", "/opt/new")
    script = f"cat /media/one {' '.join(f'{target}/file' for target in targets)}"
    assert rich(machine, script, *(f"--mount={data}:{target}" for target in targets)) == "game\n" + "data\n" * 4
    assert list(victim.iterdir()) == []
    assert rich(machine, "find /opt /media/ -name new") == ""


@pytest.mark.parametrize("backend", ["bubblewrap", "docker"])
def test_a_new_image_takes_effect_and_the_boxes_own_work_outlasts_it(machine, victim, backend):
    data = machine.write(machine.home / "data/rc", "the host's\n").parent
    mount = {"host": str(data), "container": "/home/dev/.config/tool", "readonly": False}
    workspace = {"profile": "rich", "projects": [str(machine.project)], "host": {"mounts": [mount]}, "backend": backend}
    machine.write(config(machine, "workspaces/app.yaml"), json.dumps(workspace))

    def run(script):
        return machine.tinny("run", "-w", "app", "--", "sh", "-c", f"cd; {script}").stdout

    run("echo mine | tee edited both .history own")
    define(machine, victim, SECOND)
    assert run("cat same edited replaced both both.old .history new own").split() == (
        "one mine two two mine mine two mine".split()
    )
    assert run("ls -d link .old .local/bin/baked 2>/dev/null; cat .config/tool/rc") == "the host's\n"
    assert os.listdir(data) == ["rc"]


def test_pi_tins_saved_state_starts_the_home_which_then_outlasts_a_killed_keeper(machine, victim):
    paths = [".history", ".local/share/jump", "linked/private", "absent"]
    setup = "mkdir -p .local/share/jump; echo image | tee .history .local/share/jump/db .local/share/jump/rc"
    define_profile(machine, "saved", post_setup=[setup], workspace_state=paths)
    saved = config(machine, "workspace-state/app")
    for name in (".history", ".local/share/jump/db", "unlisted"):
        machine.write(saved / name, "saved\n")
    private = machine.write(machine.home / "elsewhere/private", "private\n")
    (saved / "linked").symlink_to(private.parent)
    (saved / ".local/share/jump/link").symlink_to(private)
    os.mkfifo(saved / ".local/share/jump/pipe")
    look = "cd; cat .history .local/share/jump/* linked/private unlisted 2>/dev/null; "
    install = "mkdir .local/bin; echo 'echo installed' > .local/bin/tool; chmod +x .local/bin/tool; "
    with Workspace(machine, "app") as workspace:
        workspace.define(profile="saved", backend="docker")
        first = workspace.run(look + install + "echo later > .history; touch /tmp/first")
        assert first.stdout == "saved\nsaved\nimage\n"
        workspace.signal_keeper(signal.SIGKILL)
        workspace.wait_for(status="stopped")
        assert workspace.run(look + "tool; test ! -e /tmp/first").stdout == "later\nsaved\nimage\ninstalled\n"
    assert (saved / ".history").read_text() == "saved\n"
