"""The build file and context of a recipe. Nothing here does I/O.

Of a profile's values only the base and the user, both checked names, are in the build file. The rest are quoted words
in scripts, so an engine's own parser never sees them. If a recipe must come out differently, raise `_FORMAT` in
`tinny.plan.image`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from shlex import join, quote

from tinny.base.problem import BAD_INPUT, Problem
from tinny.guest.image import IMAGE_HOME, LOGIN_SHELL, STAMP
from tinny.plan.image import Image

BUILD_FILE = "Containerfile"
SHARED = ("step.sh", "system.sh", "host.pem")  # the caller has these
SECRET = "tinny_settings"  # see scripts/step.sh
_FOLDER = "/usr/local/share/tinny-build"

# What tinny needs in a box: a program, and the packages that give it for apt, apk and dnf.
_NEEDS = (
    ("python3", "python3", "python3", "python3"),
    ("git", "git ca-certificates", "git", "git-core"),
    ("sshd", "openssh-server", "openssh-server openssh-sftp-server", "openssh-server"),
    ("find", "findutils", "findutils", "findutils"),
)
_NPM = ("npm", "nodejs npm", "nodejs npm", "nodejs npm")

# A box's own home is mounted over the image's, and is furnished from this copy whenever the stamp is new.
_LAST = f"""
rm -rf {_FOLDER} {IMAGE_HOME} {LOGIN_SHELL}; mkdir -p "$2" {IMAGE_HOME}; cp -a "$2/." {IMAGE_HOME}
chmod -R a+rX {IMAGE_HOME}/..
while IFS=: read -r name _ _ _ _ _ shell; do
    if [ "$name" = "$1" ] && [ -x "$shell" ]; then ln -sf "$shell" {LOGIN_SHELL}; fi
done < /etc/passwd
od -An -N16 -tx1 /dev/urandom > {STAMP}; chmod a+r {STAMP}
"""

Step = tuple[str, str, list[str]]  # a name, who runs it, and its lines


def context_of(image: Image, shared: Mapping[str, str], *, secret: bool = False) -> dict[str, str]:
    """Each file of the context by its name. `shared` has the content of those in `SHARED`."""
    mount = f"--mount=type=secret,id={SECRET},mode=0444 " if secret else ""
    files, lines = dict(shared), [f"FROM {image.base}", "USER root"]
    uncopied, current = list(SHARED), "root"
    for name, user, commands in _steps(image):
        files[name] = "\n".join([f". {_FOLDER}/system.sh", *commands, ""])
        lines.append(f"COPY {' '.join([*uncopied, name])} {_FOLDER}/")
        lines += [f"USER {user}"] if user != current else []
        lines.append(_run(f"{_FOLDER}/step.sh", name, image.replace(user=user).home, options=mount))
        uncopied, current = [], user
    lines += ["USER root"] if current != "root" else []
    lines.append(_run("-ec", _LAST, "sh", image.user, image.home))
    return files | {BUILD_FILE: "\n".join([*lines, ""])}


def _steps(image: Image) -> list[Step]:
    """A change to one leaves those before it in the engine's cache."""
    if image.package_manager is None:
        message = f"the name {image.base} does not tell which package manager that image has"
        fix = "add `package_manager: apt` (or apk, or dnf) to the container profile"
        raise Problem("package_manager_unknown", message, fix=fix, status=BAD_INPUT)
    give_home = join(["give_home", image.user, image.home])
    system = [
        join(["use_manager", image.package_manager]),
        *(join(["want", *need]) for need in (*_NEEDS, *([_NPM] if image.global_tools else []))),
        _with_env(image, join(["install_packages", *image.packages])),
        join(["add_user", image.user, image.home]),
        give_home,
    ]
    steps: list[Step] = [("packages", "root", system)]
    if image.post_install:
        steps.append(("post_install", "root", [*_commands(image, "root", image.post_install), give_home]))
    if image.global_tools:
        install = join(["npm", "install", "--global", "--no-audit", "--no-fund", "--", *image.global_tools])
        steps.append(("global_tools", "root", _commands(image, "root", [install])))
    if image.post_setup:
        steps.append(("post_setup", image.user, _commands(image, image.user, image.post_setup)))
    return steps


def _commands(image: Image, user: str, commands: Iterable[str]) -> list[str]:
    """Each has a shell of its own, as if it were a RUN line."""
    own = join(["export", f"USERNAME={image.user}", f"USER={user}", f"HOME={image.replace(user=user).home}"])
    return [
        f"printf '+ %s\\n' {quote(command)}\n" + _with_env(image, f"{own}; exec /bin/sh -c -- {quote(command)}")
        for command in commands
    ]


def _with_env(image: Image, line: str) -> str:
    """In a subshell, so that a PATH without the system's folders spoils nothing else."""
    exports = [f"{name}={_path(value) if name == 'PATH' else quote(value)}" for name, value in image.env]
    return f"({''.join(f'export {each}; ' for each in exports)}{line})"


def _path(value: str) -> str:
    return ":".join('"$PATH"' if folder in ("$PATH", "${PATH}") else quote(folder) for folder in value.split(":"))


def _run(*arguments: str, options: str = "") -> str:
    return f"RUN {options}{json.dumps(['/bin/sh', *arguments])}"
