"""Undo a body's content coding, piece by piece and within a limit. Nothing here does I/O."""

from __future__ import annotations

import sys
import zlib
from typing import Any

from tinny.gate.messages import Head

MAX_BODY_BYTES = 64 << 20


class Decoder:
    """`feed` raises ValueError for a coding that it does not know, damage, or a piece that grows past the limit."""

    def __init__(self, head: Head) -> None:
        self._coding = head.value(b"content-encoding").lower()
        self._state: Any = None
        self._errors: type[Exception] = zlib.error
        if self._coding in (b"gzip", b"x-gzip", b"deflate"):
            self._state = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with either header
        elif self._coding == b"zstd":  # as Codex and Pi send their requests to ChatGPT
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            self._state, self._errors = zstd.ZstdDecompressor(), zstd.ZstdError

    def feed(self, piece: bytes) -> bytes:
        if not piece or self._coding in (b"", b"identity"):
            return piece
        if self._state is None or self._state.eof:
            raise ValueError("its coding cannot be read")
        try:
            data: bytes = self._state.decompress(piece, MAX_BODY_BYTES + 1)
        except self._errors as error:
            raise ValueError(f"its compression is damaged ({error})") from None
        if len(data) > MAX_BODY_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
        return data
