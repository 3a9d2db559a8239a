"""A command's output: its end in memory and, once that is not all of it, its start in a file."""

import codecs
import os

from tinny.pie.messages import Json
from tinny.pie.tools.truncation import MAX_BYTES, Tally, keep_tail, showing

MAX_SAVED = 50_000_000


class Output:
    def __init__(self) -> None:
        self._tally, self._end = Tally(), b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._saved = 0
        self._descriptor: int | None = None
        self.file: Json = {}  # `fullOutputPath` or `fullOutputError`

    def decode(self, data: bytes) -> str:
        """Whole characters only; no data marks the end."""
        return self._decoder.decode(data, final=not data)

    def add(self, text: str) -> None:
        self._tally.add(data := text.encode())
        self._end += data
        if not self._tally.fits():
            self._save(data if self.file else self._end)
            self._end = self._end[-2 * MAX_BYTES :]

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def cut(self) -> Json:
        return keep_tail(self._end, self._tally)

    def notice(self, cut: Json) -> str:
        first = cut["totalLines"] - cut["outputLines"] + 1
        shown = f"Showing the end of line {first}" if cut["lastLinePartial"] else showing(cut, first, cut["totalLines"])
        if "fullOutputError" in self.file:
            return f"[{shown}. The rest could not be saved: {self.file['fullOutputError']}]"
        saved = "Full output" if self._tally.size <= MAX_SAVED else "The first 50 MB"
        return f"[{shown}. {saved}: {self.file['fullOutputPath']}]"

    def _save(self, data: bytes) -> None:
        try:
            if not self.file:
                import tempfile

                self._descriptor, path = tempfile.mkstemp(".log", "pie-bash-")
                self.file = {"fullOutputPath": path}
            data = data[: MAX_SAVED - self._saved]
            while data and self._descriptor is not None:
                written = os.write(self._descriptor, data)
                self._saved, data = self._saved + written, data[written:]
        except OSError as error:
            self.file, self._saved = {"fullOutputError": str(error)}, MAX_SAVED
