"""Put text on the user's clipboard or into a gist, with the user's own programs."""

import base64
import os
import re
import shutil
import subprocess
from collections.abc import Mapping

from tinny.base.problem import Problem

_COPY_SECONDS, _GIST_SECONDS = 5, 120
# Each with the variable that says it has a display to talk to.
_COPIERS = (
    ("HOME", "pbcopy"),
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("TERMUX_VERSION", "termux-clipboard-set"),
)
SHARE_WARNING = (
    "Anyone with the link can read it: prompts, replies, commands, their output, and any secret that they showed."
)


def copy_text(text: str, terminal: int, env: Mapping[str, str]) -> str:
    """Return what to tell the user. With no program for it, or over SSH, the terminal is asked."""
    data = text.encode(errors="replace")
    for variable, command in () if env.get("SSH_CONNECTION") else _COPIERS:
        name, *words = command.split()
        if env.get(variable) and (program := shutil.which(name, path=env.get("PATH"))):
            try:
                # No pipes for output: these programs leave a child that serves the clipboard.
                _run([program, *words], env, _COPY_SECONDS, data, subprocess.DEVNULL).check_returncode()
                return "Copied to the clipboard"
            except (OSError, subprocess.SubprocessError):
                continue
    with open(terminal, "wb", closefd=False) as screen:
        screen.write(b"\x1b]52;c;" + base64.b64encode(data) + b"\x07")
    return "Copied to the clipboard, if your terminal allows that (OSC 52)"


def find_gh(env: Mapping[str, str]) -> str:
    if not (program := shutil.which("gh", path=env.get("PATH"))):
        raise Problem("program_missing", "sharing needs GitHub's gh", fix="install it and run `gh auth login`")
    return program


def make_gist(path: str, env: Mapping[str, str]) -> str:
    """Upload the file as a secret gist, and return its address."""
    fix = "check `gh auth status`, or use /export"
    try:
        done = _run([find_gh(env), "gist", "create", "--public=false", path], env, _GIST_SECONDS, b"", subprocess.PIPE)
    except (OSError, subprocess.SubprocessError) as error:
        raise Problem("share_failed", f"gh did not finish: {error}", fix=fix) from None
    if done.returncode or not (address := re.search(rb"https?://[\w./:-]+", done.stdout)):
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise Problem("share_failed", f"gh made no gist: {said}", fix=fix)
    return address[0].decode()


def _run(
    argv: list[str], env: Mapping[str, str], seconds: int, data: bytes, output: int
) -> subprocess.CompletedProcess[bytes]:
    """Not in the project, whose repository gh would open."""
    return subprocess.run(
        argv, input=data, stdout=output, stderr=output, cwd=os.sep, env=env, timeout=seconds, start_new_session=True
    )
