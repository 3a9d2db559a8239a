"""A workspace's alias: its life, the Include line, and what it keeps from the box."""

import pytest

from support.machine import TINNY, Machine
from support.ssh import aliases, ssh
from support.terminal import Terminal
from support.workspace import Workspace

INCLUDE = "Include ~/.config/tinny/ssh/config"
PI_TINS = "User dev\r\nHost pi-tin-work\r\n  HostName 192.0.2.1\r\n"


def users(machine, text):
    return machine.write(machine.home / ".ssh/config", text, 0o600)


def open_shell(machine, answer=None):
    with Terminal(machine, [TINNY, "open", "work"]) as terminal:
        if answer:
            terminal.expect("[Y/n]")
            terminal.type(f"{answer}\n")
        terminal.type("exit\n")
        assert terminal.wait() == 0
        return terminal.seen


def test_it_exists_from_apply_until_delete_and_leaves_the_rest_of_the_file(machine):
    machine.write(aliases(machine), PI_TINS)
    with Workspace(machine) as work, Workspace(machine, "other") as other:
        assert aliases(machine).read_bytes() == PI_TINS.encode()
        work.define(sshd=True)
        other.define(attach="herdr")
        assert "user dev\nhostname 192.0.2.1\n" in machine.host("ssh", "-GF", aliases(machine), "pi-tin-work").stdout
        ssh(machine, "true")
        work.wait_for(sessions=0)
        machine.tinny("delete", "--force", "work")
        assert "tinny-work" not in aliases(machine).read_text()
        assert "Host tinny-other\n" in aliases(machine).read_text()
        other.define()
        assert aliases(machine).read_bytes() == PI_TINS.encode()


def test_turning_sshd_off_by_hand_stops_connections(machine, workspace):
    file = machine.home / ".config/tinny/workspaces/work.yaml"
    file.write_text(file.read_text().replace("sshd: true", "sshd: false"))
    assert "has SSH turned off" in ssh(machine, "true", status=255).stderr
    workspace.run("true")
    assert "has SSH turned off" in ssh(machine, "true", status=255).stderr


@pytest.mark.parametrize("rest", ["", PI_TINS])
def test_a_full_wipe_takes_only_tinnys_part(machine, rest):
    machine.write(aliases(machine), rest)
    Workspace(machine).define(sshd=True)
    machine.tinny("cleanup", "--all", "--force")
    assert aliases(machine).read_bytes() == rest.encode() if rest else not aliases(machine).parent.exists()


def test_a_file_saved_with_a_bom_and_crlf_is_rewritten_as_a_clean_one(machine, workspace):
    clean = aliases(machine).read_bytes()
    aliases(machine).write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    workspace.define(sshd=True, stopAfterLastSession="1s")
    assert aliases(machine).read_bytes() == clean


def test_the_include_line_goes_first_with_a_backup_through_a_link_and_in_the_files_own_line_ends(machine, workspace):
    real = machine.write(machine.home / "dotfiles/ssh", "Host *\r\n  ForwardAgent yes\r\n", 0o644)
    older = machine.write(machine.home / ".ssh/config.tinny.bak", "older")
    (link := machine.home / ".ssh/config").symlink_to(real)
    before = real.read_bytes()
    open_shell(machine, "y")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (f"{INCLUDE}\r\n\r\n".encode() + before, 0o644)
    assert (older.read_text(), older.with_name("config.tinny1.bak").read_bytes()) == ("older", before)
    assert link.is_symlink()
    ssh(machine, "true", config=link)


def test_it_is_offered_once(machine, workspace):
    assert INCLUDE in machine.tinny("apply", "work", input=machine.tinny("show", "work").stdout).stderr
    assert f"put `{INCLUDE}` at the top" in open_shell(machine, "n")
    assert "Include" not in open_shell(machine)
    assert not (machine.home / ".ssh").exists()


def test_odd_paths_work_from_an_editor_with_other_variables(tmp_path):
    machine, odd = Machine(tmp_path), tmp_path / """a b%h "c' $d [e]#"""
    plain = dict(machine.env)
    machine.env |= {"XDG_CONFIG_HOME": f"{odd}/config", "XDG_STATE_HOME": f"{odd}/state"}
    with Workspace(machine, define=False) as workspace:
        workspace.define(sshd=True)
        open_shell(machine, "y")
        machine.tinny("stop", "work")
        editor = Machine(tmp_path / "editor")
        assert ssh(editor, "pwd", config=machine.home / ".ssh/config", env=plain).stdout == f"{machine.project}\n"
        assert workspace.row()["status"] == "running"


def test_settings_for_every_host_give_the_box_nothing_and_the_private_key_stays_out(machine, workspace):
    machine.host("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", own := machine.home / "own")
    everywhere = f"ForwardAgent yes\nForwardX11 yes\nIdentityFile {own}\nSetEnv A=secret\nSendEnv LANG LC_* UNSET\n"
    everywhere += "ControlMaster auto\nControlPath ~/master\nUpdateHostKeys yes\nStrictHostKeyChecking no\n"
    config = users(machine, f"{INCLUDE}\nHost *\n{everywhere}ProxyJump nowhere.invalid\nUser me\n")
    said = ssh(machine, "true", "-vv", config=config, env={"DISPLAY": ":77"}).stderr
    assert [word for word in ("auth-agent-req", "x11-req", "secret", "master") if word in said] == []

    keys = machine.home / ".local/state/tinny/workspaces-1/work/ssh-1"
    secret = (keys / "client_key").read_text().splitlines()[-3]
    machine.write("needle", secret)
    ssh(machine, f"! test -e {keys} && ! grep -rsqFf needle /tmp/.tinny* ~ /run /proc/[0-9]*/cmdline")
    (keys / "client_key.pub").write_text(own.with_suffix(".pub").read_text())  # a server that asks for other keys
    assert f"Offering public key: {own}" not in ssh(machine, "true", "-v", config=config, status=255).stderr
    (keys / "known_hosts").write_text(f"* {own.with_suffix('.pub').read_text()}")
    assert "Host key verification failed" in ssh(machine, "true", config=config, status=255).stderr


@pytest.mark.parametrize("setting", ["RemoteForward 9001 127.0.0.1:9", "SendEnv MY_*", "DynamicForward 127.0.0.1:9"])
def test_what_an_alias_cannot_turn_off_is_refused(machine, workspace, setting):
    machine.env["MY_TOKEN"] = "secret"
    said = ssh(machine, "true", config=users(machine, f"{INCLUDE}\nHost *\n{setting}\n"), status=255).stderr
    assert f"has `{setting.split()[0]} " in said
    assert "fix: put it under `Host * !tinny-*`" in said
    assert workspace.row()["status"] == "stopped"
    ssh(machine, "true", config=users(machine, f"{INCLUDE}\nHost * !tinny-*\n{setting}\n"))


def test_an_include_below_a_forwarded_agent_is_refused_and_the_aliass_own_forwards_are_not(machine, workspace):
    said = ssh(machine, "true", config=users(machine, f"ForwardAgent yes\n{INCLUDE}\n"), status=255).stderr
    assert "fix: move tinny's Include line to the top" in said
    ssh(machine, "true", config=users(machine, f"{INCLUDE}\nHost tinny-work\nRemoteForward 9001 127.0.0.1:9\n"))
