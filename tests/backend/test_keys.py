"""Promise 3: a key never enters the box, and goes to its own hosts only."""

import json

from support.one_box import in_one_box, output
from support.sites import API, CURL, KEY, OTHER, SECRET


def test_its_hosts_get_the_key_which_is_nowhere_in_the_box_or_the_log_even_when_they_repeat_it(machine, api):
    content = machine.write("sent", bytes(range(251)) * 50_000).read_bytes()
    api.routes["/back"] = lambda handler: handler.reply(handler.seen.body)
    scripts = [
        f"{CURL} -f https://{API}/",
        f"{CURL} http://127.0.0.1:{api.plain.port}/ https://localhost:{api.port}/",
        f"{CURL} -f https://{OTHER}/",
        f"{CURL} -T sent -o received https://{API}/back",
        f"""{CURL} -i "https://{API}/echo?k=$KEY"; curl -si -u "ann:$KEY" https://{API}/echo
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/tinny/ca/* 2>/dev/null; true""",
    ]
    ports = [f"--secret=KEY=localhost:{port}" for port in (api.port, api.plain.port)]
    _, from_ports, _, _, seen = map(
        output, in_one_box(machine, scripts, *SECRET, *ports, f"--allow={OTHER}", errors="replace")
    )
    by_name, by_port, elsewhere, _, *repeated = api.requests
    assert "tinny" in elsewhere.headers["authorization"] and KEY not in str(elsewhere)
    assert [r.headers["authorization"] for r in (by_name, by_port, *api.plain.requests)] == [f"Bearer {KEY}"] * 3
    assert from_ports == "hello\n" * 2
    assert (machine.project / "received").read_bytes() == content  # a large body crosses opened TLS both ways

    assert len(repeated) == seen.count('"authorization"') == 2
    log = machine.tinny("audit").stdout
    assert json.loads(log)[0]["secrets"] == ["KEY"]
    for private in ("0123456789+abcdef", "0123456789%2B", repeated[1].headers["authorization"], "PRIVATE KEY"):
        assert private not in seen + log
