"""The API keys that were typed for pie's `/login` in a box: a file for each provider, in tinny's state."""

from urllib.parse import quote, unquote

from tinny.base.files import list_folder
from tinny.base.paths import state_path

_SUFFIX = ".key"


def keys_folder() -> str:
    return state_path("pi-keys-1")


def key_file(provider: str) -> str:
    return f"{keys_folder()}/{quote(provider, safe='')}{_SUFFIX}"


def saved_providers() -> list[str]:
    return [unquote(name.removesuffix(_SUFFIX)) for name in list_folder(keys_folder()) if name.endswith(_SUFFIX)]
