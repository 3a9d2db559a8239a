"""The same calls and the same files, given to pie's tools and loaders and to Pi's."""

import json
import os
import re

from support.machine import TOOLS
from support.offline import run_offline
from support.pie_tools import Toolbox
from tinny.pie.context.resources import load_resources
from tinny.pie.context.settings import Settings
from tinny.pie.context.templates import fill
from tinny.pie.tools.arguments import check_arguments
from tinny.pie.tools.protocol import Tool


def ask_pi(folder, body, given):
    root = TOOLS / "agents/lib/node_modules/@earendil-works/pi-coding-agent"
    code = f"""const given = {json.dumps(given)}, cwd = process.cwd(), answers = [];
        const core = name => import({json.dumps(str(root))} + `/dist/core/${{name}}.js`);
        {body}; console.log(JSON.stringify(answers))"""
    argv = [TOOLS / "node/bin/node", "--input-type=module", "-e", code]
    done = run_offline(argv, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def edit(path, *pairs):
    return "edit", {"path": path, "edits": [{"oldText": old, "newText": new} for old, new in pairs]}


FILES = {
    "short": "a\nb\nc\n",
    "empty": "",
    "open": "a\nb",
    "long": "".join(f"line {n}.\n" for n in range(2500)),
    "wide": ("\xe9" * 99 + "\n") * 400,
    "sub/Z": "z\r\ny\r\n",
}
CALLS = [
    *(("read", {"path": name}) for name in FILES),
    ("read", {"path": "long", "offset": 7, "limit": 3}),
    ("read", {"path": "long", "offset": 100, "limit": 2200}),
    ("read", {"path": "short", "offset": 4}),
    *(("bash", {"command": command}) for command in ("true", "echo a; exit 3", "kill -9 $$", "cat long", "cat wide")),
    ("ls", {}),
    ("ls", {"limit": 2}),
    ("grep", {"pattern": "line 1", "path": "long", "limit": 3, "context": 1}),
    ("grep", {"pattern": "y", "glob": "sub/*"}),
    ("grep", {"pattern": "absent"}),
    edit("long", ("line 20.\n", "x\ny\n"), ("line 26.\n", ""), ("line 900.", "z"), ("line 2499.\n", "end")),
    edit("open", ("b", "b\nc\n")),
    edit("sub/Z", ("z\ny", "z\nx\ny")),
    edit("short", ("a\nb\nc\n", "")),
    ("write", {"path": "new/file", "content": "\xe9\r\n"}),
]


def comparable(result):
    if saved := result.get("details", {}).get("fullOutputPath"):
        os.unlink(saved)
    text = re.sub(r"/[\w/.-]*-bash-\w+\.log", "FILE", json.dumps(result))
    result = json.loads(text)
    if isinstance(facts := result.get("structuredContent"), dict):
        del facts["wall_time_seconds"]
        if "details" in result:  # Pi gives programs more than it gives the model
            del result["structuredContent"]
    return result


def test_the_tools_give_the_same_results(here, tmp_path):
    ours, theirs = Toolbox(tmp_path / "ours"), Toolbox(tmp_path / "theirs")
    for box in ours, theirs:
        box.fill(FILES)
    body = """const tools = (await core("tools/index")).createAllTools(cwd);
        for (const [name, call] of given) answers.push(await tools[name].execute("id", call))"""
    for (name, arguments), expected in zip(CALLS, ask_pi(theirs.folder, body, CALLS), strict=True):
        assert comparable(ours.call(name, **arguments)) == comparable(expected), (name, arguments)
    for name in [*FILES, "new/file"]:
        assert (ours.folder / name).read_bytes() == (theirs.folder / name).read_bytes()


def test_arguments_are_mended_and_filled_in_alike(here, tmp_path):
    number, optional = {"type": "number"}, {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    cases = [
        *((number, value) for value in ("42", "1.5", True, None, "")),
        *(({"type": "integer"}, value) for value in ("3.5", 3.5, 2.0)),
        *(({"type": "boolean"}, value) for value in ("TRUE", "0", 1)),
        *(({"type": "string"}, value) for value in (5, False)),
        *((optional, value) for value in ("7", None)),
        ({"type": "array", "items": number}, "1"),
        ({"enum": [1, 2]}, "2"),
        ({"$ref": "#/$defs/n"}, "8"),
    ]
    calls = [({"type": "object", "properties": {"v": one}, "$defs": {"n": number}}, {"v": v}) for one, v in cases]
    template = "$1|$2|$0|$9|$@|$ARGUMENTS|${3:-none}|${@:-all}|${@:2}|${@:1:2}"
    typed = ["", "a 'b c' d", 'it\'s "a \\" b"c $1', "'open ended", "'' x"]
    body = """const {validateToolArguments: check} =
            await core("../../node_modules/@earendil-works/pi-ai/dist/utils/validation");
        const {substituteArgs, parseCommandArgs} = await core("prompt-templates");
        answers.push(given.calls.map(([parameters, values]) => check({parameters}, {arguments: values})));
        answers.push(given.typed.map(text => substituteArgs(given.template, parseCommandArgs(text))))"""
    assert ask_pi(tmp_path, body, {"calls": calls, "template": template, "typed": typed}) == [
        [check_arguments(Tool({"name": "t", "parameters": schema}, None), values) for schema, values in calls],
        [fill(template, text) for text in typed],
    ]


def test_the_same_resources_are_found(here, tmp_path):
    box, cwd = Toolbox(tmp_path), tmp_path / "repo/sub"
    skills = """agent/skills/a/SKILL.md agent/skills/a/inner/SKILL.md agent/skills/loose.md agent/skills/deep/b/SKILL.md
        agent/skills/off/SKILL.md agent/skills/ignored/SKILL.md agent/more/c/SKILL.md repo/sub/.pi/skills/a/SKILL.md
        repo/.agents/skills/d/SKILL.md repo/.agents/skills/top.md .agents/skills/outside/SKILL.md flag/SKILL.md"""
    box.fill(dict.fromkeys(skills.split(), "\ufeff---\r\ndescription: >\r\n  Does it\r\n---\r\nBody"))
    plain = """agent/AGENTS.md repo/CLAUDE.md repo/sub/AGENTS.md repo/sub/AGENTS.override.md repo/.git/HEAD
        agent/SYSTEM.md repo/sub/.pi/SYSTEM.md agent/APPEND_SYSTEM.md agent/prompts/p.md agent/prompts/q.md
        agent/prompts/deep/r.md repo/sub/.pi/prompts/p.md agent/prompts/no.md"""
    box.fill({name: f"\n{name} " * 5 for name in plain.split()} | {"agent/skills/.gitignore": "ignored/"})
    box.fill({"agent/settings.json": json.dumps({"skills": ["more", "!off"], "prompts": ["-prompts/no.md"]})})
    agent, flag = str(tmp_path / "agent"), str(tmp_path / "flag")
    body = """const loader = new (await core("resource-loader")).DefaultResourceLoader({cwd, ...given});
        await loader.reload();
        const row = one => [one.name, one.description, one.sourceInfo];
        answers.push(loader.getSkills().skills.map(row), loader.getPrompts().prompts.map(row),
            loader.getAgentsFiles().agentsFiles.map(file => [file.path, file.content]),
            loader.getSystemPrompt(), ...loader.getAppendSystemPrompt())"""
    found = load_resources(Settings(str(cwd), agent, trusted=True), skills=[flag])
    assert ask_pi(cwd, body, {"agentDir": agent, "additionalSkillPaths": [flag]}) == [
        *(
            [[one.name, one.description, one.source_info] for one in all_.values()]
            for all_ in (found.skills, found.templates)
        ),
        [list(item) for item in found.context_files.items()],
        found.system_prompt,
        found.addendum,
    ]
