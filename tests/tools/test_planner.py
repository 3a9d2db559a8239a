"""Properties of the pure planner, and of the resolver that feeds it."""

import os
import tempfile
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tinny.base.paths import FIRST_BIN, is_within
from tinny.config.options import BoxOptions, MountOption
from tinny.host.tool_reach import Reach
from tinny.host.tools import Tools
from tinny.plan.tools import tools_grant

HOME = "/home/tinny"
paths = st.lists(st.sampled_from(["home", "tinny", "a", "ab"]), min_size=1, max_size=3).map(lambda p: "/" + "/".join(p))
some = st.lists(paths, max_size=5, unique=True)


@given(some, some, paths, some)
def test_tools_are_read_only_and_keep_out_of_what_the_box_was_given(found, path, project, targets):
    tools = Tools(
        mounts=tuple((place, place, "") for place in found),
        covers=tuple((place, True, "") for place in found),
        links=tuple((place, "/usr") for place in found),
        path=tuple(path),
        home_path=("own",),
    )
    facts = SimpleNamespace(
        tools=tools,
        environ={"UNLISTED": "x"},
        user=SimpleNamespace(home=HOME),
        projects=[SimpleNamespace(root=project)],
        options=BoxOptions(mounts=tuple(MountOption("/source", target) for target in targets)),
    )
    grant = tools_grant(facts)
    outside = [place for place in found if not any(is_within(place, top) for top in (project, HOME, *targets))]
    assert [(m.target, m.writable) for m in grant.mounts] == [(place, False) for place in outside]
    assert [c.path for c in grant.covers] == [link.path for link in grant.links] == outside
    assert not grant.variables
    assert [folder for folder in grant.path if folder not in (f"{HOME}/own", FIRST_BIN)] == path
    assert not any(is_within(folder, project) for folder in grant.path[grant.path.index(f"{HOME}/own") + 1 :])


steps = st.lists(st.sampled_from(["one", "two", "x", "y", "z", "."]), min_size=1, max_size=3).map("/".join)


@given(
    st.dictionaries(st.sampled_from(["x", "one/y", "one/two/z", "project/z"]), steps | steps.map("../{}".format)), steps
)
def test_routes_agree_with_the_kernel_and_take_no_link_of_the_project(links, path):
    with tempfile.TemporaryDirectory() as folder:
        top = os.path.realpath(folder) + "/top"
        os.makedirs(f"{top}/one/two")
        os.makedirs(f"{top}/project")
        for name, target in links.items():
            os.symlink(target, f"{top}/{name}")
        reach = Reach(f"{top}/project", (), str)
        route = reach.follow(f"{top}/{path}")
        assert (route and route.end) == (os.path.realpath(f"{top}/{path}") if os.path.exists(f"{top}/{path}") else None)
        assert reach.follow(f"{top}/project/z") is None
