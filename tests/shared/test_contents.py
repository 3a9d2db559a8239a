"""What a workspace's box gets."""

import pytest

import tinny
from support.config import answer, config, refusal
from support.servers import WebServer
from support.workspace import Workspace


def mount(source, target, readonly=False):
    return {"host": str(source), "container": target, "readonly": readonly}


def test_the_home_is_kept_for_each_workspace(machine, workspace):
    workspace.run("echo mine > ~/note")
    machine.tinny("stop", "work")
    assert workspace.run("cat ~/note").stdout == "mine\n"
    machine.box("test ! -e ~/note")
    with Workspace(machine, "other") as other:
        other.run("test ! -e ~/note")


def test_mounts_as_the_manual_writes_them(machine, workspace):
    (cache := config(machine, "workspace-state/work/.nuget/packages")).mkdir(parents=True)
    machine.write(machine.home / "data/table", "1\n")
    own = mount("~/.config/tinny/workspace-state/work/.nuget/packages", "/home/dev/.nuget/packages")
    workspace.define(host={"mounts": [own, mount("~/data", "/data", True), mount("~/gone", "/gone")]})
    result = workspace.run("touch ~/.nuget/packages/a /home/dev/.nuget/packages/b; cat /data/table; ! touch /data/x")
    assert result.stdout == "1\n"
    assert "~/gone is left out" in result.stderr
    assert sorted(path.name for path in cache.iterdir()) == ["a", "b"]


@pytest.mark.parametrize("source", [".ssh", ".config/tinny/workspace-state/other", ".config/tinny/workspace-state"])
def test_a_credential_store_or_anothers_state_is_refused(machine, workspace, source):
    (machine.home / source).mkdir(parents=True)
    workspace.define(host={"mounts": [mount(f"~/{source}", "/home/dev/x", True)]})
    error = refusal(machine, "explain", "-w", "work")
    assert error["code"] == "mount_sensitive"
    assert "host.sshAgent" in error["remediation"]


def test_variables_follow_the_manual(workspace):
    workspace.define(host={"env": {"A": "${FROM}", "B": "${UNSET}", "C": "x${FROM}", "D": "plain"}})
    result = workspace.run('echo "$A ${B-none} $C $D ${FROM-none}"', env={"FROM": "host"})
    assert result.stdout == "host none x${FROM} plain none\n"
    assert "C in host.env is passed as it is written" in result.stderr


@pytest.mark.parametrize(("name", "written"), [("OPENAI_API_KEY", "sk-real"), ("MINE", "${OPENAI_API_KEY}")])
def test_a_known_key_stays_with_the_gate(here, workspace, name, written):
    here.env["OPENAI_API_KEY"] = "sk-real" if "$" in written else "sk-other"
    with WebServer() as server:
        workspace.define(host={"env": {name: written, "OPENAI_BASE_URL": f"http://localhost:{server.port}"}})
        result = workspace.run(f'env; curl -fsS -H "Authorization: Bearer ${name}" $OPENAI_BASE_URL')
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer sk-real"]
    assert "sk-" not in result.stdout
    assert "sk-real" not in repr(tinny.Box(workspace="work").spec)


def test_allow_and_audit_reach_the_box_from_any_of_its_projects(machine, workspace):
    (lib := machine.home / "dev/lib").mkdir()
    workspace.define(machine.project, lib)
    workspace.run("true")
    with WebServer() as one, WebServer() as two:
        assert answer(machine, "allow", f"localhost:{one.port}", cwd=lib)["boxes"] == 1
        assert answer(machine, "allow", "-w", "work", f"localhost:{two.port}", cwd=machine.home)["boxes"] == 1
        assert workspace.run(f"curl -fsS localhost:{one.port} localhost:{two.port}").stdout == "hello\nhello\n"
    for entries in (answer(machine, "audit", cwd=lib), answer(machine, "audit", "-w", "work", cwd=machine.home)):
        assert [entry["port"] for entry in entries] == [one.port, two.port]


def test_a_part_of_a_repository_brings_none_of_the_rest(machine, workspace):
    machine.repository(files={"part/a": "a\n", "private": "no\n"})
    workspace.define(machine.project / "part", machine.home / "gone")
    result = workspace.run("rm a; ls -A ..; ! ls /run/tinny/git", cwd=machine.home)
    assert result.stdout == "part\n"
    assert "without git" in result.stderr
    assert "gone is left out" in result.stderr
    machine.tinny("undo", "--force", cwd=machine.project / "part")
    assert machine.git("status", "--short") == ""
    workspace.define(machine.project / "part", machine.project)
    assert workspace.run("git -C /workspace/part log").stderr == ""


def test_the_advice_for_a_blocked_host_works_where_the_user_is(machine, workspace):
    script = "curl -s http://blocked.test"
    assert "`tinny allow blocked.test`" in workspace.run(script).stderr
    assert "`tinny allow -w work blocked.test`" in workspace.run(script, cwd=machine.home).stderr


def test_a_linked_work_tree_and_its_main_one_each_commit_to_their_own_branch(machine, workspace):
    machine.repository()
    machine.git("worktree", "add", "-q", "-b", "side", side := machine.home / "dev/side")
    workspace.define(side, machine.project)
    workspace.run("for each in app side; do git -C /workspace/$each commit -q --allow-empty -m $each; done")
    assert [machine.git("log", "--format=%s", branch) for branch in ("main", "side")] == ["app\nfirst", "side\nfirst"]


def test_explain_names_the_workspace_and_its_projects(machine, workspace):
    explained = answer(machine, "explain", "-w", "work")
    assert (explained["workspace"], explained["projects"]) == ("work", [str(machine.project)])
    assert refusal(machine, "explain", "-w", "nonesuch", status=3)["validValues"] == ["work"]
