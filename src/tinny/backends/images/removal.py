"""Ask an engine about an image that tinny has built, and take it away."""

from __future__ import annotations

from tinny.backends.engine import Engine
from tinny.backends.images.ledger import Built, forget

_MISSING = (b"no such image", b"not known", b"not found")


def has_image(engine: Engine, built: Built) -> bool:
    result = engine.attempt("image", "inspect", built.name)
    if result.returncode and not any(sign in result.stderr.lower() for sign in _MISSING):
        raise engine.failure("image inspect", result.stderr)
    return result.returncode == 0


def remove_image(built: Built) -> None:
    """By its name and without force, so it stays if the user has a container on it, or has given it a name too."""
    engine = Engine(built.engine)
    if has_image(engine, built):
        engine.call("image", "rm", built.name)
    forget(built)
