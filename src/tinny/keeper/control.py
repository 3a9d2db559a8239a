"""The sockets by which other tinny commands reach running keepers. One that is not meant answers `other`.

reload STATE    take up the allowed hosts of that project or workspace; an empty STATE means every box
ports QUESTION  see `tinny.keeper.port_calls`
vacate FOLDER   another command wants that draft; `ok` if the box is about to end
"""

from __future__ import annotations

import _socket
import os

from tinny.base.address import Address
from tinny.base.files import list_folder, make_folder, remove_file
from tinny.base.paths import state_path
from tinny.guest.wire import Wire

_ANSWER_SECONDS = 5


class ControlSocket:
    """A keeper's entry among the running ones. A socket that refuses a connection is a dead keeper's."""

    def __init__(self) -> None:
        folder, name = make_folder(state_path("keepers")), os.urandom(8).hex()
        self._path = f"{folder}/{name}"
        self.listener = _socket.socket(_socket.AF_UNIX)
        with Address(f"{folder}/.{name}") as address:
            self.listener.bind(address)
        self.listener.listen(_socket.SOMAXCONN)
        os.rename(f"{folder}/.{name}", self._path)  # only now, or it could be taken for a dead one

    def accept(self) -> Wire:
        wire = Wire(self.listener._accept()[0])  # type: ignore[attr-defined]
        wire.socket.settimeout(_ANSWER_SECONDS)
        return wire

    def close(self) -> None:
        remove_file(self._path)
        self.listener.close()


def connect_to(path: str, seconds: float) -> Wire:
    """`seconds` stays its timeout. Raises OSError if nothing listens there."""
    wire = Wire(_socket.socket(_socket.AF_UNIX).detach())
    try:
        wire.socket.settimeout(seconds)
        with Address(path) as address:
            wire.socket.connect(address)
    except OSError:
        wire.close()
        raise
    return wire


def tell_keepers(*fields: str) -> list[list[str]]:
    """Send one message to every running keeper, and return the replies."""
    replies = []
    folder = state_path("keepers")
    for name in list_folder(folder):
        if name.startswith("."):
            continue
        try:
            replies.append(_tell(f"{folder}/{name}", fields))
        except ConnectionRefusedError:
            remove_file(f"{folder}/{name}")
        except OSError:
            continue  # it is ending, or suspended and will read the message when it wakes
    return replies


def _tell(path: str, fields: tuple[str, ...]) -> list[str]:
    wire = connect_to(path, _ANSWER_SECONDS)
    try:
        wire.send(*fields)
        return [os.fsdecode(field) for field in wire.receive()[0]]
    finally:
        wire.close()
