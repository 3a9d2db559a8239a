"""What the apple back end decides without an engine."""

import random

import pytest

from tinny.backends.apple_cli import is_supported, not_installed
from tinny.backends.apple_shares import Share, choose_shares
from tinny.backends.choice import default_for
from tinny.base.problem import Problem


def below_home(folder):
    return folder.startswith("/Users/me/")


@pytest.mark.parametrize(
    ("platform", "installed", "default"),
    [
        ("linux", "container docker", "bubblewrap"),
        ("darwin", "podman docker container", "apple"),
        ("darwin", "podman docker", "docker"),
        ("darwin", "podman", "podman"),
        ("darwin", "", "apple"),
    ],
)
def test_the_default_back_end(platform, installed, default):
    assert default_for(platform, installed.split().__contains__) == default


def test_installing_is_offered_only_where_it_can_work():
    assert is_supported("darwin", "arm64", "25.0.0")
    assert not is_supported("darwin", "arm64", "24.6.0") and not is_supported("darwin", "x86_64", "25.0.0")
    assert not_installed(False, "/bin/brew").code == "platform_unsupported"
    assert (not_installed(True, None).code, not_installed(True, None).details) == ("container_not_installed", {})
    assert not_installed(True, "/bin/brew").details == {"remedyCommand": ["/bin/brew", "install", "container"]}


def test_what_lies_in_a_share_needs_none_unless_it_needs_more_rights():
    app, docs, out = Share("/a/app", True), Share("/a/docs", False), Share("/a/docs/out", True)
    assert choose_shares([Share("/a/app/.git", False), out, docs, app, app], 21, below_home) == [app, docs, out]


def test_shares_are_widened_only_as_far_as_needed_and_never_to_the_home():
    deep = [Share(f"/Users/me/dev/big/{n}", True) for n in range(30)]
    other = Share("/Users/me/dev/other", True)
    assert choose_shares([*deep, other], 21, below_home) == [Share("/Users/me/dev/big", True), other]
    loose = [Share(f"/Users/me/{n:02}", True) for n in range(30)]
    assert choose_shares(loose, 21, below_home) == loose


def test_every_folder_is_held_whatever_the_tree():
    for seed in range(200):
        chance = random.Random(seed)
        paths = ("/Users/me/" + "/".join(chance.choices(["a", "a-b", "c", "d"], k=5)) for _ in range(60))
        needed = [Share(path, chance.random() < 0.5) for path in paths]
        shares = choose_shares(needed, 21, below_home)
        assert len(shares) <= 21 and all(any(share.holds(each) for share in shares) for each in needed)


def test_a_name_that_no_option_can_carry():
    assert choose_shares([Share("/Users/me/dev/a:b,c", True)], 21, below_home) == [Share("/Users/me/dev", True)]
    with pytest.raises(Problem, match="rename it"):
        choose_shares([Share("/Users/me/a:b,c", True)], 21, below_home)
