"""Pi's sessions pass between the host and a box, and nothing else does."""

import json

import pytest

from support.machine import TINNY, eventually
from support.offline import offline
from support.pi import KEY, Pi, in_box
from support.scripted_model import ScriptedModel
from tinny import Box
from tinny.base.pi_layout import session_folder_name

IN_BOX = "~/.pi/agent/sessions/*/"


def session(cwd, *lines):
    return "\n".join([json.dumps({"type": "session", "version": 3, "id": "a", "cwd": str(cwd)}), *lines, ""])


def host_session(pi, name, *lines):
    project = pi.machine.project
    return pi.write(f"sessions/{session_folder_name(str(project))}/{name}.jsonl", session(project, *lines))


@pytest.mark.parametrize("place", ["default", "subfolder", "agent_dir", "variable", "setting", "project_setting"])
@offline
def test_continue_works_in_both_directions(machine, place):
    pi, cwd, settings = Pi(machine), machine.repository(), {}
    if place == "subfolder":
        cwd = machine.write("src/a b/file", "").parent
    elif place == "agent_dir":
        pi.folder, machine.env["PI_CODING_AGENT_DIR"] = machine.home / "other-pi", "~/other-pi"
    elif place == "variable":
        machine.env["PI_CODING_AGENT_SESSION_DIR"] = str(machine.folder / "talks")
    elif place == "setting":
        settings["sessionDir"] = "~/talks"
    elif place == "project_setting":
        machine.write(".pi/settings.json", '{"sessionDir": "talks"}')
    with ScriptedModel(key=KEY) as model:
        pi.use(model, settings)
        counts = [run("COUNT", "--continue", cwd=cwd).stdout for run in (pi.boxed, pi.on_host, pi.boxed)]
    assert counts == ["1\n", "2\n", "3\n"]


@offline
def test_a_session_is_found_by_its_id_and_its_path_on_both_sides(machine):
    pi = Pi(machine)
    with ScriptedModel(key=KEY) as model:
        pi.use(model)
        assert pi.on_host("COUNT", "--session-id", "first").stdout == "1\n"
        [path] = pi.sessions()
        assert pi.boxed("COUNT", "--session-id", "second").stdout == "1\n"
        assert pi.boxed("COUNT", "--session", "first").stdout == "2\n"
        assert pi.boxed("COUNT", "--session", path).stdout == "3\n"
        assert pi.on_host("COUNT", "--session", "second").stdout == "2\n"
        assert pi.on_host("COUNT", "--session-id", "first").stdout == "4\n"


@pytest.mark.parametrize("shared", [False, True])
def test_other_projects_sessions_stay_out(here, shared):
    pi = Pi(here)
    own = host_session(pi, "own", "ours")
    pi.write("sessions/--elsewhere--/other.jsonl", session("/elsewhere", "theirs"))
    here.write(own.with_name("twin.jsonl"), session(here.home / "dev-app", "theirs"))  # its folder has the same name
    if shared:
        pi.write("settings.json", {"sessionDir": str(own.parent)})
    seen = in_box(f"find -L ~/.pi {here.home} -type f -exec cat {{}} +")
    assert "ours" in seen and "theirs" not in seen


def test_only_plain_sessions_of_this_folder_reach_the_host(here):
    pi = Pi(here)
    victim = here.write(here.home / ".bashrc", session(here.project))
    here.write("good", session(here.project))
    here.write("elsewhere", session(here.home))
    here.write("below", session(here.project / "link"))
    here.write("second", session(here.project).replace("3", "NaN") + session(here.home))
    made = (
        "for f in good elsewhere below second; do cp $f $d/$f.jsonl; done; cp good $d/run.ts; cp good $d/sparse.jsonl"
    )
    odd = f"ln -s {victim} link.jsonl; mkfifo pipe.jsonl; mkdir dir.jsonl; truncate -s 1T sparse.jsonl"
    assert in_box(f"d=$(echo {IN_BOX}); {made}; cd $d; {odd}; chmod 0 .") == ""
    assert {path.name: path.read_text() for path in pi.sessions()} == dict.fromkeys(
        ["good.jsonl", "sparse.jsonl"], session(here.project)
    )


def test_a_link_in_the_boxs_copy_is_replaced_and_not_written_through(here):
    pi, victim = Pi(here), here.write(here.home / ".bashrc", "mine")
    path = host_session(pi, "a")
    in_box(f"cd {IN_BOX} && ln -sf {victim} a.jsonl")
    host_session(pi, "a", "more")
    assert in_box(f"cat {IN_BOX}a.jsonl") == path.read_text() and victim.read_text() == "mine"


def test_the_box_destroys_no_history(here):
    pi = Pi(here)
    before = {path: path.read_text() for path in (host_session(pi, name, "one", "two") for name in "abc")}
    in_box(f"cd {IN_BOX} && rm a.jsonl && sed -i /two/d b.jsonl && sed -i s/one/uno/ c.jsonl")
    assert {path: path.read_text() for path in before} == before
    assert [path.read_text() for path in pi.sessions() if path not in before] == [session(here.project, "uno", "two")]


def test_a_session_that_went_on_in_both_places_is_kept_twice(here, capfd):
    pi = Pi(here)
    host_session(pi, "a")
    with Box(agent="pi") as box:
        host_session(pi, "a", "host")
        box.run(["sh", "-c", f"cd {IN_BOX} && echo box >> a.jsonl"])
    assert sorted(path.read_text().split()[-1] for path in pi.sessions()) == ["box", "host"]
    assert "both are kept" in capfd.readouterr().err


def test_a_session_deleted_on_the_host_stays_deleted(here):
    pi = Pi(here)
    path = host_session(pi, "a")
    assert in_box(f"ls {IN_BOX}") == "a.jsonl\n"
    path.unlink()
    assert (in_box(f"ls {IN_BOX}"), pi.sessions()) == ("", [])


@offline
def test_the_session_of_a_killed_box_reaches_the_host_at_the_next_start(machine):
    pi = Pi(machine)
    with ScriptedModel(key=KEY) as model:
        pi.use(model)
        process = machine.start([TINNY, "pi", "-p", "RUN: touch started; sleep 60"])
        process.stdin.close()
        eventually((machine.project / "started").exists)
        process.kill()
        process.wait()
        machine.tinny("pi", "--version")
    [path] = pi.sessions()
    assert "touch started" in path.read_text()


def test_a_project_cannot_choose_a_session_folder_outside_itself(here):
    here.write(".pi/settings.json", json.dumps({"sessionDir": str(here.home / "elsewhere")}))
    pi, spec = Pi(here), Box(agent="pi").spec
    assert spec.session_copies[0].host.startswith(f"{pi.folder}/sessions/")
    assert "cannot name a folder outside" in spec.notices[0]


def test_planning_a_box_creates_nothing_of_pis(here):
    pi = Pi(here)
    Box(agent="pi")
    assert not pi.folder.parent.exists()
