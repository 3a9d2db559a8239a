"""An answer reads the same wherever it is cut."""

import pytest

from tinny.pie.models.http_answer import Answer

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("raw", "is_whole", "keeps_alive"),
    [
        (CHUNKED + b"3;x=y\r\nab\n\r\n00B\r\n0\r\n\r\n123456\r\n0\r\nA: b\r\n\r\n", True, True),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + OK + b"content-length: 14\r\n\r\nab\n0\r\n\r\n123456", True, True),
        (OK + b"Connection: Close\r\nContent-Length: 14\r\n\r\nab\n0\r\n\r\n123456", True, False),
        (b"HTTP/1.0 200 OK\n\nab\n0\r\n\r\n123456", False, False),
    ],
)
def test_any_cut_gives_the_same_body(raw, is_whole, keeps_alive):
    for pieces in ([bytes([byte]) for byte in raw], *([raw[:at], raw[at:]] for at in range(len(raw)))):
        answer = Answer()
        for piece in pieces:
            assert not answer.is_whole
            answer.feed(piece)
        assert (answer.status, b"".join(answer.body)) == (200, b"ab\n0\r\n\r\n123456")
        assert (answer.is_whole, answer.keeps_alive) == (is_whole, keeps_alive)


@pytest.mark.parametrize(
    "raw",
    [b"SSH", OK + b"Content-Length: -1\r\n\r\n", CHUNKED + b"-1\r\n", CHUNKED + b"1" * 5000, OK + b"a: b\r\n" * 50_000],
    ids=range(5),
)
def test_what_is_not_http_is_refused(raw):
    with pytest.raises(ValueError, match=r"\w"):
        Answer().feed(raw)
