"""`/login` and `/logout`. In a box the host takes the key, and outside one it goes into Pi's `auth.json`."""

from __future__ import annotations

from tinny.base import catalog
from tinny.base.paths import in_box
from tinny.pie.context.jsonfile import change_object, read_object
from tinny.pie.messages import Json
from tinny.pie.models.patterns import full_name
from tinny.pie.tui.commands.host import ask_host
from tinny.pie.tui.screen import Item, Screen

# Their sign-ins are for clients that the provider has registered, and pie is not one.
_SUBSCRIPTIONS = "anthropic github-copilot google-ai-ultra kimi-coding meta openai openai-codex xai".split()
_WAYS = ("With an API key", "With a subscription")


async def login(screen: Screen, words: str) -> None:
    registry = screen.agent.choice.registry
    items = [Item(name, name, "has a key" * registry.has_key(name)) for name in registry.providers()]
    if not (provider := await _provider(screen, "Log in to", items, words)):
        return
    if provider in _SUBSCRIPTIONS:
        takes_keys = catalog.providers().get(provider, {}).get("keys")
        way = await screen.select(f"Log in to {provider}", _WAYS) if takes_keys else _WAYS[1]
        if way == _WAYS[1]:
            then = "from the next start of the box" if in_box() else "at once"
            screen.notify(f"Run `pi auth login {provider}` on the host. pie uses Pi's login {then}, and Pi renews it")
        if way != _WAYS[0]:
            return
    if in_box():
        screen.notify(await ask_host(screen, "login", provider) or "Not logged in")
    elif key := (await screen.input(f"API key for {provider}", secret=True) or "").strip():
        _store(screen, provider, key)


def _store(screen: Screen, provider: str, key: str) -> None:
    literal = key.replace("$", "$$").replace("!", "$!")  # Pi's files take those for variables and commands

    def change(logins: Json) -> None:
        kept = {"env": logins[provider]["env"]} if "env" in logins.get(provider, {}) else {}
        logins[provider] = {"type": "api_key", "key": literal, **kept}

    change_object(path := _auth_file(screen), change)
    choice = screen.agent.choice
    choice.registry.available()  # which reads the file again
    screen.notify(f"Saved the key for {provider} in {path}")
    if not choice.model and (model := choice.registry.default(screen.agent.settings)):
        screen.notify(f"Model: {full_name(choice.switch_to(model['provider'], model['id']))}")


async def logout(screen: Screen, words: str) -> None:
    names = (await ask_host(screen, "keys") or "").splitlines() if in_box() else list(read_object(_auth_file(screen)))
    if not names:
        where = "variables, models.json and the host Pi's logins" if in_box() else "variables and models.json"
        screen.notify(f"/login has saved no key. Those in {where} are not its to remove")
    elif provider := await _provider(screen, "Log out of", [Item(name, name) for name in names], words):
        if in_box():
            screen.notify(await ask_host(screen, "logout", provider) or "Still logged in")
        else:
            change_object(_auth_file(screen), lambda logins: logins.pop(provider, None))
            screen.notify(f"Removed the login for {provider}")


async def _provider(screen: Screen, title: str, items: list[Item], words: str) -> str | None:
    if named := next((item.label for item in items if item.label.lower() == words.lower()), None):
        return named
    picked = await screen.pick(title, items, query=words)
    return picked.item.label if picked and picked.item else None


def _auth_file(screen: Screen) -> str:
    return f"{screen.agent.settings.agent_dir}/auth.json"
