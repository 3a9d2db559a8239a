"""Where a key goes, with real clients in a box."""

import base64
import time

from support.machine import NODE_PATH, SYSTEM_PATH, need
from support.sites import API, CURL, KEY, OTHER, SECRET


def test_the_host_gets_the_key_from_curl_python_and_node(machine, api):
    need("node")
    machine.env["PATH"] = f"{NODE_PATH}:{SYSTEM_PATH}"
    machine.write(
        "client.py",
        "import os, ssl, urllib.request as r\ncontext = ssl.create_default_context()\n"
        "context.verify_flags |= ssl.VERIFY_X509_STRICT\n"
        f"r.urlopen(r.Request('https://{API}/', headers={{'X-Key': os.environ['KEY']}}), context=context)",
    )
    node = f"""node -e 'fetch("https://{API}/", {{headers: {{"X-Key": process.env.KEY}}}})'"""
    machine.box(f'curl -fsS -H "X-Key: $KEY" https://{API}/ && python3 client.py && {node}', *SECRET)
    assert [request.headers["x-key"] for request in api.requests] == [KEY] * 3


def test_the_key_goes_into_basic_auth_and_the_query_but_not_the_body(machine, api):
    placeholder = machine.box(f'curl -fsSo /dev/null -u "ann:$KEY" -d $KEY "https://{API}/?k=$KEY"; echo $KEY', *SECRET)
    (request,) = api.requests
    assert request.headers["authorization"] == f"Basic {base64.b64encode(f'ann:{KEY}'.encode()).decode()}"
    assert request.path == "/?k=sk-real%2F0123456789%2Babcdef"
    assert request.body.decode() == placeholder.stdout.strip() != KEY


def test_another_allowed_host_gets_only_the_placeholder(machine, api):
    machine.box(f"{CURL} https://{OTHER}/", *SECRET, "--allow", OTHER)
    assert KEY not in api.requests[0].headers["authorization"]


def test_a_host_header_cannot_send_the_key_to_another_site(machine, api):
    script = f"{CURL} -H 'Host: {OTHER}' https://{API}/; {CURL} --request-target https://{OTHER}/x https://{API}/"
    machine.box(script, *SECRET, "--allow", OTHER)
    assert [(request.headers["host"], request.path) for request in api.requests] == [(API, "/"), (API, "/x")]


def test_plain_http_carries_a_key_only_to_a_port_that_the_user_named(machine, api):
    script = f"{CURL} http://{API}/; {CURL} --proxytunnel http://{API}/; {CURL} http://{API}:443/"
    assert machine.box(script, *SECRET, "--secret", f"KEY={API}:443").stdout.count("over plain HTTP") == 3
    assert api.plain.requests == []
    machine.box(f"{CURL} http://{API}:8080/", "--secret", f"KEY={API}:8080")
    assert api.plain.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_trace_is_refused(machine, api):
    assert "TRACE" in machine.box(f"{CURL} -X TRACE https://{API}/", *SECRET).stdout
    assert api.requests == []


def test_a_server_that_cannot_be_verified_gets_no_key(machine, api, authority):
    machine.env["SSL_CERT_FILE"] = str(machine.write("planted.pem", authority.file.read_text()))
    assert f"the certificate of {API} is not trusted" in machine.box(f"{CURL} https://{API}/", *SECRET).stdout
    assert api.requests == []


def test_the_gates_certificate_is_valid_in_a_box_whose_clock_is_hours_behind(machine, api):
    script = f"""openssl s_client -proxy ${{HTTPS_PROXY#http://}} -connect {API}:443 -verify_hostname {API} \
        -CAfile /run/tinny/ca/ca.pem -no-CApath -x509_strict \
        -verify_return_error -attime {int(time.time()) - 4 * 3600}"""
    assert "Verify return code: 0 (ok)" in machine.box(script, *SECRET).stdout


def test_a_websocket_works_on_opened_tls(machine, api):
    machine.env["PATH"] = f"{NODE_PATH}:{SYSTEM_PATH}"
    machine.write(
        "client.js",
        f"""const socket = new WebSocket("wss://{API}/socket", {{headers: {{"X-Key": process.env.KEY}}}});
        socket.onopen = () => socket.send("ends like a key: sk-");
        socket.onmessage = (event) => {{ console.log(event.data); socket.close() }}""",
    )
    assert machine.box("node client.js", *SECRET).stdout == "ends like a key: sk-\n"
    assert api.requests[0].headers["x-key"] == KEY
