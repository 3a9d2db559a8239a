"""The commands about the current folder: bare `tinny`, `create` and `add`."""

from __future__ import annotations

from tinny.api.outside import need_host
from tinny.api.shared import workspace_status
from tinny.api.workspaces import add_project, holds, usable_workspaces
from tinny.base.text import has_terminal, printable, say
from tinny.cli.grammar import Call, need_terminal, usage_problem
from tinny.cli.main import run_words
from tinny.cli.output import print_json
from tinny.cli.questions import agree, choose, tell
from tinny.cli.run import LOGIN_SHELL
from tinny.cli.table import ATTACH_MODES
from tinny.cli.wizard import create_workspace
from tinny.config.workspace import Workspace
from tinny.host.project import find_project, real_folder

_NEW = {"(new)": "Create a workspace"}  # no workspace can have this name


def open_here(call: Call) -> int:
    need_host("open")
    if call.words and call.words[0] not in ATTACH_MODES:
        raise usage_problem(call.command, f"unexpected argument {call.words[0]!r}")
    options = [*(["--build"] if call.has("build") else []), *(f"--attach={mode}" for mode in call.words)]
    folder, known = real_folder("."), usable_workspaces()
    if matches := [workspace for workspace in known if holds(workspace, folder)]:
        name = _pick("Open", matches) if matches[1:] else matches[0].name
        return _open(name or create_workspace(None), options)
    find_project(folder)  # ask nothing about a folder that no box may have
    tell(f"No workspace holds {folder}.")
    choices = {"create": "Create a workspace for it"} | ({"add": "Add it to a workspace"} if known else {})
    if call.words[:1] in ((), ("shell",)):
        choices = {"open": "Open it as it is, in a box of its own"} | choices
    action = choose("Choice", choices)
    if action == "open":
        return run_words(["run", *(["--build"] if call.has("build") else []), "--", *LOGIN_SHELL])
    if action == "add" and (name := _pick("Add to", known)):
        return _add(call, name, options)
    return _open(create_workspace(None), options)


def create(call: Call) -> int:
    need_host("create")
    name = create_workspace(call.words[0] if call.words else None)
    if agree("Open it now?", default=True):
        return _open(name, [])
    tell(f"Open it with `tinny open {name}`, or with `tinny` in its project.")
    return 0


def add(call: Call) -> int:
    need_host("add")
    if call.words:
        return _add(call, call.words[0], [])
    need_terminal(call.command.replace(headless="`tinny add NAME`"))
    folder = find_project(".").workdir
    others = [workspace for workspace in usable_workspaces() if not holds(workspace, folder)]
    name = _pick("Add to", others) if others else None
    return _add(call, name, []) if name else create(call)


def _pick(question: str, among: list[Workspace]) -> str | None:
    """None stands for a new one."""
    name = choose(question, {workspace.name: ", ".join(workspace.projects) for workspace in among} | _NEW)
    return None if name in _NEW else name


def _add(call: Call, name: str, options: list[str]) -> int:
    folder = real_folder(".")
    added = add_project(name, folder)
    running = workspace_status(name) != "stopped"
    if call.json:
        print_json({"action": "added" if added else "unchanged", "name": name, "project": folder})
    else:
        print(printable(f"Added {folder} to {name}." if added else f"{name} holds {folder} already."), flush=True)
    if added and running:
        say(f"{name} gets it at its next start: end every session there, then run `tinny open {name}`")
    elif added and has_terminal() and not call.json:
        return _open(name, options)
    else:
        say(f"open it with `tinny open {name}`")
    return 0


def _open(name: str, options: list[str]) -> int:
    return run_words(["open", name, *options])
