import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.config import answer, config, refusal
from support.machine import TINNY
from tinny.api.workspaces import add_project
from tinny.base.problem import Problem
from tinny.config.yaml_edit import append_item
from tinny.config.yamlfile import parse_yaml


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    "text",  # what is to be added stands between « and »
    [
        "# é 🥧\nprojects:  # all\n    - /a   # first«\n    - NEW»\n\n# next\nsshd:   false\n",
        "sshd: false\nprojects:\n- '/a'«\n- NEW»",
        "tmux: {projects: [x]}\nprofile: projects\nprojects: [ /a«, NEW» ]  # all\n",
        "projects: [«NEW»]\n",
        "projects: [\n  /a,  # first«\n  NEW,»\n]\n",
        '{"projects": ["/a"«, NEW»], "sshd": false}\n',
        "unprotected: [&a /a]\nprojects:\n  - *a«\n  - NEW»\n",
    ],
)
def test_add_changes_no_other_byte(here, text, save):
    start, addition, end = text.replace("»", "«").split("«")
    path = here.write(config(here, "workspaces/app.yaml"), save(start + end), 0o640)
    assert add_project("app", ".")
    assert path.read_bytes().decode() == save(start + addition.replace("NEW", str(here.project)) + end)
    assert path.stat().st_mode & 0o777 == 0o640


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from(["[/a]", "\n - /a"]))
def test_any_folder_name_stays_one_item(name, written):
    edited = append_item(f"projects: {written}", "projects", f"/{name}", "file")
    assert parse_yaml(edited, "file").value == {"projects": ["/a", f"/{name}"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("projects: [/elsewhere/app]", "would both be /workspace/app"),
        (f"projects: {[f'/p{n}' for n in range(100)]}", "limit of 100"),
        ("projects: &all [/a]\nunprotected: *all", "by hand"),
        ("projects: [", "line 1"),
    ],
    ids=range(4),
)
def test_a_refused_add_writes_nothing(here, text, cause):
    path = here.write(config(here, "workspaces/app.yaml"), text)
    with pytest.raises(Problem, match=cause):
        add_project("app", ".")
    assert path.read_text() == text


def test_add_works_without_a_terminal_if_given_a_name(machine):
    machine.write(config(machine, "workspaces/app.yaml"), "projects: []")
    assert refusal(machine, "add", status=1)["code"] == "interactive_only"
    assert refusal(machine, "add", "other", status=3)["validValues"] == ["app"]
    assert refusal(machine, "add", "app", cwd=machine.home)["code"] == "project_refused"
    assert "tinny open app" in machine.tinny("add", "app").stderr
    assert answer(machine, "add", "app")["action"] == "unchanged"
    assert answer(machine, "show", "app")["projects"] == [str(machine.project)]


def test_simultaneous_adds_all_count(machine):
    machine.write(config(machine, "workspaces/app.yaml"), "projects: []")
    folders = [machine.write(f"../p{n}/file", "").parent.resolve() for n in range(4)]
    adds = [machine.start([TINNY, "add", "app"], cwd=folder) for folder in folders]
    assert [add.wait() for add in adds] == [0] * 4
    assert sorted(answer(machine, "show", "app")["projects"]) == list(map(str, folders))
