"""The one walk along a path's links, which every check of a box's reach builds on."""

import os
import random

from tinny.base.links import MAX_LINKS, follow_links, target_or_missing


def test_a_whole_route_ends_where_the_kernel_does(tmp_path):
    top, chance = tmp_path.resolve(), random.Random(1)
    names = ["a", "b", "one", "two", "three", "..", ".", ""]
    (top / "a/b").mkdir(parents=True)
    for link, target in {"one": "a/b", "a/two": f"{top}/one/..", "a/b/three": "../two/"}.items():
        (top / link).symlink_to(target)
    for _ in range(2000):
        path = "/".join([str(top), *chance.choices(names, k=chance.randint(1, 5))])
        assert follow_links(path).end == os.path.realpath(path)
        assert follow_links(path, read=target_or_missing).is_whole == os.path.exists(path)


def test_a_route_is_cut_at_a_link_that_may_not_be_followed(tmp_path):
    top = tmp_path.resolve()
    (top / "mine").symlink_to("theirs")
    (top / "theirs").symlink_to("elsewhere")
    route = follow_links(f"{top}/mine/file", lambda link: link.endswith("mine"))
    assert (route.end, route.links, route.is_whole) == (f"{top}/theirs", {f"{top}/mine": "theirs"}, False)


def test_a_route_is_cut_at_one_link_too_many(tmp_path):
    top = tmp_path.resolve()
    for number in range(1, MAX_LINKS + 2):
        (top / str(number)).symlink_to(str(number - 1))
    assert follow_links(f"{top}/{MAX_LINKS}").end == f"{top}/0"
    assert not follow_links(f"{top}/{MAX_LINKS + 1}").is_whole
