"""The ways of making a box that tests/backend runs on, by their names in TINNY_TEST_BACKENDS."""

import fcntl
import os

from support.apple_container import StandIn
from support.cluster import Pods, use_cluster
from support.engines import PROFILE, use_engine
from support.machine import TOOLS, Machine
from tinny.backends.choice import carries_files

_ENGINES = {"docker": ("docker",), "podman": ("podman",), "gvisor": ("docker", "--runtime", "runsc")}
VM_ENV = {"TINNY_VM_KERNEL": str(TOOLS / "kernel"), "TINNY_VM_EMULATE": "1"}


def use_backend(machine, name, tmp_path_factory, *, for_all_workers=False):
    """Set the scratch machine up, and its `box_options`. An image is built once for each worker.

    Tests that neither rebuild nor clean up images can have one `for_all_workers`.
    """
    if name == "bubblewrap":
        machine.box_options = ("--backend", name)
        return
    store = tmp_path_factory.getbasetemp()
    if for_all_workers:
        store = (store.parent if "PYTEST_XDIST_WORKER" in os.environ else store) / "for-all"
        store.mkdir(exist_ok=True)
    _set_up(machine, name, store)
    with open(store / f"{name}.ready", "a") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not os.fstat(mark.fileno()).st_size:
            _set_up(first := Machine(tmp_path_factory.mktemp("build")), name, store)
            first.box("true", timeout=170)
            mark.write("yes")


def _set_up(machine, name, store):
    if name == "bubblewrap-image":
        use_engine(machine, "docker")
        machine.link(".cache/tinny/images-1", store / "images")
        machine.box_options = ("--backend", "bubblewrap", "--container-profile", PROFILE)
    elif name == "kubernetes":
        use_engine(machine, "docker")
        use_cluster(machine)
        machine.pods = Pods(machine)
        machine.link(".cache/tinny/pushed-1", store / "pushed")
        machine.env["KUBECACHEDIR"] = str(store / "kubectl")
        machine.box_options = ("--backend", name, "--container-profile", PROFILE)
    elif name == "vm":
        machine.env |= VM_ENV
        machine.link(".cache/tinny/vm-1", store / "vm")
        machine.box_options = ("--backend", name)
    elif name == "apple":
        machine.apple = StandIn(machine)
        machine.box_options = ("--backend", name, "--container-profile", PROFILE)
    else:
        use_engine(machine, _ENGINES[name][0])
        machine.box_options = ("--backend", *_ENGINES[name], "--container-profile", PROFILE)
    machine.link(".local/state/tinny/images-1/built", store / f"built-{name}")
    machine.link(".cache/tinny/pie-1", store / "pie")
    machine.on_drafts = carries_files(machine.box_options[1])
