"""The ways of making a box that tests/backend runs on, by their names in TINNY_TEST_BACKENDS."""

from support.apple_container import StandIn
from support.engines import PROFILE, use_engine
from support.images import use_images
from support.machine import Machine

_ENGINES = {"docker": ("docker",), "podman": ("podman",), "gvisor": ("docker", "--runtime", "runsc")}
_built = set()


def use_backend(machine, name, tmp_path_factory):
    """Set the scratch machine up, and its `box_options`. An image is built once for the whole run."""
    if name == "bubblewrap":
        machine.box_options = ("--backend", name)
        return
    _set_up(machine, name, tmp_path_factory)
    if name not in _built:
        _set_up(first := Machine(tmp_path_factory.mktemp("build")), name, tmp_path_factory)
        first.box("true", timeout=170)
        _built.add(name)


def _set_up(machine, name, tmp_path_factory):
    if name == "bubblewrap-image":
        use_images(machine, tmp_path_factory)
        machine.box_options = ("--backend", "bubblewrap", "--container-profile", PROFILE)
    elif name == "apple":
        machine.apple = StandIn(machine)
        machine.box_options = ("--backend", name, "--container-profile", PROFILE)
    else:
        use_engine(machine, _ENGINES[name][0])
        machine.box_options = ("--backend", *_ENGINES[name], "--container-profile", PROFILE)
    (ledger := tmp_path_factory.getbasetemp() / f"built-{name}").mkdir(exist_ok=True)
    (link := machine.home / ".local/state/tinny/images-1/built").parent.mkdir(parents=True)
    link.symlink_to(ledger)
