"""The homes that a team or a resident has to itself, in each project where it has worked."""

from __future__ import annotations

from tinny.backends.choice import carries_files
from tinny.base.digest import folder_name
from tinny.base.files import list_folder, remove_tree
from tinny.base.paths import state_path
from tinny.host.git_ledger import ledger_of
from tinny.host.writable import forget_writable


def of_resident(name: str) -> str:
    return f"resident {name}"


def of_team(name: str) -> str:
    return f"team {name}"


def household_of(resident: str, team: str | None, backend: str | None) -> str | None:
    if backend and carries_files(backend):  # no lock reaches between copies of a home, and agents keep databases there
        return of_resident(resident)
    return team and of_team(team)  # or one team could leave code for another's agent to run


def remove_homes(household: str) -> None:
    """Or the next of that name would inherit them. No box of it may be running."""
    for project in list_folder(homes := state_path("homes")):
        for name in list_folder(f"{homes}/{project}"):
            if name.partition("@")[0].endswith(f"+{folder_name(household)}"):
                remove_tree(home := f"{homes}/{project}/{name}")
                remove_tree(ledger_of(home))
                forget_writable(home)
