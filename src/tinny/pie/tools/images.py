"""Recognise an image, and bring it within what providers accept."""

import binascii
import io
import re

from tinny.pie.messages import Image

MAX_SIDE = 2000
MAX_BYTES = 3_500_000  # under 5 MB once it is base64
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
}


def image_type(start: bytes) -> str | None:
    return next((kind for kind, signature in SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


def prepare_image(data: bytes, resize: bool) -> tuple[Image | None, str]:
    """The image, if it can be sent, and a note on what was done to it."""
    note = ""
    try:
        data, note = _fitted(data, resize)
    except ImportError:  # in a box whose Python cannot load Pillow
        if image_type(data) == "image/bmp" or (resize and len(data) > MAX_BYTES):
            return None, "[Image omitted: converting it needs the Python package pillow.]"
    except Exception as error:  # decoders raise all sorts, and a provider would refuse every later request
        return None, f"[Image omitted: it cannot be decoded ({type(error).__name__}).]"
    encoded = binascii.b2a_base64(data, newline=False).decode()
    return {"type": "image", "data": encoded, "mimeType": str(image_type(data))}, note


def _fitted(data: bytes, resize: bool) -> tuple[bytes, str]:
    from PIL import Image as Pillow
    from PIL import ImageOps

    opened = Pillow.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP"])
    if opened.format != "BMP" and (not resize or (max(opened.size) <= MAX_SIDE and len(data) <= MAX_BYTES)):
        return data, ""
    picture = ImageOps.exif_transpose(opened).convert("RGBA" if opened.has_transparency_data else "RGB")
    width, height = picture.size
    side = MAX_SIDE if resize else max(width, height)
    while True:
        picture.thumbnail((side, side))
        for kind in ("PNG", "JPEG"):
            (picture if kind == "PNG" else picture.convert("RGB")).save(out := io.BytesIO(), kind)
            if not resize or out.tell() <= MAX_BYTES:
                note = f"[Image scaled from {width}x{height} to {picture.width}x{picture.height}.]"
                return out.getvalue(), note if picture.size != (width, height) else ""
        side = side * 3 // 4
