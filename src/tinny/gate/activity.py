"""When a box last talked to a model. Noting it costs next to nothing, and what it means is decided when asked."""

from __future__ import annotations

import time

from tinny.plan.spec import BoxSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.gate.tabs import Traffic

QUIET_SECONDS = 5  # after which a conversation that the gate does not read counts as paused
_MAX_UNSIFTED = 256


class Talk:
    """One POST, WebSocket or tunnel. `target` is the path, if that is known."""

    __slots__ = ("host", "is_request", "moved_at", "port", "target")

    def __init__(self, host: str, port: int, target: bytes, *, is_request: bool) -> None:
        self.host, self.port, self.target = host, port, target.partition(b"?")[0][-64:]
        self.is_request = is_request  # under way for as long as it lasts, however quiet
        self.moved_at = time.time()


class Activity:
    def __init__(self, spec: BoxSpec) -> None:
        self._spec = spec
        self._open: set[Talk] = set()
        self._ended: dict[tuple[str, int, bytes], Talk] = {}  # the latest of each kind
        self._last = 0.0

    def begin(self, host: str, port: int, target: bytes, *, is_request: bool) -> Talk:
        self._open.add(talk := Talk(host, port, target, is_request=is_request))
        return talk

    def end(self, talk: Talk) -> None:
        if talk.is_request:
            talk.moved_at = time.time()
        kind = talk.host, talk.port, talk.target
        if talk.moved_at >= self._ended.get(kind, talk).moved_at:
            self._ended[kind] = talk
        self._open.discard(talk)
        if len(self._ended) > _MAX_UNSIFTED:
            self._sift()

    def traffic(self) -> Traffic:
        from tinny.gate.tabs import Traffic

        now = time.time()
        moments = [now if talk.is_request else talk.moved_at for talk in self._open.copy() if self._is_model(talk)]
        self._sift()
        return Traffic(any(now - moment < QUIET_SECONDS for moment in moments), max([self._last, *moments]) or None)

    def _sift(self) -> None:
        while self._ended:
            try:
                talk = self._ended.popitem()[1]
            except KeyError:
                return
            if talk.moved_at > self._last and self._is_model(talk):
                self._last = talk.moved_at

    def _is_model(self, talk: Talk) -> bool:
        from tinny.gate.model_hosts import serves_models
        from tinny.gate.model_paths import may_ask_model, path_of

        return may_ask_model(path_of(talk.target)) if talk.target else serves_models(self._spec, talk.host, talk.port)
