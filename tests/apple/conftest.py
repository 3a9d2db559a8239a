import pytest

from support.backends import use_backend


@pytest.fixture
def mac(machine, tmp_path_factory):
    """A scratch machine with the stand-in for Apple's `container`, as `mac.apple`."""
    use_backend(machine, "apple", tmp_path_factory)
    return machine
