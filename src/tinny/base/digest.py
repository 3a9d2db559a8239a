"""Content hashes. `hashlib` would load OpenSSL on every start."""

import os
from _blake2 import blake2b


def digest(data: bytes | str, size: int = 16) -> str:
    return blake2b(os.fsencode(data), digest_size=size).hexdigest()


def folder_name(path: str) -> str:
    """A readable file name that stands for one absolute path."""
    label = "".join(c if c.isascii() and c.isalnum() else "-" for c in os.path.basename(path))
    return f"{label[:32]}-{digest(path, 8)}"
