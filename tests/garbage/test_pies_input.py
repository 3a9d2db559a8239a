"""Whatever a terminal sends or a user's file holds, pie goes on or says what is wrong."""

import json
import random
import re
from collections import deque

import pytest
from prompt_toolkit.input.vt100_parser import Vt100Parser

from support.garbage import damaged, each_change
from support.pie_runs import PIE
from tinny.pie.context.markdown import fields_of
from tinny.pie.context.settings import Settings
from tinny.pie.mcp.config import read_servers
from tinny.pie.models.registry import Registry
from tinny.pie.tui.editor import Editor
from tinny.pie.tui.keymap import Keymap
from tinny.pie.tui.presses import name_of
from tinny.pie.tui.text import cells, plain
from tinny.pie.tui.themes import theme_files

ROUNDS = 200
TYPED = [
    *("a", "word ", "\t", "漢字", "e\u0301", "👩\u200d🔧", "\x7f", "\x1b", "\x1b]11;rgb:0/0/0\x07", "\x1b[<0;1;1M"),
    *(chr(code) for code in (1, 4, 5, 10, 11, 21, 23, 25, 29, 31)),
    *(f"\x1b{rest}" for rest in ("[A", "[B", "[C", "[D", "[5~", "[3~", "b", "d", "f", "y", "\x1d")),
    *("\x1b[13;2u", "\x1b[27;5;97~", "\x1b[55296u", "\x1b[999999;0u", "\x1b[0u", "\x1b[43;5u"),
]


def test_any_keys_leave_text_that_can_be_shown_and_sent(tmp_path):
    chance, keymap, presses = random.Random(1), Keymap(str(tmp_path), pytest.fail), deque()
    for _ in range(ROUNDS):
        editor, parser, width = Editor(), Vt100Parser(presses.append), chance.choice([6, 20])
        for _ in range(6):
            typed = damaged("".join(chance.choices(TYPED, k=6)).encode(), chance).decode(errors="surrogateescape")
            parser.feed_and_flush(typed)
            while presses:
                editor.press(name_of(presses.popleft(), presses), keymap)
            editor.paste(typed * chance.choice([0, 0, 1, 100]))
            for line in map(plain, editor.lines(width, 3)):
                assert cells(line) <= width and not any(c < " " or "\x7f" <= c <= "\x9f" for c in line), typed
        assert editor.text.encode() is not None


def test_any_front_matter_gives_fields_or_a_reason(here):
    chance = random.Random(1)
    starts = [b"a: {{b}}", b"? [{a: b}]\n: c", b"a: !!bool x", b"a: !!int ''", b"a: !!omap [{a: 1}, {a: 2}]", b"<<: a"]
    starts += [b"a: &x [*x]", b"a: !!timestamp x", b"a: " + b"[" * 100_000, b"%YAML 1.9\n--- a", b'a: "\\U99999999"']
    whole = b'name: a\ndescription: >\n  b\nhint: ["c", {d: 1.5}]\nwhen: 2026-01-01'
    sources = [*starts, *(damaged(whole, chance) for _ in range(ROUNDS))]
    paths = [str(here.write(f"{at}.md", b"---\n%b\n---\n" % source)) for at, source in enumerate(sources)]
    assert all(isinstance(found, dict) or path in found for path, found in fields_of(paths).items())


MODEL = {"id": "m", "contextWindow": 9, "cost": {"input": 1}}
FILES = {
    "models.json": {"providers": {"a": {"baseUrl": "http://a", "api": "b", "apiKey": "c", "models": [MODEL]}}},
    "auth.json": {"a": {"type": "api_key", "key": "$B", "env": {"B": "c"}}},
    "settings.json": {"retry": {"maxRetries": 1}, "themes": ["a"], "skills": {"customDirectories": ["a"]}},
    "mcp.json": {"mcpServers": {"a": {"type": "http", "url": "http://a", "toolExposure": {"b": "direct"}}}},
    "keybindings.json": {"app.exit": ["ctrl+q"]},
    "themes/a.json": {"name": "a", "vars": {"b": "oklch(50% 0.1 9deg)"}, "colors": {"text": "b"}},
}


@pytest.mark.parametrize("name", FILES)
def test_any_value_in_a_file_is_used_or_named(here, name):
    folder, warnings = str(here.home), []
    for value in each_change(FILES[name]):
        path = here.write(here.home / name, re.sub(r"\\u(d800|0000)", "", json.dumps(value)))  # no path has these
        settings = Settings(str(here.project), folder)
        warnings += [*settings.errors, *read_servers(settings)[1]]
        Keymap(folder, warnings.append).listed()
        theme_files(settings, [], False, warnings.append)
        (registry := Registry(folder, warnings.append)).has_key("a")
        json.dumps(registry.find("a", "m"), allow_nan=False)
        path.unlink()
    assert any(name in warning for warning in warnings)


def test_a_whole_number_may_be_written_in_any_way(here):
    models = json.dumps(FILES["models.json"]).replace('"contextWindow": 9', '"contextWindow": 2e5, "maxTokens": 4096.0')
    here.write("models.json", models)
    here.write("settings.json", '{"retry": {"maxRetries": 5.0}}')
    model, settings = Registry(".", pytest.fail).find("a", "m"), Settings(".", ".")
    assert json.dumps([model["contextWindow"], model["maxTokens"], settings["retry.maxRetries"]]) == "[200000, 4096, 5]"


def test_endless_input_is_refused(machine):
    result = machine.host("sh", "-c", 'yes | "$@" -p', "sh", *PIE, status=2)
    assert "stdin is larger than the limit of 64 MiB" in result.stderr
