"""A submodule that is not set up gives a box no way to have the host's git run something."""

import pytest

from support.shell import Shell

PLANT = "cd lib; git init -q; git commit -q --allow-empty -m x; git config core.fsmonitor 'touch {}; false'"


@pytest.fixture
def library(machine):
    library = machine.repository(machine.home / "library")
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.repository()
    machine.git("submodule", "add", library, "lib")
    machine.git("commit", "-qm", "add a submodule")
    machine.host("sh", "-ec", "git submodule deinit -f lib; rm -rf .git/modules")
    return "--mount", f"{library}:{library}:ro"


@pytest.mark.parametrize("how", ["empty", "missing", "staged by an earlier box", "2", "4", "split"])
def test_the_hosts_status_obeys_no_config_that_a_running_box_puts_there(machine, library, how):
    if how == "missing":
        (machine.project / "lib").rmdir()
    elif how in ("2", "4", "split"):  # staged on the host alone, in that form of index
        machine.git("rm", "-q", "lib")
        machine.git("update-index", "--split-index" if how == "split" else f"--index-version={how}")
        machine.box("true")
        machine.box("true")  # by now, what tinny knows of the repository is remembered
        machine.git("update-index", "--add", "--cacheinfo", f"160000,{machine.git('rev-parse', '@')},lib")
    elif how != "empty":
        machine.git("rm", "-q", "lib")
        machine.box("mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse @),lib")
    shell, marker = Shell(machine), machine.home / "marker"
    shell(f"mv lib moved; mkdir -p lib; {PLANT.format(marker)}")
    machine.git("status")
    assert not marker.exists()
    assert "what the box put there is kept at" in shell.end()
    machine.git("status")
    assert not marker.exists()


@pytest.mark.parametrize("killed", [False, True])
def test_one_that_the_box_sets_up_becomes_the_hosts(machine, library, killed):
    shell = Shell(machine, *library)
    shell("git -c protocol.file.allow=always submodule -q update --init")
    shell("cd lib; echo new > new; git add new; git commit -qm inside")
    if killed:
        shell.kill()
        machine.box("true")
    else:
        assert "kept at" not in shell.end()
    assert machine.git("log", "--format=%s", cwd=machine.project / "lib") == "inside\nfirst"
    assert machine.git("status", "--porcelain", cwd=machine.project / "lib") == ""


def test_the_host_wins_if_it_sets_one_up_meanwhile(machine, library):
    shell = Shell(machine)
    shell("echo box > lib/README.md")
    machine.git("submodule", "update", "--init")
    assert "filled on the host too" in shell.end()
    assert machine.git("status", "--porcelain") == ""


@pytest.mark.parametrize("left", ["nothing", "file", "link"])
def test_a_box_cannot_clear_the_way_to_a_submodule(machine, left):
    machine.repository()
    machine.git("update-index", "--add", "--cacheinfo", f"160000,{machine.git('rev-parse', 'HEAD')},above/module")
    machine.host("sh", "-c", {"nothing": "true", "file": "touch above", "link": "ln -s elsewhere above"}[left])
    script = "rm -rf above; mkdir -p above/module; touch above/module/.git; echo ready; read _"
    if left == "link":
        assert "git rm --cached" in machine.box(script, status=1).stderr
        machine.git("rm", "--cached", "-f", "above/module")
        machine.box("true")
    else:
        box = machine.start(machine.run_argv(script))
        assert box.stdout.readline() == "ready\n"
        assert not (machine.project / "above/module/.git").exists()


@pytest.mark.parametrize("how", ["add", "gitlink alone"])
def test_one_that_the_host_adds_meanwhile_ends_the_box_only_if_that_could_write_its_config(machine, library, how):
    shell, marker = Shell(machine), machine.home / "marker"
    if how == "add":
        machine.git("submodule", "add", machine.home / "library", "late")
    else:
        machine.git("update-index", "--add", "--cacheinfo", f"160000,{machine.git('rev-parse', '@')},late")
    shell("until git ls-files late | grep -q . && git commit -qm inside; do sleep 0.05; done")  # it may be locked
    shell.process.stdin.write(f"rm -rf late; mkdir late; {PLANT.format(marker).replace('lib', 'late', 1)}; sleep 99\n")
    shell.process.stdin.flush()
    assert shell.process.wait(90) == 137
    assert "late: this became a submodule" in shell.end()
    assert machine.git("log", "-1", "--format=%s") == "inside"
    machine.git("status", status=None)
    assert not marker.exists()
