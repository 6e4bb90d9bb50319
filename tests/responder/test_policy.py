"""Whom alerts block, on a clock that the test moves."""

import random
from itertools import count

import pytest
from msgspec.structs import replace

from bus.blocks import Order
from config.errors import WeirError
from config.responder import ResponderSettings, parse_network, touches
from config.settings import load_settings
from responder import protected
from responder.alert import Alert
from responder.stage import Responder

SOURCE, VICTIM = "198.51.100.7", "192.0.2.10"


class Bench:
    def __init__(self, **settings):
        self.now, self._numbers = 1e9, count(1)
        self.responder = Responder("gateway", ResponderSettings(**settings), None)
        self.responder.guard(protected.from_settings(load_settings(None, {"responder": settings})), self.now)

    def alert(self, source=SOURCE, victim=VICTIM, **changes):
        """The records that an alert leads to."""
        number = next(self._numbers)
        alert = Alert(
            id=number,
            seq=number,
            store="",
            sensor="edge",
            attack_class="r2l",
            signature="Password guessing",
            source=source and parse_network(source),
            victim=victim and parse_network(victim),
            first_seen=self.now,
            last_seen=self.now,
            proven=True,
            peer=False,
        )
        self.responder.consider(replace(alert, **changes), self.now)
        return self.responder.take_records()

    def order(self, action, network, seconds=0, alert=None):
        self.responder.obey([Order(next(self._numbers), self.now, action, network, seconds, "why", alert)], self.now)
        return self.responder.take_records()


def blocked(records):
    return [(it.source, it.victim, it.expires - it.started) for it in records if it.outcome == "would-block"]


def why_skipped(records):
    (record,) = records
    assert record.outcome == "skipped"
    return record.reason


def test_proof_decides_between_the_address_and_its_new_flows():
    bench = Bench()
    assert blocked(bench.alert(id=1, proven=False)) == [(SOURCE, VICTIM, 120)]
    assert bench.alert(id=1, proven=False) == []
    assert blocked(bench.alert(id=1, proven=True)) == [(SOURCE, None, 600)]
    assert bench.alert(id=1, proven=True) == []


@pytest.mark.parametrize(
    "changes", [{"source": None}, {"attack_class": "anomaly"}, {"replayed": True}, {"last_seen": 0, "closed": True}]
)
def test_some_alerts_are_none_of_its_business(changes):
    assert Bench().alert(**changes) == []


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"proven": False, "peer": True}, "ordinary peer"),
        ({"proven": False, "victim": None}, "no single victim"),
        ({"proven": False, "only_answered": True}, "answering"),
        ({"last_seen": 1e9 - 61}, "stale"),
        ({"last_seen": 1e9 + 3600}, "clock"),
        ({"marked_false": True}, "marked false"),
        ({"source": "203.0.113.200"}, "allow-list"),
        ({"source": "203.0.113.200", "proven": False}, "allow-list"),
        ({"source": "::ffff:203.0.113.200"}, "allow-list"),
        *(({"source": source}, "not a host's") for source in ("0.0.0.0", "127.0.0.1", "::", "::1", "ff02::1")),
    ],
)
def test_a_skipped_alert_says_why(changes, reason):
    assert reason in why_skipped(Bench(allow=("203.0.113.0/24",)).alert(**changes))


@pytest.mark.parametrize(
    ("settings", "changes", "source"),
    [
        ({}, {}, "2001:db8:1:2::/64"),
        ({"ipv6_prefix": 48}, {}, "2001:db8:1::/48"),
        ({"allow": ("2001:db8:1:2::53",)}, {}, "2001:db8:1:2::7"),
        ({}, {"victim": "2001:db8:1:2::10"}, "2001:db8:1:2::7"),
        ({}, {"proven": False}, "2001:db8:1:2::7"),
        ({}, {"source": "fe80::7"}, "fe80::7"),
    ],
)
def test_an_ipv6_prefix_is_blocked_unless_it_holds_the_innocent(settings, changes, source):
    alert = {"source": "2001:db8:1:2::7", "victim": "2001:db8:9::10"} | changes
    assert blocked(Bench(**settings).alert(**alert))[0][0] == source


@pytest.mark.parametrize(
    ("proven", "lengths"), [(True, [600, 1200, 2400, 3000, 3000]), (False, [120, 240, 480, 600, 600])]
)
def test_repeat_offenders_get_longer_blocks_until_they_are_forgotten(proven, lengths):
    bench = Bench(max_block_seconds=3000)
    for length in lengths:
        assert blocked(bench.alert(proven=proven))[0][2] == length
        bench.now += length + 1
    bench.now += 86400
    assert blocked(bench.alert(proven=proven))[0][2] == lengths[0]


def test_forged_packets_do_not_lengthen_an_address_block():
    bench = Bench()
    for _ in range(3):
        bench.alert(proven=False)
        bench.now += 601
    assert blocked(bench.alert()) == [(SOURCE, None, 600)]


def test_what_the_span_shows_during_a_block_does_not_prolong_it():
    bench = Bench()
    (first,) = bench.alert(id=1)
    bench.now += 590
    assert bench.alert(id=1) == []
    assert "already covers" in why_skipped(bench.alert(id=2))
    bench.now += 20
    assert bench.alert(id=1, last_seen=first.expires - 1) == bench.alert(id=2, last_seen=first.expires - 1) == []
    assert blocked(bench.alert(id=1)) == [(SOURCE, None, 1200)]


def test_the_cap_holds_and_forged_sources_cannot_use_it_up():
    bench = Bench(max_per_minute=10)
    assert len([n for n in range(50) if blocked(bench.alert(f"10.1.0.{n}", proven=False))]) == 5
    assert len([n for n in range(50) if blocked(bench.alert(f"10.2.0.{n}"))]) == 5
    bench.now += 30
    assert "cap of 10" in why_skipped(bench.alert())
    assert blocked(bench.order("block", "10.3.0.0/16", 60))
    bench.responder.retry(bench.now)
    assert bench.responder.take_records() == []
    bench.responder.retry(bench.now + 31)
    assert blocked(bench.responder.take_records()) == [(SOURCE, None, 600)]


def test_blocking_pauses_for_a_sensor_that_loses_packets():
    bench = Bench()
    bench.responder.policy.note_loss("edge", 0.3, bench.now)
    assert "losing packets" in why_skipped(bench.alert(id=1))
    assert blocked(bench.alert("10.0.0.1", sensor="other"))
    bench.now += 10
    bench.responder.policy.note_loss("edge", 0.01, bench.now)
    bench.now += 1
    assert "losing packets" in why_skipped(bench.alert(id=1, last_seen=bench.now - 5))
    assert blocked(bench.alert(id=1))


@pytest.mark.parametrize("removed", [SOURCE, "198.51.100.0/24", None])
def test_no_incident_that_was_open_undoes_a_removal(removed):
    bench = Bench()
    began = bench.now
    bench.alert(id=100, proven=False)
    bench.now += 5
    assert [record.lifted for record in bench.order("unblock", removed)] == [bench.now]
    for _ in range(3):
        bench.now += 1000
        for incident in (100, 101):
            assert "by hand" in why_skipped(bench.alert(id=incident, first_seen=began))
    assert blocked(bench.alert(proven=False)) == [(SOURCE, VICTIM, 120)]


def test_an_acquittal_lifts_only_what_the_alert_caused_and_can_be_undone():
    bench = Bench(max_per_minute=4)
    bench.alert(id=1, proven=False), bench.alert(id=1), bench.alert("198.51.100.8", id=2)
    bench.order("block", "198.51.100.9", 600, alert=1)
    lifted = bench.order("acquit", None, alert=1)
    assert [(it.source, it.victim, it.lifted) for it in lifted] == [(SOURCE, to, bench.now) for to in (VICTIM, None)]
    bench.now += 5
    assert "marked false" in why_skipped(bench.alert(id=1, marked_false=True))
    assert blocked(bench.alert(id=1)) == [(SOURCE, None, 600)]


def test_an_alert_acquitted_while_it_waits_never_blocks():
    bench = Bench(max_per_minute=1)
    bench.alert("198.51.100.8")
    bench.now += 30
    assert "cap" in why_skipped(bench.alert(id=9))
    bench.order("acquit", None, alert=9)
    bench.responder.retry(bench.now + 31)
    assert blocked(bench.responder.take_records()) == []


def test_an_order_cannot_block_what_is_protected():
    bench = Bench(allow=("10.0.0.53",))
    assert "holds 10.0.0.53" in why_skipped(bench.order("block", "10.0.0.0/24", 60))
    assert "protected" in why_skipped(bench.order("block", "::/0", 60))


@pytest.mark.parametrize("seed", range(20))
def test_no_run_of_alerts_breaks_the_promises(seed):
    chance, allowed = random.Random(seed), ("10.0.0.3", "2001:db8:0:1::1")
    bench, made = Bench(allow=allowed, max_per_minute=6, block_seconds=20, brief_seconds=5), []
    for _ in range(300):
        bench.now += chance.expovariate(0.5)
        near, far = chance.randrange(4), chance.randrange(9)
        source, victim = chance.choice([(f"10.0.0.{far}", VICTIM), (f"2001:db8:0:{near}::{far}", "2001:db8:9::1")])
        proven, peer = chance.random() < 0.5, chance.random() < 0.3
        for record in bench.alert(source, chance.choice([victim, None]), proven=proven, peer=peer):
            if record.outcome == "would-block":
                made.append(record.started)
                assert proven or (record.victim and not peer)
                assert not any(touches(parse_network(record.source), parse_network(safe)) for safe in allowed)
                assert sum(bench.now - started < 60 for started in made) <= 6
    assert len(made) > 20


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"allow": ["gateway"]}, "'gateway'"),
        ({"classes": ["anomaly"]}, "anomaly"),
        ({"brief_seconds": 900}, "max_brief"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(WeirError, match=message):
        load_settings(None, {"responder": setting})
