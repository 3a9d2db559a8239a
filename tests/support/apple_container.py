"""A stand-in for Apple's `container` 1.2, with Podman underneath.

It takes only commands and options of Apple's command reference, answers in the same JSON, and has the same traps.
`settings.json` beside the program can set `version`, `status`, and `hang`, a command that never ends.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_SHARES = 22
_VALUES = "env name label network user workdir cap-add cap-drop cpus memory volume mount entrypoint progress"
# For each command: its switches, and its options that take a value.
_COMMANDS = {
    "system version": ("", "format"),
    "system status": ("", "format"),
    "system start": ("enable-kernel-install disable-kernel-install", "timeout"),
    "builder stop": ("", ""),
    "build": ("no-cache", "tag file build-arg secret progress"),
    "image inspect": ("", ""),
    "image pull": ("", ""),
    "image rm": ("force", ""),
    "run": ("interactive no-dns rm", _VALUES),
    "list": ("all", "format"),
    "logs": ("boot", "n"),
    "kill": ("", ""),
    "delete": ("force", ""),
}


class StandIn:
    """Puts the program on a scratch machine's PATH."""

    def __init__(self, machine):
        from support.engines import use_engine

        use_engine(machine, "podman")
        self.folder = machine.folder / "apple"
        start = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import apple_container as a; a.main()"
        machine.write(self.folder / "container", f"#!{sys.executable} -ISB\n{start}\n", 0o755)
        machine.env["PATH"] = f"{self.folder}:{machine.env['PATH']}"
        self.set()

    def set(self, **settings):
        (self.folder / "settings.json").write_text(json.dumps(settings))

    def calls(self):
        """The words and the environment of each."""
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


def main():
    folder, words = Path(sys.argv[0]).parent, sys.argv[1:]
    settings = json.loads((folder / "settings.json").read_text())
    with open(folder / "calls", "a") as calls:
        calls.write(json.dumps([words, dict(os.environ)]) + "\n")
    command = next((name for name in _COMMANDS if words[: len(name.split())] == name.split()), None)
    if command is None:
        fail(f"unknown command {words[:2]}", 64)
    given = parse(command, words[len(command.split()) :])
    status = settings.get("status", "running")
    if settings.get("hang") == command:
        time.sleep(600)
    if command == "system version":
        version = settings.get("version", "1.2.2")
        answer(given, [{"appName": "container", "buildType": "release", "commit": "0000000", "version": version}])
    elif command == "system status":
        answer(given, {"status": status, "apiServerVersion": ""})
        sys.exit(status != "running")
    elif command == "system start":
        if not (given.enable_kernel_install or given.disable_kernel_install):
            input("Install the recommended default kernel? [Y/n]: ")
        (folder / "settings.json").write_text(json.dumps(settings | {"status": "running"}))
    elif status != "running":
        fail("XPC connection error: Connection invalid")
    else:
        globals()[command.replace(" ", "_").replace("list", "list_all")](given)


def parse(command, words):
    parser = argparse.ArgumentParser(prog=f"container {command}", allow_abbrev=False)
    switches, options = _COMMANDS[command]
    for name in switches.split():
        parser.add_argument(f"--{name}", action="store_true")
    for name in options.split():
        parser.add_argument(f"-{name}" if len(name) == 1 else f"--{name}", action="append", default=[])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    return parser.parse_args(words)


def fail(message, status=1):
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)


def answer(given, value):
    print(json.dumps(value) if given.format == ["json"] else "A TABLE")


def become(*words):
    os.execvp("podman", ["podman", *words])


def podman(*words):
    return subprocess.run(["podman", *words], capture_output=True, text=True)


def each(option, values):
    return [f"--{option}={value}" for value in values]


def run(given):
    image, *arguments = given.rest
    if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{1,62}", given.name[0]):
        fail("not a valid container ID")
    cpus, memory = (given.cpus or ["4"])[0], (given.memory or ["1024M"])[0]
    if not cpus.isdigit() or int(memory.removesuffix("M")) < 200:
        fail("cpus must be whole, and the minimum memory amount allowed is 200 MiB")
    limits = [f"--memory={memory}", f"--memory-swap={memory}"] if os.getuid() == 0 else []
    passed = {name: vars(given)[name.replace("-", "_")] for name in "name label network user workdir env".split()}
    become(
        *("run", "--pull=never", "--log-driver=none", "--detach-keys=", "--no-hosts", "--pids-limit=-1", *limits),
        *("--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined"),  # a VM has neither
        *(["--interactive"] * given.interactive + ["--rm"] * given.rm),
        *(word for name, values in passed.items() for word in each(name, values)),
        *(*each("cap-drop", given.cap_drop), *each("cap-add", given.cap_add), *each("entrypoint", given.entrypoint)),
        *each("mount", mounts(given)),
        *(image, *arguments),
    )


def mounts(given):
    found = []
    for volume in given.volume:
        if len(parts := volume.split(":")) > 3 or parts[2:] not in ([], ["ro"]):
            fail(f"invalid volume format {volume}")
        found.append((parts[0], parts[1], parts[2:] == ["ro"]))
    for mount in given.mount:
        fields = {key: value for key, *value in (field.split("=") for field in mount.split(","))}
        if set(fields) - {"type", "source", "target", "readonly"} or any(len(value) > 1 for value in fields.values()):
            fail(f"invalid directive format {mount}")
        found.append((fields["source"][0], fields["target"][0], "readonly" in fields))
    if len(found) > MAX_SHARES:
        fail("The virtual machine failed to start.")
    beside_files = {os.path.dirname(source) for source, _, _ in found if os.path.isfile(source)}
    for source, target, read_only in found:
        if not os.path.exists(source):
            fail(f"path '{source}' does not exist")
        if source not in beside_files:  # the mount of such a folder is lost, without a word
            fields = ["type=bind", f"source={source}", f"target={target}", *["ro"] * read_only]
            yield ",".join('"' + field.replace('"', '""') + '"' for field in fields)


def build(given):
    if os.path.getsize(given.file[0]) >= 16 << 10:
        fail("Dockerfile size exceeds the maximum allowed size")
    if os.path.realpath(context := given.rest[-1]) != context or os.path.dirname(context) == tempfile.gettempdir():
        fail("failed to calculate checksum: not found")  # on a Mac, /tmp and /var are links
    options = (*each("tag", given.tag), *each("file", given.file), *each("build-arg", given.build_arg))
    options += (*each("secret", given.secret),)
    become("build", "--network=host", "--force-rm", *["--no-cache"] * given.no_cache, *options, *given.rest)


def builder_stop(_):
    pass


def image_inspect(given):
    if podman("image", "exists", *given.rest).returncode:
        fail(f'notFound: "image not found: {given.rest[0]}"')
    print(json.dumps([{"configuration": {"name": name}, "variants": []} for name in given.rest]))


def image_pull(given):
    become("image", "pull", *given.rest)


def image_rm(given):
    become("image", "rm", *given.rest)


def list_all(given):
    rows = json.loads(podman("ps", *["--all"] * given.all, "--format=json").stdout)
    answer(
        given,
        [
            {
                "id": row["Names"][0],
                "configuration": {"labels": row["Labels"] or {}},
                "status": {"state": "running" if row["State"] == "running" else "stopped", "networks": []},
            }
            for row in rows
        ],
    )


def logs(given):
    if podman("container", "exists", *given.rest).returncode:
        fail("notFound")
    print(f"[    0.000000] Booting Linux for {given.rest[0]}" if given.boot else "")


def kill(given):
    become("kill", *given.rest)


def delete(given):
    become("rm", *["--force", "--time=0"] * given.force, *given.rest)
