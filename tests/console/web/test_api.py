import io
import random
import time
from urllib.parse import quote

import pytest
from scapy.utils import rdpcap

from bus.messages import Health
from console.web.app import ACTIONS, READS
from console.web.chart import RANGES, chart, range_for
from storage.health import store_health
from tests.console.running import WEIR, events, weir
from tests.console.web.serving import HOSTILE, running_console
from tests.lab.network import Network, wait_until
from tests.responder.site import require_lab
from tests.samples import START


def ids(answer):
    return [event["weir"]["id"] for event in answer["alerts"]]


def test_alerts_come_costliest_first_in_pages(console):
    costs = {console.store(key=str(number), cost_if_ignored=number % 3): number % 3 for number in range(7)}
    listed, path = [], "/api/alerts?limit=3"
    while path:
        answer = console.ask(path).json()
        listed, path = listed + ids(answer), answer["next"]
    assert listed == sorted(costs, key=lambda alert: (costs[alert], alert), reverse=True)


def test_the_page_and_the_command_line_see_the_same(console):
    console.store(key="scan")
    flood = console.store(key="flood", signature="SYN flood", attack_class="dos", dest_port=443)
    assert console.ask(f"/api/alerts/{flood}/mark", {"mark": False}).status == 200
    listed = events(
        weir("alerts", "list", "FLOOD", "192.0.2.10:443", "--mark", "false", "--json", "--db", console.path).stdout
    )
    assert [event["weir"]["id"] for event in listed] == [flood]
    assert console.ask("/api/alerts?q=FLOOD+192.0.2.10:443&mark=false").json()["alerts"] == listed
    shown = events(weir("alerts", "show", flood, "--json", "--db", console.path).stdout)
    assert [console.ask(f"/api/alerts/{flood}").json()] == shown


def test_status_has_totals_and_health(console):
    console.store()
    with console.database() as database:
        store_health(database, Health(sensor="edge-1", run="run"), time.time() - 100)
    status = console.ask("/api/status").json()
    assert (status["alerts"], status["to_judge"], status["top_sources"]) == ({"probe": 1}, 1, {"198.51.100.7": 1})
    assert "no report" in status["sensors"][0]["problems"][0]
    assert b"1 sensor in trouble" in console.ask("/rules").body


def test_the_chart_stacks_classes_in_their_periods(console):
    for key, (minutes, name) in enumerate([(0, "probe"), (0, "probe"), (0, "dos"), (14, "dos"), (15, "dos")]):
        console.store(key=str(key), raised=START - 60 * minutes, attack_class=name)
    with console.database() as database:
        drawn = chart(database, RANGES["15m"], START)
    assert (drawn.totals, drawn.top) == ({"probe": 2, "dos": 2}, 4)
    assert drawn.bars[-1].tip == "08:00: 2 probe, 1 dos"
    assert drawn.outlines["dos"] == "M0.12 -0h.76v-1h-.76zM14.12 -2h.76v-1h-.76z"
    assert [range_for(START - 60 * minutes, START) for minutes in (14, 15, 10**6)] == ["15m", "1h", "90d"]


def test_packets_download_as_a_capture(console):
    alert = console.store()
    assert console.ask(f"/alerts/{alert}/evidence.pcapng").status == 404
    console.store_packet(alert, b"PASS secret\r\n")
    capture = console.ask(f"/api/alerts/{alert}/evidence.pcapng").body
    assert [packet.load for packet in rdpcap(io.BytesIO(capture))] == [b"PASS secret\r\n"]
    assert b"secret" not in console.ask(f"/api/alerts/{alert}").body


def test_blocks_are_listed_by_what_came_of_them(console):
    console.store_block(key="1", source="203.0.113.1")
    console.store_block(key="2", source="203.0.113.2", outcome="would-block")
    console.store_block(key="3", source="203.0.113.3", lifted=time.time() - 1)
    for query, hosts in {"": "1", "show=would": "2", "show=all": "321", "show=all&skip=1&limit=1": "2"}.items():
        assert "".join(block["source"][-1] for block in console.ask(f"/api/blocks?{query}").json()["blocks"]) == hosts


def test_block_and_unblock_reach_the_firewall(tmp_path, monkeypatch):
    require_lab()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    config = tmp_path / "weir.toml"
    config.write_text("[responder]\nenforce = true\n")
    with Network() as network, (gate := network.host("gate")).entered(), running_console(tmp_path) as console:
        for stage in ("storage", "responder"):
            gate.start(WEIR, stage, "--config", config)
        wait_until(lambda: b"enforcing" in console.ask("/blocks").body, "the responder")
        alert = console.store(raised=START - 10**8, last_seen=START - 10**8)
        answer = console.ask("/api/blocks", {"address": "198.51.100.7", "for": "10m", "alert": alert})
        assert [block["status"] for block in answer.json()["blocks"]] == ["blocked"]
        assert "198.51.100.7" in gate.run("nft", "list", "ruleset").stdout
        assert b"Unblock</button>" in console.ask("/blocks").body
        assert b"source blocked" in console.ask(f"/alerts/{alert}").body
        assert console.ask("/api/blocks/remove", {"address": "198.51.100.7"}).status == 200
        assert console.ask("/api/blocks").json() == {"blocks": []}
        assert b"source blocked" not in console.ask(f"/alerts/{alert}").body

        now = time.time()
        alert = console.store(key="live", src_ip="198.51.100.8", first_seen=now, last_seen=now, source_proven=True)
        wait_until(lambda: console.ask("/api/blocks").json()["blocks"], "the alert's block")
        assert "Lifted 1 block." in console.ask(f"/api/alerts/{alert}/mark", {"mark": False}).json()["message"]
        assert gate.run("nft", "list", "ruleset").stdout == ""


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/alerts/9", None, 404, "no alert 9"),
        ("/api/alerts?class=worm", None, 400, "probe"),
        ("/api/alerts?limit=1001", None, 400, "1000"),
        ("/api/alerts?q=10.0.0", None, 400, "address"),
        ("/api/alerts/1/mark", {}, 400, "mark"),
        ("/api/alerts/1/mark", "{", 400, "JSON"),
        ("/api/rules", "reason=" + "x" * 70_000, 413, "64 kB"),
        ("/api/rules/4/remove", {}, 400, "no suppression rule 4"),
        ("/api/blocks", {"address": "198.51.100.7"}, 400, "no responder"),
        ("/api/blocks/remove", {}, 400, "no address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(console, path, body, status, cause):
    console.store()
    answer = console.ask(path, body)
    assert answer.status == status and cause in answer.json()["error"]


def test_no_input_breaks_a_page_or_becomes_markup(console):
    console.store_hostile()
    chance = random.Random(1)
    names = "q class sensor state order mark after limit skip range show address for reason alert src port expires"
    names += " what version"
    texts = [HOSTILE, "", "0", "1", "-1", "9" * 18, "9" * 30, "²", "٣", "\0", "all", "::1%eth0", "1d", "' OR 1 --"]
    for _ in range(400):
        path = chance.choice([*READS, *ACTIONS])
        fields = "&".join(f"{name}={quote(chance.choice(texts))}" for name in chance.sample(names.split(), 4))
        filled = path.format(alert=chance.choice(["1", quote(chance.choice(texts))]), packet=2, rule="x")
        answer = (
            console.ask(filled, fields)
            if path in ACTIONS and chance.random() < 0.8
            else console.ask(f"{filled}?{fields}")
        )
        assert answer.status < 500, (filled, fields)
        if "html" in answer.headers.get("content-type", ""):
            assert not any(raw in answer.body.decode() for raw in ("<img src=x", "<script>", "\u202e", "\x1b"))
