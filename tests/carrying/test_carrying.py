"""What goes into a pod, and what comes back."""

import contextlib
import os
import random
import resource
import shutil
import signal
import stat
import subprocess
from types import SimpleNamespace

import pytest

from tinny.backends.kubernetes.cargo import volume_mounts
from tinny.base.problem import Problem
from tinny.keeper.carried import CarriedFiles
from tinny.plan.spec import Mount

ODD = r"""mkdir -p empty 'a b/deep' closed/in sealed; echo 1 > 'a b/deep/-x'; echo 2 > "$(printf 'new\nline\377')"
head -c 700000 /dev/urandom > big; : > none; echo 3 > run; chmod 751 run; touch -d 2001-02-03 run; ln -s /etc/passwd out
ln -s 'a b' near; echo 4 > closed/in/secret; chmod 0 closed/in/secret closed; echo 5 > sealed/file; chmod 555 sealed"""


def sh(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


def seen(top):
    """All about a folder, which is opened up on the way."""
    found = {}
    for path in top.iterdir():
        facts = path.lstat()
        if path.is_symlink():
            found[path.name] = os.readlink(path)
            continue
        path.chmod(0o700)
        found[path.name] = facts.st_mode, seen(path) if path.is_dir() else (facts.st_mtime_ns, path.read_bytes())
        path.chmod(stat.S_IMODE(facts.st_mode))
    return found


def test_modes_links_times_empty_folders_and_odd_names_go_in(pod):
    sh(pod.draft, ODD)
    assert pod.start() == []
    assert (pod.top / "ready").exists()
    assert seen(pod.inside(pod.draft)) == seen(pod.draft) != {}


def test_they_come_back_but_readable_in_a_draft_and_go_again(pod):
    pod.mount(pod.data, "/mnt/data", writable=True)
    pod.start()
    for top in (pod.data, pod.draft):
        sh(pod.inside(top), ODD)
    assert pod.carrying.fetch() == []
    assert seen(pod.data) == seen(pod.inside(pod.data)) != {}
    assert [(pod.draft / path).stat().st_mode for path in ("closed", "closed/in/secret")] == [0o40500, 0o100400]
    for top in (pod.data, pod.draft):
        sh(pod.inside(top), "chmod -R u+rwx .; rm -rf ./*")
    pod.carrying.fetch()
    assert os.listdir(pod.data) == os.listdir(pod.draft) == []


def test_a_mount_that_the_box_has_closed_still_comes_back(pod):
    pod.start()
    for script in ("echo 1 > a; chmod 0 $PWD", "chmod 750 $PWD; echo 2 > b"):
        sh("/", f"chmod 700 {pod.inside(pod.draft)}; cd {pod.inside(pod.draft)}; {script}")
        assert pod.carrying.fetch() + pod.carrying.send() == []
    assert (pod.draft.stat().st_mode, sorted(os.listdir(pod.draft))) == (0o40750, ["a", "b"])


def test_only_what_changed_travels(pod):
    sh(pod.draft, "echo 1 > same; echo 1 > theirs; echo 1 > ours")
    pod.start()
    inside = pod.inside(pod.draft)
    sh(inside, "cp -p theirs ../then; echo 2 > theirs; touch -r ../then theirs")
    sh(pod.draft, "echo 3 > ours")
    untouched = [pod.draft / "same", inside / "same", pod.draft / "ours", inside / "theirs"]
    before = [path.stat().st_ino for path in untouched]
    for _ in range(2):
        assert pod.carrying.fetch() + pod.carrying.send() == []
    assert [path.stat().st_ino for path in untouched] == before
    assert ((pod.draft / "theirs").read_text(), (inside / "ours").read_text()) == ("2\n", "3\n")


def test_random_changes_on_either_side_end_the_same_on_both(pod):
    pod.start()
    chance = random.Random(1)
    for step in range(60):
        top = chance.choice([pod.draft, pod.inside(pod.draft)])
        for _ in range(4):
            folder = chance.choice([top, *(p for p in top.rglob("*") if p.is_dir() and not p.is_symlink())])
            path = folder / chance.choice("abc")
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            make = chance.choice(["folder", "folder", "file", "link", "nothing"])
            if make == "folder":
                path.mkdir()
            elif make != "nothing":
                path.write_text(str(step)) if make == "file" else path.symlink_to(f"to-{step}")
        wanted = contents(top)
        assert pod.carrying.fetch() + pod.carrying.send() == []
        assert contents(pod.draft) == contents(pod.inside(pod.draft)) == wanted


def contents(top):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_text()

    return {path.relative_to(top): content(path) for path in top.rglob("*")}


def test_what_is_covered_is_never_sent_and_never_changed(pod):
    sh(pod.folder, "mkdir -p data/keys/public nothing; : > blank; echo SECRET | tee data/token > data/keys/id")
    sh(pod.data, "echo open > keys/public/id")
    pod.mount(pod.data, "/mnt/data", writable=True)
    pod.mount(pod.folder / "nothing", "/mnt/data/keys")
    pod.mount(pod.folder / "blank", "/mnt/data/token")
    pod.mount(pod.data / "keys/public", "/mnt/public")
    before = seen(pod.data)
    pod.start()
    assert {path.read_text() for path in pod.top.rglob("*") if path.is_file()} == {"", "open\n"}
    sh(pod.inside(pod.data), "echo x | tee token keys/id > keys/public/id")
    assert pod.carrying.fetch() == []
    assert seen(pod.data) == before


def test_a_read_only_mount_follows_the_host_and_a_writable_file_comes_back(pod):
    sh(pod.folder, "echo 1 > data/shown; echo 1 > notes; echo SECRET > beside")
    pod.mount(pod.data, "/mnt/data")
    pod.mount(pod.folder / "notes", "/mnt/notes", writable=True)
    pod.start()
    assert not pod.inside(pod.folder / "beside").exists()
    with open(pod.inside(pod.folder / "notes"), "r+") as mounted:
        sh(pod.folder, "echo 2 > data/shown; echo 2 > new; mv new notes")
        pod.carrying.send()
        assert (pod.inside(pod.data / "shown").read_text(), mounted.read()) == ("2\n", "2\n")
        mounted.write("3\n")
    pod.carrying.fetch()
    assert (pod.folder / "notes").read_text() == "2\n3\n"


def test_nothing_is_lost_when_the_user_and_the_box_change_the_same_paths(pod):
    sh(pod.data, "mkdir folder; echo 0 | tee both removed folder/old > kept")
    pod.mount(pod.data, "/mnt/data", writable=True)
    pod.start()
    sh(pod.data, "echo user | tee both > kept; rm -r removed folder")
    sh(pod.inside(pod.data), "echo box | tee both removed > folder/new; rm kept")
    (notice,) = pod.carrying.fetch()
    (aside,) = pod.data.glob("both.conflict-*")
    assert aside.name in notice
    assert pod.carrying.send() == []
    texts = {str(path): text for path, text in contents(pod.data).items() if text is not True}
    assert texts == {"both": "user\n", "kept": "user\n"} | dict.fromkeys([aside.name, "removed", "folder/new"], "box\n")
    assert contents(pod.inside(pod.data)) == contents(pod.data)


def test_caches_stay_in_the_pod_but_what_was_installed_comes_back(pod):
    pod.mount(pod.data, "/mnt/data", writable=True)
    pod.start()
    script = (
        "mkdir __pycache__ target .venv node_modules; touch target/CACHEDIR.TAG .venv/CACHEDIR.TAG .venv/pyvenv.cfg"
    )
    sh(pod.inside(pod.draft), f"{script}; mkfifo pipe")
    sh(pod.inside(pod.data), script)
    sh(pod.inside(pod.home), "mkdir -p .cache/pip .cache/other")
    assert pod.carrying.fetch() == []
    assert sorted(os.listdir(pod.draft)) == [".venv", "node_modules"]
    assert (os.listdir(pod.home / ".cache"), len(os.listdir(pod.data))) == (["other"], 4)


def test_a_file_past_the_limit_is_named_and_holds_nothing_else_back(pod):
    pod.start()
    sh(pod.inside(pod.draft), f"truncate -s 17G huge; echo 1 > small; mkdir -p {'d/' * 140}")
    notices = sorted(pod.carrying.fetch())
    assert notices[0].endswith("(it lies too deep)")
    assert notices[1:] == ["not brought back from the pod: /app/huge (at most 16 GiB travel at a time)"]
    assert sorted(os.listdir(pod.draft)) == ["d", "small"]


def test_a_mount_past_the_limit_is_refused(pod):
    sh(pod.data, "truncate -s 17G huge")
    pod.mount(pod.data, "/mnt/data")
    with pytest.raises(Problem, match=f"{pod.data} is too large"):
        pod.start()


def test_a_mount_that_has_become_a_link_is_refused(pod):
    pod.mount(pod.data / "swapped", "/mnt/data")
    (pod.data / "swapped").symlink_to(pod.home)
    with pytest.raises(Problem, match="swapped"):
        pod.start()


def test_the_pod_mounts_each_source_as_the_spec_says():
    assert volume_mounts([Mount("/a/b", "/c"), Mount("/d", "/c/e", True)], "v") == [
        {"name": "v", "mountPath": "/c", "subPath": "files/a/b", "readOnly": True},
        {"name": "v", "mountPath": "/c/e", "subPath": "files/d", "readOnly": False},
    ]
    with pytest.raises(Problem, match="UTF-8"):
        volume_mounts([Mount("/a\udcff", "/c")], "v")


@contextlib.contextmanager
def little_room(size):
    """A write past `size` fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_work_that_finds_no_room_stays_in_the_pod_until_there_is_some(pod):
    pod.start()
    for number in range(1500):
        (pod.inside(pod.draft) / str(number)).write_bytes(b"x" * 1000)
    with little_room(1_200_000), pytest.raises(Problem, match="cannot be written"):
        pod.carrying.fetch()
    assert pod.carrying.fetch() == []
    assert seen(pod.draft) == seen(pod.inside(pod.draft))


def test_a_mounted_file_that_was_half_written_is_not_taken_for_the_users_change(pod):
    (file := pod.data / "notes").write_text("old")
    pod.mount(file, "/mnt/notes", writable=True)
    pod.start()
    pod.inside(file).write_bytes(new := b"x" * 900_000)
    with little_room(800_000), pytest.raises(Problem, match="cannot be written"):
        pod.carrying.fetch()
    assert pod.carrying.send() + pod.carrying.fetch() == []
    assert (len(file.read_bytes()), len(pod.inside(file).read_bytes())) == (len(new), len(new))


def test_a_box_that_stops_waits_for_room(pod, capfd):
    pod.start()
    (pod.inside(pod.draft) / "work").write_bytes(work := b"x" * 2_000_000)
    rooms = [contextlib.nullcontext(), little_room(1_500_000)]

    def fetch():
        with rooms.pop():
            return pod.carrying.fetch()

    CarriedFiles(SimpleNamespace(fetch_files=fetch)).fetch_last()
    assert (pod.draft / "work").read_bytes() == work
    assert "make room on the disk" in capfd.readouterr().err


@pytest.mark.parametrize(("presses", "comes_back"), [(1, True), (2, False)])
def test_only_a_second_ctrl_c_gives_up_the_last_changes(pod, capfd, presses, comes_back):
    pod.start()
    (pod.inside(pod.draft) / "work").write_text("done")

    def fetch():
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        return pod.carrying.fetch()

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    (carried := CarriedFiles(SimpleNamespace(fetch_files=fetch))).fetch_last()
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    carried.report_to([run := SimpleNamespace()])
    assert ((pod.draft / "work").exists(), "given up" not in run.stranded) == (comes_back, comes_back)
    assert "Ctrl-C again gives them up" in capfd.readouterr().err


@pytest.mark.parametrize(("size", "spare", "goes"), [(1, True, True), (17 << 20, True, False), (17 << 20, False, True)])
def test_a_large_folder_that_nobody_asked_for_is_named_and_left_empty(pod, size, spare, goes):
    (pod.data / "a.whl").write_bytes(bytes(size))
    pod.mounts.append(Mount(str(pod.data), "/wheels", spare=spare))
    said = [f"not copied into the pod: {pod.data} (it is over 16 MiB; --mount sends it all the same)"]
    assert pod.start() + pod.carrying.send() == ([] if goes else said)
    assert os.listdir(pod.inside(pod.data)) == ["a.whl"] * goes
