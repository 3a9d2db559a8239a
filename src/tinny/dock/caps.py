"""A resident's caps, which are kept with its spend in an account."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say
from tinny.config.options import parse_options
from tinny.dock.status import STOPPED, claim_life, publish, read_status
from tinny.gate.account import Account
from tinny.gate.spend import Caps, Reached

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.config.agent import Acp
    from tinny.dock.manifest import Manifest

DEFAULT = Caps(cost=10.0, daily=True, unpriced_tokens=10_000_000, spares_open_network=True)
KEYWORDS = ("max_cost", "max_tokens", "max_time")
_KINDS = ("cost", "tokens", "seconds")


def account_of(manifest: Manifest) -> Account:
    """The one that has its caps."""
    return team_account(manifest.team) if manifest.team else own_account(manifest.name)


def team_account(team: str) -> Account:
    return Account(f"team-{team}")


def own_account(name: str) -> Account:
    return Account(f"resident-{name}")


def reached(manifest: Manifest) -> Reached | None:
    """A resident always has a cap on spend, so an account without one has been lost, and would allow anything."""
    if not (standing := account_of(manifest).standing()).caps.on_spend:
        fix = f"give --max-cost or --max-tokens to `tinny dock set {manifest.name}`, which starts the count again"
        raise Problem("account_damaged", "the file with its caps and its spend is gone", fix=fix)
    return standing.reached()


def overriding(manifest: Manifest) -> dict[str, None]:
    """The caps of a project file that its own replace, as fields of a box's spec. The default replaces none."""
    own = _without_default(account_of(manifest).standing().caps)
    return {keyword: None for keyword, kind in zip(KEYWORDS, _KINDS, strict=True) if getattr(own, kind) is not None}


def check_price(manifest: Manifest, model: str | None, acp: Acp | None) -> None:
    """Refuse now what the gate would at the first request. An ACP agent's name for a model need not be the API's."""
    if not model or (acp and not any(fnmatchcase(model, pattern) for pattern in acp.api_models)):
        return
    if cap := account_of(manifest).standing().refuses_unpriced(model):
        from tinny.gate.prices import Prices

        if not any(map(Prices(os.environ).may_have, (model, model.partition("/")[2]))):
            raise Problem("model_unpriced", cap.reason, fix=cap.fix, status=BAD_INPUT)


def read_caps(options: dict[str, Any]) -> Caps:
    """Those among the keywords of `tinny.Box`. The word `none` gives 0, which takes a cap away."""
    lifted = [name for name in KEYWORDS if isinstance(word := options.get(name), str) and word.lower() == "none"]
    given = vars(parse_options({name: options.get(name) for name in KEYWORDS if name not in lifted}, "/"))
    cost, tokens, seconds = (0 if name in lifted else given[name] for name in KEYWORDS)
    return Caps(cost, tokens, seconds)


def any_given(given: Caps) -> bool:
    return given.on_spend or given.seconds is not None


def merged(old: Caps, given: Caps) -> Caps:
    """A given cap replaces the old one of its kind. The default holds until there is one on cost or tokens."""
    new = _without_default(old).replace(
        **{name: value or None for name, value in given.as_dict().items() if name in _KINDS and value is not None}
    )
    return new if new.on_spend else DEFAULT.replace(seconds=new.seconds)


def give(account: Account, given: Caps) -> None:
    """A time that is given runs from now."""
    try:
        old = account.standing().caps
    except Problem as problem:
        if problem.code != "account_damaged" or not given.on_spend:  # only the user can say how much more is allowed
            raise
        say(f"{problem.message}; the count starts again, with only the caps given now")
        account.remove()
        old = Caps()
    account.set_caps(merged(old, given), restart_clock=given.seconds is not None)


def note_raised(manifest: Manifest) -> None:
    """One that a cap has stopped must not go on saying that it is reached."""
    status = read_status(manifest.name)
    if status.state == STOPPED and status.at_cap and (life := claim_life(manifest.name)):
        with life:
            cap = account_of(manifest).standing().reached()
            reason = cap.reason if cap else "its cap has been raised since it stopped"
            publish(manifest.name, status.replace(reason=reason, at_cap=bool(cap)))


def _without_default(caps: Caps) -> Caps:
    return Caps(seconds=caps.seconds) if caps.daily else caps
