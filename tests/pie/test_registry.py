"""Which models pie knows, and with which key it reaches them."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from support.machine import NODE_PATH, need
from tinny.base import catalog
from tinny.base.problem import Problem
from tinny.pie.models.listing import model_table
from tinny.pie.models.patterns import full_name
from tinny.pie.models.registry import Registry
from tinny.pie.models.thinking import levels_of, nearest_level

LAB = {"baseUrl": "http://localhost:9/v1", "api": "openai-completions", "apiKey": "k"}
IDS = ("big-20250101", "big-20260101", "small", "small:free", "team/small")


class Folder:
    def __init__(self, path):
        self.path, self.warnings = path, []

    def registry(self, auth=None, **providers):
        if auth:
            (self.path / "auth.json").write_text(json.dumps(auth))
        if providers:
            (self.path / "models.json").write_text(json.dumps({"providers": providers}))
        return Registry(str(self.path), self.warnings.append)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in {*os.environ} - {"PATH"}:
        monkeypatch.delenv(name)
    return Folder(tmp_path)


def lab(*ids, **more):
    return LAB | {"models": [{"id": name} for name in ids]} | more


def access(registry, pattern):
    return asyncio.run(registry.access(registry.resolve(pattern).model))


def test_the_catalog_is_what_the_script_makes_of_pis(machine, tmp_path):
    (made := tmp_path / "made").mkdir()
    machine.env["PATH"] = NODE_PATH
    machine.host(sys.executable, Path(__file__).parents[2] / "scripts/catalog", "--into", made)
    shipped = Path(catalog.PROVIDERS_FILE).parent / "models"
    assert {p.name: p.read_text() for p in made.iterdir()} == {p.name: p.read_text() for p in shipped.glob("*.json")}
    assert set(catalog.default_models()) <= set(catalog.providers())


def test_the_list_of_models_is_pis(machine, folder, monkeypatch):
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "GROQ_API_KEY", "HF_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"), "k")
    for name in keys:
        monkeypatch.setenv(name, "k")
    registry = folder.registry(lab=lab(*IDS))
    machine.env |= keys | {"PATH": f"{NODE_PATH}:/usr/bin:/bin", "PI_CODING_AGENT_DIR": str(folder.path)}
    pis = machine.host(need("pi"), "--offline", "--list-models").stdout
    assert model_table(registry.available()).splitlines() == pis.splitlines()
    assert len(model_table(registry.available(), "lab/sm:free").splitlines()) == 2


def test_keys_come_in_pis_order(folder, monkeypatch):
    with pytest.raises(Problem, match="No API key found for groq") as refusal:
        access(folder.registry(), "groq/oss")
    assert "GROQ_API_KEY" in refusal.value.fix
    monkeypatch.setenv("GROQ_API_KEY", "variable")
    assert access(folder.registry(), "groq/oss").key == "variable"
    assert access(folder.registry(groq={"apiKey": "$$${GROQ_API_KEY}!"}), "groq/oss").key == "$variable!"
    registry = folder.registry({"groq": {"type": "api_key", "key": "$OWN", "env": {"OWN": "stored"}}})
    assert access(registry, "groq/oss").key == "stored"
    registry.set_key("groq", "flag")
    assert access(registry, "groq/oss").key == "flag"


def test_anthropics_auth_token_is_sent_as_a_bearer(folder, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "t")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    found = access(folder.registry(), "anthropic/opus")
    assert (found.key, found.headers) == (None, {"authorization": "Bearer t"})


def test_a_command_of_auth_json_runs_once_and_one_of_models_json_for_each_request(folder):
    def counting(name):
        return f"!echo >> {folder.path}/{name}; wc -l < {folder.path}/{name}"

    auth = {"lab": {"type": "api_key", "key": counting("a")}}
    registry = folder.registry(
        auth, lab=lab("m", headers={"X-N": counting("b")}), bad=lab("m", apiKey="!echo x; false")
    )
    assert len(registry.available()) == 2 and not (folder.path / "a").exists()
    found = [access(registry, "lab/m") for _ in range(2)]
    assert [(each.key, each.headers["x-n"]) for each in found] == [("1", "1"), ("1", "2")]
    with pytest.raises(Problem, match="the command for the apiKey of bad"):
        access(registry, "bad/m")


def test_only_pi_refreshes_a_login(folder, monkeypatch):
    login = {"type": "oauth", "access": "old", "refresh": "r", "expires": 1}
    registry = folder.registry({"anthropic": login})
    monkeypatch.setenv("PATH", str(folder.path))
    with pytest.raises(Problem, match="has expired"):
        access(registry, "anthropic/opus")
    fresh = json.dumps({"anthropic": login | {"access": "new", "expires": 2**50}})
    script = f"""#!/bin/sh\necho "$@" >> {folder.path}/calls; echo '{fresh}' > "$PI_CODING_AGENT_DIR/auth.json"\n"""
    (folder.path / "pi").write_text(script)
    (folder.path / "pi").chmod(0o755)
    assert [(a.key, a.is_login) for a in (access(registry, "anthropic/opus") for _ in "12")] == [("new", True)] * 2
    assert (folder.path / "calls").read_text() == "auth print-bearer-token --provider anthropic\n"


def test_models_json_is_laid_over_the_catalog(folder):
    name = catalog.default_models()["groq"]
    override = {"cost": {"input": 7}, "maxTokens": 5, "headers": {"X-A": "model"}, "compat": {"b": 2}}
    groq = {"baseUrl": "http://proxy", "apiKey": "k", "authHeader": True, "compat": {"a": 1}, "models": [{"id": "new"}]}
    groq |= {"headers": {"x-a": "provider"}, "modelOverrides": {name: override}}
    text = json.dumps({"providers": {"groq": groq}})
    (folder.path / "models.json").write_bytes(f"\ufeff// mine\r\n{text[:-1]},}}".encode())
    registry, before = folder.registry(), catalog.models_of("groq")[name]
    changed = {"cost": before["cost"] | {"input": 7}, "maxTokens": 5, "compat": before["compat"] | {"a": 1, "b": 2}}
    assert registry.default({}) == before | changed | {"baseUrl": "http://proxy"}
    assert access(registry, f"groq/{name}").headers == {"x-a": "model", "authorization": "Bearer k"}
    new = registry.default({"defaultProvider": "groq", "defaultModel": "new"})
    assert (new["api"], new["contextWindow"], new["cost"]["output"]) == ("openai-completions", 128000, 0)
    assert folder.warnings == []


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("models.json", "{", "line 1"),
        ("models.json", '{"provider": {}}', "providers is missing"),
        ("models.json", '{"providers": {"a": {"models": [{"id": 1}]}}}', "providers.a.models[0].id must be a string"),
        ("models.json", '{"providers": {"a": {"models": [{"id": "m"}]}}}', "its model m has no api"),
        ("auth.json", '{"groq": "key"}', "groq must be an object"),
    ],
)
def test_a_malformed_file_is_named_and_the_rest_works(folder, monkeypatch, file, text, words):
    monkeypatch.setenv("GROQ_API_KEY", "k")
    (folder.path / file).write_text(text)
    registry = folder.registry()
    assert registry.default({})["provider"] == "groq"
    (warning,) = folder.warnings
    assert file in warning and words in warning


@pytest.mark.parametrize(
    ("pattern", "name", "level"),
    [
        ("LAB/Small", "lab/small", None),
        ("lab/small:high", "lab/small", "high"),
        ("small:free:low", "lab/small:free", "low"),
        ("team/small", "lab/team/small", None),
        ("big", "lab/big-20260101", None),
        ("lab/unheard:max", "lab/unheard", "max"),
    ],
)
def test_a_pattern_names_a_model(folder, pattern, name, level):
    choice = folder.registry(lab=lab(*IDS)).resolve(pattern)
    assert (full_name(choice.model), choice.thinking, bool(choice.warning)) == (name, level, "unheard" in name)


def test_an_unclear_pattern_is_refused(folder):
    registry = folder.registry(lab=lab(*IDS), other=lab("small"))
    for words, message in (
        (["small"], "lab/small, other/small"),
        (["zzzz"], "not found"),
        (["m", "no"], "no provider"),
    ):
        with pytest.raises(Problem, match=message):
            registry.resolve(*words)
    assert registry.resolve("small", "OTHER").model["provider"] == "other"


def test_a_scope_keeps_the_order_of_its_patterns(folder):
    chosen = folder.registry(lab=lab(*IDS)).scope(["team/small", "lab/BIG-*:low", "*", "zzzz"])
    assert [choice.model["id"] for choice in chosen] == [IDS[4], *IDS[:4]]
    assert [choice.thinking for choice in chosen] == [None, "low", "low", None, None]
    assert folder.warnings == ["no model matches 'zzzz'"]


def test_a_level_that_a_model_lacks_becomes_the_nearest():
    model = {"reasoning": True, "thinkingLevelMap": {"off": None, "medium": None, "xhigh": "x"}}
    assert levels_of(model) == ["minimal", "low", "high", "xhigh"]
    assert [nearest_level(model, level) for level in ("off", "medium", "max")] == ["minimal", "high", "xhigh"]
