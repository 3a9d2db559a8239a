"""What a model is told of the built-in tools. The code of each is loaded when it is first called."""

import contextlib
import importlib
import json

from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult


def builtin_tools(settings: Settings) -> dict[str, Tool]:
    def tool(place: str, snippet: str, more: str, parameters: Json, *guidelines: str) -> Tool:
        module, name = place.split(".")

        async def run(call: Call) -> ToolResult:
            code = getattr(importlib.import_module(f"tinny.pie.tools.{module}"), name)
            try:
                result: ToolResult = await code(settings, call)
            except (OSError, ValueError) as error:  # ValueError: a path that no file can have
                raise ToolError(str(error)) from None
            return result

        return Tool(
            {"name": name, "description": f"{snippet}. {more}", "parameters": parameters}, run, snippet, guidelines
        )

    path = _text("The file, absolute or from the working directory")
    folder = _text("Where to look; the working directory by default")
    glob = "A glob such as src/**/*.py. One without a slash, such as *.py, matches names at any depth"
    seconds = settings["shellTimeoutSeconds"]
    replacement = _object(
        {"oldText": _text("Text that is in the file exactly once"), "newText": _text("What takes its place")}
    )
    tools = [
        tool(
            "read.read",
            "Read a text file or an image",
            "One call returns up to 2000 lines or 50 KB, and says which offset comes next.",
            _object({"path": path}, offset=_number("The first line, counted from 1"), limit=_number("How many lines")),
            "Look at files with read, rather than with cat or sed.",
        ),
        tool(
            "bash.bash",
            "Run a shell command",
            "It starts in the working directory, with no input. You get the last 2000 lines or 50 KB of stdout and "
            "stderr, and the path of a file if there was more. Redirect the output of background jobs.",
            _object(
                {"command": _text("The command")},
                timeout=_number("Seconds after which it is killed" + (f"; {seconds} by default" if seconds else "")),
            ),
            "In bash, the PI_* variables name the current session and model.",
        ),
        tool(
            "writing.edit",
            "Replace pieces of text in a file",
            "All edits are matched against the file as it was before the call, and must not overlap. "
            "If one fails, none is made.",
            _object({"path": path, "edits": {"type": "array", "items": replacement, "minItems": 1}}),
            "Change existing files with edit: one call for a file, quoting just enough to be unique.",
        ).replace(prepare=_gather_edits),
        tool(
            "writing.write",
            "Create a file, or replace all of one",
            "Missing folders are created.",
            _object({"path": path, "content": _text("All of the new content")}),
        ),
        tool(
            "searching.grep",
            "Search in files",
            "Returns path, line number and line, up to 50 KB. What .gitignore lists is skipped.",
            _object(
                {"pattern": _text("A regular expression")},
                path=folder,
                glob=_text(glob),
                ignoreCase={"type": "boolean"},
                literal={"type": "boolean", "description": "Take the pattern as plain text"},
                context=_number("Lines to show on each side of a match"),
                limit=_number("The most matches; 100 by default"),
            ),
        ),
        tool(
            "searching.find",
            "Find files by name",
            "Returns paths below the folder searched, up to 50 KB. What .gitignore lists is skipped.",
            _object({"pattern": _text(glob)}, path=folder, limit=_number("The most paths; 1000 by default")),
        ),
        tool(
            "searching.ls",
            "List a folder",
            "Hidden entries are included, and folders end in a slash.",
            _object({}, path=folder, limit=_number("The most entries; 500 by default")),
        ),
    ]
    return {one.declaration["name"]: one for one in tools}


def _gather_edits(arguments: Json) -> Json:
    """Models also send the list as JSON text, or one edit beside the path."""
    rest = dict(arguments)
    edits = rest.get("edits", [])
    if isinstance(edits, str):
        with contextlib.suppress(ValueError):
            edits = json.loads(edits)
    if "oldText" in rest and "newText" in rest:
        edits = [*(edits if isinstance(edits, list) else []), {name: rest.pop(name) for name in ("oldText", "newText")}]
    return rest | {"edits": edits}


def _object(required: Json, **optional: Json) -> Json:
    return {"type": "object", "properties": required | optional} | ({"required": list(required)} if required else {})


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _number(description: str) -> Json:
    return {"type": "number", "description": description}
