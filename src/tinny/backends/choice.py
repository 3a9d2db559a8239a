"""The back ends, by name."""

from __future__ import annotations

import sys

from tinny.base.problem import BAD_INPUT, Problem
from tinny.host.programs import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

    from tinny.backends.protocol import Backend
    from tinny.plan.image import Image
    from tinny.plan.spec import BoxSpec

_RUNS_HOST, _CARRIES_FILES = "runs host", "carries files"
# What planning needs to know stands here, so that joining a running box loads no back end.
_TRAITS: dict[str, tuple[str, ...]] = {
    "bubblewrap": (_RUNS_HOST,),
    "docker": (),
    "podman": (),
    "apple": (),
    "vm": (_RUNS_HOST,),
    "kubernetes": (_CARRIES_FILES,),
}
NAMES = tuple(_TRAITS)


def _known(name: str) -> str:
    if name not in NAMES:
        fix = f"use one of: {', '.join(NAMES)}"
        raise Problem("backend_unknown", f"there is no back end {name!r}", fix=fix, status=BAD_INPUT, validValues=NAMES)
    return name


def _module(name: str) -> ModuleType:
    return __import__(f"tinny.backends.{_known(name)}", fromlist=["start"])


def backend_named(name: str) -> Backend:
    start: Backend = _module(name).start
    return start


def default_backend() -> str:
    return default_for(sys.platform, find_program)


def default_for(platform: str, is_installed: Callable[[str], object]) -> str:
    """On a Mac that has no engine it is Apple's, which then offers to be installed."""
    if platform != "darwin":
        return "bubblewrap"
    programs = {"apple": "container", "docker": "docker", "podman": "podman"}
    return next((name for name, program in programs.items() if is_installed(program)), "apple")


def runs_host(name: str) -> bool:
    """Whether it can run the container profile `host`. The others need images."""
    return _RUNS_HOST in _TRAITS[_known(name)]


def carries_files(name: str) -> bool:
    """Whether its boxes have copies in place of mounts, and so work on drafts."""
    return _CARRIES_FILES in _TRAITS[_known(name)]


def prepare_image(name: str, image: Image, *, rebuild: bool) -> None:
    """Do the slow work for an image where the user sees it, before a keeper starts. A back end may have this too."""
    if prepare := getattr(_module(name), "prepare_image", None):
        prepare(image, rebuild=rebuild)
    else:  # it is an engine, which runs what it builds
        from tinny.backends.image_build import image_name

        image_name(name, image, rebuild=rebuild)


def whereabouts(spec: BoxSpec) -> dict[str, str]:
    """Where a box would run, if not on this machine. Such a back end has this function too."""
    ask = getattr(_module(spec.backend), "whereabouts", None)
    return dict(ask(spec)) if ask else {}


def unattended(name: str) -> set[str]:
    """Boxes with no keeper, of a back end whose processes this machine cannot see. It has this function too."""
    return set(getattr(_module(name), "unattended", set)())


def can_overlay(name: str, folder: str) -> bool:
    """Whether the back end honours `Mount.layers` for what lies in `folder`. One that does has this function too."""
    ask = getattr(_module(name), "can_overlay", None)
    return bool(ask and ask(folder))


def notices_of(name: str) -> list[str]:
    """What to say when one of its boxes starts. A back end with something to say has `notices()`."""
    return list(getattr(_module(name), "notices", list)())


def findings_of(name: str) -> list[tuple[str, str | Problem]]:
    """For `tinny doctor`: each thing that it needs, as found or as a problem. A back end may have `findings()`."""
    return list(getattr(_module(name), "findings", list)())
