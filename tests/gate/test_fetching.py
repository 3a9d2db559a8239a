"""What counts as a fetch, at a host that takes no uploads."""

import pytest

from tinny.gate.fetching import only_fetches
from tinny.gate.messages import Messages


@pytest.mark.parametrize(
    ("request_", "fetches"),
    [
        ("GET /simple/a/ HTTP/1.1\r\nContent-Length: 0", True),
        ("GET /a.git/info/refs?service=git-upload-pack HTTP/1.1", True),
        ("POST /firm/My%20App/_git/a/git-upload-pack HTTP/1.1", True),
        ("POST /firm/B%c3%bcro%20(old)/_git/a%2Bb/git-upload-pack HTTP/1.1", True),
        ("POST /_packaging/feed%40Local/-/npm/v1/security/audits HTTP/1.1", True),
        ("POST /a.git/info/lfs/objects/batch HTTP/1.1", True),
        ("POST /-/npm/v1/security/advisories/bulk HTTP/1.1", True),
        ("POST /mirror/-/npm/v1/security/audits/quick HTTP/1.1", True),
        ("POST /a.git/git-receive-pack HTTP/1.1", False),
        ("POST /a.git/git-receive-pack;/git-upload-pack HTTP/1.1", False),
        ("POST /legacy/?/git-upload-pack HTTP/1.1", False),
        ("POST /legacy%3F/git-upload-pack HTTP/1.1", False),
        ("POST /legacy%253F/git-upload-pack HTTP/1.1", False),
        ("POST /legacy%2Fgit-upload-pack HTTP/1.1", False),
        ("POST /api/v4/projects/1/repository/files/git-upload-pack HTTP/1.1", False),
        ("POST /api/v1/repos/me/mine/%63ontents/info/lfs/objects/batch HTTP/1.1", False),
        ("POST /api/v1/repos/me/./mine/contents/git-upload-pack HTTP/1.1", False),
        ("POST /git-upload-pack HTTP/1.1\r\nX-HTTP-Method-Override: PUT", False),
        ("PUT /package HTTP/1.1", False),
        ("DELETE /package HTTP/1.1", False),
        ("GET / HTTP/1.1\r\nTransfer-Encoding: chunked", False),
        ("GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket", False),
    ],
)
def test_only_reads_and_known_questions_are_fetches(request_, fetches):
    (messages := Messages(requests=True)).feed(f"{request_}\r\n\r\n".encode())
    assert only_fetches(messages.events[0]) == fetches
