"""The hosts that are known to serve models."""

from __future__ import annotations

import functools

from tinny.base.catalog import providers
from tinny.plan.spec import MODELS, BoxSpec


@functools.cache
def providers_by_host() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, provider in providers().items():
        for host in provider.get("hosts", ()):
            found.setdefault(host, []).append(name)
    return found


def serves_models(spec: BoxSpec, host: str, port: int) -> bool:
    """By the catalog, a key or the user's settings."""
    keyed = (endpoint for secret in spec.secrets if secret.model for endpoint in secret.hosts)
    named = (allowed.endpoint for allowed in spec.allowed if allowed.serves == MODELS)
    return host in providers_by_host() or any(endpoint.covers(host, port) for endpoint in (*keyed, *named))
