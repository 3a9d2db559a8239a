"""A box that is a pod: made, proven to be shut in, and only then given the user's files."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from tinny.backends.container_stage import Stage
from tinny.backends.kubernetes.carrying import Carrying
from tinny.backends.kubernetes.images import PIE_IN_IMAGE, forget_push, pushed_image
from tinny.backends.kubernetes.kubectl import Kubectl, Object
from tinny.backends.kubernetes.leftovers import owner
from tinny.backends.kubernetes.pod import CARRIED, CARRIER, PROVING, Placing, box_pod, refuse_additions
from tinny.backends.kubernetes.pod_status import UNPULLABLE, trouble
from tinny.backends.kubernetes.proof import START_SECONDS, find_witness, prove, set_policies
from tinny.backends.kubernetes.tether import Tether, TetheredBox
from tinny.backends.kubernetes.tether_commands import GRACE_SECONDS
from tinny.backends.link import OverLink
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import one_line, say
from tinny.config.kubernetes import cluster_settings
from tinny.plan.spec import BoxSpec

T = TypeVar("T")
_LOOK_SECONDS = 2  # between looks at a pod that is slow to start
_SLOW_SECONDS, _STATUS_SECONDS = 30, 15
_LEAN = {"GOMAXPROCS": "1", "GOGC": "25"}  # for the kubectl that lasts as long as the box
_SOONEST_SECONDS = 0.5  # no pod starts faster, and each kubectl that calls too early costs time


class PodBox(OverLink):
    """A `RunningBox`."""

    def __init__(self, spec: BoxSpec) -> None:
        assert spec.image
        self._spec, self._image = spec, spec.image
        self._settings = settings = cluster_settings()
        self._kubectl = Kubectl(settings)
        runtime_class = spec.runtime or settings.runtime_class
        self._placing = Placing(owner(), pushed_image(spec.image, settings), settings, runtime_class)
        self._stage, self._grace = Stage(spec, pie_in_image=PIE_IN_IMAGE), settings.grace or GRACE_SECONDS
        self._name, self._began, self._started = self._stage.name, time.monotonic(), False
        self._entered = self._told_of_wait = False
        self._ending = ""  # why the box's container has ended by itself
        pod = box_pod(self._name, spec, self._stage.layout.mounts, self._placing, self._grace)
        self._stopping, self._jobs = threading.Event(), ThreadPoolExecutor(thread_name_prefix="pod")
        self._endings = contextlib.ExitStack()
        try:
            self._endings.callback(self._stage.remove)
            self._stage.make()
            self._stage.add_confinement()
            self._endings.callback(self._jobs.shutdown)
            self._made = self._jobs.submit(self._create, pod)
            self._endings.callback(self._delete)
            self._shut_in = self._jobs.submit(set_policies, self._kubectl, pod["metadata"]["labels"])
            self._witness = self._jobs.submit(self._find_witness)
        except BaseException:
            self.stop()
            raise

    def wait_ready(self) -> None:
        if self._started:
            return
        try:
            with Progress("starting the pod"):
                self._start()
        except Problem as problem:
            if problem.code == UNPULLABLE:
                forget_push(self._image, self._settings)
            raise
        self._started = True

    def _start(self) -> None:
        kubectl = self._kubectl
        made = self._made.result()
        self._shut_in.result()
        time.sleep(max(0, made + _SOONEST_SECONDS - time.monotonic()))
        command = kubectl.command("exec", "--stdin", self._name, f"--container={CARRIER}", "--")
        tether = Tether(command, _LEAN | kubectl.env, grace=self._grace, gone=self._gone)
        self._endings.callback(tether.close)
        self._await(self._jobs.submit(tether.wait_ready, START_SECONDS), lambda: tether.said)
        try:
            self._load(tether)
        except OSError:
            raise self._failure(tether.ended or tether.said) from None
        unlabelled = self._jobs.submit(kubectl.drop_label, self._name, PROVING)  # and so the way to the witness
        self._await(self._jobs.submit(self._link.wait_ready))
        unlabelled.result()

    def _load(self, tether: Tether) -> None:
        if not tether.wait_ready(0):
            raise ConnectionError
        self._entered = True
        carrier = tether.run("carrier", CARRIED)  # it gets ready meanwhile
        mounts = self._stage.layout.mounts
        self._carrying = Carrying(mounts, self._spec, carrier.detach(), self._grace, lambda: self._why_lost(tether))
        self._endings.callback(self._carrying.close)
        prove(tether.run, self._await(self._witness), self._find_witness, self._settings.wait_for_policy)
        with Progress("copying files into the pod"):
            self._notices = self._carrying.send()
        tether.release()
        self._link = TetheredBox(tether, self._spec.user.home, explain=self._failure)
        self._endings.callback(self._link.stop)

    def _create(self, pod: Object) -> float:
        refuse_additions(pod, self._kubectl.create("pods", pod))
        return time.monotonic()

    def _find_witness(self) -> list[str]:
        return find_witness(self._kubectl, self._placing, self._stopping)

    def _await(self, job: Future[T], said: Callable[[], str] = str) -> T:
        """Meanwhile, give up as soon as the cluster does."""
        while not wait([job], _LOOK_SECONDS).done:
            if problem := self._trouble():
                raise problem
            if "(Forbidden)" in said():
                raise self._kubectl.failure("exec", said().encode())
            if not self._told_of_wait and time.monotonic() - self._began > _SLOW_SECONDS:
                self._told_of_wait = True
                say(f"the pod is still starting; `kubectl describe pod {self._name}` says what it waits for")
        return job.result()

    def _trouble(self) -> Problem | None:
        patient = time.monotonic() - self._began < self._settings.wait_for_node
        try:
            return trouble(self._kubectl.get("pods", self._name), patient=patient)
        except Problem as problem:
            if problem.code == "cluster_forbidden" and not self._started:
                raise
            return None  # the cluster may answer again

    def _gone(self) -> str | None:
        return problem.message if self._started and (problem := self._trouble()) else None

    def _why_lost(self, tether: Tether) -> str | None:
        if self._stopping.is_set():
            return None
        return problem.message if (problem := self._trouble()) else tether.ended

    def _why_box_ended(self) -> str:
        """The carrier can outlast it, as when the box passes its memory. A node takes a moment to tell the cluster."""
        deadline = time.monotonic() + _STATUS_SECONDS
        while not (reason := self._gone()) and time.monotonic() < deadline and not self._stopping.wait(0.3):
            pass
        return reason or "the pod's box has ended"

    def _failure(self, said: str) -> Problem:
        fix = "try again; `kubectl get events` may say more"
        return self._trouble() or Problem("box_failed", f"the pod did not start: {one_line(said)}", fix=fix)

    def send_files(self) -> list[str]:
        return self._carry(self._carrying.send)

    def fetch_files(self) -> list[str]:
        notices = self._carry(self._carrying.fetch)
        of_the_start, self._notices = self._notices, []  # every run ends with a fetch
        if self._link.is_lost:
            self._ending = self._ending or self._why_box_ended()
            notices.append(self._ending)
        return of_the_start + notices

    def _carry(self, transfer: Callable[[], list[str]]) -> list[str]:
        try:
            return transfer()
        finally:
            if self._carrying.is_broken:  # whatever the box did from now on would be lost
                self._link.stop()

    def stop(self) -> None:
        self._stopping.set()
        self._endings.close()

    def _delete(self) -> None:
        refused = self._made.exception()
        try:
            # A node deletes no pod whose hook still waits. One that was never entered holds nothing, and soon gives up.
            self._kubectl.delete_pod(self._name, at_once=not self._entered)
        except Problem as problem:
            if not refused:
                say(f"the pod {self._name} ends by itself, and `tinny cleanup` removes it: {problem.message}")
