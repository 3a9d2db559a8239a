"""Boxes on bubblewrap with an image as their root."""

from support.engines import use_engine


def use_images(machine, tmp_path_factory):
    """As `use_engine`, with one store of unpacked images for the whole run, since each takes seconds."""
    use_engine(machine, "docker")
    store = tmp_path_factory.getbasetemp() / "images"
    store.mkdir(exist_ok=True)
    link = machine.home / ".cache/tinny/images-1"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(store)
