"""The box's /etc is a public copy of the host's."""

import os

import pytest

from tinny.backends.etc_copy import KEPT_COPIES, make_copy
from tinny.host.etc import overlay, public_etc
from tinny.host.tool_data import holds_credential


def test_private_files_are_absent_and_nothing_can_be_written(machine):
    private = "shadow gshadow machine-id environment pip.conf npmrc apt/auth*"
    private += " ssl/private maven/settings.xml profile.d sudoers"
    script = f"cd /etc; for name in {private} ssh/ssh_host_*; do test -e $name && echo $name; done; touch new"
    assert machine.box(script, status=1).stdout == ""


def test_names_time_language_and_processors_are_as_on_the_host(machine):
    script = "date +%z; TZ=Asia/Tokyo date +%z; locale -a; getconf _NPROCESSORS_CONF; awk 'BEGIN{print 1}'"
    assert machine.box(script).stdout == machine.host("sh", "-c", script).stdout
    assert machine.box("getent hosts localhost; getent passwd $(id -u)").stdout.count("\n") == 2


def test_login_shell_keeps_the_path(machine):
    plain, login = machine.box("echo $PATH; bash -lc 'echo $PATH'").stdout.splitlines()
    assert plain == login


def test_only_listed_files_that_everybody_may_read_are_copied(machine):
    etc = machine.folder / "etc"
    for name in ("services", "unlisted", "fonts/a.conf", "fonts/b.key", "xml/catalog", "closed/file"):
        machine.write(etc / name, "text", 0o644)
    machine.write(etc / "protocols", "text", 0o640)
    machine.write(etc / "php.ini", "mysqli.default_pw = hunter2", 0o644)
    (etc / "rpc").symlink_to("closed/file")
    for folder, mode in {"": 0o755, "fonts": 0o755, "xml": 0o750, "closed": 0o700}.items():
        (etc / folder).chmod(mode)
    watched = []
    entries = public_etc(lambda path: watched.append(path) or path, "/bundle", "/bundle.jks", str(etc))
    assert {name for name, entry in entries.items() if entry == b"text"} == {"services", "fonts/a.conf"}
    assert "php.ini" not in entries
    assert entries["ssl/certs/ca-certificates.crt"] == entries["pki/tls/certs/ca-bundle.crt"] == "/bundle"
    assert {str(etc), f"{etc}/services", f"{etc}/fonts", f"{etc}/fonts/a.conf"} <= set(watched)


def test_nothing_is_laid_through_a_link():
    assert overlay({"a": "/usr", "b": None, "b/c": b""}, {"a/x": b"1", "b": b"2"}) == {
        "a": None,
        "a/x": b"1",
        "b": b"2",
    }


def test_old_copies_are_removed_but_not_under_a_running_box(machine):
    box = machine.start_box("read go; cat /etc/hostname")
    copies = machine.home / ".cache/tinny/etc-1"
    for number in range(KEPT_COPIES + 2):
        make_copy(str(copies), {"number": b"%d" % number})
    assert sum(path.is_dir() for path in copies.iterdir()) == KEPT_COPIES + 1
    assert box.communicate("\n")[0] == "tinny\n"
    make_copy(str(copies), {})
    assert sum(path.is_dir() for path in copies.iterdir()) == KEPT_COPIES
    assert machine.box("cat /etc/hostname").stdout == "tinny\n"


def test_boxes_that_start_at_once_share_one_copy(machine):
    boxes = [machine.start(machine.run_argv("cat /etc/hostname")) for _ in range(8)]
    assert [box.communicate()[0] for box in boxes] == ["tinny\n"] * 8
    assert sum(entry.is_dir() for entry in os.scandir(machine.home / ".cache/tinny/etc-1")) == 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\ufeffPASSWORD = x\r\n", True),
        ('{"apiKey": "x"}', True),
        ("url = https://me:x@mirror.test", True),
        ("<password>x</password>", True),
        ("<!--\n<password>x</password> -->", False),
        ("token = $TOKEN", False),
        ("url = https://mirror.test:8080/a@b", False),
    ],
)
def test_credentials_are_told_from_other_settings(content, expected):
    assert holds_credential(content.encode()) is expected
