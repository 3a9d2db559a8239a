"""Tell from its path whether a request may be one to a model. Nothing here does I/O."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import unquote_to_bytes

_ENDINGS = (
    r"/(?:messages|completions?|responses|responses/compact|embeddings|interactions|api/chat|api/generate|api/embed"
    r"|alpha/search|converse|converse-stream|invoke|invoke-with-response-stream)"
    r"|:(?:(?:stream)?(?:generateContent|rawPredict)|embedContent|batchEmbedContents)"
)
_MODEL_PATH = re.compile(f"(?:{_ENDINGS})$", re.I)
_NAMING_PATH = re.compile(rf"/(?:models?|deployments)/(.{{1,300}}?)(?:/chat)?(?:{_ENDINGS})$", re.I)
# Other services have these too, so the request must also name a model.
_COMMON = re.compile(r"(?:/(?:messages|responses|interactions|invoke|api/chat|api/generate)|(?<!chat)/completions?)$")
# What these cost is in no reply that the gate could read.
_UNCOUNTABLE = re.compile(
    r"/(?:batches|(?:realtime|images|audio)/\w+|videos|fine_tuning/jobs)$|:(?:batchGenerateContent|predict\w*)$", re.I
)
# Under /api/ without a version are Anthropic's accounts and telemetry, and Ollama's housekeeping.
_FREE = re.compile(
    r"/(?:count_tokens|input_tokens|(?:de)?tokenize|moderations|cancel|files|policy|oauth/token|mcp(?:/[\w-]+)?)$"
    r"|:countTokens$|^/api/(?!v\d|paas/|coding/)"
)
_MAX_PATH = 2048


def path_of(target: bytes) -> str:
    """As a lenient server would read it."""
    path = unquote_to_bytes(target.partition(b"?")[0].partition(b"#")[0]).decode(errors="replace")
    parts = (part.partition(";")[0].strip() for part in path.replace("\\", "/").split("/"))
    return posixpath.normpath("/" + "/".join(filter(None, parts)))[-_MAX_PATH:]


def may_ask_model(path: str) -> bool:
    return bool(_MODEL_PATH.search(path))


def surely_asks_model(path: str) -> bool:
    return may_ask_model(path) and not _COMMON.search(path.lower())


def model_in(path: str) -> str:
    return found[1] if (found := _NAMING_PATH.search(path)) else ""


def is_uncountable(path: str) -> bool:
    return bool(_UNCOUNTABLE.search(path))


def is_free(target: bytes) -> bool:
    """Only in its plain spelling, as a server may read another in its own way."""
    path = path_of(target)
    return path.encode() == target.partition(b"?")[0] and bool(_FREE.search(path))
