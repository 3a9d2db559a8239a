"""Put packages into a store and take them out, with npm and git. No script of a package's runs."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

from tinny.base.files import make_folder, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import in_box, is_within, parents
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.pie.context.jsonfile import package_json
from tinny.pie.packages.origins import Git, Npm
from tinny.pie.packages.store import Store

MAX_SECONDS = 600
# Pi provides its own modules to a package, so peers are left out.
_NPM_OPTIONS = ("--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--no-update-notifier")


def fetch(origin: Npm | Git, store: Store, npm_command: Sequence[str]) -> None:
    """Install the newest that `origin` allows."""
    with _changing(store, origin) as top:
        if isinstance(origin, Git):
            return _clone(origin, store, npm_command)
        if not os.path.exists(f"{top}/package.json"):
            write_atomic(f"{top}/package.json", '{\n  "name": "pi-extensions",\n  "private": true\n}', mode=0o644)
        spec = f"{origin.name}@{origin.version or 'latest'}"
        _npm(npm_command, top, "install", "--prefer-online", "--", spec)


def discard(origin: Npm | Git, store: Store, npm_command: Sequence[str]) -> None:
    if not os.path.lexists(place := store.place(origin)):
        return
    with _changing(store, origin) as top:
        if isinstance(origin, Npm):
            return _npm(npm_command, top, "uninstall", "--", origin.name)
        remove_tree(place)
        with contextlib.suppress(OSError):
            for folder in parents(place):
                os.rmdir(folder)  # the top is never empty


@contextlib.contextmanager
def _changing(store: Store, origin: Npm | Git) -> Iterator[str]:
    top = store.top(origin)
    try:
        if not is_within(os.path.realpath(os.path.dirname(store.place(origin))), os.path.realpath(top)):
            raise Problem("package_linked", f"a link leads {store.place(origin)} out of {top}", fix="remove the link")
        with Lock(f"{make_folder(top)}/.pie-lock"):
            if not os.path.exists(f"{top}/.gitignore"):
                write_atomic(f"{top}/.gitignore", "*\n!.gitignore\n", mode=0o644)
            yield os.path.realpath(top)
    except OSError as error:
        raise Problem("file_unwritable", f"cannot write in {top}: {error.strerror}", fix="make it writable") from None


def _clone(origin: Git, store: Store, npm_command: Sequence[str]) -> None:
    """Always afresh and to the side, so that a failure leaves the last version whole."""
    with tempfile.TemporaryDirectory(prefix=".pie-", dir=store.top(origin)) as scratch:
        trial = Store(scratch)
        new, place = trial.place(origin), store.place(origin)
        _run(["git", "clone", "--quiet", "--", origin.repository, new], scratch)
        if origin.ref:
            _run(["git", "checkout", "--quiet", origin.ref, "--"], new)
        manifest = package_json(new)
        needs = any(map(manifest.get, ("dependencies", "optionalDependencies", "workspaces")))
        is_whole = not needs or os.path.isdir(f"{place}/node_modules")
        if is_whole and (commit := trial.version(origin)) and commit == store.version(origin):
            return
        if needs:
            _npm(npm_command, os.path.realpath(new), "install", "--omit=dev")
        if os.path.lexists(place):
            os.rename(place, f"{scratch}/old")
        make_folder(os.path.dirname(place))
        os.rename(new, place)


def _npm(command: Sequence[str], project: str, verb: str, *words: str) -> None:
    if "npm" not in map(os.path.basename, command := command or ["npm"]):
        fix = "install the package with Pi, or remove npmCommand from the settings"
        raise Problem("npm_command", f"pie installs with npm only, and npmCommand is {' '.join(command)}", fix=fix)
    # Older npms run a git dependency's `prepare` whatever they are told, and a package's .npmrc can name any
    # program as git. Variables outrank that file, and reach the npms that npm starts.
    guards = {"ignore_scripts": "true", "script_shell": shutil.which("true") or "/bin/true", "git": "git"}
    variables = {f"npm_config_{name}": value for name, value in guards.items()}
    _run([*command, verb, "--prefix", project, *_NPM_OPTIONS, *words], project, **variables)


def _run(argv: list[str], cwd: str, **variables: str) -> None:
    env = os.environ | variables | {"GIT_TERMINAL_PROMPT": "0"}
    for name in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE":  # as when pie runs in a git hook
        env.pop(name, None)
    try:
        done = subprocess.run(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=MAX_SECONDS
        )
    except FileNotFoundError:
        raise Problem("program_missing", f"{argv[0]} is not on the PATH", fix=f"install {argv[0]}") from None
    except subprocess.TimeoutExpired:
        raise Problem("package_failed", f"{argv[0]} took over {MAX_SECONDS} seconds", fix="try again") from None
    if done.returncode:
        said = "\n  ".join(map(printable, done.stderr.decode(errors="replace").strip().splitlines()[:12]))
        fix = "check the source" + (", and that the box may reach its host (--allow HOST)" if in_box() else "")
        raise Problem("package_failed", f"{argv[0]} {argv[1]} failed:\n  {said}", fix=fix)
