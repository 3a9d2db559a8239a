"""The gate's pure decisions. No packet is sent."""

import contextlib
import ssl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.config.endpoint import parse_endpoint
from tinny.gate.hello import server_names
from tinny.gate.messages import Head, Messages
from tinny.gate.proxies import Proxy, proxy_for
from tinny.gate.rules import Refusal, address_kind, allow_name, matching_rule, parse_authority, usable_addresses
from tinny.plan.spec import Allowed

KINDS = {
    "public": "8.8.8.8 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808",
    "private": "127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 fec0::1 "
    "::ffff:10.0.0.1 ::ffff:127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: ::127.0.0.1 255.255.255.255",
    "forbidden": "169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: "
    "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 224.0.0.1 ff02::1 fd00:ec2::254 100.100.100.200",
}


@pytest.mark.parametrize("kind", KINDS)
def test_addresses_are_told_apart_in_every_disguise(kind):
    assert {address: address_kind(address) for address in KINDS[kind].split()} == dict.fromkeys(
        KINDS[kind].split(), kind
    )


def test_only_checked_addresses_are_dialled():
    kinds = {"169.254.0.1": "forbidden", "10.0.0.1": "private", "8.8.8.8": "public"}
    assert usable_addresses("a.test", 443, kinds, exact=False) == ["8.8.8.8"]
    assert usable_addresses("a.test", 443, kinds, exact=True) == ["10.0.0.1", "8.8.8.8"]
    with pytest.raises(Refusal, match="never dials"):
        usable_addresses("a.test", 443, {"169.254.0.1": "forbidden"}, exact=True)


@pytest.mark.parametrize(
    ("authority", "expected"),
    [
        (b"Example.TEST.", ("example.test", 80)),
        (b"2130706433:1", ("localhost", 1)),
        (b"0x7f.1:1", ("localhost", 1)),
        (b"[0:0::1]:1", ("localhost", 1)),
        (b"0251.0376.43518", ("169.254.169.254", 80)),
        (b"0", ("0.0.0.0", 80)),
        (b"1password.test:8443", ("1password.test", 8443)),
        (b"[fd00::1]", ("fd00::1", 80)),
        *[(bad, None) for bad in (b"", b"a b", b"a:0", b"a:65536", b"a\0.test", b"*.test", b"\xe9.test", b"a`b`")],
    ],
)
def test_each_host_has_one_spelling_which_tinny_allow_accepts(authority, expected):
    assert parse_authority(authority, 80) == expected
    assert expected is None or parse_endpoint(allow_name(*expected)).covers(*expected)


def test_an_exact_rule_wins_and_a_wildcard_covers_only_names_below_it():
    wild, exact = rules = [Allowed(parse_endpoint(text)) for text in ("*.example.test", "a.example.test")]
    assert matching_rule(rules, "a.example.test", 443) == exact
    assert matching_rule(rules, "b.a.example.test", 80) == wild
    for host, port in (("example.test", 443), ("badexample.test", 443), ("a.example.test", 22)):
        assert matching_rule(rules, host, port) is None


def test_the_hosts_proxy_settings_are_read_as_other_tools_read_them():
    environ = {"HTTPS_PROXY": "http://ann:p%40ss@proxy.test:3128/", "http_proxy": "plain.test:8080"}
    environ["NO_PROXY"] = ".inner.test, mirror.test:8443,10.0.0.0/8"
    login = b"Proxy-Authorization: Basic YW5uOnBAc3M=\r\n"
    assert proxy_for(environ, "a.test", 80, plain=True) == Proxy("plain.test", 8080, b"")
    for host in ("a.test", "winner.test", "mirror.test", "11.0.0.1"):
        assert proxy_for(environ, host, 443, plain=False) == Proxy("proxy.test", 3128, login)
    for host in ("inner.test", "a.inner.test", "mirror.test", "10.1.2.3", "localhost"):
        assert proxy_for(environ, host, 8443, plain=False) is None


def test_a_proxy_of_another_kind_is_refused_without_showing_its_password():
    with pytest.raises(Refusal, match="ALL_PROXY") as refusal:
        proxy_for({"ALL_PROXY": "socks5://ann:s3cret@proxy.test"}, "a.test", 443, plain=False)
    assert "s3cret" not in refusal.value.reason + refusal.value.fix


def client_hello(name):
    sent, context = ssl.MemoryBIO(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


HELLO = client_hello("a.example.test")


@given(st.integers(1, 200), st.integers(1, 200))
def test_the_server_name_is_found_however_the_hello_is_cut_into_records(size, missing):
    pieces = [HELLO[at : at + size] for at in range(5, len(HELLO), size)]
    records = b"".join(HELLO[:3] + len(piece).to_bytes(2) + piece for piece in pieces)
    assert server_names(records) == [b"a.example.test"]
    assert server_names(records[:-missing]) is None


def test_a_hello_to_an_address_names_no_server():
    assert server_names(client_hello("192.0.2.1")) == []


@given(st.integers(0, 250), st.binary(min_size=1, max_size=4))
def test_a_damaged_hello_is_read_or_refused(at, damage):
    with contextlib.suppress(ValueError):
        assert all(isinstance(name, bytes) for name in server_names(HELLO[:at] + damage + HELLO[at + 1 :]) or ())


@given(st.integers(1, 60))
def test_requests_read_the_same_however_they_are_cut(size):
    data = (
        b"POST /a HTTP/1.1\r\nX-A: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\nX-B: 2\r\n\r\n" * 2
    )
    messages = Messages(requests=True)
    for at in range(0, len(data), size):
        messages.feed(data[at : at + size])
    for _ in range(2):
        head = messages.events.popleft()
        assert isinstance(head, Head)
        assert (head.text, head.headers, messages.take_body()) == (b"/a", [(b"X-A", b"1")], (b"abc", True))
