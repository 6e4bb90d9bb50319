"""From an outbox, through storage, to subscribers."""

import random
import sqlite3
import time

import pytest
import zmq
from msgspec import Raw, json, msgpack

from bus.blocks import Block, CheckIn
from bus.links import Links, history_endpoint
from bus.messages import Health, HistoryRequest, Report
from bus.outbox import Outbox
from bus.subscription import Subscription, storage_answers
from config.detector import Suppression
from config.settings import load_settings
from storage.alerts import list_alerts
from storage.database import open_database, transaction
from storage.findings import store_finding
from storage.rules import add_rule
from tests.fuzzing import EFFORT, mutate
from tests.lab.network import wait_until
from tests.wiring import collect, deliver, findings, running_storage, sequence


@pytest.fixture
def settings():
    return load_settings()


@pytest.fixture
def links():
    with Links() as links:
        yield links


def stored(settings):
    with open_database(settings.storage.database) as database:
        return {alert.incident.key: alert.incident.state for alert in list_alerts(database, limit=None)}


def test_a_subscriber_that_came_first_gets_each_alert_once(settings, links):
    subscription = Subscription(links, settings.bus.publish)
    with running_storage(settings):
        deliver(settings, findings(1, 2, 1, 3, 2))
        assert sequence(collect(subscription, 3)) == [1, 2, 3]
        assert collect(subscription, 1, seconds=0.3) == []


def test_a_late_subscriber_gets_the_past_only_if_it_asks(settings, links):
    with running_storage(settings):
        deliver(settings, findings(*range(1200)))
        assert storage_answers(links, settings.bus.publish, 30)  # by which time it has published them
        from_now, from_start = (Subscription(links, settings.bus.publish, since) for since in (None, 100))
        deliver(settings, findings("new"))
        assert sequence(collect(from_start, 1101)) == list(range(101, 1202))
        assert sequence(collect(from_now, 1)) == [1201]


def test_an_alert_that_was_committed_but_never_published_is_found(settings, links):
    subscription = Subscription(links, settings.bus.publish)
    with running_storage(settings):
        deliver(settings, findings(1))
        assert sequence(collect(subscription, 1)) == [1]
    with open_database(settings.storage.database) as database, transaction(database):
        store_finding(database, *findings(2), time.time())
    with running_storage(settings):
        assert sequence(collect(subscription, 1)) == [2]


def test_a_subscriber_follows_from_one_database_to_another(settings, links, tmp_path):
    subscription = Subscription(links, settings.bus.publish)
    for name in ("a.db", "b.db"):
        with running_storage(other := load_settings(None, {"storage.database": str(tmp_path / name)})):
            deliver(other, findings(1, 2))
            assert sequence(collect(subscription, 2)) == [1, 2]


def test_a_stalled_subscriber_holds_up_nothing_and_then_fills_its_gaps(settings, links, monkeypatch):
    monkeypatch.setattr("storage.publisher.SUBSCRIBER_QUEUE", 10)
    monkeypatch.setattr("bus.subscription.MAX_HELD", 10)
    with running_storage(settings):
        stalled = Subscription(links, settings.bus.publish)
        deliver(settings, findings(*range(3000)))
        assert sequence(collect(stalled, 3000)) == list(range(1, 3001))


def test_alerts_outlive_a_detector_that_dies_while_storage_is_down(settings, links, tmp_path):
    spool = tmp_path / "spool"
    with Links() as dying:
        Outbox(dying, settings.bus.storage, spool=spool).add(findings(1, 2))
    spool.write_bytes(spool.read_bytes() + b"\0\0\1\0cut short")
    with running_storage(settings):
        outbox = Outbox(links, settings.bus.storage, spool=spool)
        outbox.add(findings(3, run="second"))
        outbox.set_health(Health(sensor="edge-1", run="second"))
        assert outbox.flush(60)
    assert stored(settings) == {"1": "closed", "2": "closed", "3": "open"}
    assert spool.stat().st_size == 0


def test_a_full_outbox_counts_what_it_sheds(settings, links):
    outbox = Outbox(links, settings.bus.storage, megabytes=0.01)
    for key in range(100):
        outbox.add(findings(key))
    assert 0 < len(outbox) < 30
    assert len(outbox) + outbox.shed == 100


def test_a_locked_database_delays_alerts_and_a_reader_does_not(settings, links):
    with running_storage(settings) as storage:
        outbox = Outbox(links, settings.bus.storage, patience=0.3)
        other = sqlite3.connect(settings.storage.database, isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        outbox.add(findings(1))
        wait_until(lambda: outbox.wait() or "store alerts" in storage.failing, "storage to fail")
        assert not outbox.flush(0.5)
        other.rollback()
        other.executescript("BEGIN; SELECT * FROM alerts")
        outbox.add(findings(2))
        assert outbox.flush(60)
        other.close()
    assert list(stored(settings)) == ["2", "1"]


def test_receipts_bring_the_rules_and_health_is_published(settings, links):
    rule = Suppression(src="10.0.0.0/8", attack_class="probe")
    with running_storage(settings), open_database(settings.storage.database) as database:
        add_rule(database, rule)
        outbox, subscription, messages = (
            Outbox(links, settings.bus.storage),
            Subscription(links, settings.bus.publish),
            [],
        )
        for _ in range(200):
            outbox.set_health(Health(sensor="edge-1", run="first", loss=0.25, counters={"packets": 3, "dropped": 1}))
            outbox.pump()
            if (messages := messages + subscription.receive(0.05)) and outbox.rules:
                break
    assert outbox.rules == (rule,)
    assert messages[0].event()["stats"]["capture"] == {"kernel_packets": 4, "kernel_drops": 1}
    assert messages[0].event()["weir"]["loss"] == 0.25


def test_fuzzed_messages_are_counted_and_cost_no_sound_one(settings, links):
    rng = random.Random(1)
    block = Block(key="fuzz", responder="fuzz", source="192.0.2.1", outcome="blocked", reason="", started=1, expires=2)
    items = [Raw(msgpack.encode(item)) for item in (*findings("fuzz"), block)]
    report = Report(1, items, Health(sensor="fuzz", run="first"), check_in=CheckIn("fuzz", True, "", "", 0, 60, 60))
    request = json.encode(HistoryRequest(3, "0123456789abcdef", 1.5))
    with running_storage(settings) as storage:
        reports = links.connect(zmq.DEALER, settings.bus.storage)
        requests = links.connect(zmq.DEALER, history_endpoint(settings.bus.publish))
        for _ in range(2000 * EFFORT):
            reports.send_multipart([b"extra"] * rng.randrange(2) + [mutate(msgpack.encode(report), rng)])
            requests.send(mutate(request, rng))
        reports.send(b"\x91" * 100_000)
        deliver(settings, findings("nan", raised=float("nan")) + findings("far", time=1e18) + findings("sound"))
        assert storage.rejected >= 2
    assert "sound" in stored(settings)
    assert not {"nan", "far"} & set(stored(settings))


def test_a_subscriber_passes_over_what_is_not_ours(settings, links):
    rng = random.Random(2)
    publisher = links.bind(zmq.XPUB, settings.bus.publish, sndhwm=0)
    subscription = Subscription(links, settings.bus.publish)
    assert publisher.poll(5000)
    for _ in range(500):
        publisher.send_multipart([rng.choice([b"alert.dos", b"stats", b"\xff"]), rng.randbytes(9)][: rng.randint(1, 2)])
    publisher.send_multipart([b"stats", b'{"last": true}'])
    messages = []
    while not messages:
        messages = subscription.receive()
    assert [message.event() for message in messages] == [{"last": True}]
