"""The `edit` and `write` tools. Neither awaits anything, so no two changes to a file can interleave."""

import os
import re

from tinny.pie.context.settings import Settings
from tinny.pie.tools.diffs import describe, spliced
from tinny.pie.tools.paths import locate, read_whole, regular_file, resolve
from tinny.pie.tools.protocol import Call, ToolError, ToolResult, text_result
from tinny.pie.tools.replacing import plan_edits


async def edit(settings: Settings, call: Call) -> ToolResult:
    name = call.arguments["path"]
    edits = [(_whole(one["oldText"]), _whole(one["newText"])) for one in call.arguments["edits"]]
    with regular_file(locate(name, call.cwd), os.O_RDWR) as file:
        text = read_whole(file).decode(errors="surrogateescape")
        splices = plan_edits(text, edits)
        if (edited := spliced(text, splices)) == text:
            raise ToolError(f"These edits would leave {name} as it is")
        _overwrite(file.fileno(), edited.encode(errors="surrogateescape"))
    return text_result(f"Successfully replaced {len(edits)} block(s) in {name}.", describe(name, text, splices))


async def write(settings: Settings, call: Call) -> ToolResult:
    name, data = call.arguments["path"], _whole(call.arguments["content"]).encode()
    os.makedirs(os.path.dirname(path := resolve(name, call.cwd)), exist_ok=True)
    with regular_file(path, os.O_WRONLY | os.O_CREAT) as file:
        _overwrite(file.fileno(), data)
    return text_result(f"Successfully wrote to {name}")


def _whole(text: str) -> str:
    """JSON can carry half of a character."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _overwrite(descriptor: int, data: bytes) -> None:
    """In place, which keeps links, mode and owner. The file grows first, so a full disk leaves it as it was."""

    def put(start: int, end: int) -> None:
        while start < end:
            start += os.pwrite(descriptor, memoryview(data)[start:end], start)

    size = os.fstat(descriptor).st_size
    try:
        put(size, len(data))
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    put(0, min(size, len(data)))
    os.ftruncate(descriptor, len(data))
