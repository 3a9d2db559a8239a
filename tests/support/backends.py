"""The ways of making a box that tests/backend runs on, by their names in TINNY_TEST_BACKENDS."""

from support.engines import PROFILE, use_engine
from support.images import use_images

_ENGINES = {"docker": ("docker",), "podman": ("podman",), "gvisor": ("docker", "--runtime", "runsc")}


def use_backend(machine, name, tmp_path_factory):
    """Set the scratch machine up, and its `box_options`."""
    if name == "bubblewrap":
        machine.box_options = ("--backend", name)
    elif name == "bubblewrap-image":
        use_images(machine, tmp_path_factory)
        machine.box_options = ("--backend", "bubblewrap", "--container-profile", PROFILE)
    else:
        use_engine(machine, _ENGINES[name][0])
        machine.box_options = ("--backend", *_ENGINES[name], "--container-profile", PROFILE)
