import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinny
from tinny.base.problem import Problem
from tinny.cli.grammar import parse
from tinny.cli.table import AGENT, COMMANDS

RUN = next(command for command in COMMANDS if command.name == "run")
WORDS = st.lists(st.sampled_from(["--allow", "--profile", "--config=x", "--", "-p", "--help", "a", "", "-", "--x=1"]))


@given(WORDS)
def test_everything_after_the_command_is_forwarded_unchanged(words):
    call = parse(RUN, ["--allow", "a.test", "--allow=b.test", "cmd", *words])
    assert (call.words, call.values) == (("cmd", *words), {"allow": ["a.test", "b.test"]})


@given(WORDS)
def test_everything_after_two_dashes_is_the_agents(words):
    assert parse(AGENT, ["--", *words], anywhere=("profile", "config")).words == tuple(words)


@given(st.sampled_from([AGENT, *COMMANDS]), WORDS)
def test_any_words_give_a_call_or_a_usage_error(command, words):
    try:
        assert set(parse(command, words).words) <= set(words)
    except Problem as problem:
        assert (problem.code, problem.status) == ("usage", 2)


def test_wrapper_options_may_stand_among_the_agents():
    call = parse(
        AGENT, ["--resume", "--profile", "review", "--allow", "x", "--", "--config", "y"], anywhere=("profile",)
    )
    assert (call.words, call.values) == (("--resume", "--allow", "x", "--config", "y"), {"profile": ["review"]})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "COMMAND is missing"),
        (["run", "--alow", "x", "true"], "did you mean --allow"),
        (["run", "--allow"], "--allow needs a value"),
        (["audit", "extra"], "unexpected argument"),
        (["audit", "--blocked=yes"], "takes no value"),
    ],
)
def test_a_usage_mistake_exits_2_and_says_what_is_wrong(machine, words, message):
    assert message in machine.tinny(*words, status=2).stderr


def test_an_unknown_command_lists_the_valid_ones(machine):
    error = json.loads(machine.tinny("explian", status=2).stderr)["error"]
    assert error["code"] == "unknown_command"
    assert "did you mean explain" in error["message"]
    assert {"run", "claude"} <= set(error["validValues"])


def test_every_command_has_help(machine):
    overview = machine.tinny("help").stdout
    for command in COMMANDS:
        assert all(word in overview for word in command.name.split())
        words = ("help", "pie") if command.name == "pie" else (*command.name.split(), "--help")  # it has its own
        assert command.usage in machine.tinny(*words).stdout


def test_the_version_is_printed(machine):
    assert machine.tinny("--version").stdout == f"{tinny.__version__}\n"
