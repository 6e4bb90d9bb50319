"""`weir site`, and the replays and services that obey it, with default settings."""

import os
import subprocess
import sys

import pytest

from console.main import build_parser, read_settings
from tests.console.running import events, weir
from tests.console.service import STAGES, VICTIM, Service
from tests.detector.site.traffic import office, port_checks, port_tour
from tests.lab.network import wait_until
from tests.responder.site import require_lab
from tests.sensor.dialogues import in_order, write

KNOCK = """
import socket, sys
host, ports, rounds = sys.argv[1], range(9000, 9000 + int(sys.argv[2])), int(sys.argv[3])
for port in [*ports] * rounds:
    socket.create_connection((host, port), 2).close()
"""
LISTEN = """
import socket, time
servers = [socket.create_server(("", port), backlog=1000) for port in range(9000, 9080)]
print(flush=True)
time.sleep(120)
"""


def raised(*words):
    return sorted(event["weir"]["kind"] for event in events(weir("replay", "--json", *words).stdout))


def test_marks_and_a_baseline_add_up_and_are_rolled_back_in_turn(tmp_path):
    ordinary = write(tmp_path / "ordinary.pcap", office())
    day = write(tmp_path / "day.pcap", in_order(office(), port_checks(40), port_tour(start=300)))
    assert raised(day) == ["port-scan"]
    weir("alerts", "mark", 1, "false")
    assert "would be promoted" in weir("site", "retrain", "--dry-run").stdout
    weir("site", "baseline", ordinary)
    table = weir("site", "retrain").stdout
    assert "promoted as version 2" in table and "Known attacks" in table
    assert raised(day) == raised(day, "--each", "--db", tmp_path / "other.db") == ["anomaly"]
    assert "Judged with 1 lesson" in weir("replay", day).stderr
    assert "version 2 stays" in weir("site", "retrain").stdout
    assert "silences Port scan" in weir("site").stdout

    weir("site", "rollback")
    assert raised(day) == ["anomaly", "port-scan"]
    assert len(events(weir("alerts", "list", "--json").stdout)) == 2
    weir("site", "rollback", 2)
    weir("site", "forget", "baseline")
    (site,) = events(weir("site", "--json").stdout)
    assert (site["in_force"], len(site["lessons"]), site["baseline"]) == (3, 1, None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("retrain", "no database"),
        ("rollback", "nothing to roll back"),
        ("rollback 7", "not kept"),
        ("forget 7", "no '7' to forget"),
        ("baseline", "give one of"),
        ("baseline --for 99d", "30 days"),
        ("baseline --cancel", "no baseline is being learned"),
        ("baseline short.pcap", "needs 100"),
        ("baseline --for 1h --config other.toml", "only modern"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(tmp_path, words, cause):
    write(tmp_path / "short.pcap", office(10))
    (tmp_path / "other.toml").write_text('[detector]\nmodel = "nsl-kdd"\n')
    state = tmp_path / "state"
    done = weir("site", *words.split(), status=1, cwd=tmp_path, env=os.environ | {"XDG_STATE_HOME": str(state)})
    assert cause in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
    assert not list(state.glob("*/site*"))


def test_a_replay_beside_the_service_uses_its_site_but_not_its_database(monkeypatch):
    monkeypatch.setattr("console.main.service_is_here", lambda: True)
    words = ["replay", "day.pcap"]
    settings = read_settings(build_parser(words).parse_args(words))
    assert settings.detector.site == "/var/lib/weir/site.json"
    assert settings.storage.database.startswith(os.environ["XDG_STATE_HOME"])


def test_the_running_service_learns_follows_and_blocks_no_anomaly(tmp_path):
    require_lab()
    with Service(tmp_path) as service:

        def await_model(name):
            wait_until(lambda: f'"model":"{name}"' in service.weir("status", "--json", check=False).stdout, name)

        def knock(ports, rounds):
            service.client.run(sys.executable, "-S", "-c", KNOCK, VICTIM, ports, rounds)

        service.subscribe()
        service.start(*STAGES)
        service.server.start(sys.executable, "-S", "-c", LISTEN, stdout=subprocess.PIPE).stdout.readline()
        service.await_alert(scanner := service.scan())
        wait_until(lambda: service.heard()[-1]["weir"]["connections"] > 150, "the whole scan to be told")
        service.weir("alerts", "mark", 1, "false")
        service.weir("site", "retrain")
        await_model("modern+site1")

        service.weir("site", "baseline", "--for", "1s")
        wait_until(lambda: knock(2, 5) or "baseline is from" in service.weir("site").stdout, "the baseline")
        await_model("modern+site2")
        service.scan(scanner)
        knock(80, 1)
        wait_until(lambda: service.query("SELECT id FROM alerts WHERE class = 'anomaly'"), "the anomaly")
        assert service.query("SELECT class FROM alerts ORDER BY id") == ["probe", "anomaly"]

        service.weir("site", "rollback", 0)
        await_model("modern")
        service.scan(scanner)
        wait_until(lambda: len(service.query("SELECT id FROM alerts WHERE class = 'probe'")) == 2, "the scan")
        assert service.query("SELECT id FROM blocks WHERE alert = 2 AND outcome LIKE '%block%'") == []
