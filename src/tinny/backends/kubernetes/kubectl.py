"""The user's `kubectl`, held to one context and namespace, whatever they switch to while a box runs."""

from __future__ import annotations

import json
import os
import random
import time
from typing import Any
from urllib.parse import quote, urlencode

from tinny.backends.engine import Engine
from tinny.base.cache import cached
from tinny.base.paths import home
from tinny.base.problem import Problem
from tinny.base.text import one_line, printable
from tinny.config.kubernetes import ClusterSettings
from tinny.host.writable import beyond_boxes

Object = dict[str, Any]

_GROUPS = {"pods": "/api/v1", "networkpolicies": "/apis/networking.k8s.io/v1"}
_SECONDS = 30
_UNREACHABLE = ("unable to connect", "connection to the server", "connection refused", "must be logged in")
_SIZE_RULES = ("failed quota", "exceeded quota", " usage per ", " request ratio per ", "must be less than or equal to")
# Pods that are made together race for a namespace's quota, and GKE gives every namespace one. The loser is not made.
_LOST_RACE, _TRIES = b"cannot be fulfilled on resourcequotas", 8


class Kubectl(Engine):
    """Objects go by their paths in the API, which spares kubectl from first asking what the server has."""

    def __init__(self, settings: ClusterSettings) -> None:
        revive = "check that `kubectl get pods` works for you"
        super().__init__("kubectl", install="install kubectl, or choose another back end with --backend", revive=revive)
        files = _kubeconfigs()
        # A login plugin may read any variable. None of them reaches a pod.
        self.env = {**os.environ, "PATH": self.env["PATH"], "KUBECONFIG": ":".join(files)}

        def look(watch: Any) -> tuple[str, str]:
            for path in files:
                watch(path)
            return self._current(settings.context)

        self.context, namespace = cached("kubeconfig", (files, settings.context), look)
        self.namespace = settings.namespace or namespace
        self.place = printable(f"the namespace {self.namespace} of {self.context}")

    def _current(self, context: str | None) -> tuple[str, str]:
        words = ("config", "view", "--minify", "--output=json", *([f"--context={context}"] if context else []))
        if (result := self.attempt(*words)).returncode:
            fix = "set KUBECONFIG, or choose a context with `kubectl config use-context`"
            raise Problem("cluster_unknown", f"kubectl has no cluster to use: {one_line(result.stderr)}", fix=fix)
        (found,) = json.loads(result.stdout)["contexts"]
        return found["name"], found["context"].get("namespace") or "default"

    def words(self, verb: str, *rest: str) -> list[str]:
        return [verb, f"--context={self.context}", f"--namespace={self.namespace}", *rest]

    def command(self, verb: str, *rest: str) -> list[str]:
        return [self.program, *self.words(verb, *rest)]

    def every(self, kind: str, labels: str = "") -> list[Object]:
        found = self._raw("get", f"{self._path(kind)}?{urlencode({'labelSelector': labels})}")
        return list(json.loads(found or "{}").get("items") or ())

    def get(self, kind: str, name: str) -> Object | None:
        found = self._raw("get", self._path(kind, name), unless="NotFound")
        return json.loads(found) if found else None

    def create(self, kind: str, new: Object) -> Object:
        """Returns it as the cluster has admitted it. It is no fault if another tinny has just made it."""
        made = self._raw("create", self._path(kind), new, unless="AlreadyExists")
        return json.loads(made) if made else new

    def delete_pod(self, name: str, *, at_once: bool = False) -> None:
        """`at_once` does not wait for its node to say that it has ended."""
        self._raw("delete", self._path("pods", name) + ("?gracePeriodSeconds=0" if at_once else ""), unless="NotFound")

    def drop_label(self, pod: str, label: str) -> None:
        patch = json.dumps({"metadata": {"labels": {label: None}}})
        self.call(*self.words("patch", "pod", pod, "--type=merge", f"--patch={patch}"), seconds=_SECONDS)

    def _path(self, kind: str, *name: str) -> str:
        return "/".join((_GROUPS[kind], "namespaces", quote(self.namespace, safe=""), kind, *name))

    def _raw(self, verb: str, path: str, body: Object | None = None, *, unless: str = "") -> bytes | None:
        words = self.words(verb, f"--raw={path}", *(["--filename=-"] if body else []))
        for tried in range(_TRIES):
            time.sleep(random.uniform(0, tried / 4))
            result = self.attempt(*words, stdin=json.dumps(body).encode() if body else b"", seconds=_SECONDS)
            if not (result.returncode and _LOST_RACE in result.stderr):
                break
        if result.returncode and not (unless and f"Error from server ({unless})".encode() in result.stderr):
            raise self.failure(verb, result.stderr)
        return None if result.returncode else result.stdout

    def failure(self, verb: str, errors: bytes) -> Problem:
        said, place = one_line(errors), self.place
        if any(sign in said.lower() for sign in _UNREACHABLE):
            return Problem("cluster_unreachable", f"{place} cannot be reached: {said}", fix=self._revive)
        if " cannot " in said and " resource " in said:
            fix = "ask for the Role in docs/kubernetes-role.yaml there, or choose another namespace"
            return Problem("cluster_forbidden", f"you lack a right in {place}: {said}", fix=fix)
        fix = "mend what it names"
        if any(sign in said for sign in _SIZE_RULES):
            fix = "give --cpus and --memory that fit `kubectl describe quota,limits`, or stop other boxes"
        return Problem("cluster_refused", f"`kubectl {verb}` failed in {place}: {said}", fix=fix)


def _kubeconfigs() -> list[str]:
    """One can name a program for kubectl to run."""
    named = filter(None, os.environ.get("KUBECONFIG", "").split(":"))
    files = [os.path.abspath(path) for path in named] or [f"{home()}/.kube/config"]
    if unsafe := next((path for path in files if not beyond_boxes(path)), None):
        message = f"the kubeconfig {printable(unsafe)} lies where a box can read or write"
        raise Problem("kubeconfig_unsafe", message, fix="check it, and move it out of the project, as to ~/.kube")
    return files
