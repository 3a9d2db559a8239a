"""A stored file that is cut short or damaged is read as far as it can be, or is named in a problem."""

import json
import math
from pathlib import Path

import pytest

from support.garbage import each_change
from tinny import Problem, dock
from tinny.api.agent_definitions import custom_agents
from tinny.api.resident_claims import resident_claims
from tinny.base.settings import read_settings
from tinny.cli import dock_lines
from tinny.config.kubernetes import cluster_settings, settings_file
from tinny.config.projectfile import parse_project_file
from tinny.config.values import read_tokens
from tinny.dock import events, manifest, prompts, status, team
from tinny.dock.names import resident_path
from tinny.gate.account import Account, Claim
from tinny.gate.spend import Caps, Spend


def damage(path):
    """Put each damaged form of the file in its place in turn."""
    whole = (path := Path(path)).read_text()
    cuts = (whole[:end] for end in range(0, len(whole), 7))
    for text in ("[" * 100_000, *cuts, *map(json.dumps, each_change(json.loads(whole)))):
        path.unlink()  # some file systems flush a file that is written over
        path.write_text(text + "\n")
        yield text


@pytest.mark.parametrize("file", ["manifest", "status", "prompt", "team", "log"])
def test_a_residents_files(here, file):
    manifest.save(manifest.Manifest("w", str(here.project), 1.0, flags=("a",), team="t"))
    team.save_team(team.Team("t"))
    status.publish("w", status.Status(status.STOPPED, hosts=("a",)))
    prompt = prompts.enqueue("w", "hello")
    here.write(resident_path("w", "log", "0000000001 copy.ndjson"), "")
    paths = {
        "prompt": resident_path("w", "prompts", f"{prompt.id}.json"),
        "team": team.team_path("t", "team.json"),
        "log": resident_path("w", "log", "0000000001.ndjson"),
    }
    for _ in damage(paths.get(file) or resident_path("w", f"{file}.json")):
        assert len([dock_lines.ls_cells(row) for row in dock.ls()]) == 1
        assert all(dock_lines.event_line(event).isprintable() for event in events.read("w"))
        assert [claim.is_in("/") in (True, False) for claim in resident_claims()] == [True]
        try:
            dock_lines.show_lines(dock.show("w"))
            assert len([dock_lines.prompt_cells(each) for each in dock.history("w")]) == 1
        except Problem as problem:
            assert problem.fix


def test_an_account_never_has_a_spend_that_no_cap_can_stop(here):
    (account := Account("a")).set_caps(Caps(cost=1, seconds=60))
    spend = Spend(0.5, 10, requests=1)
    Claim([account], "box").settle(spend)
    (claim := Claim([account], "box")).stake("m", spend, spend)
    for text in damage(here.home / ".local/state/tinny/accounts-1/a.json"):
        try:
            standing = account.standing()
        except Problem as problem:
            assert problem.code == "account_damaged"
        else:
            assert 0 <= standing.total.cost < math.inf and not math.isnan(standing.caps.cost or 0), text
            assert str(standing.total) and str(standing.caps) and str(standing.reached())
    claim.settle(Spend())


def test_a_version_in_quotes_is_that_version(here):
    here.write(settings_file(), 'version: "1"\r\nnamespace: agents\r\n')
    assert cluster_settings().namespace == "agents"


def test_a_custom_agent_has_a_version_and_a_choice_has_any_case(here):
    text = "package: a\nbinary: a\ninstall: {method: NPM}\nversion: "
    here.write(custom_agents.shelf.path("a"), f"{text}1")
    assert custom_agents.shelf.load("a").native is None
    for name, version, cause in (("b", "2", "only version 1"), ("c", "0x" + "f" * 5000, "more than 100 digits")):
        here.write(custom_agents.shelf.path(name), text + version)
        with pytest.raises(Problem, match=cause):
            custom_agents.shelf.load(name)


def test_the_limit_on_dots_is_on_one_key(here):
    hosts = [f"{number}.example.test" for number in range(1000)]
    assert len(parse_project_file(f"box.allow = {json.dumps(hosts)}".encode(), "/a").allow) == 1000
    for part in ("a", " 'a' ", '"\\""'):
        with pytest.raises(Problem, match="100 parts"):
            read_settings(str(here.write("a.toml", ".".join([part] * 101) + " = 1")))


def test_a_dot_between_thousands_is_not_taken_for_a_point():
    assert read_tokens("1.5m") == read_tokens(1.5e6) == 1_500_000
    with pytest.raises(Problem, match="not a number of tokens"):
        read_tokens("100.000")
