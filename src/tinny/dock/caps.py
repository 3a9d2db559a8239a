"""A resident's caps, which are kept with its spend in an account."""

from __future__ import annotations

from tinny.config.options import parse_options
from tinny.gate.account import Account
from tinny.gate.spend import Caps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.dock.manifest import Manifest

DEFAULT = Caps(cost=10.0, daily=True, unpriced_tokens=10_000_000)
KEYWORDS = ("max_cost", "max_tokens", "max_time")


def account_of(manifest: Manifest) -> Account:
    """The one that has its caps."""
    return team_account(manifest.team) if manifest.team else own_account(manifest.name)


def team_account(team: str) -> Account:
    return Account(f"team-{team}")


def own_account(name: str) -> Account:
    return Account(f"resident-{name}")


def read_caps(options: dict[str, Any]) -> Caps:
    """Those among the keywords of `tinny.Box`."""
    given = parse_options({name: options.get(name) for name in KEYWORDS}, "/")
    return Caps(given.max_cost, given.max_tokens, given.max_time)


def merged(old: Caps, given: Caps) -> Caps:
    """A given cap replaces the old one of its kind. The default holds until there is one on cost or tokens."""
    if given.on_spend:
        kept = Caps() if old.daily else old
        spend = Caps(given.cost or kept.cost, given.tokens or kept.tokens)
    else:
        spend = old if old.on_spend else DEFAULT
    return spend.replace(seconds=given.seconds or old.seconds)


def give(account: Account, given: Caps) -> None:
    """A time that is given runs from now."""
    account.set_caps(merged(account.standing().caps, given), restart_clock=given.seconds is not None)
