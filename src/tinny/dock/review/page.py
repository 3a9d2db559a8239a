"""A review as one HTML file that runs nothing and fetches nothing."""

import base64
import hashlib
import re
from datetime import datetime
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tinny.base.digest import digest
from tinny.base.text import count
from tinny.dock.review import display
from tinny.dock.review.attention import diffs_of
from tinny.dock.review.chart import chart_of
from tinny.dock.review.flags import LABELS
from tinny.dock.review.hunks import rows_of
from tinny.dock.review.report import Review
from tinny.gate.spend import duration

_FOLDER = Path(__file__).with_name("templates")
# A box chooses what it asks for, and `tinny allow` would also take a wildcard or a service of this machine.
_PLAIN_HOST = re.compile(r"([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]*(:\d+)?")


def render(review: Review) -> str:
    templates = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    templates.filters |= {
        "block": partial(display.visible, keep="\n\t"),
        "clock": partial(display.clock, now=review.made),
        "counted": count,
        "dollars": display.money,
        "duration": lambda seconds: duration(round(seconds)),
        "rounded": display.rounded,
        "rows": rows_of,
    }
    templates.globals |= {
        "anchor": lambda *parts: f"a{digest(ascii(parts), 6)}",
        "chart_of": partial(chart_of, now=review.made),
        "command_in": partial(_command_in, review.project),
        "diffs_of": diffs_of,
        "is_plain_host": _PLAIN_HOST.fullmatch,
        "labels": LABELS,
    }
    style = (_FOLDER / "page.css").read_text("utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    residents = [resident for item in review.items for resident in item.work.residents]
    return templates.get_template("page.html").render(
        review=review,
        residents=residents,
        spending={resident.name: resident.spending for resident in residents},
        made=f"{datetime.fromtimestamp(review.made).astimezone():%A, %B %-d, %Y, %H:%M %Z}",
        style=Markup(style),
        policy=f"default-src 'none'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'",
    )


def _finalize(value: object) -> object:
    """Every value on the page comes through here, so no template can forget it."""
    return display.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _command_in(here: str | None, root: str, words: list[str]) -> str:
    line = display.command_line(words)
    return line if root == here else f"{display.command_line(['cd', root])} && {line}"
