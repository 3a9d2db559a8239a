"""Recognise credentials in another program's settings. In doubt, it is one."""

import re

Span = tuple[int, int]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORDS = frozenset(
    "apikey auth authorization authtoken bearer cookie credential credentials dsn jwt key pass passphrase passwd "
    "password pat pgpassword pw pwd secret sig signature token webhook".split()
)
_VALUE = r"""([^\s"'&$<{\\][^\s"'&\\]*+)"""
_NAMED = re.compile(
    rf"""(?<![\w-])(?=(--[\w-]++[ =]|[\w-]++\\?["']?[=:]) *+\\?["']?(?:(?i:bearer|basic|token) )?+{_VALUE})"""
)
_SHAPES = (
    re.compile(r"://[^\s/:@]*+:([^\s/]+)@"),
    re.compile(r"https?://([^\s/:@]++)@"),
    re.compile(r"(?:^|\s)(?:-u|--user) ?[^\s:]++:(?!/)" + _VALUE),
    re.compile(r"\bBearer ([\w.~+/=-]{8,})"),
    re.compile(r"hooks\.slack\.com/\w+/([\w/]+)"),
    re.compile(r"/webhooks?/([\w/-]{20,})"),
    re.compile(r"(?<![\w-])((?:sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox.-|hf_|AKIA|AIza|eyJ)[\w.-]{16,})"),
)
_LONG_RUN = re.compile(r"[A-Za-z0-9_+-]{20,}=*")
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}|(?:[0-9]++[A-Za-z]++){3}|(?:[a-z][A-Z][A-Za-z0-9]?){5}")
_PLAIN = re.compile(r"[0-9.]{0,10}|[A-Za-z0-9]{0,12}(?:[-_.,/:@][A-Za-z0-9]{1,12})*|[~.]?/[\w./:@ -]*|\w+://\S+")


def is_secret_name(name: str) -> bool:
    """`apiKey` and `--access-token` are; `token_limit` and `author` are not."""
    words = _WORD.findall(name)
    return bool(words) and words[-1].lower() in _SECRET_WORDS


def is_plain(name: str, value: str) -> bool:
    """Whether a variable or header is clearly no credential: a number, word, path or URL under a harmless name."""
    if value.lower() in ("", "0", "1", "true", "false"):
        return True
    named = any(word.lower() in _SECRET_WORDS for word in _WORD.findall(name))
    return not named and bool(_PLAIN.fullmatch(value)) and not credential_spans(value, wary=True)


def credential_spans(text: str, *, wary: bool) -> list[Span]:
    """Where a command line or URL holds credentials, in order. `wary` also counts whatever looks random."""
    spans = [found.span(1) for shape in _SHAPES for found in shape.finditer(text) if found[1][0] not in "${"]
    spans += [found.span(2) for found in _NAMED.finditer(text) if is_secret_name(found[1])]
    if wary:
        spans += [found.span() for found in _LONG_RUN.finditer(text) if _RANDOM.search(found[0])]
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
