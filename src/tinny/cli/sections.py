"""How help and the agent guide group the commands."""

from tinny.cli.grammar import Command
from tinny.cli.table import AGENT, COMMANDS, HERE

WORKSPACES, DRAFTS, RESIDENTS = "Workspaces", "Drafts", "Residents"
# By the first word of a command, in the order shown. Any other goes into the last section.
_SECTIONS = {
    "Boxes": "AGENT run explain allow audit ports trust".split(),
    "The agent's work": "diff review undo checkpoints".split(),
    DRAFTS: "drafts land drop".split(),
    RESIDENTS: ["dock"],
    WORKSPACES: [HERE.name, *"open create add list show apply stop delete cleanup".split()],
    "Agents and profiles": "install agent agent-profile container-profile".split(),
    "More": [],
}


def first_word(command: Command) -> str:
    return command.name.partition(" ")[0]


def sections() -> dict[str, list[Command]]:
    commands = (AGENT, HERE, *COMMANDS)
    found = {
        title: [command for word in words for command in commands if first_word(command) == word]
        for title, words in _SECTIONS.items()
    }
    placed = {command for members in found.values() for command in members}
    found["More"] = [command for command in commands if command not in placed]
    return {title: members for title, members in found.items() if members}
