"""A session as one HTML page that runs and loads nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from tinny.pie.messages import Json
from tinny.pie.session.entries import Entry, message_of
from tinny.pie.session.file import Session
from tinny.pie.session.stats import session_stats
from tinny.pie.session.transcript import shell_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --tint: #8881 }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 54rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.1rem; margin: 0 }
h3, header p, .note, summary { font-size: .85rem; opacity: .75; margin: 0 } time { font-weight: normal; float: right }
article { border-left: 3px solid var(--line); margin: 1rem 0; padding: .3rem .8rem }
.user { border-color: #38d; background: #38d1 } .assistant { border-color: #3a6 } .failed { border-color: #d44 }
.text, pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .3rem 0; unicode-bidi: plaintext }
pre, code { font: .85rem/1.4 ui-monospace, monospace; background: var(--tint) } pre { padding: .5rem }
summary { cursor: pointer } img { max-width: 100% } mark { padding: 0 .3rem } section { margin-top: 2rem }
"""
_TITLES = {
    "user": "User",
    "system": "System prompt and tools",
    "bashExecution": "Command",
    "compactionSummary": "Summary of the conversation so far",
    "branchSummary": "Summary of another branch",
}
_FOLD_CHARACTERS = 800
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def page(session: Session) -> str:
    """The current branch, and below it the entries of all others."""
    stats, branch = session_stats(session), session.branch()
    title = _plain(session.name or f"Session {session.id}")
    facts = (
        f"{session.cwd} · {session.header.get('timestamp', '')} · {stats['totalMessages']} messages · "
        f"{stats['tokens']['total']:,} tokens · ${stats['cost']:.4f}"
    )
    current = {entry["id"] for entry in branch}
    others = [entry for entry in session.entries if entry["id"] not in current]
    return "\n".join(
        (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title><style>{_STYLE}</style>",
            f"<header><h1>{title}</h1><p>{_plain(facts)}</p></header><main>",
            *_articles(session, branch),
            *(("<section><h2>Other branches</h2>", *_articles(session, others), "</section>") if others else ()),
            "</main></html>\n",
        )
    )


def _articles(session: Session, entries: list[Entry]) -> Iterator[str]:
    before = None
    for entry in entries:
        if (parent := entry.get("parentId")) != before and parent:
            yield f'<p class="note"><a href="#e-{_plain(parent)}">A branch from an earlier point</a></p>'
        before = entry["id"]
        anchor = f'id="e-{_plain(entry["id"])}"'
        label = f" <mark>{_plain(session.labels[before]['label'])}</mark>" if before in session.labels else ""
        message = message_of(entry)
        if message is None or message.get("display") is False:
            yield f"<div {anchor}>{_note(entry)}{label}</div>"
            continue
        role = message["role"]
        failed = message.get("isError") or message.get("errorMessage")
        style = "failed" if failed else role if role in ("user", "assistant") else "other"
        when = _plain(str(entry.get("timestamp", ""))[:19].replace("T", " "))
        heading = f"<h3>{_plain(_title(message))}{label}<time>{when}</time></h3>"
        yield f'<article {anchor} class="{style}">{heading}{"".join(_body(message))}</article>'


def _note(entry: Entry) -> str:
    if entry["type"] == "model_change":
        text = f"Model: {entry.get('provider')}/{entry.get('modelId')}"
    elif entry["type"] == "thinking_level_change":
        text = f"Thinking: {entry.get('thinkingLevel')}"
    else:
        return ""
    return f'<p class="note">{_plain(text)}</p>'


def _title(message: Json) -> str:
    if message["role"] == "assistant":
        return f"Assistant · {message.get('model', '')}"
    if message["role"] == "toolResult":
        return f"{'Error' if message.get('isError') else 'Result'} of {message.get('toolName', '')}"
    return str(_TITLES.get(message["role"]) or message.get("customType") or message["role"])


def _body(message: Any) -> Iterator[str]:
    role, content = message["role"], message.get("content") or message.get("summary") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for block in blocks:
        yield _block(block, verbatim=role == "toolResult")
    if role == "bashExecution":
        yield _verbatim(shell_text(message))
    elif role == "system":
        sections = (message.get("sections") or {}).items()
        parts = [f"[{name} removed]" if text is None else text for name, text in sections]
        parts += [f"Tool {tool['name']}: {tool.get('description')}" for tool in message.get("toolsAdded") or ()]
        parts += [f"Tool {tool['name']} removed" for tool in message.get("toolsRemoved") or ()]
        yield _folded("Show", _pre("\n\n".join(parts)))
    if error := message.get("errorMessage"):
        yield _pre(error)


def _block(block: Json, *, verbatim: bool) -> str:
    kind = block.get("type")
    if kind == "text":
        return (_verbatim if verbatim else _prose)(str(block.get("text", "")))
    if kind == "thinking":
        return _folded("Thinking", _prose(str(block.get("thinking", ""))))
    if kind == "image" and block.get("mimeType") in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        return f'<img alt="An attached image" src="data:{block["mimeType"]};base64,{_plain(block.get("data"))}">'
    if kind == "toolCall" and isinstance(arguments := block.get("arguments"), dict):
        lines = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)}"
            for name, value in arguments.items()
        )
        return f'<p class="note">Calls <b>{_plain(block.get("name"))}</b></p>' + _verbatim("\n".join(lines))
    return _folded(str(kind), _pre(json.dumps(block, indent=2, ensure_ascii=False)))


def _prose(text: str) -> str:
    """Fenced code is set apart. No other Markdown is interpreted, so nothing becomes a link or a tag."""
    parts = re.split(r"^```[\w+-]*[ \t\r]*$\n?", text, flags=re.MULTILINE)
    return "".join(
        _pre(part.rstrip("\n")) if index % 2 else f'<div class="text">{_plain(part.strip())}</div>'
        for index, part in enumerate(parts)
        if part.strip()
    )


def _verbatim(text: str) -> str:
    return _folded(f"{text[:100]} …", _pre(text)) if len(text) > _FOLD_CHARACTERS else _pre(text)


def _folded(summary: str, markup: str) -> str:
    return f"<details><summary>{_plain(summary)}</summary>{markup}</details>"


def _pre(text: str) -> str:
    return f"<pre>{_plain(text)}</pre>"


def _plain(value: object) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], escape(str(value)))
