"""Turn `@file` arguments into a prompt's text and images."""

from collections.abc import Iterable

from tinny.base.files import as_text, read_bytes
from tinny.base.problem import Problem
from tinny.pie.messages import Image
from tinny.pie.tools.images import image_type, prepare_image
from tinny.pie.tools.paths import MAX_FILE_BYTES, locate


def attach_files(names: Iterable[str], cwd: str, resize: bool = True) -> tuple[str, list[Image]]:
    """`names` come without their `@`. The text goes in front of the user's own."""
    text, images = "", []
    for name in names:
        data = read_bytes(path := locate(name, cwd), MAX_FILE_BYTES)
        if data is None:
            raise Problem("file_missing", f"there is no file {path}", fix="check the name after @")
        if image_type(data):
            image, note = prepare_image(data, resize)
            images += [image] if image else []
            text += f'<file name="{path}">{note}</file>\n'
        elif data:
            text += f'<file name="{path}">\n{as_text(data, path)}\n</file>\n'
    return text, images
