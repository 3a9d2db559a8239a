"""`tinny trust`, and the same question before a run."""

from tinny.api.settle import describe
from tinny.api.trust import Trust
from tinny.base.problem import NOT_FOUND, UNCONFIRMED, Problem
from tinny.base.text import has_terminal, printable, say
from tinny.cli.grammar import Call
from tinny.cli.output import ask, confirm, print_json

_QUESTION = "Allow this?"


def trust(call: Call) -> None:
    record = Trust(config=call.value("config"))
    if call.has("remove"):
        changed = record.withdraw()
        text = "is no longer trusted" if changed else "was not trusted"
        return _report(call, record.path, text, trusted=False, changed=changed)
    file = record.read()
    if file.pending:
        if has_terminal() or not call.json:
            say(describe(file))
        confirm(call, _QUESTION if has_terminal() else f"trust {file.path}?", file=file.path, asks=file.pending)
    elif file.content is None:
        fix = "nothing needs trust here; name another file with --config"
        raise Problem("no_project_file", f"there is no {file.path}", fix=fix, status=NOT_FOUND)
    record.give(file)
    text = "is trusted" if file.content is not None else "is gone, and its limits no longer hold"
    _report(call, file.path, text, trusted=True, changed=file.changed, asks=file.pending)


def offer_trust(call: Call, problem: Problem) -> None:
    record = Trust(config=call.value("config"))
    file = record.read()  # again, so that what is recorded is what is shown
    if file.pending:
        say(describe(file))
        if not ask(_QUESTION):
            raise Problem("cancelled", "no box was started", fix=problem.fix, status=UNCONFIRMED)
        record.give(file)


def _report(call: Call, path: str, text: str, **facts: object) -> None:
    if call.json:
        print_json({"file": path, **facts})
    else:
        print(printable(f"{path} {text}"))
