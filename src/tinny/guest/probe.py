"""Look around from inside a box, for `tinny doctor`. Prints what it finds as JSON."""

from __future__ import annotations

import http.client
import json
import os
import subprocess
import sys
from collections.abc import Callable
from urllib.parse import urlsplit


def main() -> None:
    given = json.loads(sys.argv[1])
    if model := given.get("model"):
        return print([_attempt(lambda: _status(model, "/v1/chat/completions", "", b"{}")) for _ in range(3)])
    proxy = urlsplit(os.environ["http_proxy"]).netloc
    key = os.environ.get(given["key_name"], "")
    with open("made-in-the-box", "w"):
        pass
    findings = {
        "uid": os.getuid(),
        "sees": [path for path in given["private"] if os.path.exists(path)],
        "writes_tools": os.access("/usr/bin", os.W_OK),
        "granted": _attempt(lambda: _status(f"localhost:{given['granted']}", "/", key)),
        "withheld": _attempt(lambda: _status(f"localhost:{given['withheld']}", "/", key)),
        "withheld_by_proxy": _attempt(lambda: _status(proxy, f"http://localhost:{given['withheld']}/", key)),
        "environment": dict(os.environ),
    }
    holder = "import fcntl, time; fcntl.flock(f := open('lock', 'w'), fcntl.LOCK_EX); print(flush=True); time.sleep(60)"
    detached = subprocess.Popen(
        [sys.executable, "-ISc", holder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    findings["detached"] = bool(detached.stdout and detached.stdout.readline())
    print(json.dumps(findings))


def _status(server: str, target: str, key: str, body: bytes | None = None) -> int:
    connection = http.client.HTTPConnection(server, timeout=20)
    connection.request("POST" if body else "GET", target, body, headers={"Authorization": f"Bearer {key}"})
    return connection.getresponse().status


def _attempt(action: Callable[[], int]) -> int | None:
    try:
        return action()
    except OSError:
        return None
