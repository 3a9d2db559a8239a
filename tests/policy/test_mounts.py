"""The mount rules, which are the same for `--mount` and the project file."""

import os
import shutil
import socket
import sys

import pytest

import tinny
from tinny.base.problem import Problem


@pytest.fixture
def notes(machine):
    return machine.write(machine.home / "notes" / "a.txt", "note\n").parent


@pytest.fixture(params=["option", "file"])
def refusal(request, here):
    def refuse(source, target="/mnt/x", mode="ro"):
        if request.param == "file":
            here.write(".agent-sandbox.toml", f"[[mounts]]\nsource='{source}'\ntarget='{target}'\nmode='{mode}'")
        with pytest.raises(Problem) as caught:
            tinny.Box(mount=[f"{source}:{target}:{mode}"] if request.param == "option" else [])
        assert caught.value.status == 2
        assert (".agent-sandbox.toml: mounts" in caught.value.message) == (request.param == "file")
        return caught.value

    return refuse


def test_a_mount_is_read_only_unless_it_says_rw(machine, notes):
    assert machine.box(f"cat {notes}/a.txt && ! touch {notes}/b", "--mount", notes).stdout == "note\n"
    machine.box("touch /mnt/n/b", "--mount", "~/notes:/mnt/n:rw")
    assert (notes / "b").exists()


def test_the_summary_is_printed_only_when_there_is_more_than_the_project(machine, notes):
    assert machine.box("true").stderr == ""
    summary = machine.box("true", "--mount", "../../notes:/mnt/n").stderr
    assert f"rw  {machine.project}\n  ro  {notes} at /mnt/n\n" in summary


def test_a_file_can_be_mounted_in_the_boxs_home(machine, notes):
    assert machine.box("cat ~/.config/a", "--mount", f"{notes}/a.txt:/home/tinny/.config/a").stdout == "note\n"


def test_the_folder_above_the_project_can_be_read(machine):
    machine.write("../sibling/a", "next door")
    assert machine.box("touch made && cat ../sibling/a && ! touch ../x", "--mount", "..").stdout == "next door"


def test_a_part_of_the_project_can_be_made_read_only(machine):
    machine.repository(machine.project / "data/lib")
    machine.write("data/a", "kept")
    machine.box("! touch data/b && touch c", "--mount", "data")


def test_a_repository_in_a_writable_mount_keeps_its_config_and_hooks(machine, notes):
    machine.repository(notes)
    machine.repository(deep := notes / "x/y/z")
    machine.box("cd /mnt/n; touch .git/hooks/mine x/y/z/.git/hooks/mine; touch b", "--mount", f"{notes}:/mnt/n:rw")
    assert (notes / "b").exists() and not any((top / ".git/hooks/mine").exists() for top in (notes, deep))


def test_sensitive_sources_are_refused(here, refusal):
    files = ".ssh/config .gnupg/x .aws/credentials .config/gh/hosts.yml .pi/agent/auth.json .claude.json dev/.env"
    for name in files.split():
        assert refusal(here.write(here.home / name, "x")).code == "mount_sensitive"
    for source in "/ ~ ~/.. ~/.ssh ~/.config ~/.pi ~/.pi/agent ~/.claude ~/.local/state /dev/null /proc /etc".split():
        assert refusal(source).code == "mount_sensitive"
    assert refusal("/var/run/docker.sock").code == "mount_sensitive"


def test_a_credential_store_is_known_by_where_it_really_is(here, refusal):
    (here.home / ".docker").symlink_to(here.write(here.home / "dotfiles/docker/config.json", "{}").parent)
    (here.home / "innocent").symlink_to(here.write(here.home / ".kube/config", "").parent)
    assert {refusal(s).code for s in ("~/dotfiles", "~/dotfiles/docker", "~/innocent")} == {"mount_sensitive"}


@pytest.mark.parametrize("name", [".claude/skills/a.md", "lib/.env.example", "lib/.env/pyvenv.cfg"])
def test_harmless_neighbours_of_sensitive_paths_can_be_mounted(here, name):
    path = str(here.write(here.home / name, ""))
    assert path in [mount.source for mount in tinny.Box(mount=f"{path}:/mnt/x").spec.mounts]


def test_variables_in_a_source_must_be_set_absolute_and_harmless(refusal, notes, monkeypatch):
    monkeypatch.setenv("RELATIVE", "notes")
    for name in ("GH_TOKEN", "SSH_AUTH_SOCK", "my_api_key"):
        monkeypatch.setenv(name, str(notes))
        assert "may hold a credential" in refusal(f"${{{name}}}").message
    assert "is not set" in refusal("$NOTES/x").message
    assert "absolute" in refusal("$RELATIVE").message


def test_a_source_must_be_a_file_or_folder_without_sockets(refusal, notes):
    os.mkfifo(notes / "pipe")
    assert refusal(notes / "pipe").code == "mount_special"
    assert refusal(notes / "missing").code == "mount_missing"
    (notes / "deep").mkdir()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("../../notes/deep/s")
    assert refusal(notes).code == "mount_socket"


def test_protected_targets_are_refused(here, refusal, notes):
    here.repository()
    system = "/ /usr /usr/bin /etc/x /proc /dev /run /run/tinny/ca //sys /tmp /home /home/tinny /workspace/x"
    for target in (*system.split(), here.project, here.project.parent, here.project / ".git/hooks"):
        assert refusal(notes, target).code == "mount_target"


def test_a_target_creates_nothing_in_the_project(here, refusal, notes):
    (here.project / "link").symlink_to(notes)
    here.write("file", "")
    assert {refusal(notes, here.project / name).code for name in ("new", "link", "file")} == {"mount_target"}


def test_a_target_creates_nothing_in_another_mount(machine, notes):
    options = ("--mount", f"{notes}:/mnt/n:rw", "--mount", f"{notes}/a.txt:/mnt/n/b.txt")
    assert "has no such file" in machine.box("true", *options, status=2).stderr
    assert os.listdir(notes) == ["a.txt"]


def test_the_system_and_the_projects_history_cannot_be_mounted_writable(here, refusal):
    here.repository()
    assert {refusal(source, mode="rw").code for source in ("/usr/share", "..", ".", ".git/hooks")} == {
        "mount_sensitive"
    }


def test_a_trusted_source_cannot_be_swapped_for_a_link(machine, notes):
    machine.write("data/a", "")
    machine.write(".agent-sandbox.toml", '[[mounts]]\nsource = "./data"\ntarget = "/mnt/data"')
    machine.tinny("trust", "--force")
    machine.box(f"mv data old && ln -s {notes} data")
    assert "is a link in a folder that a box can write" in machine.box("true", status=2).stderr


def test_a_source_swapped_between_the_plan_and_the_start_is_refused(here, notes):
    here.write("data/a", "")
    box = tinny.Box(mount="data:/mnt/data")
    here.box(f"mv data old && ln -s {notes} data")
    with pytest.raises(Problem, match="was replaced"):
        box.start()


def test_a_target_may_not_lie_in_a_mount_of_tinnys(here, notes, monkeypatch):
    tool = here.write(here.home / "tools/bin/tool", "#!/bin/sh\n", 0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    with pytest.raises(Problem, match="overlaps"):
        tinny.Box(mount=f"{notes}:{tool.parent}/new:rw")
    here.box("tool", "--mount", here.home / "tools", env={"PATH": os.environ["PATH"]})


def test_a_link_is_followed_only_where_no_box_could_have_made_it(machine, notes):
    shared = machine.write(machine.home / "shared/x", "").parent
    (shared / "link").symlink_to("../notes")
    machine.box("cat /mnt/n/a.txt", "--mount", f"{shared}/link:/mnt/n")
    machine.box("true", "--mount", f"{shared}:rw")
    machine.box("true", "--mount", f"{shared}/link/a.txt:/mnt/n", status=2)


def test_a_read_only_mount_cannot_be_replaced_by_moving_a_folder_above_it(machine):
    kept = machine.write("data/sets/raw/a.csv", "original\n")
    script = "mv data/sets data/x; mv data x; mkdir -p data/sets/raw; echo new > data/sets/raw/a.csv; touch data/sets/b"
    machine.box(script, "--mount", "data/sets/raw")
    assert kept.read_text() == "original\n"
    assert sorted(os.listdir(kept.parents[1])) == ["b", "raw"]


@pytest.mark.parametrize("target", ["/mnt/work", "/home/tinny/work"])
def test_a_repository_in_a_writable_mount_cannot_be_swapped_for_one_with_other_hooks(machine, target):
    repository = machine.repository(machine.home / "work" / "lib")
    script = f"cd {target}; mv lib old && cp -r old lib; touch lib/.git/hooks/planted; touch lib/made"
    machine.box(script, "--mount", f"~/work:{target}:rw")
    assert (repository / "made").exists()
    assert not (repository / ".git/hooks/planted").exists()


def test_a_box_cannot_replace_a_tinny_that_runs_from_the_project(machine):
    own = shutil.copytree(os.path.dirname(tinny.__file__), machine.project / "src" / "tinny")
    before = (own / "__init__.py").read_text()
    script = "mv src old; mkdir -p src/tinny; echo planted > src/tinny/__init__.py; touch src/made"
    machine.host(sys.executable, "-m", "tinny", "run", "sh", "-c", script, env={"PYTHONPATH": str(own.parent)})
    assert (own / "__init__.py").read_text() == before
