"""The console as a person uses it, in Chromium."""

import re
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from playwright.sync_api import expect
from scapy.utils import rdpcap

from tests.console.running import events, weir

expect.set_options(timeout=20_000)


def marks(console):
    return {event["weir"]["id"]: event["weir"].get("mark") for event in console.ask("/api/alerts").json()["alerts"]}


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_from_the_demo_to_a_judged_alert_and_its_packets(console, page):
    expect(page.get_by_text("No alerts yet.")).to_be_visible()
    weir("demo", "--db", console.path)
    page.locator("[data-row]", has_text="203.0.113.66").locator("[data-open]").first.click()
    expect(page.locator(".lead")).to_contain_text("192.0.2.21")
    page.get_by_role("button", name="True attack").click()
    expect(page.locator("#summary .tag.true")).to_be_visible()
    assert [
        e["src_ip"] for e in events(weir("alerts", "list", "--mark", "true", "--json", "--db", console.path).stdout)
    ] == ["203.0.113.66"]
    with page.expect_download() as download:
        press(page, "d")
    assert len(rdpcap(str(download.value.path()))) == page.locator("#packets [data-row]").count() > 0
    page.locator("#packets [data-row]", has_text=re.compile("PASS ")).first.click()
    expect(page.get_by_text("Request command: PASS")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("0030")


def test_the_inbox_is_worked_by_keyboard(console, page):
    low, high, middle = (console.store(key=str(cost), cost_if_ignored=cost) for cost in (1, 3, 2))
    press(page, "g i")
    page.wait_for_url("/alerts")
    for keys, said in (("j j k t", f"{high} is marked true"), ("f", f"{middle} is marked false"), ("u", "is back")):
        press(page, keys)
        expect(page.locator("#toast")).to_contain_text(said)
    assert marks(console) == {high: True, middle: None, low: None}
    press(page, "Enter")
    page.wait_for_url(f"/alerts/{low}")
    press(page, "n")
    page.wait_for_url(f"/alerts/{middle}")


def test_new_alerts_appear_and_leave_the_cursor_where_it_was(console, page):
    first = console.store(key="first")
    page.goto("/alerts")
    press(page, "j")
    second = console.store(key="second", cost_if_ignored=4)
    expect(page.locator("[data-row]")).to_have_count(2)
    press(page, "f")
    expect(page.locator("[data-row]")).to_have_count(1)
    assert marks(console) == {first: False, second: None}


def test_search_and_filters(console, page):
    console.store(key="scan")
    flood = console.store(key="flood", signature="SYN flood", attack_class="dos", src_ip=None)
    press(page, "/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("flood\n")
    expect(page.locator("[data-open]")).to_have_text(["SYN flood"])
    page.get_by_label("Class").select_option("probe")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    page.get_by_role("searchbox").fill(f"#{flood}")
    press(page, "Enter")
    expect(page.locator(".lead")).to_contain_text("Many sources")


def test_an_incident_is_suppressed_and_a_mistake_loses_nothing(console, page):
    page.goto(f"/alerts/{console.store()}")
    press(page, "s")
    page.keyboard.type("Our own scanner")
    page.get_by_label("Source or network").fill("198.51.100")
    press(page, "Enter")
    expect(page.locator("#suppress .problem")).to_contain_text("no address or network")
    page.get_by_label("Source or network").fill("198.51.100.0/24")
    press(page, "Enter")
    expect(page.locator("#suppress")).to_be_hidden()
    press(page, "g s")
    expect(page.locator("#rules tbody tr")).to_contain_text(["probe alerts from 198.51.100.0/24 to 192.0.2.10"])
    assert "Our own scanner" in weir("suppress", "list", "--db", console.path).stdout
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("No rules.")).to_be_visible()


def test_a_mark_is_learned_and_rolled_back(console, page, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(console.path.parents[1]))
    weir("demo")
    press(page, "g l")
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("#toast")).to_contain_text("no alert is marked")
    console.ask("/api/alerts/1/mark", {"mark": False})
    press(page, "r")
    expect(page.locator("#retraining")).to_contain_text("promoted as version 1")
    expect(page.locator("#lessons")).to_contain_text("silences Port scan from 198.51.100.7")
    assert "Port scan" not in weir("demo").stdout
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#in-force")).to_contain_text("Version 0")
    page.get_by_role("button", name="Use").click()
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("#in-force")).to_contain_text("Version 2 is in force, with 0 lessons")


def test_a_baseline_is_asked_for_and_called_off(console, page):
    page.goto("/learning")
    page.get_by_role("button", name="Learn from live traffic").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#baseline")).to_contain_text("Waiting for a running detector")
    assert console.ask("/api/learning").json()["assignment"]["seconds"] == 86400
    page.get_by_role("button", name="Stop learning").click()
    expect(page.locator("#baseline footer")).to_have_count(0)


def test_a_block_that_cannot_be_made_says_why(console, page):
    page.goto(f"/alerts/{console.store()}")
    press(page, "b")
    expect(page.locator("#block .caution")).to_contain_text("forged")
    press(page, "Enter")
    expect(page.locator("#block .problem")).to_contain_text("no responder")


def test_a_page_that_is_no_longer_live_says_so(page):
    page.context.clear_cookies()
    expect(page.locator("#stale")).to_contain_text("needs its token")


def test_signing_in_and_judging_need_no_script(console, browser):
    alert = console.store()
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(console.url)
        page.get_by_label("Token or link").fill(console.link)
        press(page, "Enter")
        page.get_by_role("button", name="False").click()
        expect(page.get_by_role("button", name="False", pressed=True)).to_be_visible()
    assert marks(console) == {alert: False}


def test_a_page_on_another_port_cannot_judge(console, page, tmp_path):
    alert = console.store()
    form = f'<form method="post" action="{console.url}/alerts/{alert}/mark"><button name="mark" value="false">Go</form>'
    (tmp_path / "index.html").write_text(form)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        Thread(target=other.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
    page.get_by_role("button").click()
    expect(page.get_by_role("heading")).to_have_text("Forbidden")
    assert marks(console) == {alert: None}


@pytest.mark.parametrize("width", [1360, 375])
def test_hostile_text_stays_text_and_within_the_window(console, page, width):
    alert = console.store_hostile()
    page.set_viewport_size({"width": width, "height": 800})
    for path in ("/", "/alerts", f"/alerts/{alert}", f"/alerts/{alert}/packets/1", "/blocks", "/rules"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(re.compile(r"<img src=x onerror=alert\(1\)>.*\\u202e\\x1b"))
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
