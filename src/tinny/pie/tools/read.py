"""The `read` tool. A text file of any size is read in pieces."""

import asyncio
import time
from typing import BinaryIO

from tinny.pie.context.settings import Settings
from tinny.pie.messages import text_block
from tinny.pie.tools.images import image_type, prepare_image
from tinny.pie.tools.paths import locate, read_whole, regular_file
from tinny.pie.tools.protocol import Call, ToolError, ToolResult, text_result
from tinny.pie.tools.truncation import MAX_BYTES, Tally, keep_head, showing

PIECE = 1 << 20
MAX_SECONDS = 60  # a file can be endless, by being sparse or by growing


async def read(settings: Settings, call: Call) -> ToolResult:
    name = call.arguments["path"]
    first = max(int(call.arguments.get("offset", 1)), 1)
    limit = max(int(call.arguments.get("limit", 2**53)), 1)
    with regular_file(locate(name, call.cwd)) as file:
        if kind := image_type((piece := file.read(PIECE))[:16]):
            file.seek(0)
            image, note = await asyncio.to_thread(prepare_image, read_whole(file), settings["images.autoResize"])
            text = f"Read image file {name} [{image['mimeType'] if image else kind}]\n{note}".rstrip()
            if not image:
                return text_result(text) | {"structuredContent": text}
            return {"content": [text_block(text), image], "structuredContent": {**image, "note": text}}
        start, chosen, total = await _choose(file, piece, first - 1, first - 1 + limit)
    if first > total:
        raise ToolError(f"Offset {first} is beyond end of file ({total} lines total)")
    cut = keep_head(start, chosen)
    text = cut["content"]
    if cut["firstLineExceedsLimit"]:
        from shlex import quote

        text = f"[Line {first} is over the 50.0KB limit. Use bash: sed -n {first}p {quote(name)} | head -c {MAX_BYTES}]"
    elif cut["truncated"]:
        text += f"\n\n[{showing(cut, first, total)}. Use offset={first + cut['outputLines']} to continue.]"
    elif first + limit <= total:
        text += f"\n\n[{total - first - limit + 1} more lines in file. Use offset={first + limit} to continue.]"
    return text_result(text, {"truncation": cut} if cut["truncated"] else None) | {"structuredContent": text}


async def _choose(file: BinaryIO, piece: bytes, skip: int, stop: int) -> tuple[bytes, Tally, int]:
    """The start of the lines from `skip` up to `stop`, their size, and the number of lines in the file."""
    start, chosen, line = b"", Tally(), 0
    deadline = time.monotonic() + MAX_SECONDS
    while piece:
        newlines = piece.count(b"\n")
        if line < stop and line + newlines >= skip:
            part = piece
            if line < skip or line + newlines >= stop:
                part = b"\n".join(piece.split(b"\n")[max(skip - line, 0) : stop - line])
            chosen.add(part)
            start += part[: MAX_BYTES + 1 - len(start)]
        line += newlines
        if time.monotonic() > deadline:
            raise ToolError(f"The file did not end within {MAX_SECONDS} seconds. Use bash to read a part of it.")
        if piece := file.read(PIECE):
            await asyncio.sleep(0)  # so that it can be aborted
    return start, chosen, line + 1
