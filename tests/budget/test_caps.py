"""When a cap trips, what it is priced by, and accounts that several boxes share."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinny
from support.machine import eventually
from tinny.config.values import read_option
from tinny.gate.account import MAX_HISTORY, Account, Claim
from tinny.gate.spend import Caps, Spend
from tinny.host.writable import note_writable


def test_cache_reads_do_not_count_and_the_cap_names_its_measure(metered, model):
    gate = metered(model.port, tokens=100)
    answers = [gate.say("USAGE: 30 10 4000000\nSAY: hi") for _ in range(5)]
    assert [status for status, _ in answers] == [200, 200, 200, 402, 402] and len(model.requests) == 3
    assert b"100 is reached, with 120 used (input, cache writes and output, without cache reads)" in answers[3][1]


def test_a_cost_cap_refuses_a_model_without_a_price_until_the_user_gives_one(metered, model, here):
    gate = metered(model.port, cost=5)
    status, text = gate.say("hi", "own")
    assert status == 402 and b"'own' has no known price" in text and not model.requests
    lab = {"baseUrl": f"{model.url}/v1", "models": [{"id": "own", "cost": {"input": 2, "output": 10}}]}
    other = {"baseUrl": "http://localhost:1", "models": [{"id": "own", "cost": {"input": 0, "output": 0}}]}
    file = here.write(here.home / ".pi/agent/models.json", json.dumps({"providers": {"other": other, "lab": lab}}))
    assert gate.say("USAGE: 500000 100000 250000\nSAY: hi", "own")[0] == 200
    assert gate.spent.cost == 2.5
    note_writable(str(file.parent))
    assert gate.say("hi", "own")[0] == 402


def test_a_model_without_a_price_can_be_capped_in_tokens_beside_the_cost(metered, model):
    gate = metered(model.port, cost=5, unpriced_tokens=100)
    assert gate.say("USAGE: 500 0\nSAY: hi")[0] == 200
    assert [gate.say("USAGE: 60 0\nSAY: hi", "own")[0] for _ in range(3)] == [200, 200, 402]


@pytest.mark.parametrize("boxes", [1, 3])
def test_a_burst_of_requests_passes_a_shared_cap_by_at_most_one_for_each_box(metered, model, boxes):
    Account("team").set_caps(Caps(tokens=10_000))
    gates = [metered(model.port, ["team"]) for _ in range(boxes)]
    with ThreadPoolExecutor(24) as pool:
        script = "SLEEP: 0.05\nUSAGE: 1000 0\nSAY: hi"
        statuses = list(pool.map(lambda at: gates[at % boxes].say(script, max_tokens=10)[0], range(24)))
    assert 10 <= len(model.requests) == statuses.count(200) < 10 + boxes
    assert Account("team").standing().total.tokens == 1000 * len(model.requests)
    Account("team").set_caps(Caps(tokens=20_000))
    assert gates[0].say("hi")[0] == 200


def test_far_from_the_cap_requests_run_side_by_side(metered, model):
    gate = metered(model.port, cost=100)
    gate.say("hi")
    clients = [gate.send("/v1/messages", {"model": "gpt-4.1", "input": "SLEEP: 60\nSAY: hi"}) for _ in range(4)]
    eventually(lambda: len(model.requests) == 5)
    for client in clients:
        client.close()


def spend(account, **fields):
    claim = Claim([account], "box")
    if not (refused := claim.stake("m", Spend(), None)):
        claim.settle(Spend(requests=1, **fields))
    return refused


def test_a_daily_cap_starts_afresh_on_the_next_day(here):
    (account := Account("a")).set_caps(Caps(cost=1, daily=True))
    spend(account, cost=1.5)
    assert time.localtime(spend(account)[account].lifts_at)[3:6] == (0, 0, 0)
    file = here.home / ".local/state/tinny/accounts-1/a.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"day": "2020-01-01"}))
    assert not spend(account, cost=0.25)
    assert (account.standing().today.cost, account.standing().total.cost) == (0.25, 1.75)
    file.write_text("")
    with pytest.raises(tinny.Problem, match="is damaged"):
        spend(account)


def test_the_history_is_bounded_and_keeps_its_ends(here):
    account = Account()
    for _ in range(2 * MAX_HISTORY):
        spend(account, tokens=1)
    history = account.standing().history
    assert (len(history), history[0][2], history[-1][2]) == (MAX_HISTORY, 1, 2 * MAX_HISTORY)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("max_cost", {"10": 10, "$0.50": 0.5, 1e-05: 1e-05}, ["0", "-1", "nan", "inf", "1,5", "9" * 400, True]),
        ("max_tokens", {"500k": 500_000, "1.5M": 1_500_000, 7: 7}, ["0", "k", "0.2", "-5", "2g", "9" * 400]),
        ("max_time", {"2h": 7200, "1h30m": 5400, "1D": 86400, "90": 90, 0.5: 0.5}, ["0s", "1h30", "h", "5ms", "1m1h"]),
    ],
)
def test_how_caps_are_written(name, good, bad):
    assert {text: read_option(name, text)[1] for text in good} == good
    for text in bad:
        with pytest.raises(tinny.Problem):
            read_option(name, text)
