"""Which container profile a box is on."""

from __future__ import annotations

import os

from tinny.backends.choice import runs_host
from tinny.base.cache import cached
from tinny.base.paths import package_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.container_profile import HOST, PROFILES, ContainerProfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.base.cache import Watch

SLIM = "slim"
_CHOSEN = "image:"  # no profile's own name has a colon
IMAGE_VARIABLES = {"pi": "AGENT_SANDBOX_PI_IMAGE", "claude": "AGENT_SANDBOX_CLAUDE_IMAGE"}


def look_profile(
    name: str | None, backend: str, agent: str | None, environ: Mapping[str, str]
) -> ContainerProfile | None:
    """None for `host`. A profile that is named wins over an agent's variable."""
    if name is None and (variable := IMAGE_VARIABLES.get(agent or "")) and environ.get(variable):
        return cached("bare-profile", (variable, environ[variable]), lambda _: _bare(variable, environ[variable]))
    if name in (None, HOST) and runs_host(backend):
        return None
    if name == HOST:
        message = f"the {backend} back end needs an image, and `{HOST}` is this machine's own tools"
        fix = f"use another container profile, such as `{SLIM}`, or another back end"
        raise Problem("image_needed", message, fix=fix, status=BAD_INPUT)
    name = name or SLIM
    # For a name that is wrong too, so that the refusal can offer those that come with tinny.
    if os.path.exists(package_path("config", "data", "profiles", f"{name}.yaml")) or name not in PROFILES.files():
        cached("shipped-profiles", PROFILES.folder, _install_shipped)
    profile: ContainerProfile = PROFILES.load(name)
    return profile


def is_chosen_for_agent(profile: ContainerProfile) -> bool:
    return profile.name.startswith(_CHOSEN)


def _install_shipped(watch: Watch) -> None:
    from tinny.api.container_profiles import container_profiles

    container_profiles.install_shipped()
    watch(PROFILES.folder)


def _bare(variable: str, image: str) -> ContainerProfile:
    from tinny.config.yamlfile import Field

    fields = {"description": variable, "base_image": image, "user": "tinny"}
    profile: ContainerProfile = PROFILES.parse("image", Field(fields, variable))
    return profile.replace(package_manager=profile.package_manager or "any", name=_CHOSEN + image)
