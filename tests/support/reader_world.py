"""What the manual takes for granted: a project with a failing test, a model, and what each page begins with."""

import contextlib
import json

from support.machine import SYSTEM_PATH, TINNY, eventually
from support.pi import KEY
from support.residents import Residents
from support.scripted_model import Handler, ScriptedModel
from support.ssh import aliases

PROMPT = "Fix the failing test"
SCRIPTS = {
    PROMPT: (
        "USAGE: 1200 80\n"
        "RUN: sed -i 's/a - b/a + b/' src/calc.py; git commit -qam 'Fix add()'\n"
        "SAY: add() subtracted its arguments. The test passes now."
    ),
    "Tidy up": "RUN: rm -rf src .env\nSAY: I removed the files that looked unused.",
    "Set up the editor": "RUN: mkdir .vscode; echo {} > .vscode/tasks.json\nSAY: I added a task that runs the tests.",
    "Summarise README.md": "SAY: It describes a small calculator.",
    "Add CSV export": "RUN: sed -i 's/a - b/a + b/' src/calc.py; touch src/export.py; tinny-team all GET /export.csv",
}
PROJECT = {
    "README.md": "A small calculator.\n",
    ".gitignore": ".env\n__pycache__\n",
    "Makefile": "test:\n\t@python3 -B -m tests.test_calc\nformat:\n\t@echo >> src/calc.py\n",
    "package.json": '{"name": "app", "scripts": {"test": "true"}}\n',
    "src/calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from src.calc import add\n\nassert add(2, 2) == 4\n",
    "notes.md": "Notes\n",
    "fixtures/one.csv": "1,2\n",
}
HOME_FILES = ("notes/plan.md", "dev/lib/README.md", "dev/other/README.md", ".config/pi-tin/.keep")
FIXED = "sed -i 's/a - b/a + b/' src/calc.py"
WORKSPACE = """printf '{"projects": ["%s"], "sshd": true}' "$PWD" | tinny apply app"""
# What the reader did before they came to the page.
EARLIER = {
    "workspaces": f"{FIXED}; {WORKSPACE}",
    "ssh": f"{FIXED}; {WORKSPACE}",
    "detach": WORKSPACE,
    "python": f"{FIXED}; git commit -qam fix; {WORKSPACE}",
    "tools": FIXED,
    "git": FIXED,
    "commands": FIXED,
    "custom-agents": "mkdir -p ~/bin; printf '#!/bin/sh\\n' > ~/bin/kit; chmod +x ~/bin/kit",
    "pie-packages": "mkdir -p kit/prompts; echo Review. > kit/prompts/review.md",
    "pie-typescript": "echo 'export default function () {}' > permission-gate.ts",
    "review": f"""
        tinny dock spawn --name fixer --draft fix
        tinny dock send fixer --wait --until 'make test' '{PROMPT}'
        tinny run --draft idea -- sh -c "sed -i 's/a - b/b + a/' src/calc.py; echo >> tests/test_calc.py"
    """,
}
# On these pages a box is running, with servers in it.
SERVING = ("ports", "python")
SERVER = """import signal, socket
servers = [socket.create_server(("127.0.0.1", port)) for port in (3000, 5173)]
print("listening", flush=True)
signal.pause()
"""


class Understanding(Handler):
    """The manual's prompts are plain English, so each stands for a script."""

    def answer(self, body, tokens_in):
        text = json.dumps(body)
        for prompt, script in SCRIPTS.items():
            text = text.replace(prompt, json.dumps(f"\n{script}\n")[1:-1])
        super().answer(json.loads(text), tokens_in)


@contextlib.contextmanager
def world(machine, page):
    with contextlib.ExitStack() as endings:
        model = endings.enter_context(ScriptedModel())
        model.RequestHandlerClass = Understanding
        endings.callback(machine.close)
        _furnish(machine, model)
        residents = Residents(machine, model)
        endings.callback(residents.close)
        known = json.loads((residents.pi.folder / "models.json").read_text())["providers"]
        residents.pi.write("models.json", {"providers": known | {"anthropic": {"baseUrl": model.url}}})
        endings.callback(_stop_workspaces, machine)
        machine.host("bash", "-ec", EARLIER.get(page, ""))
        if page in SERVING:
            machine.write("serve.py", SERVER)
            server = machine.start([TINNY, "run", "--no-checkpoint", "python3", "serve.py"])
            assert server.stdout.readline() == "listening\n"
            eventually(lambda: "5173" in machine.tinny("ports").stdout)
        yield


def _furnish(machine, model):
    machine.repository(files=PROJECT)
    machine.write(".env", "DEBUG=1\n")
    for name in HOME_FILES:
        machine.write(machine.home / name, "")
    programs = machine.home / "bin"
    # ssh would read the settings of the real user, whatever HOME says.
    machine.write(programs / "ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {aliases(machine)} "$@"\n', 0o755)
    (programs / "tinny").symlink_to(TINNY)
    codex = f'[model_providers.lab]\nname = "lab"\nbase_url = "{model.url}/v1"\nenv_key = "LAB_KEY"\n'
    machine.write(machine.home / ".codex/config.toml", f'model = "m"\nmodel_provider = "lab"\n{codex}')
    machine.env |= {"PATH": f"{programs}:{SYSTEM_PATH}", "PAGER": "", "GIT_PAGER": "", "NO_COLOR": "1"}
    machine.env["TERM"] = "dumb"  # no progress, which shows only on a slow day
    machine.env |= {"ANTHROPIC_BASE_URL": model.url, "NOTES_DIR": str(machine.home / "notes")}
    machine.env |= dict.fromkeys(("ANTHROPIC_API_KEY", "LAB_KEY", "GH_TOKEN", "KIT_KEY", "NPM_TOKEN"), KEY)


def _stop_workspaces(machine):
    for status in machine.home.glob(".local/state/tinny/boxes-1/*.socket"):
        machine.tinny("stop", "--force", status.stem, status=None)
