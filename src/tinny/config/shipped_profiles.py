"""The container profiles that come with tinny, and how to tell an installed one from one that the user has edited."""

from __future__ import annotations

from tinny.base.digest import digest
from tinny.base.files import list_folder, read_text
from tinny.base.paths import package_path

_HEADER = "# This profile is managed by tinny, which updates it until you edit it. Digest: {}\n"


def shipped_profiles() -> dict[str, str]:
    """By name, the text to install."""
    folder = package_path("config", "data", "profiles")
    return {
        file.removesuffix(".yaml"): with_header(read_text(f"{folder}/{file}") or "") for file in list_folder(folder)
    }


def with_header(body: str) -> str:
    return _HEADER.format(digest(body, 8)) + body


def is_unedited(text: str) -> bool:
    """Whether some version of tinny wrote exactly this. Git and editors change line endings unasked."""
    text = text.replace("\r\n", "\n")
    return text == with_header(text.partition("\n")[2])
