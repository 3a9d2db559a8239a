"""apt's sources for a box, which can download packages but not install them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tinny.base.files import list_folder
from tinny.config.endpoint import endpoint_of

if TYPE_CHECKING:
    from tinny.host.package_settings import Reader

_COMMENT = re.compile(r"(?m)^[ \t]*#.*\n?|[ \t]+#.*")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_URL = re.compile(r"(https?://)(\S+)")
_KEYRING = re.compile(r"(?<=[\s=,:])/etc/[^\s,\]]+")
_ENTRY = re.compile(r"(?im)^\s*(?:deb(?:-src)?\s|types:)")


def apt_files(host: Reader, folder: str = "/etc/apt") -> dict[str, str]:
    """The content of each file for the box's /etc/apt, by its path."""

    def without_token(url: re.Match[str]) -> str:
        endpoint = endpoint_of(url[0])
        return url[1] + host.findings.address("apt", endpoint, url[2]) if endpoint else url[0]

    names = list_folder(host.watch(f"{folder}/sources.list.d"))
    files, uses_common_keys = {}, False
    for name in ("sources.list", *(f"sources.list.d/{name}" for name in names if name.endswith((".list", ".sources")))):
        try:
            text = _URL.sub(without_token, _LOGIN.sub("", _COMMENT.sub("", host.text(f"{folder}/{name}"))))
        except ValueError:
            continue
        if entries := len(_ENTRY.findall(text)):
            uses_common_keys |= text.lower().count("signed-by") < entries
            files[f"/etc/apt/{name}"] = _KEYRING.sub(lambda key: host.share(key[0], "apt") or key[0], text)
    if files:
        places = {"trusted": "trusted.gpg", "trustedparts": "trusted.gpg.d"} if uses_common_keys else {}
        shared = {option: host.share(f"{folder}/{name}", "apt") for option, name in places.items()}
        files["/etc/apt/apt.conf.d/10keys"] = "".join(
            f'Dir::Etc::{o} "{path}";\n' for o, path in shared.items() if path
        )
    return files
