"""What a box on an image gets in place of the host's tools."""

from __future__ import annotations

from tinny.base.paths import FIRST_BIN, is_within
from tinny.plan.image import image_of
from tinny.plan.spec import ON_IMAGE, File, Grant, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeVar

    from tinny.config.agent import Agent, NativeInstall
    from tinny.config.container_profile import ContainerProfile
    from tinny.host.user import User
    from tinny.plan.image import Image

    Recipe = TypeVar("Recipe", ContainerProfile, Image)

IMAGE_PATH = "$PATH"  # the guest puts the image's PATH in its place
# They name programs and locales that the image may lack.
_ABOUT_THE_HOST = ("EDITOR", "LANG", "LANGUAGE", "PAGER", "SHELL", "VISUAL")
# Most images' /etc/profile sets PATH afresh.
_KEEP_PATH = File("/etc/profile.d/00-tinny-path.sh", 'export PATH="${TINNY_PATH:-$PATH}"\n')


def image_user(user: User, profile: ContainerProfile, projects: Sequence[str]) -> User:
    """The box's home must not hold what keeps its host path, so where it would, it stays at tinny's usual place."""
    home = image_of(profile).home
    taken = any(is_within(path, home) or is_within(home, path) for path in (user.host_home, *projects))
    return user.replace(name="tinny" if profile.user == "root" else profile.user, home=user.home if taken else home)


def with_musl_needs(profile: Recipe, agents: Sequence[Agent]) -> Recipe:
    """What the agents' own binaries need on Alpine. The profile's variables win."""
    if profile.package_manager != "apk":
        return profile
    natives: list[NativeInstall] = [agent.native for agent in agents if agent.native]
    packages = {*profile.packages, *(package for native in natives for package in native.musl_packages)}
    env = dict(sorted(pair for native in natives for pair in native.musl_env)) | dict(profile.env)
    return profile.replace(packages=tuple(sorted(packages)), env=tuple(env.items()))


def with_image(grant: Grant, profile: ContainerProfile, home: str) -> Grant:
    """`grant` is the user's: who they are, and their terminal."""
    kept = [each for each in grant.variables if each.name not in _ABOUT_THE_HOST and not each.name.startswith("LC_")]
    env = dict(profile.env)
    path = env.pop("PATH", IMAGE_PATH).replace("${PATH}", IMAGE_PATH).split(":")
    return grant.replace(
        variables=(
            *(each for each in kept if each.per_session),
            Variable("NPM_CONFIG_PREFIX", f"{home}/.local", "installs go to the box's home"),
            *(Variable(name, value, f"the container profile {profile.name}") for name, value in env.items()),
            *(each for each in kept if not each.per_session),
            Variable(ON_IMAGE, profile.name, "the box"),
        ),
        files=(*grant.files, _KEEP_PATH),
        path=(f"{home}/.local/bin", FIRST_BIN, *path),
    )
