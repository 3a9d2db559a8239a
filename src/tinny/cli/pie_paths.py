"""Refuses a path for Pi or pie that the box lacks: they would take it for text, or write where nothing stays."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.arguments import parse
from tinny.plan.spec import BoxSpec

_READ = "--fork --export --system-prompt --append-system-prompt --extension --skill --prompt-template --theme".split()
_WRITTEN = ("--session", "--session-dir", "--agent-dir")


def check_paths(agent: str, words: Sequence[str], spec: BoxSpec) -> None:
    try:
        arguments = parse(words)
    except Problem:  # the agent itself says what is wrong, or knows the words as one of its commands
        return
    flags = arguments.flags
    read = list(arguments.files)
    for given in filter(None, map(flags.get, _READ)):
        read += [given] if isinstance(given, str) else given
    written = [flags[name] for name in _WRITTEN if name in flags]
    if "--export" in flags:
        written += arguments.prompts[:1]
    for name in (*read, *written):
        path = os.path.normpath(os.path.join(spec.workdir, name))
        places = (*(mount.target for mount in spec.mounts), *(link.path for link in spec.links))
        if any(is_within(path, place) for place in places) or not (name in written or os.path.exists(path)):
            continue
        shown = path if name not in written or os.path.isdir(path) else os.path.dirname(path)
        others = "use a path in the project, or use --no-box" if agent == "pie" else "or use a path in the project"
        fix = f"put `--mount {shown}{':rw' if name in written else ''}` first, {others}"
        raise Problem("path_outside_box", f"{path} is outside the box", fix=fix, status=BAD_INPUT)
