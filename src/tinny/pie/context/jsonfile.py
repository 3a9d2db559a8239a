"""Read and change a JSON object in one of Pi's files, taking turns with a running Pi."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator

from tinny.base.files import make_folder, read_text, write_atomic
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.settings import check_characters, parse_json
from tinny.pie.messages import Json

STALE_SECONDS = 10  # Pi takes over a lock of this age, too
WAIT_SECONDS = 2


def read_object(path: str) -> Json:
    """Empty if the file is missing or blank."""
    text = read_text(path) or ""
    try:
        value = parse_json(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Problem("bad_json", f"{path} is not valid JSON: {error}", fix="correct it", status=BAD_INPUT) from None
    if not isinstance(value, dict):
        raise Problem("bad_json", f"{path} does not hold a JSON object", fix="write it as {...}", status=BAD_INPUT)
    check_characters(value, path)
    return value


def package_json(folder: str) -> Json:
    """As in Pi, a malformed one counts as none."""
    try:
        return read_object(f"{folder}/package.json")
    except Problem:
        return {}


def change_object(path: str, change: Callable[[Json], None]) -> None:
    """Apply `change` to what the file holds now. A malformed file is refused, never overwritten."""
    try:
        with _locked(path):
            value = read_object(path)
            change(value)
            target = os.path.realpath(path)  # it is often a link into the user's dotfiles
            mode = os.stat(target).st_mode & 0o777 if os.path.exists(target) else 0o600
            text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
            write_atomic(target, text.encode(errors="backslashreplace"), mode=mode)
    except OSError as error:
        raise Problem("file_unwritable", f"cannot write {path}: {error.strerror}", fix="make it writable") from None


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Pi's lock is a folder beside the file, so a kernel lock would not keep Pi out."""
    lock, deadline = f"{path}.lock", time.monotonic() + WAIT_SECONDS
    make_folder(os.path.dirname(path))
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise Problem("file_locked", f"another program holds {lock}", fix="try again in a moment") from None
            with contextlib.suppress(FileNotFoundError):
                if time.time() - os.stat(lock).st_mtime > STALE_SECONDS:
                    os.rmdir(lock)
            time.sleep(0.02)
    try:
        yield
    finally:
        os.rmdir(lock)
