"""From packets to incidents, with the default model."""

from datetime import datetime

import numpy as np
import pytest

from config.settings import load_settings
from detector.captures.scoring import detect
from detector.models import load_model
from detector.stage import Detector
from sensor.packet import SECOND
from tests.sensor.dialogues import CLIENT, EPOCH, SERVER, Talk, in_order, tcp, udp, write
from tests.sensor.replaying import records_of

MODEL = load_model("modern")


def scan(ports, gap=0.001, client=CLIENT, start=0.0, server=SERVER):
    talks = (Talk(start + port * gap, client, server, dport=port) for port in range(1, ports + 1))
    return in_order(*(talk.client("S").server("RA").packets for talk in talks))


def flood(count=20_000):
    return [tcp(number / 5000, "S", f"10.{number >> 8}.{number & 255}.1") for number in range(count)]


def guesses(count, then_succeed=False):
    packets = []
    for number in range(count + then_succeed):
        talk = Talk(2.0 * number, sport=40000 + number, dport=2121).open().server("PA", b"220 FTP ready\r\n")
        talk.client("PA", b"USER admin\r\n").server("PA", b"331 Password required\r\n")
        answer = b"530 Login incorrect\r\n" if number < count else b"230 Login successful\r\n"
        packets += talk.client("PA", b"PASS guess%d\r\n" % number).server("PA", answer).close().packets
    return packets


@pytest.fixture
def records(tmp_path):
    return lambda packets: records_of(write(tmp_path / "test.pcap", packets), export=False)


def incidents(batch, model=MODEL, **overrides):
    settings = load_settings(overrides={name.replace("__", "."): value for name, value in overrides.items()})
    return detect(model, settings, [batch])


def test_a_scan_of_every_port_is_one_incident(records):
    (incident,) = incidents(records(scan(65535)))
    assert (incident.kind, incident.src_ip, incident.dest_ip, incident.dest_port) == ("port-scan", CLIENT, SERVER, None)
    assert incident.connections > 65_500
    assert incident.last_seen - incident.first_seen == pytest.approx(65.5, abs=0.2)
    assert any(f"ports on {SERVER}" in reason.text for reason in incident.reasons)
    assert not incident.source_proven


def test_the_papers_model_also_reports_a_scan_once(records):
    (incident,) = incidents(records(scan(1000)), load_model("nsl-kdd"))
    assert (incident.attack_class, incident.src_ip) == ("probe", CLIENT)
    assert incident.reasons


def test_one_port_a_minute_is_found(records):
    (incident,) = incidents(records(scan(60, gap=60)))
    assert incident.kind == "port-scan"


@pytest.mark.parametrize(("gap", "span"), [(0.01, "a minute"), (5, "an hour"), (60, "a day")])
def test_a_reason_gives_the_whole_count_and_the_shortest_span_that_holds_it(records, gap, span):
    (incident,) = incidents(records(scan(200, gap)))
    assert f"tried 200 closed or silent ports on {SERVER} within {span}" in [each.text for each in incident.reasons]


def test_a_flood_is_one_incident_and_hides_no_scan(records):
    replies = [tcp(syn.time + 0.0001, "SA", SERVER, syn.src, 80, 40000, 5, 1001) for syn in flood()]
    found = incidents(records(in_order(flood(), replies, scan(200, 0.01, start=1))))
    assert {(item.kind, item.src_ip, item.dest_ip) for item in found} == {
        ("syn-flood", None, SERVER),
        ("port-scan", CLIENT, SERVER),
    }


@pytest.mark.parametrize("ending", ["request", "close", "reset"])
def test_a_real_client_does_not_prove_what_was_forged_in_its_name(records, ending):
    talk = Talk(0.5, sport=50000, dport=8080).open()
    if ending == "request":
        talk.wait(3).client("PA", b"GET / HTTP/1.1\r\n\r\n")
    talk = talk.client("RA") if ending == "reset" else talk.close()
    flood = [tcp(number / 1000, "S", sport=1024 + number, dport=8080) for number in range(5000)]
    for forged, is_proven in ((scan(5000), ending == "reset"), (flood, False)):
        (incident,) = incidents(records(in_order(forged, talk.packets)))
        assert (incident.src_ip, incident.source_proven) == (CLIENT, is_proven)


def test_a_victims_replies_alone_accuse_nobody(records):
    assert not incidents(records([packet for packet in scan(1000, 0.05) if packet.src == SERVER]))


def test_a_login_after_guessing_raises_the_severity(records):
    (failed,), (breached,) = (incidents(records(guesses(40, got_in))) for got_in in (False, True))
    assert (failed.kind, failed.source_proven, failed.dest_port) == ("password-guessing", True, 2121)
    assert (failed.severity, breached.severity) == (2, 1)
    assert not incidents(records(guesses(2, then_succeed=True)))


def test_a_higher_cost_alerts_sooner(records):
    batch = records(scan(100, gap=1))
    raised = [incidents(batch, costs__probe={"normal": cost})[0].raised for cost in (0.1, 1, 100)]
    assert raised[0] > raised[1] > raised[2]
    assert not incidents(batch, costs__probe={"normal": 0})


@pytest.mark.parametrize(
    ("rule", "silenced"),
    [
        ({"src": "198.51.100.0/24"}, True),
        ({"dest": SERVER, "port": 2121, "class": "r2l"}, True),
        ({"src": "198.51.101.0/24"}, False),
        ({"src": "2001:db8::/32"}, False),
        ({"src": CLIENT, "port": 21}, False),
        ({"src": CLIENT, "class": "probe"}, False),
        ({"src": CLIENT, "expires": datetime(2020, 1, 1)}, False),
    ],
)
def test_a_rule_silences_only_what_it_names_and_counts_its_hits(records, rule, silenced):
    detector = Detector(MODEL, load_settings(overrides={"detector.suppress": [rule | {"reason": "audit"}]}))
    assert bool(detector.process(records(guesses(40)), 0)) != silenced
    assert (detector.counters()["suppressed:audit"] > 0) == silenced


def test_an_incident_opens_is_updated_and_closes_by_the_clock(records):
    batch, detector = records(scan(300, gap=0.5)), Detector(MODEL, load_settings())
    revisions = detector.process(batch, 0) + detector.process(batch[:0], (EPOCH + 86400) * SECOND)
    assert [revision.state for revision in revisions] == ["open"] * (len(revisions) - 1) + ["closed"]
    assert 4 <= len(revisions) <= 6
    assert len({revision.key for revision in revisions}) == 1
    assert not detector.finish()


@pytest.mark.parametrize("pieces", [2, 37, 500])
def test_the_size_of_batches_changes_nothing(records, pieces):
    batch = records(in_order(scan(300, gap=0.5), guesses(40, True), flood(3000)))
    assert detect(MODEL, load_settings(), np.array_split(batch, pieces)) == incidents(batch)


def test_too_many_attackers_become_one_more_incident(records):
    scans = [scan(60, client=f"203.0.113.{n}", start=n, server=f"192.0.2.{n}") for n in range(30)]
    found = incidents(records(in_order(*scans)), detector__max_incidents=16)
    assert [incident.src_ip is None for incident in found] == [False] * 16 + [True]


def test_a_flood_inside_one_connection_is_not_blamed_on_the_victims_other_senders(records):
    flood = [udp(2 + n / 3000, dport=9999, data=bytes(100)) for n in range(30_000)]
    reports = [udp(n / 4, "203.0.113.5", sport=41000 + n, dport=8125, data=b"%d" % n) for n in range(60)]
    (incident,) = incidents(records(in_order(flood, reports)))
    assert (incident.kind, incident.src_ip, incident.dest_port) == ("packet-flood", CLIENT, 9999)


def test_several_scanners_of_one_host_are_each_named(records):
    sources = [f"203.0.113.{number}" for number in range(8)]
    found = incidents(records(in_order(*(scan(200, client=src, start=1.5 * n) for n, src in enumerate(sources)))))
    assert [(incident.kind, incident.src_ip) for incident in found] == [("port-scan", src) for src in sources]
