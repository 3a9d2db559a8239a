"""What tinny adds to the start of an agent."""

import json
from pathlib import Path

from harness import TINNY, make_repository, peer, race, scratch_user

with scratch_user() as env:
    project, claude = make_repository(env, 300), Path(env["HOME"], ".claude")
    for number in range(10):
        (skill := claude / f"skills/s{number}").mkdir(parents=True)
        (skill / "SKILL.md").write_text("A skill.\n")
    (claude / "settings.json").write_text(json.dumps({"model": "opus"}))
    env["ANTHROPIC_API_KEY"] = "a-key-that-is-never-sent"
    commands = {
        "boxed": [TINNY, "claude", "--version"],
        "bare": [peer("claude"), "--version"],
        "empty": [TINNY, "run", "--", "true"],
    }
    times = race(commands, 20, cwd=project, env=env)
    print(f"claude --version: {times['boxed']:.1f} ms in a box, {times['bare']:.1f} ms bare")
    print(f"tinny adds {times['boxed'] - times['bare']:.1f} ms; `run true` is {times['empty']:.1f} ms")
