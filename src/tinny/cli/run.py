"""`tinny run`, `tinny AGENT` and `tinny open`."""

from __future__ import annotations

import os

from tinny.api.box import Box
from tinny.base.loading import imported
from tinny.base.paths import current_folder, is_within
from tinny.base.problem import CAPPED_STATUS, Problem
from tinny.base.text import first_few, has_terminal, printable, say
from tinny.cli.grammar import usage_problem
from tinny.cli.table import ATTACH_MODES, BOX_OPTIONS
from tinny.keeper.summary_lines import summary_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from tinny.cli.grammar import Call, Option

    T = TypeVar("T")

_NAMED_HOSTS = 5
_HOME_OPTIONS = ("workspace", "profile", "backend", "container-profile", "draft")  # they choose its history and files
LOGIN_SHELL = ("sh", "-c", 'exec "$(command -v "${SHELL:-bash}" || command -v bash || echo sh)" -l')

# Problems that a person at a terminal can clear on the spot, and the function that offers to.
_OFFERS = {"trust_required": "trust:offer_trust", "agent_missing": "install:offer_install"}


def run(call: Call) -> int:
    return _attach(plan_box(call), call.words, rebuild=call.has("build"))


def agent(call: Call) -> int:
    box = plan_box(call, call.command.name)
    if call.command.name in ("pi", "pie") and any("/" in word or ".." in word for word in call.words):
        from tinny.cli.pie_paths import check_paths

        check_paths(call.command.name, call.words, box.spec)
    typed = (call.command.name, *call.words)
    status = _attach(box, box.agent_command(*call.words), typed, rebuild=call.has("build"))
    if box.was_typed_at:
        _say_how_to_resume(call)
    return status


def _say_how_to_resume(call: Call) -> None:
    """An agent ends by printing a command that would run it on the host, some with every prompt off."""
    import shlex

    words = ["tinny", call.command.name]
    words += [word for name in _HOME_OPTIONS for value in call.values.get(name, ()) for word in (f"--{name}", value)]
    if words != ["tinny", "pie"]:  # which says so itself
        say(f"to resume in a box, begin the command with `{shlex.join(words)}`")


def open_workspace(call: Call) -> int:
    from tinny.api.outside import need_host

    need_host("open")
    if (mode := call.value("attach")) not in (None, *ATTACH_MODES):
        raise usage_problem(call.command, f"--attach takes shell, tmux or herdr, not {mode!r}")
    box = plan_box(call.replace(values={"workspace": [call.words[0]]}))
    from tinny.config.workspace import load_workspace

    workspace = load_workspace(call.words[0])
    if (mode := mode or workspace.attach) != "herdr" and workspace.sshd:  # herdr does without the Include line
        from tinny.cli.ssh import offer_alias

        offer_alias(workspace.name)
    if mode == "shell":
        return _attach(box, LOGIN_SHELL, rebuild=call.has("build"))
    from tinny.cli.multiplexers import attacher

    return in_box(box, mode, attacher(mode, box, workspace), rebuild=call.has("build"))


def box_keywords(call: Call) -> dict[str, Any]:
    def given(option: Option) -> object:
        return call.values[option.name] if option.repeats else call.value(option.name) if option.value else True

    planned = (option for option in BOX_OPTIONS if option.name != "build")  # that one is for `Box.start`
    return {option.name.replace("-", "_"): given(option) for option in planned if call.has(option.name)}


def plan_box(call: Call, agent: str | None = None, **more: Any) -> Box:
    offers = dict(_OFFERS)
    while True:
        try:
            return Box(agent=agent, **box_keywords(call), **more)
        except Problem as problem:
            if problem.code not in offers or not has_terminal():
                raise
            module, function = offers.pop(problem.code).split(":")
            imported(f"tinny.cli.{module}", function)(call, problem)


def _shown(doing: str, step: Callable[[], T]) -> T:
    """With progress, which a script's run does not even load."""
    if not os.isatty(2):
        return step()
    from tinny.base.progress import Progress

    with Progress(doing):
        return step()


def _start(box: Box, label: str, *, rebuild: bool) -> None:
    try:
        _shown("starting the box", lambda: box.start(label, rebuild=rebuild))
    except Problem as problem:
        if not (problem.details.get("hasPrevious") and has_terminal()):
            raise
        from tinny.cli.output import ask, show_problem

        show_problem(problem, as_json=False)
        if not ask("Start on the previous image, without the changes to it?"):
            raise Problem("cancelled", "no box was started", fix="mend the build, or answer y") from None
        _shown("starting the box", lambda: box.start(label, previous_image=True))


def _attach(box: Box, argv: Sequence[str], typed: Sequence[str] = (), *, rebuild: bool = False) -> int:
    """`typed` is an agent's command as the user gave it, without what tinny adds."""
    is_shell = argv == LOGIN_SHELL
    label = "a shell" if is_shell else " ".join(typed or argv)

    def work() -> int:
        return box.attach(argv, is_shell=is_shell)

    if os.environ.get("AGENT_SANDBOX_HERDR") == "1":
        from tinny.cli.herdr_report import reported

        return in_box(box, label, lambda: reported(box, typed[0] if typed else "tinny", work), rebuild=rebuild)
    return in_box(box, label, work, rebuild=rebuild)


def in_box(box: Box, label: str, work: Callable[[], int], *, rebuild: bool) -> int:
    """Start the box, do the work, and say what came of it."""
    for notice in box.spec.notices:
        say(notice)
    _start(box, label, rebuild=rebuild)
    try:
        for notice in box.notices:
            say(notice)
        status = work()
    finally:
        _shown("ending the run", box.stop)
    for project, summary in _shown("comparing files", lambda: box.summaries).items():
        elsewhere = bool(box.spec.workspace) and not is_within(current_folder(), project)
        workdir = box.workdir if is_within(box.workdir, project) else project
        lines = summary_lines(summary, project, workdir, elsewhere=elsewhere)
        is_named = lines and (elsewhere or box.spec.members[1:])
        for line in ["\n  ".join([f"in {printable(project)}:", *lines])] if is_named else lines:
            say(line)
    if blocked := box.blocked:
        is_away = box.spec.workspace and not any(is_within(current_folder(), each.root) for each in box.spec.projects)
        allow = f"tinny allow -w {box.spec.workspace}" if is_away else "tinny allow"
        fix = f"open one with `{allow} HOST`" if blocked[1:] else f"open it with `{allow} {blocked[0]}`"
        fix = "the network is off" if box.spec.network == "none" else fix
        say(f"blocked {first_few(blocked, _NAMED_HOSTS)}; {fix}")
    if (spent := box.spent) and spent.requests:
        say(f"spent {spent}")
    if capped := box.capped:
        say(f"stopped, with the work kept: {capped}; {capped.fix}")
        return CAPPED_STATUS
    return status or int(any(summary.stranded for summary in box.summaries.values()))
