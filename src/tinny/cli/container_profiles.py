"""`tinny container-profile`."""

from tinny.api.container_profiles import container_profiles
from tinny.base.text import printable
from tinny.cli import definitions
from tinny.cli.grammar import Call
from tinny.cli.output import confirm, print_json, print_table
from tinny.config.document import Document, as_yaml


def list_all(call: Call) -> None:
    rows = container_profiles.summaries()
    if call.json:
        return print_json(rows)
    cells = [(row["name"], row["base_image"] or "(built in)", row["description"]) for row in rows]
    print_table([("NAME", "BASE IMAGE", "DESCRIPTION"), *cells])


def show(call: Call) -> None:
    if call.json:
        return definitions.show(container_profiles, call)
    text, _ = as_yaml(container_profiles.show(call.words[0]), call.words[0])
    print(*map(printable, text.splitlines()), sep="\n")


def apply(call: Call) -> None:
    definitions.apply(container_profiles, call)


def delete(call: Call) -> None:
    name = call.words[0]
    result = container_profiles.delete(name, dry_run=True)
    if not call.has("dry-run"):
        confirm(call, f"Delete the container profile {name}?{_impact(result)}", workspaces=result["workspaces"])
        result = container_profiles.delete(name)
    if call.json:
        return print_json(result)
    print(printable(f"{'Would delete' if call.has('dry-run') else 'Deleted'} {result['path']}.{_impact(result)}"))


def _impact(result: Document) -> str:
    users = f" It is the profile of {', '.join(result['workspaces'])}." if result["workspaces"] else ""
    return users + (" tinny's own version takes its place." if result["reinstalled"] else "")
