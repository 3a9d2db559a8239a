"""The recipe of an image."""

from __future__ import annotations

from tinny.base.digest import digest
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.container_profile import ContainerProfile

_FORMAT = 1  # raise it when the same recipe must make another image


class Image(Record):
    """All that decides what a build makes, and nothing else. See docs/container-profiles.md for the fields."""

    base: str
    package_manager: str | None  # `any` has the build look for one
    user: str  # who runs `post_setup`. A box runs as `BoxSpec.user`, with the host user's uid
    packages: tuple[str, ...] = ()
    global_tools: tuple[str, ...] = ()
    post_install: tuple[str, ...] = ()
    post_setup: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()

    @property
    def home(self) -> str:
        return "/root" if self.user == "root" else f"/home/{self.user}"

    @property
    def key(self) -> str:
        """The same for profiles that differ only in name, description, limits or `workspace_state`."""
        return digest(ascii((_FORMAT, *self.as_dict().values())), 12)


def image_of(profile: ContainerProfile) -> Image:
    return Image(
        profile.base_image,
        profile.package_manager,
        profile.user,
        tuple(sorted(set(profile.packages))),
        profile.global_tools,
        profile.post_install,
        profile.post_setup,
        profile.env,
    )
