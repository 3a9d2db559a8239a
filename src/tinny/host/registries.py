"""Which hosts are the user's package registries, or serve their downloads."""

import json
import os
import threading
import time
from collections.abc import Callable, Mapping

from tinny.base.cache import cached
from tinny.base.digest import digest
from tinny.base.files import write_atomic
from tinny.base.paths import cache_path, package_path
from tinny.config.endpoint import LOCALHOST, Endpoint, endpoint_of
from tinny.host.packages import Index, look_packages, path_outside
from tinny.host.registry_worker import WorkerFailed, answers, neutral_environ

FRESH_SECONDS = 24 * 3600  # then an index is asked again for its download hosts
RETRY_SECONDS = 30


class Registries:
    """One box's view. It does nothing until it is asked, and may be used from many threads."""

    def __init__(self, environ: Mapping[str, str], project: str | None = None) -> None:
        self._environ = {**environ, "PATH": path_outside(environ.get("PATH", ""), project)}
        self._project = project
        self._changed = threading.Condition()
        self._known: dict[Endpoint, dict[str, Index]] = {}  # by URL
        self._reached: set[Endpoint] = set()
        self._probed: dict[str, float] = {}
        self._busy = 0
        self._started = False

    def why_allowed(self, host: str, port: int) -> str | None:
        """An answer counts as letting the box through. Only a refusal waits for every manager and probe."""
        endpoint = Endpoint(host, port)
        with self._changed:
            self._start()
            if endpoint not in self._known:
                self._probe_reached()
            self._changed.wait_for(lambda: endpoint in self._known or not self._busy)
            if endpoint not in self._known:
                return None
            self._reached.add(endpoint)
            self._probe_reached()
            return next(iter(self._known[endpoint].values())).why

    def note_reached(self, host: str, port: int) -> None:
        """Another rule has let the box through to this host. If it is an index, it may now be probed."""
        with self._changed:
            self._reached.add(Endpoint(host, port))

    def known(self) -> list[tuple[Endpoint, str]]:
        with self._changed:
            self._start()
            self._changed.wait_for(lambda: not self._busy)
            found = [(endpoint, next(iter(indexes.values())).why) for endpoint, indexes in self._known.items()]
        return sorted(found, key=lambda pair: (pair[1], str(pair[0])))

    def _start(self) -> None:
        if not self._started:
            self._started = True
            self._in_background(self._ask)

    def _in_background(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                work(*arguments)
            except WorkerFailed:
                pass  # nothing was remembered, so it is tried again
            finally:
                with self._changed:
                    self._busy -= 1
                    self._changed.notify_all()

        self._busy += 1
        threading.Thread(target=run, daemon=True).start()

    def _ask(self) -> None:
        packages = look_packages(self._environ, self._project)
        for index in packages.indexes:
            self._add(index)

        def found(index: Index) -> None:
            if index.tool not in packages.mirrored:
                self._add(index)

        _find_defaults(neutral_environ(self._environ), found)

    def _add(self, index: Index) -> None:
        with self._changed:
            indexes = self._known.setdefault(index.endpoint, {})
            if index.url not in indexes:
                indexes[index.url] = index
                for download in _remembered_downloads(index):
                    self._add(download)
                self._probe_reached()
                self._changed.notify_all()

    def _probe_reached(self) -> None:
        now = time.monotonic()
        for index in [index for endpoint in self._reached for index in self._known.get(endpoint, {}).values()]:
            if index.protocol and now >= self._probed.get(index.url, now):
                self._probed[index.url] = now + RETRY_SECONDS
                if not _is_fresh(index):
                    self._in_background(self._probe, index)

    def _probe(self, index: Index) -> None:
        for found in answers("registry_probe", self._environ, index.protocol, index.url):
            write_atomic(_memory(index), json.dumps(found), durable=False)
        for download in _remembered_downloads(index):
            self._add(download)


def known_registries(environ: Mapping[str, str], project: str) -> list[tuple[Endpoint, str]]:
    """Each with the reason. It uses no network, so it has only the download hosts that were learnt before."""
    return Registries(environ, project).known()


def _find_defaults(environ: dict[str, str], found: Callable[[Index], None]) -> None:
    def ask(watch: Callable[[str], str]) -> list[Index]:
        watch(package_path("config", "data", "registry_defaults.toml"))
        indexes, late = [], False
        for answer in answers("registry_defaults", environ):
            late = late or answer.get("late", False)
            for path in answer["watched"]:
                watch(path)
            for url, protocol in answer["urls"].items():
                if endpoint := endpoint_of(url):
                    indexes.append(Index(answer["tool"], url, endpoint, f"{answer['tool']} registry", protocol))
                    found(indexes[-1])
        if late:
            raise WorkerFailed("a package manager did not answer")
        return indexes

    for index in cached("registry-defaults", environ, ask):
        found(index)


def _memory(index: Index) -> str:
    return cache_path("downloads-1", digest(f"{index.protocol} {index.url}"))


def _is_fresh(index: Index) -> bool:
    try:
        return 0 <= time.time() - os.stat(_memory(index)).st_mtime < FRESH_SECONDS
    except OSError:
        return False


def _remembered_downloads(index: Index) -> list[Index]:
    try:
        with open(_memory(index), "rb") as file:
            found = dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return []
    return [
        Index(index.tool, url, endpoint, f"{index.tool} downloads from {index.endpoint.host}", protocol)
        for url, protocol in found.items()
        # A server elsewhere has no say about the services of this machine.
        if (endpoint := endpoint_of(url)) and (_is_local(index.endpoint) or not _is_local(endpoint))
    ]


def _is_local(endpoint: Endpoint) -> bool:
    return endpoint.host == LOCALHOST or endpoint.host.startswith("127.")
