"""Find a provider's key and headers: `--api-key`, then `auth.json`, then `models.json`, then its variables."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Callable, Mapping

from tinny.base import catalog
from tinny.base.cache import stamp
from tinny.base.pi_auth import (
    COMMAND_SECONDS,
    EXPIRY_MARGIN_SECONDS,
    REFRESH_SECONDS,
    REFRESH_WORDS,
    copilot_url,
    interpolate,
    output_of,
    valid_token,
    variables_in,
)
from tinny.base.problem import Problem
from tinny.pie.messages import Json
from tinny.pie.models.custom import headers_for
from tinny.pie.models.protocol import Access, Model

_BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN"
_BEARER_LOGINS = ("google-ai-ultra", "kimi-coding")  # their APIs would take the token for an API key
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


class Keyring:
    def __init__(self, agent_dir: str, read: Callable[[str], Json | None]) -> None:
        self.given: dict[str, str] = {}  # by provider, from `--api-key`
        self._folder, self._read = agent_dir, read
        self._stored: Json = {}
        self._stamp: object = None
        self._outputs: dict[str, str] = {}
        self.look_again()

    def look_again(self) -> None:
        """Pi empties the file before it writes it, so what cannot be read leaves the last that could."""
        path = f"{self._folder}/auth.json"
        if (now := stamp(path)) == self._stamp:
            return
        self._stamp = now
        if not now:
            self._stored = {}
        elif now[2] and (stored := self._read(path)) is not None:  # its size
            self._stored = stored

    def offers(self, provider: str) -> list[str] | None:
        """The ids to which a subscription is limited."""
        ids = self._stored.get(provider, {}).get("availableModelIds")
        return ids if isinstance(ids, list) else None

    def has_key(self, provider: str, config: Json) -> bool:
        """It runs no command."""
        stored, env = self._stored.get(provider, {}), self._variables(provider)
        if provider in self.given or stored.get("type") == "oauth":
            return True
        if written := stored.get("key") or config.get("apiKey"):
            return all(map(env.get, variables_in(written)))
        if provider.startswith("cloudflare-") and not all(
            map(env.get, catalog.providers().get(provider, {}).get("settings", ()))
        ):
            return False
        return bool(_key_variable(provider, env)) or (provider == "amazon-bedrock" and all(map(env.get, _AWS_KEYS)))

    async def access(self, model: Model, config: Json) -> Access:
        self.look_again()
        provider = model["provider"]
        stored, env = self._stored.get(provider, {}), self._variables(provider)
        is_login = is_bearer = False
        if key := self.given.get(provider):
            pass
        elif is_login := stored.get("type") == "oauth":
            key, is_bearer = await self._token(provider), provider in _BEARER_LOGINS
        elif written := stored.get("key"):
            key = self._outputs.get(written) or await value_of(written, env, f"the key of {provider} in auth.json")
            if written.startswith("!"):  # once; those of models.json may print tokens that last a short while
                self._outputs[written] = key
        elif written := config.get("apiKey"):
            key = await value_of(written, env, f"the apiKey of {provider} in models.json")
        elif variable := _key_variable(provider, env):
            key, is_bearer = env[variable], variable == _BEARER_VARIABLE
        elif not self.has_key(provider, config):
            raise no_key(provider)
        headers = {"authorization": f"Bearer {key}"} if is_bearer else {}
        for name, written in headers_for(model["id"], config).items():
            headers[name] = await value_of(written, env, f"the header {name} of {provider} in models.json")
        if key and config.get("authHeader"):
            headers["authorization"] = f"Bearer {key}"
        base_url = copilot_url(key, stored) if key and is_login and provider == "github-copilot" else None
        return Access(None if is_bearer else key, is_login, headers, base_url, stored.get("env", {}))

    def _variables(self, provider: str) -> Mapping[str, str]:
        return ChainMap(self._stored.get(provider, {}).get("env", {}), os.environ)

    async def _token(self, provider: str) -> str:
        """Only Pi ever uses the refresh token, under its own lock, so a rotation cannot be lost."""
        if token := valid_token(self._stored.get(provider), EXPIRY_MARGIN_SECONDS):
            return token
        argv = ["pi", *REFRESH_WORDS, provider]
        await _output(argv, REFRESH_SECONDS, cwd="/", PI_CODING_AGENT_DIR=self._folder)
        self._stamp = None
        self.look_again()
        if token := valid_token(self._stored.get(provider), 0):
            return token
        message = f"Pi's login for {provider} has expired, and Pi could not refresh it"
        raise Problem("login_expired", message, fix=f"put pi on PATH, or run `pi auth login {provider}`")


def no_key(provider: str) -> Problem:
    variables = catalog.providers().get(provider, {}).get("keys")
    fix = "give it an apiKey in models.json; any text will do for a server that asks for none"
    if variables:
        fix = f"set {min(variables, key=lambda name: not name.endswith('_API_KEY'))}, or put the key in auth.json"
    if provider == "amazon-bedrock":
        fix += f"; {' and '.join(_AWS_KEYS)} work only outside a box, with --no-box"
    return Problem("key_missing", f"No API key found for {provider}", fix=fix)


def _key_variable(provider: str, env: Mapping[str, str]) -> str | None:
    return next(filter(env.get, catalog.providers().get(provider, {}).get("keys", ())), None)


async def value_of(written: str, env: Mapping[str, str], what: str) -> str:
    if not written.startswith("!"):
        if missing := [name for name in variables_in(written) if not env.get(name)]:
            raise Problem("key_missing", f"{what} needs the variable {missing[0]}", fix=f"set {missing[0]}")
        return interpolate(written, env)
    if output := await _output(["/bin/sh", "-c", written[1:]], COMMAND_SECONDS):
        return output
    fix = f"make it print the value and exit with 0, within {COMMAND_SECONDS} seconds"
    raise Problem("key_missing", f"the command for {what} gave no value", fix=fix)


async def _output(argv: list[str], seconds: float, cwd: str | None = None, **variables: str) -> str:
    """In a thread, which an abort leaves to finish: a refresh that is cut off would lose the new token."""
    import asyncio

    return await asyncio.to_thread(output_of, argv, seconds, cwd, os.environ | variables) or ""
