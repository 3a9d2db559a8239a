"""Turn what a server answers into what a model is shown."""

import base64
import json
import mimetypes
import tempfile

from tinny.pie.messages import Image, Json, Text, text_block
from tinny.pie.tools.images import prepare_image
from tinny.pie.tools.protocol import ToolResult

MAX_TEXT_BYTES = 20 * 1024


def tool_result(answer: Json, details: Json, resize: bool) -> ToolResult:
    blocks = [shown for block in answer.get("content", ()) for shown in _shown(block, resize)]
    if not blocks and "structuredContent" in answer:
        blocks = [text_block(json.dumps(answer["structuredContent"], ensure_ascii=False))]
    if not blocks:
        blocks = [text_block("The tool failed and gave no reason." if answer.get("isError") else "(no output)")]
    data = "\n".join(block["text"] for block in blocks if block["type"] == "text").encode()
    if len(data) > MAX_TEXT_BYTES:
        details = details | {"fullOutputPath": _save(data, ".txt")}
        start, end = (
            part.decode(errors="ignore") for part in (data[: MAX_TEXT_BYTES // 2], data[-MAX_TEXT_BYTES // 2 :])
        )
        gap = f"[{len(data) - MAX_TEXT_BYTES} bytes are left out here. Full output: {details['fullOutputPath']}]"
        blocks = [text_block(f"{start}\n{gap}\n{end}"), *(block for block in blocks if block["type"] != "text")]
    result: ToolResult = {"content": blocks, "details": details}
    if answer.get("isError"):
        result["isError"] = True
    return result


def _shown(block: Json, resize: bool) -> list[Text | Image]:
    if block["type"] == "resource_link":
        return [text_block(f"[A link to the resource {block['uri']} ({block['name']})]")]
    body = block.get("resource", block)
    if "text" in body:
        return [text_block(body["text"])]
    data, kind = base64.b64decode(body.get("data") or body.get("blob", "")), body.get("mimeType", "binary data")
    if not kind.startswith("image/"):
        return [text_block(f"[{kind}, saved as {_save(data, mimetypes.guess_extension(kind) or '.bin')}]")]
    image, note = prepare_image(data, resize)
    return [*([image] if image else []), *([text_block(note)] if note else [])]


def _save(data: bytes, suffix: str) -> str:
    with tempfile.NamedTemporaryFile(prefix="pie-mcp-", suffix=suffix, delete=False) as file:
        file.write(data)
    return file.name
