"""The apple back end against the stand-in `container`. `tests/backend/` has the promises."""

import json
import sys

import pytest

from support.images import define_profile
from support.machine import eventually
from support.terminal import Terminal

pytestmark = pytest.mark.xdist_group("apple")  # each worker would build the image


def containers(mac):
    """The states of those that this machine's tinny has started."""
    names = {words[words.index("--name") + 1] for words, _ in mac.apple.calls() if words[0] == "run"}
    listed = json.loads(mac.host("container", "list", "--all", "--format", "json").stdout)
    return [each["status"]["state"] for each in listed if each["id"] in names]


def code_of(mac):
    """Through the Python API, which shows the code."""
    keywords = dict(zip(("backend", "container_profile"), mac.box_options[1::2], strict=True))
    script = f"import tinny\ntry: tinny.Box(**{keywords!r}).__enter__()\nexcept tinny.Problem as p: print(p.code)"
    return mac.host(sys.executable, "-c", script).stdout.strip()


def test_a_run_builds_keeps_the_log_and_leaves_nothing(mac):
    secrets = {"ANTHROPIC_API_KEY": "sk-secret", "OTHER": "sk-secret"}
    looks = "ls -A / | grep tinny; touch /etc/x /x /dev/x 2>&1 | grep -c Read-only; echo $(ls /dev)"
    devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
    assert mac.box(looks, "--build", "--cpus", "3", env=secrets).stdout == f"3\n{devices}\n"
    calls = mac.apple.calls()
    calls = [call for call in calls if call[0][:2] != ["image", "inspect"]]
    verbs = [" ".join(words[:2]) if words[0] in ("system", "builder") else words[0] for words, _ in calls]
    assert verbs == ["system version", "system status", "build", "builder stop", "run", "logs", "delete"]
    assert "--cpus 3 --memory 8192M" in " ".join(calls[4][0])
    assert "sk-secret" not in json.dumps(calls)
    assert "Booting Linux" in (mac.home / ".local/state/tinny/diagnostics/_run.dmesg.log").read_text()
    assert containers(mac) == []


def test_no_trap_of_the_mounts_is_met(mac):
    project = mac.repository(mac.home / "dev/a:b")
    mounts = [f"{mac.write(mac.home / f'data/{n}/file', f'{n} ').parent}:/mnt/{n}:ro" for n in range(30)]
    mac.write(mac.home / "data/private", "not mounted")
    notes, log = mac.write(mac.home / "notes", "notes "), mac.write(mac.home / "log", "")
    mounts += [f"{mac.home}/data/0/file:/mnt/beside:ro", f"{notes}:/mnt/notes:ro", f"{log}:/mnt/log:rw"]
    script = """cat /mnt/0/file /mnt/29/file /mnt/beside /mnt/notes; git log --format=%s; echo written >> /mnt/log
        touch made; echo x > /mnt/notes; touch /mnt/5/x; find / -name private -type f -size 1 2>/dev/null; true"""
    changed = notes.stat().st_ctime_ns
    result = mac.box(script, *(word for mount in mounts for word in ("--mount", mount)), cwd=project)
    assert result.stdout == "0 29 0 notes first\n"
    assert result.stderr.count("Read-only") == 2
    assert (log.read_text(), notes.read_text(), (project / "made").exists()) == ("written\n", "notes ", True)
    (run,) = (" ".join(words) for words, _ in mac.apple.calls() if words[0] == "run")
    assert f" {mac.home}/data:" in run and f" {mac.home}:" not in run
    assert (notes.stat().st_ctime_ns, log.stat().st_nlink) == (changed, 1)


def test_a_builds_passwords_are_on_no_command_line(mac):
    mac.env["https_proxy"] = "http://me:proxy-password-1@127.0.0.1:0"
    define_profile(mac, "own", post_setup=['printf %s "$https_proxy" | wc -c > ~/length'])
    try:
        assert (
            mac.tinny("run", "--backend=apple", "--container-profile=own", "cat", "/home/dev/length").stdout == "38\n"
        )
    finally:
        (build,) = (words for words, _ in mac.apple.calls() if words[0] == "build")
        mac.host("podman", "image", "rm", "--force", build[build.index("--tag") + 1], status=None)
    assert "--build-arg" not in build
    assert build[build.index("--secret") + 1] == "id=tinny_settings,env=tinny_settings"


def test_a_killed_tinny_leaves_a_stopped_container_which_the_next_box_removes(mac):
    mac.start_box("sleep 300").kill()
    eventually(lambda: containers(mac) == ["stopped"])
    mac.box("true")
    assert containers(mac) == []


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"version": "1.1.0"}, "container_version_unsupported"),
        ({"version": "unspecified"}, "container_version_unsupported"),
        ({"status": "unregistered"}, "container_system_not_running"),
        ({"status": "dreaming"}, "container_system_probe_failed"),
        ({"hang": "system status"}, "container_system_probe_failed"),
    ],
)
def test_pi_tins_error_codes(mac, settings, code):
    mac.apple.set(**settings)
    assert code_of(mac) == code


def test_without_it_linux_is_told_so(mac):
    (mac.apple.folder / "container").unlink()
    assert code_of(mac) == "platform_unsupported"


def test_a_person_is_offered_to_start_it_and_the_command_goes_on(mac):
    mac.apple.set(status="not running")
    with Terminal(mac, mac.run_argv("echo $((6*7))ran")) as terminal:
        terminal.expect("--enable-kernel-install` now?")
        terminal.type("y\n")
        assert terminal.wait() == 0
        assert "42ran" in terminal.seen


def test_a_hang_at_the_end_does_not_cost_the_commands_status(mac):
    mac.apple.set(hang="logs")
    mac.box("exit 7", status=7)
    mac.apple.set()
    cleaned = mac.tinny("cleanup", "--force")
    assert "apple tinny-" in cleaned.stdout, cleaned.stderr
    assert containers(mac) == []
