"""Compare what git says in a box with what it says on the host."""

READING = (
    "git status --porcelain -b; git diff; git log --all --format='%H %s %D'; git show -s; git blame -s README.md; "
    "git stash list; git describe --always --dirty; git submodule status --recursive; git for-each-ref"
)


def reads_the_same(machine, folder=None, then="true"):
    """`then` runs in the same box, and must succeed."""
    inside = machine.box(f"set -e; {READING}; ({then}) >/dev/null 2>&1", cwd=folder)
    outside = machine.host("sh", "-ec", READING, cwd=folder)
    assert inside.stdout == outside.stdout, f"in the box:\n{inside.stdout}\non the host:\n{outside.stdout}"
    assert inside.stderr == "", inside.stderr


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def submodule(machine, *words, cwd=None):
    machine.git("-c", "protocol.file.allow=always", "submodule", *words, cwd=cwd)


def with_submodules(machine):
    leaf, library = (machine.repository(machine.home / name) for name in ("leaf", "library"))
    for parent, child, path in ((library, leaf, "leaf"), (machine.repository(), library, "third/party/library")):
        submodule(machine, "add", child, path, cwd=parent)
        machine.git("commit", "-qm", "add a submodule", cwd=parent)
    submodule(machine, "update", "--init", "--recursive")
    return machine.project / "third/party/library"
