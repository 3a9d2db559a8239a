"""`tinny review`."""

from dataclasses import asdict

from tinny.base.progress import Progress
from tinny.base.text import printable, say
from tinny.cli.grammar import Call
from tinny.cli.output import print_json
from tinny.dock.review.writing import review as write_review
from tinny.host.opener import has_desktop, open_on_desktop

_SHOWN = 10


def review(call: Call) -> None:
    with Progress("writing the review"):
        found = write_review(".", call.words, output=call.value("output"))
    if call.json:
        print_json(asdict(found))
        return
    notes = [
        (item.work.name, printable(f"{note.text}: {note.detail}".removesuffix(": ")))
        for item in found.items
        for note in item.notes
    ]
    for name, text in notes[:_SHOWN]:
        say(f"{name}: {text}")
    if notes[_SHOWN:]:
        say(f"and {len(notes) - _SHOWN} more")
    if not found.items:
        say("there is no resident, and no draft here")
    print(printable(found.page), flush=True)
    if found.items and not call.has("no-open") and has_desktop() and not open_on_desktop(found.page):
        say("no browser could be opened, so open that file yourself")
