import time
from datetime import datetime

import pytest

from bus.messages import Health
from console.main import run
from console.pipeline import DEMO_CAPTURE
from storage.database import open_database
from storage.health import store_health
from tests.console.running import events, weir


@pytest.fixture
def suppress(tmp_path, capsys):
    def command(*words, status=0):
        assert run(["suppress", *map(str, words), "--db", str(tmp_path / "alerts.db"), "--json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else events(printed.out)

    return command


def test_a_rule_from_an_alert_silences_it_until_it_is_removed(tmp_path, suppress):
    def replayed():
        found = events(weir("demo", "--json", "--db", tmp_path / "alerts.db").stdout)
        return {(event.get("src_ip"), event["weir"]["class"]): event["weir"]["id"] for event in found}

    before, scan = replayed(), ("198.51.100.7", "probe")
    (rule,) = suppress("add", "--alert", before[scan], "--reason", "Our scanner")
    assert replayed().keys() == before.keys() - {scan}
    for options in ([], ["--each", "--jobs", 1]):
        assert "rules silenced" in weir("replay", DEMO_CAPTURE, *options, "--db", tmp_path / "alerts.db").stderr
    suppress("remove", rule["id"])
    assert replayed().keys() == before.keys()


@pytest.mark.parametrize(("text", "hours"), [("", 720), ("12h", 12), (" 2 Weeks ", 336), ("90min", 1.5)])
def test_an_expiry_counts_from_now(suppress, text, hours):
    (rule,) = suppress("add", "--port", 22, "--reason", "Backups", "--expires", text)
    assert datetime.fromisoformat(rule["expires"]).timestamp() == pytest.approx(time.time() + 3600 * hours, abs=60)


def test_a_rule_is_stored_as_it_will_match(suppress):
    suppress(
        "add",
        "--src",
        " 2001:DB8::1/64",
        "--dest",
        "10.0.0.1/32",
        "--class",
        "DOS",
        "--reason",
        "x",
        "--expires",
        "2999-01-01",
    )
    (rule,) = suppress("list")
    assert (rule["src"], rule["dest"], rule["class"]) == ("2001:db8::/64", "10.0.0.1", "dos")
    assert rule["expires"] == "2999-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "must name"),
        (["--src", "10.0.0"], "no address"),
        (["--port", "70000"], "not a port"),
        (["--port", "22", "--reason", " "], "reason"),
        (["--port", "22", "--expires", "3 months"], "no expiry"),
        (["--port", "22", "--expires", "99999999999d"], "no expiry"),
        (["--port", "22", "--expires", "2001-01-01"], "future"),
        (["--alert", "7"], "no alert 7"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(suppress, words, cause):
    assert cause in suppress("add", "--reason", "Backups", *words, status=1)
    assert suppress("list") == []


def test_each_rule_has_its_own_hits_over_all_sensors(tmp_path, suppress):
    config = tmp_path / "weir.toml"
    config.write_text('[[detector.suppress]]\nreason = "Old"\nport = 1\nexpires = 2001-01-01T00:00:00\n')
    for port in (22, 23):
        suppress("add", "--port", port, "--reason", "Backups")
    assert [rule["hits"] for rule in suppress("list")] == [None, None]
    with open_database(tmp_path / "alerts.db") as database:
        for name in ("edge-1", "edge-2"):
            store_health(database, Health(sensor=name, run="run", counters={"suppressed:Backups": 4}), time.time())
    listed = [
        (rule["id"], rule["reason"], rule["hits"], rule["expired"]) for rule in suppress("list", "--config", config)
    ]
    assert listed == [(2, "Backups (2)", 0, False), (1, "Backups", 8, False), (None, "Old", 0, True)]
