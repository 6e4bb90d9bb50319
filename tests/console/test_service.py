"""The service on a live link, with things going wrong around it."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest

from config.detector import Suppression
from storage.database import open_database
from storage.rules import add_rule
from tests.conftest import require
from tests.console.service import BYSTANDER, STAGES, Service
from tests.lab.network import wait_until


@pytest.fixture(autouse=True)
def privileged():
    require(os.geteuid() == 0 and all(map(shutil.which, ("ip", "ethtool", "ping", "curl"))), "needs root and the lab")


@pytest.fixture
def service(tmp_path):
    with Service(tmp_path) as service:
        yield service


def health(service):
    """The next that is published."""
    count = len(service.heard(kind="stats"))
    wait_until(lambda: len(service.heard(kind="stats")) > count, "a report of health")
    return service.heard(kind="stats")[-1]["weir"]


def test_no_alert_is_lost_or_doubled_when_each_stage_is_killed(service):
    service.subscribe()
    service.start(*STAGES)
    service.load(seconds=60)
    service.kill_each_stage()

    service.stop("storage")
    service.await_spooled(source := service.scan())
    service.stop("detector")
    service.start("storage", "detector")
    service.await_alert(source)
    service.stop_and_audit()


def test_run_reports_reloads_and_flushes_on_sigterm(service, monkeypatch):
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")  # it prints a line for each kernel that it loads or compiles
    subscriber = service.subscribe("--stats")
    service.start("run")
    until_ready = service.log("run")
    service.await_alert(service.scan())
    assert "[cache]" in until_ready and "[cache]" not in service.log("run").removeprefix(until_ready)
    wait_until(lambda: health(service)["counters"].get("connections", 0) >= 200, "the counters")
    status = json.loads(service.weir("status", "--json").stdout)
    assert status["healthy"] and status["open"] >= 1 and status["sensors"][0]["counters"]["packets"] >= 400
    assert "healthy" in service.weir("status").stdout
    metrics = service.server.run("curl", "-s", "--noproxy", "*", "http://127.0.0.1:9641/metrics").stdout
    for name in ("packets_total", "dropped_total", "connections_open", "queued_alerts", "sensor_quiet_seconds"):
        assert f'\nweir_{name}{{sensor="{service.settings.name}"}} ' in metrics

    by_file, by_database = service.new_scanner(), service.new_scanner()
    service.configure(f"[[detector.suppress]]\nsrc = '{by_file}'\nreason = 'ours'")
    service.processes["run"].send_signal(signal.SIGHUP)
    wait_until(lambda: "Reloaded" in service.log("run"), "the reload")
    service.configure("[detector]\nmodel = 'no-such-model'")
    service.processes["run"].send_signal(signal.SIGHUP)
    wait_until(lambda: "keeping the old settings" in service.log("run"), "the refusal")
    with open_database(service.database) as database:
        add_rule(database, Suppression(src=by_database, reason="theirs"))
    health(service)
    for source in (by_file, by_database):
        service.scan(source)
    wait_until(lambda: all(map(health(service)["counters"].get, ("suppressed:ours", "suppressed:theirs"))), "hits")

    subscriber.send_signal(signal.SIGSTOP)
    last = service.scan()  # its records are not due yet
    assert service.stop("run", signal.SIGTERM) == 0  # after GIVE_UP_AFTER it would be 1
    sources = service.query("SELECT src_ip FROM alerts")
    assert last in sources and not {by_file, by_database} & set(sources)
    assert set(service.query("SELECT state FROM alerts")) == {"closed"}
    assert service.weir("status", check=False).returncode == 3


def test_a_reload_takes_a_model_and_costs_and_loses_no_packet(service):
    service.subscribe("--stats")
    service.start("run")
    pings = service.client.start("ping", "-q", "-i", 0.002, "-w", 120, BYSTANDER, stdout=subprocess.PIPE, text=True)
    service.configure("[detector]\nmodel = 'nsl-kdd'")
    service.processes["run"].send_signal(signal.SIGHUP)
    wait_until(lambda: health(service)["model"] == "nsl-kdd", "the other model", 100)
    service.configure("[costs.probe]\nnormal = 50")
    service.processes["run"].send_signal(signal.SIGHUP)
    wait_until(lambda: health(service)["model"] == "modern", "the first model")
    pings.send_signal(signal.SIGINT)
    sent = int(re.search(r"(\d+) packets transmitted", pings.communicate()[0])[1])

    service.await_alert(source := service.scan())
    assert next(event for event in service.heard() if event.get("src_ip") == source)["weir"]["cost_if_ignored"] > 1
    wait_until(lambda: health(service)["counters"]["packets"] >= 2 * (sent + 200), "every packet to be counted")
    counters = health(service)["counters"]
    assert (counters["dropped"], counters["records_shed"], counters["batches_rejected"]) == (0, 0, 0)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_and_a_locked_database_delay_alerts_but_stop_nothing(tmp_path, small_disk):
    with Service(tmp_path, small_disk / "alerts.db") as service:
        service.subscribe("--stats")
        service.start("run")

        def scan_while_storage_fails(complaint):
            source = service.scan()
            wait_until(lambda: health(service)["counters"]["queued_alerts"] > 0, "the alert to wait")
            assert complaint in service.log("run")
            assert source not in [event.get("src_ip") for event in service.heard()]
            return source

        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(5 << 20))
        source = scan_while_storage_fails("disk is full")
        (small_disk / "filler").unlink()
        service.await_alert(source)

        other = sqlite3.connect(service.database, isolation_level=None)
        other.execute("BEGIN IMMEDIATE")
        source = scan_while_storage_fails("database is locked")
        other.close()
        service.await_alert(source)
        assert health(service)["counters"]["dropped"] == 0
        assert service.query("PRAGMA integrity_check") == ["ok"]


def test_a_sensor_without_a_detector_sheds_and_counts(service):
    service.configure("queue_megabytes = 0.01")
    service.subscribe("--stats")
    service.start("storage", "sensor")
    for _ in range(3):
        service.scan()
        time.sleep(0.6)
    service.start("detector")
    wait_until(lambda: health(service)["counters"].get("records_shed"), "the count of shed records")


def test_a_missing_interface_is_one_line(service):
    refused = service.weir("run", "-i", "no-such-link", check=False)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "no-such-link" in refused.stderr
