"""The real Pi on a scratch machine, in a box and on the host."""

import json
import os
import re

from support.machine import NODE_PATH, need
from tinny import Box

KEY = "real-key-4f9a1c7e0b2d"
# What a box can learn about itself.
EVERYTHING = (
    "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; "
    'find -L ~ /tmp /run/tinny/pi-sessions -path "*/.cache" -prune -o -type f -exec cat {} +'
)


class Pi:
    def __init__(self, machine):
        need("pi")
        self.machine, self.folder = machine, machine.home / ".pi/agent"
        machine.env["PATH"] = f"{NODE_PATH}:{machine.env['PATH']}"
        if os.environ.get("HOME") == machine.env["HOME"]:  # the `here` fixture, which puts PATH back afterwards
            os.environ["PATH"] = machine.env["PATH"]

    def write(self, name, content, mode=None):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        return self.machine.write(self.folder / name, text, mode)

    def use(self, model, settings=None, **provider):
        """Make the scripted model the default one."""
        lab = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m"}]}
        lab = {name: value for name, value in (lab | provider).items() if value is not None}
        self.write("models.json", {"providers": {"lab": lab}})
        self.write("settings.json", {"defaultProvider": "lab", "defaultModel": "m", **(settings or {})})

    def boxed(self, prompt, *words, **keywords):
        return self.machine.tinny("pi", *words, "-p", prompt, **keywords)

    def on_host(self, prompt, *words, **keywords):
        return self.machine.host(need("pi"), "--offline", *words, "-p", prompt, **keywords)

    def sessions(self):
        return sorted((self.folder / "sessions").glob("*/*"))


def in_box(script):
    """What a shell script prints in Pi's box. It needs the `here` fixture."""
    with Box(agent="pi") as box:
        done = box.run(["sh", "-c", f"exec 2>&1; {script}"])
    return done.stdout.decode(errors="replace")


def warnings(result):
    """What tinny said, but for its summary of the changed files."""
    return [line for line in result.stderr.splitlines() if not re.match(r"tinny: (\d+ files? changed|see it)", line)]
