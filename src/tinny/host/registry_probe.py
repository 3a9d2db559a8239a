"""Learn where an index sends its downloads. Only the index's own host and port are ever contacted."""

import json
import os
import re
import socket
import ssl
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from html.parser import HTMLParser
from http.client import HTTPException
from ipaddress import ip_address
from typing import Any
from urllib import request
from urllib.parse import urljoin, urlsplit

from tinny.base.problem import Problem
from tinny.config.endpoint import LOCALHOST, endpoint_of
from tinny.host.package_keys import authorization, real_address
from tinny.host.packages import Packages, look_packages
from tinny.host.writable import beyond_boxes

SECONDS = 8
MAX_BYTES = 1 << 20  # of a page; its first links are enough
MAX_REDIRECTS = 5
MAX_HOSTS = 8
SAMPLES = 3
_CA_VARIABLES = "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS".split()
# Redirects show only on real files, so these are old and will stay.
_GO_FILES = (
    "golang.org/x/text/@v/v0.3.0.zip",
    "github.com/aws/aws-sdk-go/@v/v1.44.0.zip",  # a proxy may send only large modules elsewhere
)
_FILES = {
    "apt": ("InRelease",),
    "conda": ("noarch/repodata.json", "conda-forge/noarch/repodata.json"),
    "gem": ("gems/rake-13.0.6.gem",),
    "go": _GO_FILES,
    "maven": ("junit/junit/4.13.2/junit-4.13.2.jar",),
}


class _Links(HTMLParser):
    def __init__(self, page: str, url: str) -> None:
        super().__init__()
        self.base, self.urls = url, list[str]()
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if href := dict(attrs).get("href"):
            if tag == "base":
                self.base = urljoin(self.base, href)
            elif tag == "a":
                self.urls.append(urljoin(self.base, href))


class Probe:
    def __init__(self, url: str, protocol: str, credential: str | None, context: ssl.SSLContext) -> None:
        self.url, self.protocol, self.endpoint = url, protocol, endpoint_of(url)
        self.base = url.rstrip("/") + "/"
        self.found: dict[str, str] = {}  # URL -> the protocol, if that is an index too
        self._headers = {"User-Agent": "tinny", **({"Authorization": credential} if credential else {})}
        # With no handler for redirects or errors, each reply comes back as it is.
        self._opener = request.OpenerDirector()
        local = self.endpoint and self.endpoint.host == LOCALHOST
        proxy = None if local else request.getproxies().get(urlsplit(url).scheme) or request.getproxies().get("all")
        self.proxied = bool(proxy) and not request.proxy_bypass(urlsplit(url).netloc)
        proxies = dict.fromkeys(("http", "https"), proxy) if proxy else {}
        for handler in (request.ProxyHandler(proxies), request.HTTPHandler(), request.HTTPSHandler(context=context)):
            self._opener.add_handler(handler)

    def get(self, url: str, accept: str = "*/*", limit: int = MAX_BYTES) -> tuple[str, str]:
        """The last URL and its text, which is empty if it is missing or on another host."""
        for _ in range(MAX_REDIRECTS):
            if endpoint_of(url) != self.endpoint:
                break
            with self._opener.open(
                request.Request(url, headers=self._headers | {"Accept": accept}), None, SECONDS
            ) as r:
                if r.status >= 500 or r.status in (401, 429):
                    raise HTTPException(r.status)
                if not (300 <= r.status < 400 and r.headers["Location"]):
                    return url, r.read(limit).decode(errors="replace") if r.status == 200 else ""
                url = urljoin(url, r.headers["Location"])
        return url, ""

    def page(self, path: str, accept: str = "*/*") -> tuple[str, str]:
        """A page of the index. Where it leads to another host, that one is an index too."""
        url, text = self.get(urljoin(self.base, path), accept)
        if endpoint_of(url) != self.endpoint:
            if urlsplit(url).path.endswith(f"/{path}"):
                self.found[url.partition("?")[0].removesuffix(path)] = self.protocol
            self.note(url)
        return url, text

    def files(self, urls: list[str]) -> None:
        """Note the hosts of these files, and where the last of those on the index's own host leads."""
        own = [url for url in urls if endpoint_of(url) == self.endpoint]
        for url in (*urls, *(self.get(url.partition("#")[0], limit=0)[0] for url in own[-1:])):
            self.note(url)

    def note(self, url: str) -> None:
        if (endpoint := endpoint_of(url)) and endpoint != self.endpoint and len(self.found) < MAX_HOSTS:
            self.found.setdefault(f"{urlsplit(url).scheme}://{endpoint}/", "")


def _archives(url: str, page: str) -> list[str]:
    """A page may also link to home pages, which are no downloads."""
    return [link for link in _Links(page, url).urls if urlsplit(link).path.endswith((".whl", ".tar.gz", ".zip"))]


def _simple(probe: Probe) -> None:
    if files := _archives(*probe.page("pip/", "text/html")):
        probe.files(files)
    elif not probe.found:  # it has only its owner's packages
        url, page = probe.page("", "text/html")
        projects = [link for link in _Links(page, url).urls if link.startswith(url) and link != url]
        for project in projects[:SAMPLES]:
            probe.files(_archives(*probe.get(project, "text/html")))


def _links(probe: Probe) -> None:
    url, page = probe.get(probe.url, "text/html")
    probe.files([url, *_archives(url, page)])


def _npm(probe: Probe) -> None:
    def tarballs(name: str) -> list[str]:
        page = probe.page(name, "application/vnd.npm.install-v1+json, application/json")[1]
        return [json.loads(quoted) for quoted in re.findall(r'"tarball"\s*:\s*("[^"]*")', page)]

    if files := tarballs("semver"):
        probe.files(files)
    elif not probe.found:
        results = _json(probe.get(f"{probe.base}-/v1/search?text=*&size={SAMPLES}")[1]).get("objects", [])
        for result in results[:SAMPLES]:
            probe.files(tarballs(result["package"]["name"].replace("/", "%2f")))


def _cargo(probe: Probe) -> None:
    """`api` is left out: it is for publishing."""
    if template := _json(probe.page("config.json")[1]).get("dl"):
        template = template if "{" in template else template + "/{crate}/{version}/download"
        sample = {"crate": "serde", "version": "1.0.0", "prefix": "se/rd", "lowerprefix": "se/rd"}
        probe.files([re.sub(r"\{([\w-]+)\}", lambda marker: sample.get(marker[1], "0"), template)])


def _known_files(probe: Probe) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: probe.files([probe.base + name]), _FILES[probe.protocol]))


def _json(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


_PROTOCOLS: dict[str, Callable[[Probe], None]] = {"simple": _simple, "links": _links, "npm": _npm, "cargo": _cargo}


def _trust(packages: Packages) -> ssl.SSLContext:
    named = [os.environ.pop(name, "") for name in _CA_VARIABLES]  # or OpenSSL would read them unchecked
    # Not `create_default_context`: from Python 3.13 it refuses many company CAs that package managers accept.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()
    for path in filter(beyond_boxes, dict.fromkeys((*named, *packages.authorities))):
        with suppress(OSError):
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
    return context


def _is_link_local(host: str) -> bool:
    try:
        return any(ip_address(entry[4][0]).is_link_local for entry in socket.getaddrinfo(host, None))
    except OSError:
        return False  # behind a proxy, often only the proxy can look outside names up


def main() -> None:
    """Print what was found, unless the index failed before anything was."""
    protocol, url = sys.argv[1:]
    packages = look_packages(os.environ)
    probe = Probe(real_address(packages, url), protocol, authorization(packages, url), _trust(packages))
    if not probe.endpoint or (not probe.proxied and _is_link_local(probe.endpoint.host)):
        return
    try:
        _PROTOCOLS.get(protocol, _known_files)(probe)
    except (OSError, HTTPException, Problem, ValueError, LookupError, TypeError):
        if not probe.found:
            return
    print(json.dumps(probe.found))
