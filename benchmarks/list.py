"""How long `tinny list` takes with 200 workspaces, beside one."""

import time
from pathlib import Path

from harness import TINNY, apply_workspace, race, scratch_user

with scratch_user() as one, scratch_user() as many:
    for env, number in ((one, 1), (many, 200)):
        definition = {
            "projects": [f"{env['HOME']}/app", f"{env['HOME']}/lib"],
            "tools": [{"name": "Claude Code", "package": "@anthropic-ai/claude-code@latest"}],
            "host": {"env": {"TZ": "UTC", "COLORTERM": "${COLORTERM}", "ANTHROPIC_API_KEY": "${ANTHROPIC_API_KEY}"}},
        }
        apply_workspace(env, "w0", definition)
        first = Path(env["HOME"], ".config/tinny/workspaces/w0.yaml")
        for at in range(1, number):
            first.with_stem(f"w{at}").write_text(first.read_text())
    time.sleep(0.1)  # what changed a moment ago is not cached at once
    commands = {name: ["env", f"HOME={env['HOME']}", TINNY, "list"] for name, env in (("one", one), ("many", many))}
    times = race(commands, 30, env=one)
    ratio = times["many"] / times["one"]
    print(f"list: 1 workspace {times['one']:.1f} ms, 200 {times['many']:.1f} ms, ratio {ratio:.2f} (target at most 2)")
