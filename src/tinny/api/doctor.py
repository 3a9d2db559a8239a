"""Check the promises in a real box, against files and servers made for the purpose."""

from __future__ import annotations

import contextlib
import http.server
import json
import os
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

from tinny.api.box import Box
from tinny.api.keywords import BoxKeywords
from tinny.api.prerequisites import Check, check_prerequisites
from tinny.backends.choice import default_backend, findings_of, runs_host, unattended
from tinny.base.files import read_bytes, remove_tree
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import CAPPED_STATUS, Problem
from tinny.host.programs import need_program
from tinny.host.writable import forget_writable
from tinny.plan.spec import guest_command

_KEY_NAME = "TINNY_DOCTOR_KEY"
_REPORT = "do not use tinny on this machine, and report this output to its maintainers"


def examine(**options: Unpack[BoxKeywords]) -> list[Check]:
    """`options` choose the kind of box."""
    backend = options.get("backend") or default_backend()
    checks = check_prerequisites(runs_host(backend))
    checks += [_finding(name, found) for name, found in findings_of(backend)]
    if all(check.ok or not check.required for check in checks):
        folder = Path(tempfile.mkdtemp(prefix="tinny-doctor-")).resolve()
        try:
            checks += _check_promises(folder, options)
        except Problem as problem:
            checks.append(_finding("box", problem))
        finally:
            remove_tree(str(folder))
            forget_writable(str(folder / "project"))
    return checks


def _finding(name: str, found: str | Problem) -> Check:
    if isinstance(found, str):
        return Check(name, True, found)
    return Check(name, False, found.message, found.fix, code=found.code)


def _check_promises(folder: Path, options: BoxKeywords) -> list[Check]:
    project, beside = _make_project(folder)
    key = secrets.token_hex(16)
    git_config = read_bytes(f"{project}/.git/config")
    with _server() as (granted, heard), _server() as (withheld, overheard), _variable(_KEY_NAME, key):
        box = Box(project, **options | {"secret": [f"{_KEY_NAME}=localhost:{granted}"], "max_tokens": 1})
        private = [str(beside), state_path("projects"), *([] if box.spec.image else ["/etc/shadow"])]
        given = {"granted": granted, "withheld": withheld, "key_name": _KEY_NAME, "private": private}
        files = next(Path(mount.source) for mount in box.spec.mounts if mount.target == box.spec.project)
        try:
            left_before = unattended(box.spec.backend)
            with box:
                seen = _probe(box, given)
                keys_heard = heard.copy()
                spending = box.run(guest_command("probe", json.dumps({"model": f"localhost:{granted}"})), timeout=60)
                history = box.run(["git", "log", "--format=%s"], timeout=30).stdout
                box.run(["sh", "-c", "git config core.fsmonitor planted; rm -rf .git"], timeout=30)
            lock = Lock(str(files / "lock"))
            nothing_runs = lock.acquire(wait=False) and unattended(box.spec.backend) <= left_before
            lock.release()
            owner = (files / "made-in-the-box").stat().st_uid
        finally:
            remove_tree(box.spec.state)
            remove_tree(os.path.dirname(box.spec.home))
    promises = {
        "files": (
            "the box sees only its project, is not root, and writes files that are yours",
            seen["uid"] != 0 and not seen["sees"] and not seen["writes_tools"] and owner == os.getuid(),
        ),
        "network": (
            "an allowed server answers, and another cannot be reached",
            (seen["granted"], seen["withheld"], seen["withheld_by_proxy"]) == (204, None, 403) and not overheard,
        ),
        "keys": (
            "the server gets the key, and the box only a placeholder",
            keys_heard == [f"Bearer {key}"] and key not in json.dumps(seen),
        ),
        "git": (
            "git works in the box, and cannot change your config or destroy your history",
            history == b"first\n" and read_bytes(f"{project}/.git/config") == git_config,
        ),
        "limits": (
            "a command is ended at its cap, and no model request starts past it",
            spending.returncode == CAPPED_STATUS and len(heard) == len(keys_heard) + 1,
        ),
        "leftovers": ("a detached process ends with the box", seen["detached"] and nothing_runs),
        "policy": ("a project file that asks for more is not obeyed until you trust it", _wants_trust(project)),
    }
    return [Check(name, bool(ok), claim, "" if ok else _REPORT) for name, (claim, ok) in promises.items()]


def _make_project(folder: Path) -> tuple[Path, Path]:
    (project := folder / "project").mkdir()
    (beside := folder / "private.txt").write_text("not for the box\n")
    git = [need_program("git", "git"), "-c", "user.name=tinny", "-c", "user.email=doctor@tinny.invalid"]
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for words in (["init"], ["commit", "--allow-empty", "--message=first"]):
        subprocess.run([*git, *words], cwd=project, env=env, check=True, capture_output=True)
    return project, beside


def _probe(box: Box, given: dict[str, Any]) -> dict[str, Any]:
    result = box.run(guest_command("probe", json.dumps(given)), timeout=60)
    if result.returncode:
        message = f"the check could not run in the box: {result.stderr.decode(errors='replace').strip()}"
        raise Problem("box_failed", message, fix="install tinny again")
    return dict(json.loads(result.stdout))


def _wants_trust(project: Path) -> bool:
    (project / ".agent-sandbox.toml").write_text('version = 1\n[security]\nnetwork = "bridge"\n')
    try:
        Box(project)
    except Problem as problem:
        return problem.code == "trust_required"
    return False


@contextlib.contextmanager
def _server() -> Iterator[tuple[int, list[str]]]:
    """A server on the host's loopback: its port, and the Authorization headers that it has heard."""
    heard: list[str] = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            heard.append(self.headers.get("Authorization", ""))
            self.send_response(204)
            self.end_headers()

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.do_GET()

        def log_message(self, format: str, *args: Any) -> None:
            """Stay quiet."""

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port, heard
        finally:
            server.shutdown()


@contextlib.contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
