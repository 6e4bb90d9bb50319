"""From a replay to an alert's packets, through the real commands."""

import os
import subprocess
import time
from shutil import which

import pytest

from bus.evidence import Packet
from bus.messages import Finding
from config.storage import StorageSettings
from console.evidence import capture_file
from storage.alerts import get_alert, mark_alert
from storage.database import open_database
from storage.evidence import packets_of
from storage.findings import store_finding
from storage.retention import prune
from tests.conftest import require
from tests.console.running import events, weir
from tests.console.service import VICTIM, Service
from tests.samples import incident
from tests.sensor.dialogues import CLIENT, SERVER, Talk, in_order, tcp, write

SECRET = Packet(
    1,
    1_700_000_000_123_456_789,
    0,
    99,
    101,
    40,
    24,
    True,
    tcp(0, "PA", dport=21, data=b"PASS hunter2\x1b[2J\r\n").datagram(),
)


def tshark(capture, *fields):
    require(which("tshark"), "needs tshark")
    words = ["tshark", "-r", "-", "-T", "fields", *(f"-e{field}" for field in fields)]
    done = subprocess.run(words, input=capture, capture_output=True, check=True)
    return [line.split("\t") for line in done.stdout.decode().splitlines()]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    scan = [Talk(port / 100, dport=port).client("S").server("RA").packets for port in range(1, 600)]
    others = [
        Talk(n, client="203.0.113.9", server="192.0.2.99", sport=2000 + n).open().close().packets for n in range(6)
    ]
    return write(tmp_path_factory.mktemp("evidence") / "scan.pcap", in_order(*scan, *others))


@pytest.mark.parametrize("how", [(), ("--each", "--jobs", 1)])
def test_an_export_holds_the_attack_from_before_the_alert_and_nothing_else(scan, tmp_path, how):
    database, export = ("--db", tmp_path / "a.db"), tmp_path / "export.pcapng"
    exports = []
    for _ in range(2):  # neither a second replay nor a second export changes anything
        number = events(weir("replay", scan, "--json", *database, *how).stdout)[0]["weir"]["id"]
        weir("alerts", "export", number, "-o", export, *database)
        exports.append(export.read_bytes())
    assert exports[0] == exports[1] and export.stat().st_mode & 0o777 == 0o600
    rows = tshark(exports[0], "frame.time_epoch", "ip.src")
    assert {source for _, source in rows} == {CLIENT, SERVER}
    with open_database(database[1]) as opened:
        assert float(rows[0][0]) < get_alert(opened, number).incident.raised
    assert "exists" in weir("alerts", "export", number, "-o", scan, *database, status=1).stderr


def test_the_service_keeps_the_packets_of_a_live_scan(tmp_path):
    require(os.geteuid() == 0 and which("ip") and which("ethtool"), "needs root and the lab")
    with Service(tmp_path) as service:
        service.start("storage", "detector", "sensor")
        service.subscribe()
        scanner = service.scan()
        service.await_alert(scanner)
        number = next(event["weir"]["id"] for event in service.heard() if event.get("src_ip") == scanner)
        service.weir("alerts", "export", number, "-o", tmp_path / "live.pcapng")
    assert {source for (source,) in tshark((tmp_path / "live.pcapng").read_bytes(), "ip.src")} == {scanner, VICTIM}


def test_evidence_can_be_turned_off(scan, tmp_path):
    (tmp_path / "weir.toml").write_text("[evidence]\npackets = 0\n[storage]\ndatabase = 'a.db'\n")
    config = ("--config", tmp_path / "weir.toml")
    assert events(weir("replay", scan, "--json", *config).stdout)
    assert "no packets" in weir("alerts", "export", 1, "-o", "-", *config, status=1).stderr


def test_a_capture_keeps_link_types_lengths_and_nanoseconds():
    ethernet = Packet(2, SECRET.time + 1, 0, 60, 1, 54, 2, True, tcp(0, "S").frame())
    assert tshark(capture_file([SECRET, ethernet]), "frame.time_epoch", "frame.len", "tcp.dstport") == [
        ["1700000000.123456789", "99", "21"],
        ["1700000000.123456790", "60", "80"],
    ]


def test_packets_are_shown_only_when_asked_for_and_expire_though_the_alert_is_kept(tmp_path):
    require(which("tshark"), "needs tshark")
    with open_database(tmp_path / "a.db", create=True) as database:
        store_finding(database, Finding(incident(), "run", packets=[SECRET]), time.time())
        assert "hunter2" not in str(database.execute("SELECT * FROM events, incidents").fetchall())
        show = ("alerts", "show", 1, "--db", tmp_path / "a.db")
        assert "hunter2" not in weir(*show).stdout + weir(*show, "--json").stdout
        dissected = weir(*show, "--packets").stdout
        assert "Request arg: hunter2" in dissected and "[2J" in dissected and "\x1b" not in dissected
        assert "hunter2" in str(events(weir(*show, "--packets", "--json").stdout)[0]["weir"]["packets"])

        mark_alert(database, 1, True)
        prune(database, StorageSettings(max_days=1), time.time() + 2 * 86400)
        assert get_alert(database, 1).mark and packets_of(database, 1) == []
