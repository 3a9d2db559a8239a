"""An answer reads the same wherever it is cut, and as httptools reads it."""

import random

import httptools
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


class Oracle:
    """The first final answer, as httptools reads it."""

    def __init__(self, raw):
        self.body, self.whole = b"", None
        self.parser = httptools.HttpResponseParser(self)
        for at in range(len(raw)):
            if not self.whole:
                self.parser.feed_data(raw[at : at + 1])

    def on_body(self, piece):
        self.body += piece

    def on_message_complete(self):
        if self.parser.get_status_code() >= 200:
            self.whole = (self.parser.get_status_code(), self.body)


def random_answer(chance):
    pieces = [bytes(chance.choices(b"0a\r\n;:", k=chance.randint(1, 20))) for _ in range(chance.randint(0, 4))]
    head = chance.choice([b"", b"HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n"])
    head += b"HTTP/1.1 %d Why\r\nX-Other: chunked\r\n" % chance.choice([200, 204, 304, 429, 500])
    if chance.random() < 0.3:
        return head + b"Content-Length:  %d \r\n\r\n" % sum(map(len, pieces)) + b"".join(pieces)
    sizes = [b"%x", b"%X", b"00%x", b"%x;a=b"]
    body = b"".join(chance.choice(sizes) % len(piece) + b"\r\n" + piece + b"\r\n" for piece in pieces)
    coding = chance.choice([b"Transfer-Encoding: chunked", b"transfer-encoding:Chunked"])
    return head + coding + b"\r\n\r\n" + body + chance.choice([b"0\r\n\r\n", b"0\r\nA: b\r\n\r\n"])


def test_it_agrees_with_httptools_on_random_and_damaged_answers():
    chance, compared = random.Random(6), 0
    for _ in range(6000):
        raw = random_answer(chance)
        if damaged := chance.random() < 0.7:
            at = chance.randrange(len(raw))
            raw = raw[:at] + bytes(chance.choices(b"019afx \r\n;:-", k=chance.randint(0, 2))) + raw[at + 1 :]
        answer, at = Answer(), 0
        try:
            while at < len(raw) and not answer.is_whole:
                answer.feed(raw[at : (at := at + chance.randint(1, 40))])
        except ValueError:
            assert damaged, raw
            continue
        try:
            expected = Oracle(raw).whole
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            continue  # it is stricter about the bytes in a head
        compared += 1
        assert ((answer.status, b"".join(answer.body)) if answer.is_whole else None) == expected, raw
    assert compared > 3000
