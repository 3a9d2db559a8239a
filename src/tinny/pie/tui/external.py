"""Editing the prompt in the user's own editor."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile

from tinny.base.files import read_text
from tinny.base.problem import Problem


def edited(text: str, configured: object) -> str:
    command = configured or os.environ.get("VISUAL") or os.environ.get("EDITOR")
    command = command or ("nano" if shutil.which("nano") else "vi")
    with tempfile.TemporaryDirectory(prefix="pie-") as folder:
        with open(path := os.path.join(folder, "prompt.md"), "w", encoding="utf-8") as file:
            file.write(text)
        if status := subprocess.run(["sh", "-c", f'{command} "$1"', "sh", path]).returncode:
            message = f"{command} " + ("was not found" if status == 127 else f"ended with status {status}")
            raise Problem("editor_failed", f"{message}, so the text is as it was", fix="set externalEditor or EDITOR")
        return (read_text(path) or "").removesuffix("\n")
