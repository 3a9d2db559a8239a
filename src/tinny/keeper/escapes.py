"""Let a box's output draw on the user's terminal, and do nothing else there. Nothing here does I/O.

Terminals keep adding sequences that reach the clipboard, files, programs and other windows. So an escape character
passes only as the start of a whole sequence that is listed here.
"""

from __future__ import annotations

import binascii
import codecs
import re

MAX_SEQUENCE = 16 << 20  # a picture, or a text to copy
_TEXT = r"[^\x00-\x1f\x7f-\x9f\udc80-\udc9f]"
_BASE64 = r"[A-Za-z0-9+/=]*+"
_SIXEL, _SIXELS = r"P[\d;]*+q", r"[!-~\r\n]*+"  # a picture's start and its data, which some programs break into lines
_COMMANDS = (
    rf"[012];{_TEXT}*+",  # the title
    r"(?:4|1[01279]|104|11[01279])(?:;[\w;:/#.?]*+)?",  # colours
    rf"8;[!-:<-~]*+;(?:https?://{_TEXT}*+)?",  # a click on any other link would start a program
    rf"(?:9;(?!\d++(?![^;\a\x1b]))|99;|777;notify;){_TEXT}*+",  # a notification; `9;NUMBER` are ConEmu's commands
    r"7501;[\w?=:+/.-]*+",  # whether an agent works or waits
    r"1337;Capabilities",
    r"9;4(?:;\d*+){,2}",  # progress
    r"22;[\w,-]*+",  # the pointer's shape
    rf"66;{_TEXT}*+",  # sized text
    r"133;[A-D](?:;[\w=;]*+)?",  # where a prompt begins and ends
    rf"1337;File=(?=[^:\x1b]*\binline=1[;:])(?:(?:inline=1|(?!inline)\w++=[\w+/=%]*+);?)*+:{_BASE64}",  # not a download
)
_STRINGS = (
    rf"\](?:{'|'.join(_COMMANDS)})(?:\a|\x1b\\)",
    r"P(?:\+q[\da-fA-F;]*+|\$q[ \"]?[a-z])\x1b\\",  # capabilities and settings
    rf"{_SIXEL}{_SIXELS}\x1b\\",
    rf"_G(?:(?:t=d|[a-su-zA-Z]=-?\w++)(?:,|(?=[;\x1b])))*+(?:;{_BASE64})?\x1b\\",  # kitty's picture, but from no file
)
_CONTROL = r"\[[0-?]{,256}+[ -/]{,4}+"
# Of those that end in t, only the questions of size and the stack of titles leave the window alone. The others here
# print, sum up what the screen holds, and switch the Linux console.
_HARMLESS = "|".join(
    (
        rf"{_CONTROL}(?:[@-\\^-hj-su-xz-~]|(?<!\*)y)",
        r"\[(?:1[468]|2[23])(?:;\d{1,2}){,2}t",
        r"[6-9=>DEHM-Ocg]|[()*+#][0-~]",
    )
)
_PALETTE = r"\](?:R|P[\da-fA-F]{7})"  # the Linux console's, which has no terminator
_OPEN_STRING = rf"(?!{_PALETTE})[\]P_^Xk]{_TEXT}*+"
_BEGUN = rf"(?:(?:{_SIXEL}{_SIXELS}|{_OPEN_STRING})\x1b?|{_CONTROL}|[ -/]{{,4}})\Z"
_ANY = rf"{_PALETTE}|{_OPEN_STRING}(?:\a|\x1b\\)?|{_CONTROL}[@-~]?|[ -/]*+[0-~]?"
_TO_JUDGE = re.compile(rf"\x1b(?!{_HARMLESS})(?:(?P<passes>{'|'.join(_STRINGS)})|(?P<begun>{_BEGUN})|{_ANY})", re.A)
_STRAY = re.compile(r"[\x05\x80-\x9f\udc80-\udc9f]")  # the answerback, and the one-character forms of sequences
_ONLY_TEXT = re.compile(f"{_TEXT}*+")
_SIXEL_START, _ONLY_SIXELS = re.compile(rf"\x1b{_SIXEL}", re.A), re.compile(_SIXELS)
_COPY = re.compile(rf"\x1b\]52;\w*+;({_BASE64})(?:\a|\x1b\\)", re.A)
_SHORT = 1024


class EscapeFilter:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._held: list[str] = []  # a sequence that has begun
        self._held_size = 0
        self._copied = ""

    def feed(self, data: bytes) -> bytes:
        text = _STRAY.sub("", self._decode(data))
        if self._held_size > _SHORT and self._goes_on(text):
            self._hold(text)  # a long one is not read again for each of its parts
            return b""
        text, self._held, self._held_size = "".join((*self._held, text)), [], 0
        return _TO_JUDGE.sub(self._judge, text).encode(errors="surrogateescape")

    def take_copied(self) -> str:
        """What the box last wanted on the clipboard."""
        encoded, self._copied = self._copied, ""
        try:
            return binascii.a2b_base64(encoded).decode(errors="replace")
        except ValueError:
            return ""

    def _goes_on(self, text: str) -> bool:
        is_picture = _SIXEL_START.match(self._held[0], 0, _SHORT)
        is_body = _ONLY_TEXT.fullmatch(text) or (is_picture and _ONLY_SIXELS.fullmatch(text))
        return bool(is_body) and not self._held[-1].endswith("\x1b")

    def _judge(self, sequence: re.Match[str]) -> str:
        if sequence["passes"]:
            return sequence[0]
        if sequence["begun"] is not None:
            self._hold(sequence[0])
        elif copy := _COPY.fullmatch(sequence[0]):
            self._copied = copy[1]
        return ""

    def _hold(self, text: str) -> None:
        self._held.append(text)
        self._held_size += len(text)
        if self._held_size > MAX_SEQUENCE:
            self._held, self._held_size = ["\x1b^"], 2  # the rest goes on as a kind that never passes
