"""Writing incidents, and what follows the log of events: the EVE file and retention."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bus.messages import Finding
from config.storage import StorageSettings
from storage.alerts import get_alert, list_alerts, mark_alert, totals
from storage.database import open_database, set_fact, transaction
from storage.eve import alert_event
from storage.eve_log import EveLog
from storage.events import events_after, head
from storage.findings import store_finding
from storage.retention import prune
from tests.samples import incident

DAY = 86400


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path / "a.db", create=True) as database:
        database.execute("PRAGMA synchronous = OFF")
        yield database


def store(database, *keys, now=0.0, replayed=False, **changes):
    with transaction(database):
        findings = (Finding(incident(key=str(key), **changes), "run", replayed) for key in keys)
        return [store_finding(database, finding, now)[1] for finding in findings]


def test_an_alert_is_an_eve_event_without_its_examples(database):
    store(database, "flood", src_ip=None, dest_port=443)
    event = json.loads(events_after(database, 0)[0].body)
    assert event == alert_event(get_alert(database, 1))
    assert list(event) == ["timestamp", "event_type", "host", "dest_ip", "dest_port", "proto", "alert", "weir"]
    assert event["timestamp"] == "2027-01-15T08:00:01.000000+0000"
    assert event["alert"]["metadata"] == {"mitre_technique_id": ["T1046"]}
    assert event["weir"]["reasons"] == ["tried 1000 ports on 192.0.2.10 in 2 s"]
    assert "40000" not in json.dumps(event["weir"] | {"store": ""})


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4)), max_size=20))
@settings(max_examples=30, derandomize=True, deadline=None)
def test_in_any_order_and_number_the_latest_revision_stands(tmp_path_factory, deliveries):
    def class_of(revision):
        return ("probe", "dos")[revision % 2]

    latest = {}
    with open_database(tmp_path_factory.mktemp("any") / "a.db", create=True) as database:
        database.execute("PRAGMA synchronous = OFF")
        for key, revision in deliveries:
            news = store(database, key, revision=revision, attack_class=class_of(revision))
            assert news == [revision > latest.get(str(key), 0)]
            latest[str(key)] = max(revision, latest.get(str(key), 0))
        assert {alert.incident.key: alert.incident.revision for alert in list_alerts(database)} == latest
        assert totals(database) == Counter(map(class_of, latest.values()))
        assert [event.seq for event in events_after(database, 0)] == list(range(1, head(database) + 1))


def test_a_replay_that_ends_otherwise_replaces_its_alert_and_keeps_the_mark(database):
    final = {"replayed": True, "state": "closed"}
    assert store(database, "scan", "scan", revision=3, **final) == [True, False]
    mark_alert(database, 1, False)
    assert store(database, "scan", revision=2, model="other", **final) == [True]
    assert [(alert.incident.model, alert.mark) for alert in list_alerts(database)] == [("other", False)]


def test_age_spares_marked_alerts_and_numbers_are_never_reused(database):
    store(database, *range(450), state="closed")
    store(database, "young", now=8 * DAY)
    mark_alert(database, 7, True)
    while prune(database, StorageSettings(max_days=7), 10 * DAY):
        pass
    assert [alert.id for alert in list_alerts(database)] == [451, 7]
    while prune(database, StorageSettings(max_days=7), 20 * DAY):
        pass
    store(database, "next", now=20 * DAY)
    assert [(alert.id, alert.seq) for alert in list_alerts(database)] == [(452, 452), (7, 7)]


def test_size_takes_the_oldest_and_gives_the_space_back(database, tmp_path):
    for key in range(2000):
        store(database, key, now=key, state="closed")
    while prune(database, StorageSettings(max_megabytes=1), 2000):
        pass
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert 0.8e6 < (tmp_path / "a.db").stat().st_size <= 1e6
    kept = [alert.id for alert in list_alerts(database, limit=None)]
    assert kept == list(range(2000, 2000 - len(kept), -1))


def logged(*paths):
    return [json.loads(line)["weir"]["seq"] for path in paths for line in path.read_text().splitlines()]


def test_the_eve_file_survives_rotation_and_crashes(database, tmp_path):
    path, old = tmp_path / "eve.json", tmp_path / "eve.json.old"
    log = EveLog(database, path, 0)
    store(database, 1, 2)
    log.catch_up()
    path.rename(old)
    store(database, 3)
    log.catch_up()
    set_fact(database, f"eve_log {path}", 2)  # as if storage had died right after writing the line
    store(database, 4)
    EveLog(database, path, 0).catch_up()
    assert (logged(old), logged(path)) == ([1, 2], [3, 4])
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_eve_file_rotates_itself(database, tmp_path):
    log = EveLog(database, tmp_path / "eve.json", 0.005)
    for key in range(30):
        store(database, key)
        log.catch_up()
    kept = logged(tmp_path / "eve.json.1", tmp_path / "eve.json")
    assert kept == list(range(31 - len(kept), 31))
    assert 5 < len(kept) < 16
