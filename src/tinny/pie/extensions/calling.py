"""Runs a Python extension's code, and turns its mistakes into errors that say where they are."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Collection
from itertools import count
from types import ModuleType
from typing import Any

from tinny.base.text import did_you_mean
from tinny.pie.extensions.actions import plain
from tinny.pie.json_faults import faults
from tinny.pie.messages import Json
from tinny.pie.tools.protocol import ToolError

_PIE = os.path.dirname(os.path.dirname(__file__))
_numbers = count()


async def called(function: Callable[..., object], /, *values: object, **named: object) -> Any:
    try:
        result = function(*values, **named)
        return await result if inspect.isawaitable(result) else result
    except ToolError:
        raise
    except (Exception, SystemExit) as error:
        raise ToolError(_described(error)) from error


def _described(error: BaseException) -> str:
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((_PIE, "<", os.path.dirname(os.__file__)))]
    place = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def checked(returned: object, shape: Json, event: Collection[str] = ()) -> Json:
    """A field that is misspelt is an error, or `{"blocked": True}` would let a call through."""
    if not isinstance(returned, dict):
        raise ToolError(f"it returned a {type(returned).__name__}, not a dict")
    echoed = set(event) - shape.keys()  # as in `{**event, "content": ...}`
    try:
        fields: Json = plain(
            {name: value for name, value in returned.items() if value is not None and name not in echoed}
        )
    except (TypeError, ValueError) as error:
        raise ToolError(f"what it returned is not JSON: {error}") from None
    if unknown := sorted(fields.keys() - shape.keys()):
        raise ToolError(f"it returned the unknown field {unknown[0]}{did_you_mean(unknown[0], list(shape))}")
    if fault := next(faults(fields, shape), None):
        raise ToolError(f"in what it returned, {fault}")
    return fields


def imported(path: str, closing: contextlib.AsyncExitStack) -> ModuleType:
    """Under a name of its own, so that it hides no library and a reload reads it again."""
    spec = importlib.util.spec_from_file_location(name := f"pie_extension_{next(_numbers)}", path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    closing.callback(_forget, name)
    # Cached bytecode would litter the project, and hide an edit made within the same second.
    closing.callback(setattr, sys, "dont_write_bytecode", sys.dont_write_bytecode)
    sys.dont_write_bytecode = True  # for as long as it is loaded, since its functions may import too
    spec.loader.exec_module(module)
    return module


def _forget(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
