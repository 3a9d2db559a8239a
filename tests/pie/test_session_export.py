"""Exports: a page in which all text stays text, and a branch as JSONL."""

from html.parser import HTMLParser
from pathlib import Path

import pytest

from support.conversation import add, call, reply, result, system, texts, tool, user
from tinny.base.problem import Problem
from tinny.pie.session.export import export_html, export_jsonl
from tinny.pie.session.file import Session
from tinny.pie.session.page import page

MARKUP = "\"'></pre></title><script>alert(1)</script><img src=x onerror=alert(1)>[a](javascript:b)&amp;"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.shape, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.shape.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def saying(text):
    """A session with `text` in every field that is shown."""
    session = Session({"id": text, "cwd": text, "timestamp": text})
    first = session.append("model_change", id=text, provider=text, modelId=text)["id"]
    pictures = [{"type": "image", "mimeType": kind, "data": text} for kind in ("image/png", text)]
    add(
        session,
        system(sections={text: text}, toolsAdded=[tool(text, text)]),
        user(f"{text}\n```sh\n{text}\n```"),
        reply([{"type": "thinking", "thinking": text}, *pictures, {"type": text}], model=text, errorMessage=text),
        call(text, **{text: [text]}),
        result(text * 900, toolName=text),
        {"role": "bashExecution", "command": text, "output": text},
        {"role": "custom", "customType": text, "content": text, "display": True},
        {"role": text},
    )
    session.append_compaction({"summary": text, "tokensBefore": 1})
    session.move_with_summary(first, {"summary": text})
    session.set_label(first, text)
    session.set_name(text)
    return session


def test_no_field_can_add_a_tag_or_an_attribute():
    marked, plain = Page(page(saying(MARKUP))), Page(page(saying("word")))
    assert marked.shape == plain.shape and "script" not in dict(marked.shape)
    assert MARKUP * 900 in marked.text and "Other branches" in marked.text


def test_exports_are_written_but_never_over_the_session(tmp_path):
    with Session.create("/", str(tmp_path)) as session:
        first, _ = add(session, user("one \ud83d\x1b"), reply("left"))
        session.move_to(first)
        add(session, reply("kept"))
        for export in (export_html, export_jsonl):
            with pytest.raises(Problem, match="the session itself"):
                export(session, session.path)
    assert "one ?\\x1b" in Path(export_html(session, str(tmp_path / "a.html"))).read_text()
    copy = Session.read(export_jsonl(session, str(tmp_path / "new/a.jsonl")))
    assert (copy.id, len(copy.entries), texts(copy.context().messages)[1]) == (session.id, 2, "kept")
