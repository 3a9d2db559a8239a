"""Scripts that use `tinny dock` as pi-dock's two recipes use `pi-dock`: from Node, through a shell, on pipes."""

import os
import time

from support.machine import TINNY, need

STOP_AT_DEADLINE = """
const { spawnSync } = require("node:child_process");
const [when, ...names] = process.argv.slice(1);
setTimeout(() => {
  for (const name of names) {
    const { status, stdout, stderr } = spawnSync("tinny dock stop " + name, { shell: true, encoding: "utf8" });
    console.log(status, (stdout + stderr).split("\\n")[0]);
  }
}, Number(when) - Date.now());
"""
AWAIT_MARKER = """
const { execSync } = require("node:child_process");
const [name, marker] = process.argv.slice(1);
const look = () => {
  const log = String(execSync(`tinny dock logs ${name} --raw`)).trim().split("\\n").map((line) => JSON.parse(line));
  const replies = log.filter((entry) => entry.event === "text").map((entry) => entry.text.trim());
  const last = replies.find((reply) => reply.split("\\n").pop() === marker);
  last === undefined ? setTimeout(look, 100) : console.log(last);
};
look();
"""


def with_tinny(machine):
    return {"PATH": f"{os.path.dirname(TINNY)}:{machine.env['PATH']}"}


def test_a_watchdog_stops_its_roster_whatever_each_is_doing(machine, dock):
    for name in ("lead", "coder"):
        dock("spawn", "--name", name)
    prompt_id = dock("send", "lead", "LOOP: sleep 1").stdout.strip()
    dock("stop", "coder")
    words = (int(time.time() * 1000) + 300, "never-spawned", "lead", "coder")
    assert machine.host(need("node"), "-e", STOP_AT_DEADLINE, *words, env=with_tinny(machine)).stdout.splitlines() == [
        "1 tinny: no such agent: never-spawned",
        "0 lead stopped",
        "0 coder already stopped",
    ]
    dock("wait", "lead", prompt_id, status=1)


def test_an_observer_finds_the_marker_that_ends_a_reply(machine, dock):
    dock("spawn", "--name", "lead")
    argv = [need("node"), "-e", AWAIT_MARKER, "lead", "ALL-DONE-7"]
    observer = machine.start(argv, env=with_tinny(machine))
    dock("send", "lead", "SAY: I will say ALL-DONE-7 later")
    dock("send", "lead", "RUN: printf 'it works\\nALL-DONE-7\\n'\nECHO")
    assert observer.communicate(timeout=60) == ("it works\nALL-DONE-7\n", "")
    dock("stop", "lead")
    assert machine.host(*argv, env=with_tinny(machine)).stdout == "it works\nALL-DONE-7\n"  # started after the end
