"""`tinny acp`. Its stdout belongs to the protocol."""

import os

from tinny.base.problem import Problem
from tinny.base.text import has_terminal
from tinny.cli.grammar import Call
from tinny.cli.run import in_box, plan_box
from tinny.dock.editor import refuse, serve
from tinny.host.project import real_folder


def acp(call: Call) -> int:
    agent, is_serving = call.words[0], False

    def work() -> int:
        nonlocal is_serving
        is_serving = True
        return serve(box, agent)

    try:
        if folder := call.value("cwd"):
            os.chdir(real_folder(os.path.expanduser(folder)))
        box = plan_box(call, agent, acp=True)
        return in_box(box, f"{agent} for an editor", work, rebuild=call.has("build"))
    except Problem as problem:
        if not (is_serving or has_terminal()):
            refuse(problem)
        raise
