"""Brings the images of a prompt to a size and a format that models take."""

from __future__ import annotations

import binascii
from collections.abc import Sequence

from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.messages import Image
from tinny.pie.tools.images import image_type, prepare_image


def fitted(text: str, images: Sequence[Image], resize: bool) -> tuple[str, list[Image]]:
    """The text gains a note on each image that was changed or left out."""
    prepared = [prepare_image(_bytes(image), resize) for image in images]
    return "\n\n".join((text, *(note for _, note in prepared if note))), [image for image, _ in prepared if image]


def _bytes(image: Image) -> bytes:
    try:
        if image_type(data := binascii.a2b_base64(image["data"])):
            return data
    except ValueError:
        pass
    raise Problem("bad_image", "An image is unreadable", fix="send PNG, JPEG, GIF or WebP as base64", status=BAD_INPUT)
