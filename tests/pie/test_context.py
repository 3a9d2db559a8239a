"""Settings, trust, instructions and attachments."""

import json
import os
import threading

import pytest
from PIL import Image

from support.pie_tools import Toolbox
from tinny.base.problem import Problem
from tinny.pie.context.attachments import attach_files
from tinny.pie.context.discovery import Source
from tinny.pie.context.prompt import prompt_sections
from tinny.pie.context.resources import load_resources
from tinny.pie.context.trust import load_settings, save_trust

SKILL = "---\ndescription: Uses <b>\n---\nSteps"


class Files(Toolbox):
    def load(self, approve=None, cwd="work"):
        return load_settings(str(self.folder / cwd), str(self.folder / "agent"), approve)


@pytest.fixture
def files(here, tmp_path):
    return Files(tmp_path)


def test_settings_merge_deeply(files):
    user = {"retry": {"maxRetries": 9, "baseDelayMs": 1}, "defaultTools": ["read"], "httpIdleTimeoutMs": "disabled"}
    project = {"retry": {"baseDelayMs": 2}, "defaultTools": ["+ls"], "httpProxy": "http://127.0.0.1:1"}
    files.fill(
        {"agent/settings.json": "\ufeff" + json.dumps(user) + "\r\n", "work/.pi/settings.json": json.dumps(project)}
    )
    settings = files.load(approve=True)
    assert [settings[f"retry.{name}"] for name in ("maxRetries", "baseDelayMs", "enabled")] == [9, 2, True]
    assert (settings["defaultTools"], settings["httpIdleTimeoutMs"]) == (["read", "+ls"], 0)
    assert settings.get("httpProxy") is None and settings.errors == []


def test_saving_waits_for_pi_and_keeps_the_rest(files):
    files.fill({"dotfiles/s.json": "{}", "agent/settings.json.lock/x": ""})
    lock, real = files.folder / "agent/settings.json.lock", files.folder / "dotfiles/s.json"
    (files.folder / "agent/settings.json").symlink_to(real)
    saving = threading.Thread(target=files.load().save, args=("retry.enabled", False))
    saving.start()
    real.write_text('{"unknown": [null], "retry": {"other": 1}}')
    lock.rename(files.folder / "released")
    saving.join()
    assert json.loads(real.read_text()) == {"unknown": [None], "retry": {"other": 1, "enabled": False}}
    lock.mkdir()
    os.utime(lock, (0, 0))  # left by a crash
    files.load().save("theme", "dark")
    assert files.load()["theme"] == "dark" and not lock.exists()


@pytest.mark.parametrize(("text", "complaint"), [('{"a": 1,\n}', "line 2"), ("[]", "JSON object")])
def test_a_malformed_file_is_reported_and_never_overwritten(files, text, complaint):
    files.fill({"agent/settings.json": text})
    settings = files.load()
    assert complaint in settings.errors[0] and settings["retry.enabled"] is True
    with pytest.raises(Problem, match=complaint):
        settings.save("retry.enabled", False)
    assert settings["retry.enabled"] is False and (files.folder / "agent/settings.json").read_text() == text


def test_a_value_of_the_wrong_type_is_named_and_left_out(files):
    files.fill({"agent/settings.json": '{"retry": {"maxRetries": "many", "enabled": false}}'})
    settings = files.load()
    assert (settings["retry.maxRetries"], settings["retry.enabled"]) == (3, False)
    assert "retry.maxRetries must be a number" in settings.errors[0]


def test_a_path_with_a_nul_is_named_and_left_out(files):
    files.fill({"agent/settings.json": json.dumps({"skills": ["a\0"], "sessionDir": "b\0"})})
    settings = files.load()
    assert ["holds a NUL" in error for error in settings.errors] == [True, True]
    assert (settings.get("sessionDir"), load_resources(settings).skills) == (None, {})


def test_only_instructions_come_from_an_untrusted_project(files):
    files.fill({"work/.pi/settings.json": '{"defaultProjectTrust": "always", "shellPath": "x"}', "work/AGENTS.md": "A"})
    files.fill(dict.fromkeys(["work/.pi/SYSTEM.md", "work/.pi/prompts/p.md", "work/.agents/skills/s/SKILL.md"], SKILL))

    def loaded(approve=None):
        found = load_resources(settings := files.load(approve))
        assert list(found.context_files.values()) == ["A"]
        return {bool(one) for one in (settings.get("shellPath"), found.system_prompt, found.templates, found.skills)}

    assert (loaded(), loaded(True)) == ({False}, {True})
    save_trust(str(files.folder), str(files.folder / "agent"), True)
    assert (loaded(), loaded(False)) == ({True}, {False})
    save_trust(str(files.folder / "work"), str(files.folder / "agent"), False)
    assert loaded() == {False}


def test_a_nested_worktree_gets_its_own_instructions_only(files):
    files.fill({"work/AGENTS.md": "main", "work/t/AGENTS.md": "own", "work/t/.git": "gitdir: ../.git/worktrees/t\n"})
    assert list(load_resources(files.load(cwd="work/t")).context_files.values()) == ["own"]


def test_skills_and_templates_are_listed_and_expanded(files):
    files.fill(
        {"agent/skills/s/SKILL.md": SKILL, "agent/skills/bad/SKILL.md": "---\na: [\n---\n", "pack/p.md": "Do $1"}
    )
    files.fill({"agent/skills/quiet/SKILL.md": "---\ndescription: d\ndisable-model-invocation: true\n---\n"})
    (files.folder / "agent/skills/again").symlink_to(".")
    package = Source(["pack"], str(files.folder), "user", "npm:pack", "package")
    found = load_resources(files.load(), append_system_prompt=["more"], more_sources=lambda kind: [package])
    assert [command["name"] for command in found.commands()] == ["p", "skill:quiet", "skill:s"]
    assert ["invalid YAML" in warning for warning in found.warnings] == [True]
    assert [found.expand(text) for text in ("/p 'a b' c", "/other x", "p")] == ["Do a b", "/other x", "p"]
    assert found.expand("/skill:s now").endswith("\n\nSteps\n</skill>\n\nnow")
    sections = prompt_sections(found, files.tools.values(), "/w")
    assert list(sections) == ["preamble", "tools", "rules", "docs", "addendum", "skills", "cwd"]
    assert "Uses &lt;b&gt;" in sections["skills"] and "quiet" not in sections["skills"]
    assert list(prompt_sections(found.replace(system_prompt="Own"), [], "/w")) == ["preamble", "addendum", "cwd"]


def test_attachments(files):
    files.fill({"a": "\ufefftext", "empty": ""})
    Image.new("RGB", (2, 2)).save(files.folder / "b.gif")
    text, (image,) = attach_files(["a", "empty", "b.gif"], str(files.folder))
    assert text == f'<file name="{files.folder}/a">\ntext\n</file>\n<file name="{files.folder}/b.gif"></file>\n'
    assert image["mimeType"] == "image/gif"
    with pytest.raises(Problem, match="no file"):
        attach_files(["missing"], str(files.folder))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_markdown_that_is_not_utf_8_is_named_and_never_reaches_the_model(files, encoding):
    names = [
        "work/AGENTS.md",
        "agent/SYSTEM.md",
        "agent/skills/loose.md",
        "agent/skills/s/SKILL.md",
        "agent/prompts/p.md",
    ]
    files.fill(dict.fromkeys(names, ""))
    for name in names:
        (files.folder / name).write_text(f"{SKILL} für dich", encoding)
    found = load_resources(files.load())
    assert not any([*found.context_files.values(), found.system_prompt, found.skills, found.templates])
    why = "it is not UTF-8 text, so it is not used (fix: save it as UTF-8)"
    assert found.warnings == [f"cannot read {files.folder / name}: {why}" for name in names]
    with pytest.raises(Problem, match="not UTF-8"):
        attach_files(["work/AGENTS.md"], str(files.folder))
