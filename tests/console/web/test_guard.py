import socket
import stat
from urllib.parse import urlsplit

import pytest

from console.web.app import ACTIONS, READS
from tests.console.running import weir


def filled(path):
    return path.format(alert=1, packet=1, rule=1)


def cookie(console):
    return console.ask(f"/?token={console.token}", token=False).headers["set-cookie"].partition(";")[0]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}])
def test_nothing_is_read_or_done_without_the_token(console, headers):
    console.store()
    for path in [*READS, "/?token=wrong", "/?token="]:
        assert console.ask(filled(path), token=False, **headers).status == 401, path
    for path in (prefix + action for action in ACTIONS for prefix in ("", "/api")):
        assert console.ask(filled(path), {"mark": True}, token=False, Origin=console.url, **headers).status == 401, path
    assert "mark" not in console.ask("/api/alerts/1").json()["weir"]


@pytest.mark.parametrize("path", ["/static/../api/status", "/static/%2e%2e/guard.py", "/static/%00"])
def test_the_open_folder_leads_nowhere_else(console, path):
    assert console.ask(path, token=False).status == 404


def test_the_link_is_traded_for_a_cookie_that_is_not_the_token(console):
    answer = console.ask(f"/alerts?mark=all&token={console.token}", token=False)
    assert (answer.status, answer.headers["location"]) == (303, "/alerts?mark=all")
    given = answer.headers["set-cookie"]
    assert "HttpOnly" in given and "SameSite=strict" in given and console.token not in given
    assert console.ask("/", token=False, Cookie=cookie(console)).status == 200
    assert console.ask("/", token=False, Cookie=cookie(console)[:-1]).status == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:9000", "[::1]:80", "127.0.0.1", "weir.example")),
        *((host, 403) for host in ("other.example", "localhost.other.example", "localhost:80@other.example", "")),
    ],
)
def test_only_our_own_host_names_are_served(console, host, status):
    assert console.ask("/", Host=host).status == status


def test_a_change_must_come_from_our_own_page(console):
    path, signed_in = f"/alerts/{console.store()}/mark", {"token": False, "Cookie": cookie(console)}
    foreign = [{"Origin": origin} for origin in ("http://other.example", "http://127.0.0.1:1", "null")]
    foreign += [{"Origin": console.url, "Sec_Fetch_Site": site} for site in ("cross-site", "same-site")]
    for headers in foreign:
        assert console.ask(path, "mark=false", **signed_in, **headers).status == 403
        assert console.ask("/api/alerts", **signed_in, **headers).status == 403
    assert console.ask(path, "mark=false", **signed_in).status == 403
    assert console.ask(path + "?mark=false", **signed_in).status == 405
    assert "mark" not in console.ask("/api/alerts/1").json()["weir"]
    assert console.ask(path, "mark=false", **signed_in, Origin=console.url).status == 303
    assert console.ask("/api/alerts/1").json()["weir"]["mark"] is False


@pytest.mark.parametrize("back", ["//other.example", "/%5Cother.example", "http://other.example", "/%09/other.example"])
def test_a_form_never_leads_to_another_site(console, back):
    assert console.ask(f"/alerts/{console.store()}/mark?back={back}", "mark=true").headers["location"] == "/"


@pytest.mark.parametrize("path", ["/", "/missing", "/api/status", "/static/console.js"])
@pytest.mark.parametrize("token", [True, False])
def test_every_answer_has_a_strict_content_policy(console, path, token):
    policy = console.ask(path, token=token).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_it_listens_on_one_loopback_address(console):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", urlsplit(console.url).port))


def test_the_token_is_private_and_lasts(console, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(console.path.parents[1]))
    port = urlsplit(console.url).port
    assert stat.S_IMODE(console.path.with_name("web.token").stat().st_mode) == 0o600
    assert weir("web", "--link", "--port", port).stdout.strip() == console.link
    assert "--port" in weir("web", "--port", port, status=1).stderr


@pytest.mark.parametrize(("text", "mode"), [("a" * 40, 0o644), ("short", 0o600), ("\n", 0o600)])
def test_a_token_that_others_could_read_or_guess_is_refused(tmp_path, monkeypatch, text, mode):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    path = tmp_path / "weir" / "web.token"
    path.parent.mkdir()
    path.write_text(text)
    path.chmod(mode)
    assert "delete it" in weir("web", "--link", status=1).stderr
