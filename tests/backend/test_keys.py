"""Promise 3: a key never enters the box, and goes to its own hosts only."""

import json

from support.sites import API, CURL, KEY, SECRET


def test_the_host_gets_the_key(machine, api):
    machine.box(f"{CURL} -f https://{API}/", *SECRET)
    assert [request.headers["authorization"] for request in api.requests] == [f"Bearer {KEY}"]


def test_the_key_is_nowhere_in_the_box_or_the_log_even_when_the_server_repeats_it(machine, api):
    script = f"""{CURL} -i "https://{API}/echo?k=$KEY"; curl -si -u "ann:$KEY" https://{API}/echo
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/tinny/ca/* 2>/dev/null; true"""
    seen = machine.box(script, *SECRET).stdout
    assert len(api.requests) == seen.count('"authorization"') == 2
    log = machine.tinny("audit").stdout
    assert json.loads(log)[0]["secrets"] == ["KEY"]
    for private in ("0123456789+abcdef", "0123456789%2B", api.requests[1].headers["authorization"], "PRIVATE KEY"):
        assert private not in seen + log


def test_a_host_port_gets_its_key_over_http_and_tls(machine, api):
    script = f"{CURL} http://127.0.0.1:{api.plain.port}/ https://localhost:{api.port}/"
    options = [f"--secret=KEY=localhost:{port}" for port in (api.port, api.plain.port)]
    assert machine.box(script, *options).stdout == "hello\n" * 2
    assert [r.headers["authorization"] for r in api.requests + api.plain.requests] == [f"Bearer {KEY}"] * 2


def test_large_bodies_cross_opened_tls_whole_in_both_directions(machine, api):
    content = machine.write("sent", bytes(range(251)) * 50_000).read_bytes()
    api.routes["/back"] = lambda handler: handler.reply(handler.seen.body)
    machine.box(f"{CURL} -T sent -o received https://{API}/back", *SECRET)
    assert (machine.project / "received").read_bytes() == content
