"""The store is bounded, and a slow or full disk is said and survived."""

import os
import sys

import tinny
from support.folders import on_disk
from support.machine import TINNY
from support.terminal import Terminal
from tinny.work.saved.keeping import keep, kept_index, release
from tinny.work.saved.pruning import MAX_UNCHANGED, prune
from tinny.work.saved.snapshot import Snapshots
from tinny.work.saved.store import Store
from tinny.work.saved.tree import changes

MIB = 1 << 20
TAKE = """
from tinny.host.project import find_project
from tinny.work.saved.checkpoints import Checkpoints
print(Checkpoints((project := find_project(".")).root, None, project.state).begin("")[0].id)
"""
REWRITE = f"head -c {5 * MIB} /dev/urandom > data"


def whole(folder, top):
    with Store(folder) as store:
        return {change.path: store.read(change.new.key) for change in changes(store, None, top)}


def test_the_oldest_go_when_there_is_no_room_but_never_the_last_run(here, saved, run):
    for _ in range(3):
        run(REWRITE)
    third = on_disk(here.project)
    run(REWRITE)
    prune(saved(), max_bytes=11 * MIB)
    assert saved().ids() == [3, 4]
    run("true")
    prune(saved(), max_bytes=0)
    assert saved().ids() == [4, 5] and 10 * MIB < saved().size() < 11 * MIB
    tinny.undo()
    assert on_disk(here.project) == third


def test_age_spares_only_running_checkpoints_the_present_and_what_others_keep(here, saved, run):
    run("echo 1 > file")
    running = saved()
    folder, named = running.folder, running.snapshots.take().top
    keep(folder, "draft", named)
    other = here.write(here.home / "other/file", os.urandom(5 * MIB)).parent
    indexed = Snapshots(str(other), None, folder, kept_index(folder, "draft")).take().top
    run("echo 2 > file")
    began, _ = running.begin("goes on")
    run("echo 3 > file")
    prune(saved(), max_age_ns=0)
    assert saved().ids() == [began.id]
    tops = (named, began.before.top, saved().snapshots.take().top)
    assert [whole(folder, top)["file"] for top in tops] == [b"1\n", b"2\n", b"3\n"] and whole(folder, indexed)
    release(folder, "draft")
    prune(saved())
    assert saved().size() < MIB
    running.end(began)


def test_the_end_of_a_run_prunes_once_a_day_unless_the_store_is_in_use(here, saved):
    here.box("true")
    checkpoints = saved()
    for _ in range(MAX_UNCHANGED):
        checkpoints.end(checkpoints.begin("idle")[0])
    here.box("true")
    os.utime(checkpoints.pruned_path, (0, 0))
    with Store(checkpoints.folder):
        here.box("true")
    assert len(checkpoints.ids()) == MAX_UNCHANGED + 3
    here.box("true")
    assert len(checkpoints.ids()) == MAX_UNCHANGED


def test_pruning_keeps_the_idle_checkpoint_at_which_a_killed_run_ends(here, saved, run):
    checkpoints = saved()
    killed, _ = checkpoints.begin("killed")
    here.write("made", "")
    checkpoints.abandon(killed)
    run("true")
    here.write("mine", "")
    for _ in range(MAX_UNCHANGED):
        checkpoints.end(checkpoints.begin("idle")[0])
    prune(saved())
    assert tinny.undo().files == {"made": "remove"}


def test_pruning_after_a_run_on_a_draft_keeps_the_projects_checkpoints(here, saved):
    here.write("file", "precious")
    before = on_disk(here.project)
    here.box("rm file")
    os.utime(saved().pruned_path, (0, 0))
    here.box("touch other", "--draft", "idea")
    assert os.path.getmtime(saved().pruned_path) > 0
    tinny.undo()
    assert on_disk(here.project) == before


def test_a_checkpoint_that_takes_long_shows_progress(here, saved):
    checkpoints = saved()
    checkpoints.snapshots.take()
    here.write("first", "1")
    here.write("second", "2")
    with Store(checkpoints.folder) as store:
        store.put(b"another writer makes it wait")
        terminal = Terminal(here, here.run_argv("echo ran"))
        terminal.expect_progress("tinny: saving a checkpoint, ")
    with terminal:
        terminal.expect("ran")
        assert "" in terminal.progress


def on_a_small_disk(machine, folder, script):
    """Run a script in a namespace where `folder` holds 4 MiB."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = f"mount -t tmpfs -o size=4m,mode=755 tmpfs {folder}; cd {machine.project}"
    return machine.host("unshare", "-Urm", "sh", "-ec", f"{mount}; {script}").stdout


def test_a_second_try_completes_an_undo_that_filled_the_disk(here, run):
    for name in "abc":
        here.write(name, name * MIB)
    sums = here.host("sh", "-c", "cksum *").stdout
    run("rm a b c")
    script = f"head -c {2 * MIB + 9999} /dev/zero > filler; {TINNY} undo -f 2>&1 || ls -A; rm filler"
    output = on_a_small_disk(here, here.project, f"{script}; {TINNY} undo -f >/dev/null; cksum $(ls -A)")
    assert "No space left" in output and output.endswith(f"}}\na\nfiller\n{sums}")


def test_a_full_store_refuses_the_run_and_works_again_with_room(here):
    here.write("data", os.urandom(MIB))
    state = here.home / ".local/state"
    take = f"{sys.executable} -c '{TAKE}'"
    script = f"head -c {3 * MIB + MIB // 2} /dev/zero > {state}/filler; {TINNY} run true 2>&1 || rm {state}/filler"
    output = on_a_small_disk(here, state, f"{script}; {take}")
    assert "free some disk space" in output and "--no-checkpoint" in output and output.endswith("1\n")
