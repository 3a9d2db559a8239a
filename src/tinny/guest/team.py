"""The command with which a resident lists and messages the members of its team."""

from __future__ import annotations

import sys

from tinny.guest.service import call

_USAGE = """usage: tinny-team list                 the members, and what each is doing
       tinny-team send NAME [TEXT...]  message one; without TEXT, standard input is sent
       tinny-team all [TEXT...]        message all the others"""
_MAX_READ = 1 << 17  # the keeper refuses less, and says how much it takes


def main() -> None:
    verb, *words = sys.argv[1:] or [""]
    if verb in ("-h", "--help", "help"):
        answer = _USAGE
    elif verb == "list" and not words:
        answer = call("team", {"do": "list"})
    elif verb == "send" and words:
        answer = call("team", {"do": "send", "to": words[0], "text": _text(words[1:])})
    elif verb == "all":
        answer = call("team", {"do": "all", "text": _text(words)})
    else:
        sys.exit(_USAGE)
    sys.stdout.buffer.write(f"{answer}\n".encode(errors="replace"))


def _text(words: list[str]) -> str:
    return " ".join(words) if words else sys.stdin.buffer.read(_MAX_READ).decode("utf-8-sig", "replace")
