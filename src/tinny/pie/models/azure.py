"""Where a model is on Azure."""

from __future__ import annotations

from tinny.pie.models.dialect import Dialect
from tinny.pie.models.failures import Failed


def base_url(dialect: Dialect) -> str:
    resource = dialect.env.get("AZURE_OPENAI_RESOURCE_NAME")
    named = dialect.env.get("AZURE_OPENAI_BASE_URL") or (resource and f"https://{resource}.openai.azure.com")
    url = (dialect.request.access.base_url or named or dialect.base_url()).strip()
    if not url:
        raise Failed("Azure needs the variable AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME")
    scheme, _, rest = url.partition("://")
    host, _, path = rest.partition("?")[0].partition("/")
    if host.endswith(".azure.com") and path.rstrip("/") in ("", "openai", "openai/v1/responses"):
        return f"{scheme}://{host}/openai/v1"  # the portal shows any of those
    return url.rstrip("/")


def deployment(dialect: Dialect) -> str:
    pairs = (entry.partition("=") for entry in dialect.env.get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "").split(","))
    return {model.strip(): name.strip() for model, _, name in pairs}.get(dialect.model["id"]) or dialect.model["id"]
