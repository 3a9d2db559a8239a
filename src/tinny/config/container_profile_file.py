"""The format of a container profile, which is pi-tin's."""

from __future__ import annotations

import re
from typing import Any

from tinny.config.container_profile import HOST, ContainerProfile
from tinny.config.values import MAX_CPUS, read_memory, read_name
from tinny.config.yamlfile import PACKAGE, Field

DEFAULTS: dict[str, Any] = {
    **{name: [] for name in ("packages", "extra_packages", "global_tools", "post_install", "post_setup")},
    "env": {},
    "workspace_state": [],
}
_FIELDS = ("description", "base_image", "package_manager", "user", *DEFAULTS, "cpus", "memory", "version")
_APT = ("debian", "ubuntu", "node", "python", "oven/bun", "buildpack-deps")
_DNF = ("fedora", "rockylinux", "almalinux")


def parse(name: str, root: Field) -> ContainerProfile:
    if Field(name, root.origin).using(read_name).lower() == HOST:
        root.refuse("the container profile `host` is built in", "choose another name")
    root.only(_FIELDS).version(1)
    image = root["base_image"].text(r"[A-Za-z0-9][A-Za-z0-9._/:@-]*", "an image, such as debian:trixie-slim")
    manager = root["package_manager"].optional(lambda field: field.choice("apt", "apk", "dnf"))
    return ContainerProfile(
        name=name,
        description=root["description"].text(),
        base_image=image,
        package_manager=manager or package_manager_of(image),
        user=root["user"].text(r"[a-z_][a-z0-9_-]{0,31}", "a user's name in small letters, such as dev"),
        packages=root["packages"].each(_package) + root["extra_packages"].each(_package),
        global_tools=root["global_tools"].each(lambda field: field.text(*PACKAGE)),
        post_install=root["post_install"].each(Field.text),
        post_setup=root["post_setup"].each(Field.text),
        env=root["env"].environment(),
        cpus=root["cpus"].optional(_cpus),
        memory=root["memory"].optional(lambda field: field.using(read_memory)),
        workspace_state=root["workspace_state"].each(Field.home_path),
    )


def package_manager_of(image: str) -> str | None:
    name = re.sub(r"^([^/]*[.][^/]*/)?(library/)?", "", image.lower())  # less its registry
    if "alpine" in name:
        return "apk"
    if name.startswith(_DNF) or re.search("/(rhel|ubi)", image.lower()):
        return "dnf"
    return "apt" if name.startswith(_APT) else None


def _package(field: Field) -> str:
    return field.text(r"[A-Za-z0-9@][A-Za-z0-9._+:=~@/*<>-]*", "one package's name")


def _cpus(field: Field) -> int:
    if type(field.value) is not int or not 0 < field.value <= MAX_CPUS:
        field.refuse("it must be a positive whole number", "write a number of processors, such as 4, without quotes")
    return field.value
