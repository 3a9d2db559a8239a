"""Fixtures for web servers behind a company's proxy, which is how a test gives them public names."""

import json

import pytest

from support.servers import Authority, CompanyProxy, WebServer

API, OTHER = "api.example.test", "other.example.test"
KEY = "sk-real/0123456789+abcdef"


SECRET = ("--secret", f"KEY={API}")


CURL = 'curl -sS -H "Authorization: Bearer $KEY"'


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def api(machine, authority):
    """One server for API and OTHER, with its port 80 in `plain`."""
    with WebServer(tls=authority.context(API, OTHER, "localhost")) as server, WebServer() as server.plain:
        places = {f"{API}:443": server.port, f"{OTHER}:443": server.port, f"{API}:80": server.plain.port}
        with CompanyProxy(places | {f"{API}:8080": server.plain.port}) as proxy:
            machine.env |= {**proxy.env, "KEY": KEY, "SSL_CERT_FILE": str(authority.file)}
            yield server


SITE = "site.example.test"


def audit(machine, *options):
    return json.loads(machine.tinny("audit", *options).stdout)


@pytest.fixture
def site(machine, authority):
    """SITE on ports 80 and 443, behind a company's proxy that wants a login."""
    with (
        WebServer() as plain,
        WebServer(tls=authority.context(SITE)) as secure,
        CompanyProxy({f"{SITE}:80": plain.port, f"{SITE}:443": secure.port}, login="ann:s3cret") as proxy,
    ):
        machine.env |= proxy.env
        yield proxy
