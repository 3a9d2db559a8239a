"""What the benchmarks of pie share."""

import json
import re
from pathlib import Path

from harness import TINNY, peer

PIE, PI = [TINNY, "pie", "--no-box"], [peer("pi"), "--offline"]


def use_model(env, model):
    """Make the scripted model the default one. Returns an empty project."""
    home = Path(env["HOME"])
    project, folder = home / "project", home / ".pi/agent"
    project.mkdir()
    folder.mkdir(parents=True)
    lab = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "key"}
    lab["models"] = [{"id": "scripted", "contextWindow": 10_000_000}]
    (folder / "models.json").write_text(json.dumps({"providers": {"lab": lab}}))
    (folder / "settings.json").write_text(json.dumps({"defaultProvider": "lab", "defaultModel": "scripted"}))
    return project


def long_session(path, cwd, entries):
    usage = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 1)
    reply = {
        "role": "assistant",
        "api": "openai-completions",
        "provider": "lab",
        "model": "scripted",
        "stopReason": "stop",
    }
    reply["usage"] = {**usage, "totalTokens": 4, "cost": {**usage, "total": 4}}
    time = "2026-01-01T00:00:00.000Z"
    lines = [{"type": "session", "version": 3, "id": "long", "timestamp": time, "cwd": str(cwd)}]
    for number in range(entries):
        content = [{"type": "text", "text": f"Message {number} of a long conversation about a small program."}]
        message = {**(reply if number % 2 else {"role": "user"}), "content": content, "timestamp": number}
        links = {"id": f"{number:08x}", "parentId": f"{number - 1:08x}" if number else None}
        lines.append({"type": "message", **links, "timestamp": time, "message": message})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def resident_megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
