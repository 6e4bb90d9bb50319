"""Captures that are damaged or strangely timed, from the file to the alert."""

import gzip
import random
from datetime import datetime

import numpy as np
import pytest

from console.main import run
from console.pipeline import DEMO_CAPTURE
from detector.runner import check_records
from tests.console.running import events
from tests.demo_capture import SCANNER, START, WEB
from tests.fuzzing import EFFORT, mutate
from tests.lab.captures.capture import FILE_HEADER, SECOND, Capture
from tests.sensor.dialogues import Talk, in_order, write
from tests.sensor.replaying import records_of

YEAR = 365 * 86400 * SECOND
LAST_MOMENT = 2**32 * SECOND - 1
BEFORE_THE_SCAN, DURING_THE_SCAN = (START + 30) * SECOND, (START + 61) * SECOND


@pytest.fixture(scope="module")
def demo():
    return Capture.from_records(gzip.decompress(DEMO_CAPTURE.read_bytes()).removeprefix(FILE_HEADER))


@pytest.fixture
def printed(capsys):
    def printed(*words):
        assert run(list(map(str, words))) == 0
        return events(capsys.readouterr().out)

    return printed


@pytest.fixture
def alerts_of(printed, tmp_path):
    def alerts_of(capture):
        capture.write(tmp_path / "capture.pcap")
        check_records(records_of(tmp_path / "capture.pcap"))  # as the service's detector would
        alerts = printed("replay", tmp_path / "capture.pcap", "--json")
        assert printed("alerts", "list", "--open", "--json") == []
        for alert in alerts:
            assert all(datetime.fromisoformat(alert["weir"][name]).year >= 1970 for name in ("first_seen", "last_seen"))
        return alerts

    return alerts_of


def retimed(capture, change):
    return capture.delayed(change(capture.time) - capture.time)


def culprits(alerts):
    return {(alert["weir"]["class"], alert.get("src_ip"), alert.get("dest_ip")) for alert in alerts}


@pytest.mark.parametrize("moment", [BEFORE_THE_SCAN, DURING_THE_SCAN])
@pytest.mark.parametrize("step", [-50 * YEAR, -3600 * SECOND, 3600 * SECOND, 50 * YEAR])
def test_a_step_of_the_clock_hides_no_attack_and_invents_none(demo, alerts_of, moment, step):
    stepped = retimed(demo, lambda times: times + step * (times > moment))
    assert culprits(alerts_of(stepped)) == culprits(alerts_of(demo))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(np.zeros_like, id="zero"),
        pytest.param(lambda times: np.full_like(times, LAST_MOMENT), id="last"),
        pytest.param(lambda times: times[::-1], id="backwards"),
        pytest.param(lambda times: times * (np.arange(len(times)) % 7 > 0), id="some zero"),
        pytest.param(lambda times: np.where(np.arange(len(times)) % 7, times, LAST_MOMENT), id="some last"),
    ],
)
def test_a_scan_is_found_without_a_usable_clock(demo, alerts_of, change):
    assert ("probe", SCANNER, WEB) in culprits(alerts_of(retimed(demo, change)))


def test_fuzzed_packets_and_times_reach_alerts_and_flows(demo, alerts_of, printed, tmp_path):
    chance = random.Random(1)
    frames = [demo.data[offset : offset + kept].tobytes() for _, offset, kept, _ in demo.packets.tolist()]
    for _ in range(3 * EFFORT):
        damage, disorder = chance.choice([0.1, 0.5, 1]), chance.choice([0, 0.01, 1])
        mutants = [mutate(frame, chance, 100) or frame if chance.random() < damage else frame for frame in frames]
        capture = Capture.from_frames(enumerate(mutants))
        capture.packets["time"] = [
            chance.randrange(1, LAST_MOMENT) if chance.random() < disorder else time for time in demo.time.tolist()
        ]
        alerts_of(capture)
        assert len(printed("flows", tmp_path / "capture.pcap")) > 1000


def test_a_snap_length_of_54_changes_no_state_or_size(demo, printed, tmp_path):
    found = []
    for capture in (demo, demo.cut(54)):
        capture.write(tmp_path / "capture.pcap")
        flows = printed("flows", tmp_path / "capture.pcap")
        found.append([(it["community_id"], it["conn_state"], it["src_bytes"], it["dst_bytes"]) for it in flows])
    assert found[0] == found[1] != []


def test_sessions_that_go_on_after_their_timeout_raise_no_alert(printed, tmp_path):
    talks = [Talk(number, sport=40000 + number, dport=5432).open().client("PA", b"query") for number in range(100)]
    for talk in talks:
        for _ in range(3):
            talk.wait(400).server("PA", b"news").client()
    path = write(tmp_path / "idle.pcap", in_order(*(talk.packets for talk in talks)))
    assert len(printed("flows", path)) == 400
    assert printed("replay", path, "--json") == []
