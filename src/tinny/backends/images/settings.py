"""The host's proxy, CAs and mirrors, as the shell code that `scripts/step.sh` runs before each step of a build."""

from __future__ import annotations

import base64
import os
import platform
import re
from collections.abc import Mapping
from shlex import join
from urllib.parse import quote, unquote

from tinny.base.record import Record
from tinny.host.package_keys import reveal_package
from tinny.host.packages import Packages, look_packages
from tinny.plan.gate import BUNDLE_VARIABLES

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "ftp_proxy", "no_proxy")
_TELLING = 12  # a shorter password is looked for only in an address, since any file may hold it by chance


class Settings(Record):
    code: str
    proxies: dict[str, str]  # for an engine that pulls the base itself
    secrets: tuple[str, ...]  # in each spelling, longest first

    def hide(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, ":***@" if secret.endswith("@") else "***")
        return text


def look_settings() -> Settings:
    packages = look_packages(os.environ)
    keys = {key.placeholder: reveal_package(key.source) for key in packages.keys}
    system = platform.freedesktop_os_release() if packages.apt and os.path.exists("/etc/os-release") else {}
    return settings_of(os.environ, packages, keys, system)


def settings_of(
    environ: Mapping[str, str], packages: Packages, keys: Mapping[str, str], system: Mapping[str, str]
) -> Settings:
    """`keys` has the real value for each placeholder, and `system` is the host's os-release."""
    proxies = {
        spelling: value
        for name in _PROXIES
        for spelling in (name, name.upper())
        if (value := environ.get(name) or environ.get(name.upper()))
    }
    logins = [url.split("://")[-1].rpartition("@")[0] for url in proxies.values()]
    passwords = {*keys.values(), *(unquote(login.partition(":")[2] or login) for login in logins)}
    spellings = {each for password in passwords for each in (password, quote(password, safe=""))}
    spellings |= {login.partition(":")[2] for login in logins}
    secrets = {each if len(each) >= _TELLING else f":{each}@" for each in spellings if each and "\n" not in each}
    # A setting that names a file of the host's is of no use in a build.
    places = [target for _, target, _ in packages.mounts]
    variables = {name: value for name, value, _ in packages.variables if not any(p in value for p in places)}
    variables = {name: _revealed(value, keys, secrets) for name, value in variables.items()}
    files = {path: _revealed(_without(places, text), keys, secrets) for path, text in packages.files if text}
    exports = proxies | variables | _apt_mirror(dict(packages.apt), system)
    lines = [
        join(["tinny_trust", *BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS"]),
        *(join(["export", f"{name}={value}"]) for name, value in exports.items() if name.isidentifier()),
        *(join(["tinny_offer", *file]) for file in files.items()),
        *([join(["printf", r"%s\n", *sorted(secrets)]) + ' >"$tinny_private/secrets"'] if secrets else []),
    ]
    return Settings("\n".join(lines), proxies, tuple(sorted(secrets, key=len, reverse=True)))


def _without(places: list[str], text: str) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if not any(place in line for place in places))


def _revealed(text: str, keys: Mapping[str, str], secrets: set[str]) -> str:
    """A build has no gate to put the keys in. Their spellings in Base64 are added to `secrets`."""

    def encoded(word: re.Match[str]) -> str:
        plain = base64.b64decode(word[0]).decode("latin-1")
        for placeholder, value in keys.items():
            if placeholder in plain:
                login = plain.encode("latin-1").replace(placeholder.encode(), value.encode())
                secrets.add(real := base64.b64encode(login).decode())
                return real
        return word[0]

    text = re.sub(r"(?<![\w+/])(?:[A-Za-z0-9+/]{4}){10,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", encoded, text)
    for placeholder, value in keys.items():
        text = re.sub(rf"{placeholder}(?=(:[\w-]*)?@)", quote(value, safe=""), text).replace(placeholder, value)
    return text


def _apt_mirror(files: Mapping[str, str], system: Mapping[str, str]) -> dict[str, str]:
    """Where the host gets its own distribution's main archive. It serves a base of that distribution, of any age."""
    name, release = system.get("ID", ""), system.get("VERSION_CODENAME")
    entries = [
        entry
        for path, text in files.items()
        for entry in (re.split(r"\n\s*\n", text) if path.endswith(".sources") else text.splitlines())
    ]
    for entry in entries:
        is_own = "signed-by" not in entry.lower() or f"{name}-archive-keyring" in entry
        url = re.search(r"(?<!\S)https?://[\w.:/~%+-]+(?!\S)", entry)
        if url and is_own and {release, "main"} <= set(entry.split()) and not re.search(r"(?i)enabled:\s*no", entry):
            return {"TINNY_APT_SYSTEM": name, "TINNY_APT_MIRROR": url[0]}
    return {}
