"""AWS's binary event stream: bytes in, each event out as the JSON text `{"<its name>": <its payload>}`."""

import functools
import json
import struct
from binascii import crc32

from tinny.base.sse import MAX_EVENT, BrokenStream

_PRELUDE = struct.Struct(">III")  # the frame's size, its headers' size, and the checksum of those two
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # of a header's value, by its type


class FrameParser:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[str]:
        pending, found = self._pending, []
        pending += chunk
        while len(pending) >= _PRELUDE.size:
            size, header_size, checksum = _PRELUDE.unpack_from(pending)
            if checksum != crc32(pending[:8]) or not header_size + 16 <= size <= MAX_EVENT:
                raise BrokenStream("a frame has no valid size")
            if len(pending) < size:
                break
            frame = bytes(pending[:size])
            del pending[:size]
            if crc32(frame[:-4]) != int.from_bytes(frame[-4:]):
                raise BrokenStream("a frame has the wrong checksum")
            name = _name(frame[12 : 12 + header_size])
            payload = frame[12 + header_size : -4].decode(errors="replace")
            found.append(f"{{{name}:{payload or '{}'}}}")
        return found


@functools.lru_cache(maxsize=1)  # a run of deltas has the same headers
def _name(data: bytes) -> str:
    """The event's name in these headers, as JSON."""
    headers, at = {}, 0
    while at < len(data):
        name_end = at + 1 + data[at]
        if name_end >= len(data):
            raise BrokenStream("a frame's headers are cut short")
        name, kind, at = data[at + 1 : name_end], data[name_end], name_end + 1
        if (size := _FIXED_SIZES.get(kind)) is None:
            size, at = int.from_bytes(data[at : at + 2]), at + 2
        headers[name.decode(errors="replace")] = data[at : at + size].decode(errors="replace")
        at += size
    error = f"{headers.get(':error-code', 'unknown')}Exception"
    return json.dumps(headers.get(":event-type") or headers.get(":exception-type") or error)
