"""Turn a recipe into an image that an engine has."""

from __future__ import annotations

from tinny.guest.image import IMAGE_HOME, LOGIN_SHELL, STAMP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.image import Image

# The last step of every build, for `sh -c` as root, with the user's name and home as $1 and $2.
# A box's own home is mounted over the image's, and is furnished from this copy whenever the stamp is new.
LAST_STEP = (
    f'set -e; rm -rf {IMAGE_HOME} {LOGIN_SHELL}; mkdir -p "$2" {IMAGE_HOME}; cp -a "$2/." {IMAGE_HOME}; '
    f"chmod -R a+rX {IMAGE_HOME}/..; "
    "while IFS=: read -r name _ _ _ _ _ shell; do "
    f'if [ "$name" = "$1" ] && [ -x "$shell" ]; then ln -sf "$shell" {LOGIN_SHELL}; fi; done < /etc/passwd; '
    f"od -An -N16 -tx1 /dev/urandom > {STAMP}; chmod a+r {STAMP}"
)


def image_name(engine: str, image: Image) -> str:
    """What `engine` (docker, podman, ...) calls the image. A build ends with `LAST_STEP`."""
    return image.base
