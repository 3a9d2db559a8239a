"""A scratch user's config folder, and tinny's JSON commands on it."""

import json


def config(machine, *parts):
    return machine.home.joinpath(".config/tinny", *parts)


def answer(machine, *words, send=None, **keywords):
    """What the command prints, given `send` as JSON on its stdin."""
    stdin = {} if send is None else {"input": json.dumps(send)}
    return json.loads(machine.tinny(*words, **stdin, **keywords).stdout)


def refusal(machine, *words, status=2, **keywords):
    result = machine.tinny(*words, status=status, **keywords)
    assert result.stdout == ""
    return json.loads(result.stderr.splitlines()[-1])["error"]
