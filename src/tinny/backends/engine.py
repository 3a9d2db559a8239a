"""A container engine's command line: `docker`, `podman`, or Apple's `container`."""

from __future__ import annotations

import os

from tinny.base.problem import Problem
from tinny.base.text import one_line
from tinny.host.programs import find_program, program_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from subprocess import CompletedProcess
    from typing import IO

CALL_SECONDS = 60
# What an engine needs to find its settings, its daemon and the user's session. No key is among them.
_KEPT = """
HOME USER LOGNAME TMPDIR DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK SSL_CERT_FILE SSL_CERT_DIR
XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_API_VERSION
CONTAINER_HOST CONTAINER_CONNECTION CONTAINER_SSHKEY REGISTRY_AUTH_FILE
CONTAINERS_CONF CONTAINERS_CONF_OVERRIDE CONTAINERS_STORAGE_CONF CONTAINERS_REGISTRIES_CONF
CONTAINERS_MACHINE_PROVIDER STORAGE_DRIVER STORAGE_OPTS
""".split()
_UNREACHABLE = ("cannot connect to", "failed to connect to", "while trying to connect to", "error during connect")


class Engine:
    """Making one finds the program, or raises `engine_missing`. It starts nothing."""

    def __init__(self, name: str, *, install: str = "", revive: str = "") -> None:
        """`install` and `revive` are the fixes for an engine that is missing, and for one that does not answer."""
        self.name = name
        self._report = f"{name} system status" if name == "container" else f"{name} info"
        self._revive = revive or f"start {name}, and check that `{self._report}` works for you"
        program = find_program(name)
        if program is None:
            fix = install or f"install {name}, or choose another back end with --backend"
            raise Problem("engine_missing", f"{name} is not installed", fix=fix)
        self.program = program
        self.env = {variable: os.environ[variable] for variable in _KEPT if variable in os.environ}
        self.env["PATH"] = ":".join(program_folders())  # an engine runs helpers, such as its credential store

    def attempt(
        self,
        *words: str,
        seconds: float = CALL_SECONDS,
        stdin: bytes = b"",
        stdout: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> CompletedProcess[bytes]:
        """Run one command, whatever its status. `env` adds to the environment; `stdout` takes a large output."""
        import subprocess

        try:
            return subprocess.run(
                [self.program, *words],
                input=stdin,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**self.env, **(env or {})},
                cwd="/",
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise self.silence(words[0], seconds) from None

    def call(
        self,
        *words: str,
        seconds: float = CALL_SECONDS,
        stdin: bytes = b"",
        stdout: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """The output of a command that must succeed."""
        result = self.attempt(*words, seconds=seconds, stdin=stdin, stdout=stdout, env=env)
        if result.returncode:
            raise self.failure(words[0], result.stderr)
        return (result.stdout or b"").decode(errors="replace").strip()

    def silence(self, verb: str, seconds: float) -> Problem:
        message = f"`{self.name} {verb}` did not answer in {seconds:g} seconds"
        return Problem("engine_timeout", message, fix=self._revive)

    def failure(self, verb: str, errors: bytes) -> Problem:
        said = one_line(errors)
        if any(sign in said.lower() for sign in _UNREACHABLE):
            return Problem("engine_unreachable", f"{self.name} cannot be reached: {said}", fix=self._revive)
        fix = f"mend what it names; `{self._report}` shows the engine's state"
        return Problem("engine_failed", f"`{self.name} {verb}` failed: {said}", fix=fix)
