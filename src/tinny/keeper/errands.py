"""What pie in a box may ask of the host. Any program there can ask, so only the user's answer here makes it happen."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence

from tinny.base.desktop import SHARE_WARNING, copy_text, find_gh, make_gist
from tinny.base.errands import MAX_BYTES, frame
from tinny.base.files import make_folder, remove_file, write_atomic
from tinny.base.paths import state_path
from tinny.base.problem import Problem
from tinny.base.text import count, printable, size_text
from tinny.host.pi import Provider
from tinny.host.pi_saved_keys import key_file, saved_providers
from tinny.host.programs import program_folders
from tinny.keeper.dialog import Declined, Dialog
from tinny.plan.pi import provider_hosts

_PREVIEW_LINES, _PREVIEW_WIDTH = 8, 72


def answer(word: str, text: str, dialog: Dialog, providers: Sequence[Provider]) -> bytes:
    """`providers` are those for which this box would be given a saved key. A refusal reads `CAUSE; FIX`."""
    try:
        match word:
            case "hello":
                return frame("ok")
            case "keys":
                return frame("ok", "\n".join(each.name for each in providers if each.name in saved_providers()))
            case "login":
                return frame("ok", _login(dialog, _named(text, providers)))
            case "logout":
                return frame("ok", _logout(dialog, _named(text, providers)))
            case "copy":
                return frame("ok", _copy(dialog, text))
            case "share":
                return frame("ok", _share(dialog, text))
        return frame("no", f"tinny knows no such request; send a known one of at most {size_text(MAX_BYTES)}")
    except Declined:
        return frame("no")
    except OSError as error:
        return frame("no", f"It failed on the host: {error.strerror}; see `tinny doctor`")
    except Problem as problem:
        return frame("no", f"{problem.message}; {problem.fix}")


def offer_copy(text: str, dialog: Dialog) -> bool:
    """For a program that asked the terminal itself to copy `text`. Whether the user agreed."""
    try:
        return bool(_copy(dialog, text))
    except Declined:
        return False


def _named(name: str, providers: Sequence[Provider]) -> Provider:
    if not providers:
        fix = "name the key's variable in the workspace's `host.env`"
        raise Problem("isolated", "this box's agent profile is isolated, so it gets no saved key", fix=fix)
    if not (provider := next((each for each in providers if each.name == name), None)):
        raise Problem("provider_unknown", "the host knows no such provider", fix="add it to the host's models.json")
    return provider


def _login(dialog: Dialog, provider: Provider) -> str:
    name = provider.name
    if not (hosts := provider_hosts(provider, os.environ)):
        fix = "set its address on the host, in its variable or in models.json"
        raise Problem("provider_unplaced", f"tinny does not know where {name} is", fix=fix)
    replaces = name in saved_providers()
    with dialog:
        key = dialog.line(
            f"The box asks you to log in to {name}.",
            f"The key stays on the host, and is sent only to {', '.join(map(str, hosts))}.",
            "A box can imitate this screen, but not your mark, which is always the same.",
            "",
            "API key (Escape cancels): ",
            secret=True,
        )
    if not key:
        raise Declined
    write_atomic(key_file(name), key)
    if replaces:
        return f"Replaced the key for {name}. A box that had the old one uses it at once; others from their next start"
    return f"Saved the key for {name} on the host. It works from the box's next start: quit, and run `tinny pie -c`"


def _logout(dialog: Dialog, provider: Provider) -> str:
    if provider.name not in saved_providers():
        raise Problem("key_missing", f"tinny has saved no key for {provider.name}", fix="log out where you logged in")
    _agree(dialog, f"The box asks to remove the key that tinny has saved for {provider.name}.", "Remove it?")
    remove_file(key_file(provider.name))
    return f"Removed the key for {provider.name}. No box can use it any more"


def _copy(dialog: Dialog, text: str) -> str:
    # Pasted into a terminal, a control character could end the paste and run what follows.
    lines = ["".join(c for c in line if c == "\t" or not _is_control(c)) for line in text.split("\n")]
    preview = [printable(line[:_PREVIEW_WIDTH].expandtabs(4)) for line in lines[:_PREVIEW_LINES]]
    heading = f"The box asks to copy {count(len(lines), 'line')} ({count(len(text), 'character')}) that start:"
    _agree(dialog, heading, "", *(f"  | {line[:_PREVIEW_WIDTH]}" for line in preview), "", "Put it on your clipboard?")
    return copy_text("\n".join(lines), dialog.terminal, _environment())


def _share(dialog: Dialog, page: str) -> str:
    find_gh(env := _environment())
    with tempfile.TemporaryDirectory(dir=make_folder(state_path("sharing"))) as folder, dialog:
        write_atomic(path := f"{folder}/session.html", page, durable=False)
        heading = f"The box asks to upload {size_text(os.path.getsize(path))} as a secret gist, with your gh."
        if dialog.line(heading, SHARE_WARNING, f"It is in {path}", "", "Type yes to upload it: ").lower() != "yes":
            raise Declined
        dialog.show("", "Uploading...")
        return make_gist(path, env)


def _agree(dialog: Dialog, *lines: str) -> None:
    with dialog:
        if dialog.key(*lines[:-1], f"{lines[-1]} [y/N] ") not in (b"y", b"Y"):
            raise Declined


def _is_control(character: str) -> bool:
    return character < " " or "\x7f" <= character <= "\x9f"


def _environment() -> Mapping[str, str]:
    return os.environ | {"PATH": ":".join(program_folders()), "PWD": "/"}
