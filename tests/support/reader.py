"""A reader who tries each example of one page, in order: `python -m support.reader PAGE FOLDER`.

The words after a block's opening fence say what it is:

    sh            each line is run, on a terminal, and must succeed
    console       the same, and the output must be as shown; a line of `...` stands for any lines
    python        it is run as a program
    yaml agent    one of the kinds in reader_files.py, which is saved and given to tinny

A block of any other kind fails. A line that cannot run in a test is listed in NOT_RUN, and test_names.py parses it.
When a message of tinny's has changed, `TINNY_TEST_REWRITE=1 pytest tests/docs` writes the new output into the manual.
"""

import os
import re
import sys
from pathlib import Path

from support.machine import Machine
from support.manual import ROOT, blocks
from support.reader_files import KINDS
from support.reader_world import PROMPT, world
from support.terminal import Terminal

NOT_RUN = {
    "it installs tinny, or runs these tests": r"scripts/|benchmarks/",
    "it needs an engine, a VM or a cluster, as tests/backend has": r"--backend|kubectl",
    "it needs an image": r"--container-profile|--build|AGENT_SANDBOX_PI_IMAGE",
    "it needs a registry": r"tinny install|pip install|apt-get|npm:|git:forge",
    "it needs a vendor or a server": r"\bgh |psql|GROQ_API_KEY|example\.com/docs",
    "it needs a program that no registry has": r"^pi-dock|HERDR|THAT_",
    "it goes on until a person ends it": (
        r"^(claude|tinny|tinny tmux|tinny open \w+|tinny dock attach \w+|(ssh|sftp) (-L \S+ )?tinny-\w+)$"
        r"|tinny create|tinny add|tinny opencode|tinny codex login"
    ),
}
STATUSES = {r"--max-cost 1 ": 124}
_AGENT = r"tinny (claude|codex|pi|pie|kit)\b"
_VARYING = r"\d{4}-\d\d-\d\dT?|\d\d:\d\d(:\d\d)?|(?<![0-9a-z])p?(?=[a-f]*\d|[a-f]{6})[0-9a-f]{6,}\b"  # times and ids


def without_comment(command):
    return re.sub(r"\s+# .*", "", command)


def is_run(command):
    return not any(re.search(pattern, without_comment(command)) for pattern in NOT_RUN.values())


def run_line(machine, command):
    """Its status and output. The folder and variables that it leaves are those of the next line."""
    kept = machine.folder / "shell"
    script = f"""set -o pipefail; . {kept}; trap '{{ export -p; echo "cd ${{PWD@Q}}"; }} >{kept}' EXIT; {command}"""
    kept.touch()
    if re.search(_AGENT, command):  # with no terminal, it takes what a person would type from a pipe
        typed = "" if re.search(r' -p | exec |"', command) else PROMPT
        done = machine.host("bash", "-c", f"exec 2>&1; {script}", input=typed, status=None)
        return done.returncode, done.stdout
    with Terminal(machine, ["bash", "-c", script], columns=200) as terminal:
        answers = []

        def has_ended():
            if terminal.seen.count("[y/N] ") > len(answers):
                answers.append(terminal.type("y\n"))
            return terminal.process.poll() is not None

        terminal.until(has_ended, 120, f"the end of `{command}`")
        return terminal.wait(), terminal.seen


def plain(lines):
    return "".join(f"{' '.join(re.sub(_VARYING, '#', line).split())}\n" for line in lines if line.strip())


def fits(shown, lines):
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", plain(shown)))), plain(lines))


def try_shell(machine, block):
    """What the block shows, or should."""
    transcript = []
    for command, shown in block.commands():
        if is_run(command):
            status, output = run_line(machine, command)
            output = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]| *\r", "", output).replace(str(machine.home), "/home/you")
            wanted = next((status for pattern, status in STATUSES.items() if re.search(pattern, command)), 0)
            assert status == wanted, f"{block.place}: `{command}` exited with {status}:\n{output}"
            if shown is not None and not fits(shown, output.splitlines()):
                assert os.environ.get("TINNY_TEST_REWRITE"), f"{block.place}: `{command}` printed:\n{output}"
                shown = output.splitlines()
        transcript += [f"$ {command}", *(shown or ())]
    return "".join(f"{line}\n" for line in transcript) if block.kind == "console" else block.text


def read(page, folder):
    machine = Machine(folder)
    with world(machine, Path(page).stem):
        for block in blocks(page):
            print(block.place, flush=True)
            if block.is_shell:
                if (true := try_shell(machine, block)) != block.text:
                    (ROOT / page).write_text((ROOT / page).read_text().replace(block.text, true))
            elif block.kind == "python":
                machine.host(sys.executable, "-c", block.text)
            else:
                assert block.kind in KINDS, f"{block.place}: write sh, console, python or one of {list(KINDS)}"
                KINDS[block.kind](machine, block.text)


if __name__ == "__main__":
    read(sys.argv[1], Path(sys.argv[2]))
