"""Captures to alerts, through the real command."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from config.detector import Suppression
from config.settings import load_settings
from console.pipeline import DEMO_CAPTURE
from storage.database import open_database
from storage.rules import add_rule
from tests.conftest import require
from tests.console.running import WEIR, events, weir
from tests.demo_capture import FILES, GUESSER, SCANNER, WEB, Office, demo_pcap
from tests.lab.captures.capture import Capture

ROOT = Path(__file__).parents[2]


@pytest.fixture
def start():
    """Start a process that ends with the test."""
    processes = []

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(list(map(str, words)), **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    office = Office()
    office.scan(0)
    path = tmp_path_factory.mktemp("captures") / "scan.pcap"
    path.write_bytes(office.pcap())
    return path


def attacks(text):
    return sorted((event["weir"]["class"], event.get("src_ip", ""), event["dest_ip"]) for event in events(text))


def test_the_bundled_capture_is_what_its_script_writes():
    assert gzip.decompress(DEMO_CAPTURE.read_bytes()) == demo_pcap()


def test_the_demo_names_each_attack_once():
    assert attacks(weir("demo", "--json").stdout) == [
        ("dos", "", WEB),
        ("probe", SCANNER, WEB),
        ("r2l", GUESSER, FILES),
    ]


def test_with_no_flags_the_commands_find_each_other_and_nothing_doubles(scan, start):
    ours = start(WEIR, "subscribe")
    plain = start(sys.executable, ROOT / "docs/subscriber.py", load_settings().bus.publish)
    assert "Waiting" in ours.stderr.readline()
    first = weir("replay", scan, "--json")
    final = events(first.stdout)
    assert {event["src_ip"] for event in final} == {SCANNER}
    assert "2,003 packets" in first.stderr
    last_seq = max(event["weir"]["seq"] for event in final)
    heard = [events(ours.stdout.readline())[0] for _ in range(last_seq)]
    assert [event for event in heard if event["weir"]["state"] == "closed"] == final
    assert plain.stdout.readline().split()[:2] == ["1", "open"]

    late = start(WEIR, "subscribe")
    assert "Waiting" in late.stderr.readline()
    again = weir("replay", scan).stdout
    assert f"{SCANNER} -> {WEB}" in again and final[0]["weir"]["reasons"][0] in again
    assert events(late.stdout.readline())[0] in heard
    listed = events(weir("alerts", "list", "--json").stdout)
    assert sorted(listed, key=lambda event: event["weir"]["seq"]) == final
    ours.terminate()
    assert (ours.communicate()[0], ours.returncode) == ("", 0)
    assert events(start(WEIR, "subscribe", "--since", 1).stdout.readline()) == heard[1:2]


def test_two_replays_at_once_share_the_database(scan, start):
    both = [start(WEIR, "replay", capture, "--json") for capture in (scan, DEMO_CAPTURE)]
    printed = "".join(replay.communicate()[0] for replay in both)
    assert [replay.returncode for replay in both] == [0, 0]
    assert attacks(weir("alerts", "list", "--json").stdout) == attacks(printed) != []


def test_each_gives_what_separate_replays_give(scan, tmp_path):
    for capture in (scan, DEMO_CAPTURE):
        shutil.copy(capture, tmp_path)
    apart = "".join(weir("replay", capture, "--json").stdout for capture in (scan, DEMO_CAPTURE))
    together = weir("replay", "--each", tmp_path, "--json").stdout
    assert sorted(together.splitlines()) == sorted(apart.splitlines()) != []

    require(find_spec("distributed"), "install the extra [cluster]")
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        assert weir("replay", "--each", tmp_path, "--json", "--scheduler", cluster.scheduler_address).stdout == together


def test_a_reader_that_goes_away_leaves_no_incident_open(start):
    replay = start(WEIR, "demo")
    replay.stdout.close()
    assert "Traceback" not in replay.stderr.read()
    assert {event["weir"]["state"] for event in events(weir("alerts", "list", "--json").stdout)} == {"closed"}


def test_speed_paces_and_ctrl_c_keeps_what_was_found(start):
    began = time.monotonic()
    replay = start(WEIR, "demo", "--speed", 40, "--json")
    next(line for line in replay.stderr if line.startswith("Began"))
    assert time.monotonic() - began > 60 / 40
    replay.send_signal(signal.SIGINT)
    printed, said = replay.communicate(timeout=10)
    assert replay.returncode == 130
    assert "interrupted" in said and "Traceback" not in said
    assert SCANNER in [event.get("src_ip") for event in events(printed)]
    assert weir("alerts", "list", "--open", "--json").stdout == ""


def test_rules_in_the_database_reach_a_replay_from_a_pipe(scan):
    with open_database(load_settings().storage.database, create=True) as database:
        add_rule(database, Suppression(src=SCANNER))
    with scan.open("rb") as pipe:
        done = weir("replay", "-", stdin=pipe)
    assert done.stdout == ""
    assert "2,003 packets" in done.stderr and "No alerts" in done.stderr


def test_the_summary_tells_of_skipped_packets_and_cut_payloads(tmp_path):
    office = Office()
    office.visit(0)
    office.frames.append((office.frames[0][0], bytes(12) + b"\x08\x06" + bytes(46)))
    Capture.from_frames(office.frames).cut(96).write(tmp_path / "cut.pcap")
    said = weir("replay", tmp_path / "cut.pcap").stderr
    assert "Skipped packets: 1 not IP." in said
    assert "snap length" in said


def test_a_file_that_is_no_capture_is_one_line():
    said = weir("replay", __file__, status=1).stderr
    assert said.count("\n") == 1 and Path(__file__).name in said


def test_the_demo_runs_from_a_wheel(tmp_path):
    """The wheel's own files come first on the path; its dependencies are those of the tests."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", tmp_path / "site", ROOT], check=True, capture_output=True)
    script = "import console.main as weir; print(weir.__file__); weir.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", script, "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True, check=True)
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert SCANNER in done.stdout
    assert "Compiling" in done.stderr
