"""Find and open the file that a model names."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from tinny.pie.tools.protocol import ToolError

MAX_FILE_BYTES = 64 << 20  # of a file that has to be in memory whole


def resolve(name: str, cwd: str) -> str:
    if name.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        name = unquote(urlsplit(name).path)
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(name) if name[:2] in ("~", "~/") else name))


def locate(name: str, cwd: str) -> str:
    """Like `resolve`, but it also finds names that a model cannot tell from what it typed, as of macOS screenshots."""
    if os.path.lexists(path := resolve(name, cwd)):
        return path
    from unicodedata import normalize

    plain = re.sub("[\u00a0\u2000-\u200a\u202f\u205f\u3000]", " ", name)
    spellings = (
        resolve(normalize(form, quoted), cwd)
        for spaced in (plain, re.sub(r"(?i) ([AP]M\.)", "\u202f\\1", plain))
        for quoted in (spaced, spaced.replace("'", "\u2019"))
        for form in ("NFC", "NFD")
    )
    return next(filter(os.path.lexists, spellings), path)


@contextlib.contextmanager
def regular_file(path: str, flags: int = os.O_RDONLY) -> Iterator[BinaryIO]:
    """A FIFO or a device is refused unopened, since it may never answer or never end."""
    try:
        if os.path.exists(path) and not stat.S_ISREG(mode := os.stat(path).st_mode):
            raise ToolError(f"{path} is {'a directory' if stat.S_ISDIR(mode) else 'not a regular file'}")
        descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
        with open(descriptor, "rb") as file:
            yield file
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}") from None


def read_whole(file: BinaryIO) -> bytes:
    if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
        raise ToolError(f"The file is over {MAX_FILE_BYTES >> 20} MB, which is too large for this tool. Use bash.")
    return file.read(MAX_FILE_BYTES)
