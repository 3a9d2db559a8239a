"""`--build` and the base image, with a registry of the test's own on loopback."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.engines import engine_env
from support.images import define_profile

OCI = "application/vnd.oci.image"


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, body = self.server.blobs.get(self.path.rpartition("/")[2], ("text/plain", None))
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body if body and self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.blobs = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def publish(registry, version):
    """An image with no shell, so a build on it fails at once."""

    def put(kind, body):
        registry.blobs[digest := f"sha256:{hashlib.sha256(body).hexdigest()}"] = f"{OCI}.{kind}", body
        return {"mediaType": f"{OCI}.{kind}", "digest": digest, "size": len(body)}

    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as files:
        files.addfile(tarfile.TarInfo("empty"))
    layer = put("layer.v1.tar", archive.getvalue())
    about = {"os": "linux", "architecture": "amd64", "config": {"Labels": {"version": version}}}
    about |= {"rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}, "history": [{}]}
    manifest = {"schemaVersion": 2, "config": put("config.v1+json", json.dumps(about).encode()), "layers": [layer]}
    registry.blobs["1"] = registry.blobs[put("manifest.v1+json", json.dumps(manifest).encode())["digest"]]
    registry.blobs[""] = "application/json", b"{}"
    return archive.getvalue()


def test_build_pulls_a_newer_base_goes_on_without_one_and_spares_the_users_own(machine, registry):
    machine.env |= engine_env("docker") | {"DOCKER_BUILDKIT": "0"}
    define_profile(machine, "own", base_image=(base := f"127.0.0.1:{registry.server_port}/base:1"))

    def start(*options):
        said = machine.box("true", "--backend", "docker", "--container-profile", "own", *options, status=1).stderr
        assert "at `packages`" in said
        return said, machine.host("docker", "inspect", "--format={{.Config.Labels.version}}", base).stdout.strip()

    try:
        publish(registry, "old")
        assert start()[1] == "old"
        layer = publish(registry, "new")
        assert start()[1] == "old"
        assert start("--build")[1] == "new"
        del registry.blobs["1"]
        said, version = start("--build")
        assert ("keeping the base image" in said, version) == (True, "new")
        publish(registry, "a stranger's")
        machine.host("docker", "import", "--change=LABEL version=mine", "-", base, input=layer, text=False)
        assert start("--build")[1] == "mine"
    finally:
        machine.host("docker", "image", "rm", base, status=None)


def test_the_tests_podman_is_barred_from_public_registries(machine):
    known = json.loads(machine.host("podman", "info", "--format=json", env=engine_env("podman")).stdout)["registries"]
    assert not known.get("search")
    assert known["*.io"]["Blocked"]
