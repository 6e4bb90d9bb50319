import pytest

GET = b">GET / HTTP/1.1\r\nHost: a\r\n"
BASIC = GET + b"Authorization: Basic YTpi\r\n\r\n"
OK, DENIED = b"<HTTP/1.1 200 OK\r\n\r\n", b"<HTTP/1.1 401 No\r\n\r\n"
CHUNKED = b">POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
SPLITS = pytest.mark.parametrize("piece", [1, 7, 1400])


def post(body, kind=b"application/x-www-form-urlencoded"):
    return b">POST /a HTTP/1.1\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b" % (kind, len(body), body)


def ntlm(message):
    return GET + b"Authorization: NTLM TlRMTVNTUAA%bAAAA\r\n\r\n" % message


FORM = post(b"user=a&password=b&pwd=c")


@SPLITS
@pytest.mark.parametrize(
    ("turns", "outcome"),
    [
        ((GET + b"\r\n", DENIED), (0, 0, 0)),
        ((GET + b"\r\n", DENIED, BASIC, OK, BASIC, OK, BASIC, OK), (1, 0, 1)),
        ((BASIC, DENIED, BASIC, DENIED, BASIC, OK), (3, 2, 1)),
        ((ntlm(b"B"), DENIED, ntlm(b"D"), OK), (1, 0, 1)),
        ((ntlm(b"B"), DENIED, ntlm(b"D"), DENIED), (1, 1, 0)),
        ((FORM, OK, FORM, OK), (2, 0, 0)),
        ((FORM, OK + b"<p>Invalid username or password"), (1, 1, 0)),
        ((FORM, b"<HTTP/1.1 302 Found\r\nLocation: /login?error\r\n\r\n"), (1, 1, 0)),
        ((FORM, b"<HTTP/1.1 302 Found\r\nLocation: /home\r\n\r\n"), (1, 0, 1)),
        ((post(b'{"password": "b"}', b"application/json"), b"<HTTP/1.1 100 Go\r\n\r\n"), (1, 0, 0)),
        ((post(b'{"password": "b"}', b"application/json"), DENIED), (1, 1, 0)),
        ((b">GET /?user=a&password=b HTTP/1.0\r\n\r\n", DENIED), (1, 1, 0)),
        ((post(b"q=password"), OK), (0, 0, 0)),
    ],
)
def test_logins(logins, turns, outcome, piece):
    assert logins(*turns, piece=piece) == outcome


@SPLITS
@pytest.mark.parametrize(
    ("turns", "requests", "unfinished"),
    [
        ((GET + b"\r\n" + GET[1:] + b"\n",), 2, 0),
        ((b">GET /a",), 0, 1),
        ((GET, b">X-a: b\r\n", b"<HTTP/1.1 408 Timeout\r\n\r\n"), 1, 1),
        ((b">BREW /pot HTTP/1.1\r\n",), 1, 1),
        ((post(b"GET / HTTP/1.1\r\n"), OK, GET + b"\r\n"), 2, 0),
        ((post(b"a=bcd")[:-1],), 1, 1),
        ((CHUNKED, b">1A;x=1\r\n" + b"a" * 26 + b"\r\n"), 1, 1),
        ((CHUNKED, b">1A;x=1\r\n" + b"a" * 26 + b"\r\n0\r\n\r\n", GET + b"\r\n"), 2, 0),
        ((GET + b"\r\n", b"<HTTP/1.1 101 Switching\r\n\r\n", b">\x81\x01\x00"), 1, 0),
    ],
)
def test_requests_and_whether_they_end(hear, turns, requests, unfinished, piece):
    found = hear(*turns, piece=piece)
    assert (found.get("requests", 0), found.get("request_unfinished", 0)) == (requests, unfinished)


@pytest.mark.parametrize(("rest", "unfinished"), [(b">efg", False), (b">ef", True)])
def test_a_body_is_measured_across_a_gap(hear, rest, unfinished):
    assert ("request_unfinished" in hear(post(b"abcdefg")[:-6], b">bcd", rest, lose=[1])) == unfinished


def test_a_served_request_counts_as_kdd_has_it(hear):
    found = hear(b">GET /cgi-bin/phf?x=/etc/passwd HTTP/1.0\r\n\r\n", OK)
    assert found == {"requests": 1, "logged_in": 1, "hot": 2, "num_access_files": 1}
