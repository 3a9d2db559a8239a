"""Servers for a box to talk to, all on loopback: web, TLS, raw TCP, a company proxy and sshd.

Names such as `api.example.test` work through `CompanyProxy`, which leads them to the servers that it was given:

    authority, name = Authority(tmp_path), "api.example.test"
    with WebServer(tls=authority.context(name)) as web, CompanyProxy({f"{name}:443": web.port}) as proxy:
        machine.env |= {**proxy.env, "SSL_CERT_FILE": str(authority.file)}
"""

import base64
import contextlib
import getpass
import hashlib
import json
import os
import socket
import socketserver
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.machine import need

PEM = serialization.Encoding.PEM


class Authority:
    """A CA of the test's own, whose certificate is in `file`."""

    def __init__(self, folder, name="Test CA"):
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.file = folder / f"{name.lower().replace(' ', '-')}.pem"
        self.file.write_bytes(self._sign(name, self._key, x509.BasicConstraints(True, None), usage))

    def issue(self, *hosts):
        """The path of a file that holds a key and a certificate for these names and addresses."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = [x509.IPAddress(ip_address(h)) if h[-1].isdigit() else x509.DNSName(h) for h in hosts]
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path = self._folder / f"{self.file.stem}-{hosts[0]}.pem"
        path.write_bytes(private + self._sign(hosts[0], key, x509.SubjectAlternativeName(names)))
        return path

    def context(self, *hosts):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(*hosts))
        return context

    def _sign(self, name, key, *extensions):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={text}") for text in (self._name, name))
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)


class TcpServer(socketserver.ThreadingTCPServer):
    """Calls `talk(socket)` for each connection, from `with` to its end."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, talk, *, tls=None, port=0, address="127.0.0.1"):
        super().__init__((address, port), None)
        self.talk, self.tls, self.port, self.connections = talk, tls, self.server_address[1], 0

    def finish_request(self, connection, _):
        self.connections += 1
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            if self.tls:
                with self.tls.wrap_socket(connection, server_side=True) as secured:
                    self.talk(secured)
            else:
                self.talk(connection)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Request(NamedTuple):
    method: str
    path: str
    headers: dict  # by lower-case name
    body: bytes


class WebServer(TcpServer):
    """Keeps what it is sent in `requests`. `/echo` repeats the request, `/socket` is a WebSocket that repeats each
    message, a path in `routes` goes to that function of the handler, and any other gets `page`."""

    def __init__(self, page="hello\n", routes=None, **keywords):
        super().__init__(lambda connection: _WebHandler(connection, ("", 0), self), **keywords)
        self.page, self.requests = page, []
        self.routes = {"/echo": _WebHandler.echo, "/socket": _WebHandler.websocket, **(routes or {})}


class _WebHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self.seen = Request(self.command, self.path, headers, self._body())
        self.server.requests.append(self.seen)
        self.server.routes.get(urlsplit(self.path).path, lambda _: self.reply(self.server.page))(self)

    do_HEAD = do_POST = do_PUT = do_TRACE = do_GET

    def _body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body, status=200, headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.begin(status, {"Content-Length": len(body), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, pieces):
        self.begin(200, {"Transfer-Encoding": "chunked", "Content-Type": "text/event-stream"})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def echo(self):
        shown = {"path": self.path, "headers": self.seen.headers}
        self.reply(json.dumps(shown), headers={"X-Echo": self.seen.headers.get("authorization", "")})

    def websocket(self):
        proof = hashlib.sha1(f"{self.headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode())
        accept = base64.b64encode(proof.digest()).decode()
        self.begin(101, {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Accept": accept})
        self.close_connection = True
        while start := self.rfile.read(2):  # messages of under 126 bytes
            mask, masked = self.rfile.read(4), self.rfile.read(start[1] & 127)
            self.wfile.write(bytes([start[0], len(masked), *(b ^ mask[at % 4] for at, b in enumerate(masked))]))
            if start[0] & 15 == 8:
                return

    def log_message(self, *_):
        pass


class CompanyProxy(TcpServer):
    """An HTTP proxy that leads each `name:port` in `places` to that port of loopback, and refuses all else."""

    def __init__(self, places, login=None):
        super().__init__(self._talk)
        self.places, self.login, self.log = places, login, []

    @property
    def env(self):
        url = f"http://{f'{self.login}@' if self.login else ''}127.0.0.1:{self.port}"
        return {"HTTP_PROXY": url, "HTTPS_PROXY": url}

    def _talk(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := client.recv(1)):
                return
            head += byte
        method, target, _ = head.decode().split(" ", 2)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        place = f"{url.hostname}:{url.port or 80}"
        self.log.append(f"{method} {place}")
        if self.login and base64.b64encode(self.login.encode()) not in head:
            return client.sendall(b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n")
        if place not in self.places:
            return client.sendall(b"HTTP/1.1 404 Unknown host\r\nContent-Length: 0\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.places[place])) as server:
            if method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(head.replace(f"http://{url.netloc}".encode(), b"", 1))
            back = threading.Thread(target=_copy, args=(server, client), daemon=True)
            back.start()
            _copy(client, server)
            back.join()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class SshServer(TcpServer):
    """A real sshd that lets `user` in with the key in `key_file`, which lies in `folder`."""

    def __init__(self, folder):
        super().__init__(self._talk)
        self.user, self.key_file = getpass.getuser(), folder / "client_key"
        for key in (self.key_file, folder / "host_key"):
            subprocess.run([need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", key], check=True)
        settings = {"HostKey": folder / "host_key", "AuthorizedKeysFile": f"{self.key_file}.pub", "StrictModes": "no"}
        settings |= {"PermitUserRC": "no", "PasswordAuthentication": "no", "SetEnv": f"HOME={folder}"}
        self._command = [need("sshd"), "-ief", os.devnull, *(f"-o{name}={value}" for name, value in settings.items())]
        if os.getuid() == 0:  # root's sshd insists on /run/sshd, so it gets a /run of its own
            script = 'mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/sshd && exec "$@"'
            self._command = [need("unshare"), "--mount", "sh", "-c", script, "sh", *self._command]

    def _talk(self, connection):
        subprocess.run(self._command, stdin=connection, stdout=connection)
