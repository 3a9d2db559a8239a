"""The gate's speed on loopback beside the proxy of Anthropic's sandbox-runtime, and the keeper's memory."""

import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import TINNY, peer, scratch_user

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.servers import Authority, TcpServer

ADDRESS = "127.0.0.2"  # not `localhost`, which neither tool sends through its proxy
ROUNDS = 3
BLOCK = bytes(1 << 20)


def serve(line):
    while request := line.recv(65536):
        path = request.split()[1]
        if path.startswith(b"/bulk/"):
            line.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %b\r\n\r\n" % path[6:])
            for _ in range(int(path[6:]) // len(BLOCK)):
                line.sendall(BLOCK)
        elif path == b"/events":
            line.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
            for _ in range(200):
                time.sleep(0.002)
                line.sendall(b"1b\r\ndata: %d\n\n\r\n" % time.time_ns())
            line.sendall(b"4\r\ndone\r\n0\r\n\r\n")
        else:
            line.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npong")


def compare(commands, **keywords):
    runs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, argv in commands.items():
            runs[name].append(json.loads(subprocess.check_output(argv, timeout=120, **keywords)))
    ours, theirs, opened = ({what: statistics.median(r[what] for r in run) for what in run[0]} for run in runs.values())
    for what, value in (ours | opened).items():
        other = theirs[what.replace("opened TLS", "tunnel")]
        ratio, target = (other / value, 1) if "delay" in what else (value / other, 2)
        print(f"{what}: tinny {value:.0f}, srt {other:.0f}, ratio {ratio:.2f} (target {target})")


def download(what, options, curl, **keywords):
    fetch = f"curl -fsS --noproxy '' -H \"Authorization: Bearer $KEY\" -o /dev/null {curl}"
    script = f"{fetch}/bulk/{32 << 20} && echo && read _ && {fetch}/bulk/{2 << 30} && echo && cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([TINNY, "run", *options, "sh", "-c", script], **pipes, **keywords) as keeper:
        peaks = []
        for _ in range(2):
            began = time.perf_counter()
            assert keeper.stdout.readline(), "the download failed"
            seconds = time.perf_counter() - began
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{keeper.pid}/status").read_text())[1]) / 1024)
            keeper.stdin.write(b"" if peaks[1:] else b"\n")
    print(f"curl's download of 2 GB, {what}: {2048 / seconds:.0f} MB/s")
    print(
        f"keeper's peak, {what}: {peaks[0]:.1f} MB after 32 MB, {peaks[1]:.1f} MB after 2 GB (target flat, at most 30)"
    )


with scratch_user() as env:
    home = Path(env["HOME"])
    authority, project = Authority(home), home / "project"
    project.mkdir()
    shutil.copy(Path(__file__).with_name("gate_client.py"), project)
    settings = json.loads((home / ".srt-settings.json").read_text())
    settings["network"]["allowedDomains"] = [ADDRESS]
    (home / ".srt-settings.json").write_text(json.dumps(settings))
    place = {
        "cwd": project,
        "env": env | {"KEY": "sk-benchmark-0123456789abcdef", "SSL_CERT_FILE": str(authority.file)},
    }
    with (
        TcpServer(serve, address=ADDRESS) as plain_server,
        TcpServer(serve, address=ADDRESS, tls=authority.context(ADDRESS)) as tls_server,
    ):
        plain, tls = f"{ADDRESS}:{plain_server.port}", f"{ADDRESS}:{tls_server.port}"
        client = ["python3", "gate_client.py"]
        commands = {
            "tinny": [TINNY, "run", "--allow", plain, *client, plain],
            "srt": [peer("srt"), *client, plain],
            "opened": [TINNY, "run", "--secret", f"KEY={tls}", *client, tls, "opened"],
        }
        compare(commands, **place)
        download("plain HTTP", ["--allow", plain], f"http://{plain}", **place)
        download("tunnel", ["--allow", plain], f"--proxytunnel http://{plain}", **place)
        download("TLS in a tunnel", ["--allow", tls], f"https://{tls}", **place)
        download("opened TLS", ["--secret", f"KEY={tls}"], f"https://{tls}", **place)
