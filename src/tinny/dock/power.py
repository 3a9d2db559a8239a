"""Turn a resident on and off, and speak to it while it is on."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tinny.dock.manifest import Manifest  # type: ignore[import-untyped,import-not-found,unused-ignore]


def create(manifest: Manifest) -> None:
    """Start a new resident. It saves its manifest, with the session, once its agent is ready: a failure leaves none."""
    raise NotImplementedError


def wake(name: str) -> bool:
    """Start it if it is off, and tell whether it was. One that is on looks again at its queue and its caps."""
    raise NotImplementedError


def ring(name: str) -> bool:
    """Have it look again at its queue and its caps, if it is on, and tell whether it is."""
    raise NotImplementedError


def halt(name: str) -> bool:
    """Returns when its process and all in its box have ended, and tells whether it was on."""
    raise NotImplementedError


def ask(name: str, request: dict[str, Any]) -> dict[str, Any]:
    """Raises its `Problem`, or `resident_off`.

    `{"do": "compact", "instructions": TEXT}` returns when that is done. `{"do": "abort"}` ends the running prompt.
    `{"do": "answer", "text": TEXT}` answers the question in its status, and a text of None denies it.
    """
    raise NotImplementedError


def watch(name: str) -> Iterator[dict[str, Any]]:
    """Its events from now until it is off: those of the log, and `delta` (text) and `tool` (name, summary)."""
    raise NotImplementedError
