"""The command line's frame, and the commands that only read."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bus.incident import Reason
from bus.messages import Finding
from config.places import Places
from config.settings import STATE_FILES, load_settings
from console.main import COMMANDS, build_parser, read_settings, run
from console.pipeline import DEMO_CAPTURE
from storage.database import open_database, transaction
from storage.findings import store_finding
from tests.console.running import WEIR, events, weir
from tests.samples import incident


@pytest.fixture
def alerts():
    flood = incident(key="flood", attack_class="dos", src_ip=None, dest_ip="2001:db8::1", dest_port=443)
    hostile = incident(key="odd", sensor="\x1b[2J", reasons=[Reason("\x1b]0;x\x07\nforged line", "hot", "1")])
    with open_database(load_settings().storage.database, create=True) as database, transaction(database):
        for each in (incident(), flood, hostile):
            store_finding(database, Finding(each, "run"), 0)


@pytest.fixture
def printed(capsys):
    def printed(*words):
        assert run(list(words)) == 0
        return capsys.readouterr().out

    return printed


def test_list_show_and_mark(alerts, printed):
    def listed(*words):
        return [event["weir"]["id"] for event in events(printed("alerts", "list", "--json", *words))]

    assert listed() == [3, 2, 1]
    assert listed("--limit", "1") == [3]
    assert listed("--class", "DoS") == listed("--dest", "2001:DB8:0::1") == [2]
    assert re.search(r"many sources +\[2001:db8::1\]:443", printed("alerts", "list"))
    assert "tried 1000 ports" in printed("alerts", "show", "1")
    printed("alerts", "mark", "1", "false")
    assert listed("--mark", "false") == [1]
    assert events(printed("alerts", "--json", "show", "#1"))[0]["weir"]["mark"] is False


def test_stored_text_cannot_drive_the_terminal(alerts, printed):
    shown = printed("alerts", "show", "3")
    assert r"\x1b]0;x\x07\nforged line" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["alerts", "show", "99"], 1, "no alert 99"),
        (["alerts", "show", "9" * 30], 2, "whole number"),
        (["alerts", "list", "--db", "missing.db"], 1, "no database"),
        (["status", "--config", "missing.toml"], 1, "missing.toml"),
        (["subscribe", "5556"], 1, "no endpoint"),
        (["replay", "x.pcap", "--speed", "0"], 2, "no speed"),
        (["suppress", "add", "--port", "22", "--reason", "caf\udce9"], 1, "not UTF-8"),
        (["replya"], 2, "replay"),
    ],
)
def test_an_error_is_one_line(alerts, words, status, message):
    done = weir(*words, status=status)
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1 and message in done.stderr


@pytest.mark.parametrize("words", [["--help"], ["alerts", "list"], ["status"], ["config"], ["replay", "--help"]])
def test_commands_that_read_no_packets_import_nothing_heavy(alerts, words):
    script = "import console.main; console.main.main()"
    imports = subprocess.run([sys.executable, "-X", "importtime", "-c", script, *words], capture_output=True, text=True)
    assert "msgspec" in imports.stderr
    assert not re.search(r"\| +(numpy|numba|scapy|sklearn|asyncio)$", imports.stderr, re.MULTILINE)


def test_reading_commands_find_the_service_and_replays_keep_out_of_it(tmp_path, monkeypatch):
    (tmp_path / "weir.toml").write_text("name = 'service'")
    for module in ("config.places", "console.main"):
        monkeypatch.setattr(f"{module}.SERVICE_CONFIG", tmp_path / "weir.toml")
        monkeypatch.setattr(f"{module}.SERVICE_PLACES", Places(tmp_path, tmp_path / "run"))

    def settings_for(*words):
        return read_settings(build_parser(list(words)).parse_args(words))

    assert settings_for("alerts", "list").storage.database == str(tmp_path / "alerts.db")
    assert settings_for("subscribe").bus.publish == f"ipc://{tmp_path}/run/publish.sock"
    assert settings_for("replay", "x.pcap") == load_settings(
        None, {"detector.site": str(tmp_path / STATE_FILES["detector.site"])}
    )


def test_the_manual_has_every_command():
    page = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`weir {name}" not in page] == []


def test_json_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "weir.toml").write_text("name = 'café'", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    shown = weir("config", "--effective", "--config", tmp_path / "weir.toml", env=ascii_only, encoding="utf-8")
    assert json.loads(shown.stdout)["name"] == "café"


def test_tables_that_do_not_fit_in_memory_are_one_line(tmp_path):
    (tmp_path / "weir.toml").write_text(f"[sensor]\nmax_connections = {1 << 26}")
    capped = ["prlimit", f"--as={4 << 30}", WEIR, "flows", DEMO_CAPTURE, "--config", tmp_path / "weir.toml"]
    done = subprocess.run(capped, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "out of memory" in done.stderr
