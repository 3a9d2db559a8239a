"""A company's package mirror on loopback. It is also the host's proxy, so it can answer for any name and port."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Mirror:
    def __init__(self):
        self.pages = {}  # URL -> (status, headers, body)
        self.logins = {}  # HOST[:PORT] -> the Authorization header that it needs
        self.seen = []  # (URL, Authorization header)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mirror = self
        self.port = self._server.server_port
        self.env = {"http_proxy": f"http://127.0.0.1:{self.port}", "https_proxy": f"http://127.0.0.1:{self.port}"}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def put(self, url, body, kind="text/html"):
        self.pages[url] = 200, {"Content-Type": kind}, body.encode() if isinstance(body, str) else body

    def redirect(self, url, target):
        self.pages[url] = 302, {"Location": target}, b""

    def hosts(self):
        return {urlsplit(url).netloc for url, _ in self.seen}

    def python_package(self, index, files, name="greeting"):
        """It prints `hello` when it is imported."""
        info = f"{name}-1.0.dist-info"
        with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
            archive.writestr(f"{name}.py", "print('hello')\n")
            archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            archive.writestr(f"{info}/RECORD", "")
        url = f"{files}/{name}-1.0-py3-none-any.whl"
        self.put(url, wheel.getvalue(), "application/octet-stream")
        self.put(f"{index}/", f'<a href="{name}/">{name}</a>')
        self.put(f"{index}/{name}/", f'<a href="{url}">{url.rpartition("/")[2]}</a>')
        return wheel.getvalue()

    def node_package(
        self, registry, files, name="greeting", code="console.log('hello')", version="1.0.0", more=(), **fields
    ):
        manifest = {"name": name, "version": version, **fields}
        with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": code, **dict(more)}.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        dist = {"tarball": f"{files}/{name}-{version}.tgz", "shasum": hashlib.sha1(tarball.getvalue()).hexdigest()}
        page = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest | {"dist": dist}}}
        self.put(dist["tarball"], tarball.getvalue(), "application/octet-stream")
        self.put(f"{registry}/{name}", json.dumps(page), "application/json")
        self.put(f"{registry}/-/v1/search", json.dumps({"objects": [{"package": manifest}]}), "application/json")


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.send_response(502 if self.path.endswith(":443") else 200)  # what follows is plain HTTP
        self.end_headers()
        self.close_connection = self.path.endswith(":443")

    def do_GET(self):
        mirror, host, login = self.server.mirror, self.headers["Host"], self.headers["Authorization"]
        url = f"http://{host}{unquote(urlsplit(self.path).path)}"
        mirror.seen.append((url, login))
        status, headers, body = mirror.pages.get(url, (404, {}, b""))
        if mirror.logins.get(host, login) != login:
            status, headers, body = 401, {"WWW-Authenticate": 'Basic realm="mirror"'}, b""
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
