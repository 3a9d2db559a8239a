"""The values of the box options, however they are given."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.base.problem import Problem
from tinny.config import values
from tinny.config.endpoint import Endpoint
from tinny.config.options import BoxOptions, MountOption, Publish, parse_options
from tinny.config.projectfile import parse_project_file
from tinny.config.sources import expand_mount


def parse(**keywords):
    return parse_options(keywords, "/start")


@pytest.mark.parametrize(
    ("keywords", "fields"),
    [
        ({"allow": "Example.COM:8443"}, {"allow": (Endpoint("example.com", 8443),)}),
        ({"network": "Bridge"}, {"network": "open"}),
        ({"env": ["A", "B=", "C=x=y "]}, {"env": (("A", None), ("B", ""), ("C", "x=y "))}),
        ({"env": {"A": "1", "B": 2, "C": ""}}, {"env": (("A", "1"), ("B", "2"), ("C", ""))}),
        ({"secret": {"K": ["a.test", "b:81"]}}, {"secrets": (("K", Endpoint("a.test")), ("K", Endpoint("b", 81)))}),
        ({"publish": [80, "8080:81", "80"]}, {"publish": (Publish(80, 80), Publish(8080, 81))}),
        ({"publish": 3000}, {"publish": (Publish(3000, 3000),)}),
        ({"mount": "data:RW"}, {"mounts": (MountOption("/start/data", "/start/data", True),)}),
        ({"mount": ["/a://mnt//b/:ro"]}, {"mounts": (MountOption("/a", "/mnt/b"),)}),
        ({"mount": Path("/a:$b")}, {"mounts": (MountOption("/a:$b", "/a:$b"),)}),
        ({"config": Path("x.toml"), "profile": None}, {"config": "/start/x.toml"}),
        ({"cpus": ".5", "memory": "1.5 GiB"}, {"cpus": 0.5, "memory": 3 << 29}),
        ({"cpus": 2, "memory": 1 << 30}, {"cpus": 2.0, "memory": 1 << 30}),
    ],
)
def test_a_value_is_read(keywords, fields):
    assert parse(**keywords) == BoxOptions(**fields)


@pytest.mark.parametrize(
    ("name", "bad"),
    {
        "allow": ["", "a b", "localhost", {"a": "b"}, 5],
        "network": ["host", True],
        "env": ["=1", "A B=1", "A=\0", {"A=B": "c"}, {"A": ["b"]}],
        "secret": ["K", "K=", "=a.test"],
        "mount": ["", "a:b", "a:/b:wr", "a::rw", "a:/b/../etc", "a:/$HOME", "a:~/b", "${X:-y}", "~nobody-here/x"],
        "publish": [0, 65536, "1:2:3", "0.0.0.0:80", True, "80/udp"],
        "profile": ["..", "a/b", "-x", "é", "x" * 65],
        "cpus": [0, -1, "nan", "inf", "1,5", True, "1e3"],
        "memory": ["4", "4x", "g", "-1g", "4gg", "4ib", "9" * 400, 10**5000],
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_names_its_option(name, bad):
    for value in bad:
        with pytest.raises(Problem, match=f"^--{name}: ") as caught:
            parse(**{name: value})
        assert caught.value.status == 2


def test_an_unknown_keyword_gets_a_suggestion():
    with pytest.raises(Problem, match=r"did you mean mount\?"):
        parse(mounts=["/a"])


@pytest.mark.parametrize(
    "keywords",
    [
        {"network": "none", "allow": "a.test"},
        {"network": "none", "secret": "K=a.test"},
        {"env": "K", "secret": "K=a.test"},
        {"publish": ["80:1", "80:2"]},
    ],
)
def test_options_that_contradict_each_other_are_refused(keywords):
    with pytest.raises(Problem) as caught:
        parse(**keywords)
    assert caught.value.status == 2


@pytest.mark.parametrize(
    "keywords",
    [{"secret": "K=sk-hunter2"}, {"secret": "hunter2"}, {"secret": "K=hunter2/+="}, {"env": "sk-hunter2"}],
)
def test_a_key_given_by_mistake_is_not_repeated(keywords):
    with pytest.raises(Problem) as caught:
        parse(**keywords)
    assert "hunter2" not in str(caught.value)


@given(st.integers(1024, 4000), st.sampled_from("kmgtp"), st.sampled_from(["", "b", "ib"]), st.booleans())
def test_sizes_are_powers_of_1024_in_any_case(number, unit, ending, upper):
    text = f"{number}{unit}{ending}"
    assert values.read_memory(text.upper() if upper else text) == number * 1024 ** ("kmgtp".index(unit) + 1)


@given(st.text().filter(lambda text: "\0" not in text))
def test_a_variable_keeps_its_value(text):
    assert parse(env=f"A={text}") == parse(env={"A": text}) == BoxOptions(env=(("A", text),))


@given(st.text(min_size=1))
def test_doubled_dollars_make_any_source_literal(text):
    mount = MountOption("/" + text.replace("$", "$$"), "/t")
    assert expand_mount(mount, "/start", {}).source == f"/{text}"


ANYTHING = st.recursive(
    st.text() | st.text("aA1.:=/$~{}*[]-gb ") | st.integers() | st.floats() | st.booleans() | st.binary() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("A=", max_size=2), inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(sorted(values.READERS)), ANYTHING)
def test_any_value_is_read_or_refused_as_bad_input(name, value):
    try:
        options = parse(**{name: value})
    except Problem as problem:
        assert problem.status == 2
    else:
        assert "/" not in (options.profile or "") and all(m.target.startswith("/") for m in options.mounts)


LINES = (
    "version [project] [security] [box] [[mounts]] [mounts] state_scope network git_write env allow cpus source mode"
)
RIGHT_SIDES = ["1", "true", '"none"', '"A"', "[]", '["a.test"]', "[[1]]", "{A = 1}", "[{}]", "2020-01-01", "nan"]


@given(st.lists(st.tuples(st.sampled_from(LINES.split()), st.sampled_from(RIGHT_SIDES)), max_size=4))
def test_any_file_is_read_or_refused_by_name(lines):
    text = "\n".join(key if key[0] == "[" else f"{key} = {value}" for key, value in lines)
    try:
        assert isinstance(parse_project_file(text.encode(), "/f.toml"), BoxOptions)
    except Problem as problem:
        assert problem.status == 2 and problem.message.startswith("/f.toml: ")
