"""Promise 1: the box sees its project and read-only tools, and nothing else."""

import json
import os
import socket
import stat
from pathlib import Path


def test_the_project_is_at_its_own_path_and_at_workspace(machine):
    machine.write("src/a.txt", "inside\n")
    machine.repository()
    output = machine.box("pwd; cat a.txt /workspace/src/a.txt", cwd=machine.project / "src").stdout
    assert output == f"{machine.project}/src\ninside\ninside\n"


def test_what_the_box_writes_belongs_to_the_host_user(machine):
    assert machine.box("echo hello > made; mkdir ~/.config/tool -p; id -u").stdout != "0\n"
    assert (machine.project / "made").stat().st_uid == os.getuid()


def test_the_home_and_other_projects_are_out_of_sight(machine):
    machine.write(machine.home / ".ssh/id_ed25519", "private")
    machine.write(machine.home / "dev/other/plan.txt", "private")
    machine.write(machine.folder / "beside.txt", "private")
    assert machine.box(f"find {machine.folder} ! -type d").stdout == ""


def test_a_link_in_the_project_leads_nowhere(machine):
    (machine.project / "link").symlink_to(machine.write(machine.home / "diary", "private"))
    assert machine.box("cat link", status=1).stdout == ""


def test_tmp_is_writable_and_private(machine):
    machine.box("echo x > /tmp/mine; echo x > /var/tmp/mine; echo x > /dev/shm/mine")
    assert machine.box("cat /tmp/mine /var/tmp/mine /dev/shm/mine 2>&1 | grep -c 'No such'").stdout == "3\n"


def test_host_variables_stay_outside(machine):
    script = "env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null; true"
    output = machine.box(script, env={"DATABASE_PASSWORD": "hunter2", "TZ": "Asia/Tokyo"}).stdout
    assert "hunter2" not in output
    assert "TZ=Asia/Tokyo" in output


def test_a_host_socket_in_the_project_cannot_be_reached(machine, tmp_path_factory):
    project = tmp_path_factory.mktemp("s")  # short enough for a socket's path
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(project / "db.sock"))
        server.listen()
        script = "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('db.sock')\""
        assert "Error" in machine.box(script, cwd=project, status=1).stderr
    assert stat.S_ISSOCK((project / "db.sock").stat().st_mode)


def test_descriptors_that_the_caller_left_open_stay_outside(machine):
    folder = os.open(machine.home, os.O_RDONLY)
    try:
        output = machine.box("ls -l /proc/*/fd/ 2>/dev/null; true", pass_fds=[folder]).stdout
    finally:
        os.close(folder)
    assert "pipe:" in output
    assert str(machine.home) not in output


def test_the_home_lasts_for_each_project_and_profile(machine):
    other = machine.home / "dev/other"
    other.mkdir()
    machine.box("mkdir -p ~/.cache && echo kept > ~/.cache/note")
    assert machine.box("cat ~/.cache/note").stdout == "kept\n"
    machine.box("cat ~/.cache/note", "--profile", "review", status=1)
    machine.box("cat ~/.cache/note", cwd=other, status=1)
    assert not (machine.home / ".cache/note").exists()


def test_a_link_left_in_the_home_makes_nothing_on_the_host(machine):
    data, victim = machine.write(machine.home / "data/a", "a").parent, machine.home / "victim"
    victim.mkdir()
    home = machine.box(f"ln -s /oldroot{victim} ~/one; ln -s {victim} ~/two; printf %s ~").stdout
    for name in ("one", "two"):
        machine.box("true", "--mount", f"{data}:{home}/{name}/data", status=None)
    assert list(victim.iterdir()) == []


def test_a_mount_in_the_home_appears_there(machine):
    data = machine.write(machine.home / "data/a", "mounted\n").parent
    home = json.loads(machine.tinny("explain", *machine.box_options).stdout)["user"]["home"]
    assert machine.box("cat ~/deep/data/a", "--mount", f"{data}:{home}/deep/data").stdout == "mounted\n"


def test_no_program_becomes_set_user_id_root(machine):
    machine.box("cp /bin/true a; chmod u+s a; python3 -c \"import os; os.open('b', os.O_CREAT, 0o4755)\"; true")
    dangerous = [p for p in machine.project.iterdir() if p.stat().st_uid == 0 and p.stat().st_mode & stat.S_ISUID]
    assert dangerous == []
    assert (machine.project / "a").exists()


def test_everything_else_is_read_only(machine):
    paths = "/usr/bin/new /etc/new /etc/passwd /new /run/new /run/tinny/new /run/tinny/guest /proc/sys/kernel/hostname"
    assert machine.box(f"for path in {paths}; do true >> $path && echo $path; done; true").stdout == ""


def test_nothing_private_of_the_hosts_is_under_etc(machine):
    private = [Path("/etc", name) for name in ("shadow", "machine-id", "ssh/ssh_host_ed25519_key.pub", "resolv.conf")]
    seen = machine.box(f"cat {' '.join(map(str, private))}; true").stdout
    contents = [path.read_text().strip() for path in private if os.access(path, os.R_OK)]
    assert [content for content in contents if content and content in seen] == []


def test_the_user_has_a_name_and_a_home(machine):
    script = 'test "$(id -un)" = "$USER" && getent passwd "$USER" | grep -q ":$HOME:" && test -O ~ && uname -n'
    assert machine.box(script).stdout == "tinny\n"


def test_mounts_may_have_any_name_and_are_read_only_unless_asked(machine):
    name = """a, b="c" 'd' \\e %f,ro,é\tz """
    project = machine.write(machine.home / f"dev/{name}:\n-/file", "project\n").parent
    shown, open_ = (machine.write(machine.home / f"{kind} {name}x/file", f"{kind}\n") for kind in ("shown", "open"))
    script = "cat file /workspace/file /mnt/*/file /one; echo more | tee -a file /mnt/*/file /one > /dev/null; true"
    mounts = [f"{shown.parent}:/mnt/1{name}x", f"{open_.parent}:/mnt/2{name}x:rw", f"{shown}:/one"]
    result = machine.box(script, *(f"--mount={mount}" for mount in mounts), cwd=project)
    assert result.stdout == "project\nproject\nshown\nopen\nshown\n"
    assert [path.read_text() for path in (project / "file", shown, open_)] == [
        "project\nmore\n",
        "shown\n",
        "open\nmore\n",
    ]


def test_what_is_read_only_in_the_project_is_so_at_workspace_too(machine):
    machine.repository(files={"deep/kept/file": "kept\n"})
    kept, before = machine.project / "deep/kept", (machine.project / ".git/config").read_text()
    script = "cd /workspace; echo x >> deep/kept/file; mv deep moved; git config a.b c; git log --format=%s"
    assert machine.box(script, "--mount", f"{kept}:{kept}").stdout == "first\n"
    assert ((kept / "file").read_text(), (machine.project / ".git/config").read_text()) == ("kept\n", before)
