"""Promise 1: the box sees its project and read-only tools, and nothing else. More is in test_default_box.py."""

import socket
import stat

from support.one_box import in_one_box, output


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


def test_the_project_is_at_its_own_path_and_at_workspace_with_the_same_parts_read_only(machine):
    machine.repository(files={"src/a.txt": "inside\n", "deep/kept/file": "kept\n"})
    kept, before = machine.project / "deep/kept", (machine.project / ".git/config").read_text()
    scripts = [
        "pwd; cat a.txt /workspace/src/a.txt",
        "cd /workspace; echo x >> deep/kept/file; mv deep moved; git config a.b c; git log --format=%s",
    ]
    guard = ["--mount", f"{kept}:{kept}"]
    if machine.on_drafts:  # which guard all of the checkout
        assert "no mount inside the project" in machine.box("true", *guard, status=2).stderr
        guard.clear()
    paths, writes = in_one_box(machine, scripts, *guard, cwd=machine.project / "src", land=False)
    assert output(paths) == f"{machine.project}/src\ninside\ninside\n"
    assert output(writes) == "first\n"
    assert ((kept / "file").read_text(), (machine.project / ".git/config").read_text()) == ("kept\n", before)


def test_a_host_socket_in_the_project_cannot_be_reached(machine, tmp_path_factory):
    project = tmp_path_factory.mktemp("s")  # short enough for a socket's path
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(project / "db.sock"))
        server.listen()
        script = "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('db.sock')\""
        if "runsc" in machine.box_options:
            said = machine.box(script, cwd=project, status=2).stderr
            assert f"runsc cannot hide the host's socket {project}/db.sock" in said
        else:
            said = machine.box(script, cwd=project, status=1).stderr
            assert said.splitlines()[-1].startswith(("ConnectionRefusedError", "PermissionError", "FileNotFoundError"))
    assert stat.S_ISSOCK((project / "db.sock").stat().st_mode)
