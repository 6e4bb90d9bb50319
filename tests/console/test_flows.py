import csv
import gzip
import re
import signal
import subprocess
from collections import Counter
from datetime import datetime

import pytest

from console.main import run
from tests.console.running import WEIR, events, weir
from tests.sensor.dialogues import CLIENT, SERVER, Talk, tcp, write


@pytest.fixture
def flows(capsys):
    def flows(*words):
        assert run(["flows", *map(str, words)]) == 0
        return capsys.readouterr().out

    return flows


@pytest.fixture
def visit(tmp_path):
    talk = Talk().open().client("PA", b"GET / HTTP/1.0\r\n\r\n").wait(40).server("PA", b"HTTP/1.0 200 OK\r\n\r\n")
    return write(tmp_path / "visit.pcap", talk.close().packets)


def test_one_record_for_a_connection_and_a_summary_beside_it(visit, flows):
    with visit.open("rb") as capture:
        done = weir("flows", "-", stdin=capture)
    (line,) = events(done.stdout)
    wanted = {"src_ip": CLIENT, "dest_ip": SERVER, "dest_port": 80, "proto": "TCP", "conn_state": "SF", "duration": 40}
    assert line.items() >= wanted.items()
    assert "8 packets" in done.stderr and "1 connection " in done.stderr
    assert [line["final"] for line in events(flows(visit, "--interim"))][-2:] == [0, 1]


def test_a_filter_leaves_out_the_rest(visit, flows, libpcap):
    assert flows(visit, "--filter", "udp") == "" != flows(visit, "--filter", "tcp")


def test_kdd_rows_are_spelt_as_nsl_kdd_spells_them(visit, flows, data):
    ours = flows(visit, "--format", "kdd").strip()
    assert ours.startswith("40,tcp,http,SF,18,19,0,0,0,0,0,1,")
    with gzip.open(data / "kdd/KDDTrain+.txt.gz", "rt") as file:
        theirs = ",".join(next(line for line in file if ",http,SF," in line).split(",")[:41])
    assert re.sub(r"\d+", "0", ours) == re.sub(r"\d+", "0", theirs)
    with gzip.open(data / "kdd/KDDTest-21.arff.gz", "rt") as file:
        names = re.findall(r"@attribute '(\w+)'", file.read())[:41]
    assert "," + ",".join(names) + "," in flows(visit, "--format", "csv").splitlines()[0]


def test_a_reader_that_leaves_ends_it_quietly(tmp_path):
    path = write(tmp_path / "scan.pcap", [tcp(port / 1000, "S", dport=port) for port in range(1, 5000)])
    with subprocess.Popen([WEIR, "flows", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"rror" not in process.stderr.read()
    assert process.returncode == 128 + signal.SIGPIPE


def test_a_file_that_is_no_capture_gives_one_line_and_no_header(tmp_path):
    (tmp_path / "notes.txt").write_text("These are not packets, but there are enough of them for a header.")
    done = weir("flows", tmp_path / "notes.txt", "--format", "csv", status=1)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1


def test_connection_counts_agree_with_tshark(data, flows):
    """tshark's counts use no timeouts, so a pair of ends counts once however often it comes."""
    for row in csv.DictReader((data / "formats/expected.tsv").read_text().splitlines(), delimiter="\t"):
        if row["container"] != "snoop":
            lines = events(flows(data / "formats" / row["file"]))
            ends = {
                (line["proto"], frozenset((line[f"{e}_ip"], line[f"{e}_port"]) for e in ("src", "dest")))
                for line in lines
            }
            found = Counter(proto for proto, _ in ends)
            assert (found["TCP"], found["UDP"]) == (int(row["tcp_innermost"]), int(row["udp_innermost"])), row["file"]


def test_the_darpa_sample_gives_its_listed_connections(data, flows):
    folder = data / "captures/darpa"
    listed = list(csv.DictReader((folder / "darpa98-sample-tcpdump.list").read_text().splitlines(), delimiter=" "))
    ours = [line for line in events(flows(folder / "darpa98-sample-data01.tcpdump")) if line["proto"] == "TCP"]
    assert len(listed) == len(ours) == 295
    for row in listed:
        start = datetime.strptime(f"{row['date']} {row['time']} -0500", "%m/%d/%Y %H:%M:%S %z")
        (line,) = (
            line
            for line in ours
            if all(str(line[name]) == row[name] for name in ("src_ip", "src_port", "dest_ip", "dest_port"))
            and abs(datetime.fromisoformat(line["start"]) - start).total_seconds() < 2
        )
        assert line["num_failed_logins"] > 0 or row["attack_name"] != "guess"
