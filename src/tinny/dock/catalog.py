"""The models that a resident can use. pie is asked in a box, where it has a resident's keys and extensions."""

from __future__ import annotations

import difflib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tinny.api.box import Box
from tinny.base.files import remove_tree
from tinny.base.problem import NOT_FOUND, Problem
from tinny.host.writable import forget_writable

_QUESTION = b'{"type": "get_available_models"}\n'
_SECONDS, _SUGGESTIONS = 60, 5


def models(search: str = "", folder: str | os.PathLike[str] = ".", **options: Any) -> list[dict[str, Any]]:
    """Those with `search` in their `ref`, in any letter case. `options` are box options."""
    with _box(folder, options | {"no_checkpoint": True}) as box:
        words = ("--mode", "rpc", "--no-session")
        done = box.run(box.agent_command(*words), input=_QUESTION, timeout=_SECONDS)
    for line in done.stdout.splitlines():
        try:
            rows = [_row(model) for model in json.loads(line)["data"]["models"]]
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            continue
        return sorted((row for row in rows if search.lower() in row["ref"].lower()), key=lambda row: row["ref"])
    cause = done.stderr.decode(errors="replace").strip()[-500:]
    raise Problem("models_unknown", f"pie did not list its models: {cause}", fix="try `tinny pie --list-models`")


def check_model(model: str, folder: str, **options: Any) -> None:
    refs = [row["ref"] for row in models("", folder, **options)]
    if model not in refs:
        word = model.rpartition("/")[2].lower()
        near = [ref for ref in refs if word in ref.lower()] or difflib.get_close_matches(model, refs, _SUGGESTIONS)
        hint = f" (did you mean {', '.join(near[:_SUGGESTIONS])}?)" if near else ""
        message = f"the model {model} is unknown, or has no key{hint}"
        raise Problem("model_unknown", message, fix="choose one from `tinny dock models`", status=NOT_FOUND)


def _row(model: dict[str, Any]) -> dict[str, Any]:
    return {
        "ref": f"{model['provider']}/{model['id']}",
        "context": int(model["contextWindow"]),
        "maxOut": int(model["maxTokens"]),
        "thinking": bool(model["reasoning"]),
        "images": "image" in model["input"],
    }


@contextmanager
def _box(folder: str | os.PathLike[str], options: dict[str, Any]) -> Iterator[Box]:
    """In a folder that can be no project, such as the home, an empty one stands in."""
    try:
        box, scratch = Box(folder, agent="pie", **options), None
    except Problem as problem:
        if problem.code != "project_refused":
            raise
        box = Box(scratch := tempfile.mkdtemp(prefix="tinny-models-"), agent="pie", **options)
    try:
        with box:
            yield box
    finally:
        if scratch:
            for path in (scratch, os.path.dirname(box.spec.home), box.spec.state):
                remove_tree(path)
            forget_writable(box.spec.project)
