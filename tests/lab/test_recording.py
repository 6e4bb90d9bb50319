"""Record a few scenarios for real, and let Wireshark judge their labels."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.conftest import require
from tests.lab import manifest
from tests.lab.captures.capture import Capture
from tests.lab.catalogue import CLASSES, NORMAL, scenarios
from tests.lab.evidence import check_label
from tests.lab.wireshark import fields

NAMES = ["nmap-syn", "hydra-http", "bind-shell-silent", "page-about-root", "teardrop"]
TOOLS = ["ip", "ethtool", "nft", "tcpdump", "nmap", "hydra", "nginx", "socat", "curl", "openssl"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Manifest rows by file stem, with absolute paths."""
    require(os.geteuid() == 0, "the lab needs root")
    require(all(map(shutil.which, TOOLS)), "install the packages in tests/lab/packages.txt")
    folder, accounts = tmp_path_factory.mktemp("lab"), Path("/etc/passwd").read_text()
    command = [sys.executable, "-m", "tests.lab", folder, "--variants", "1", "--only", *NAMES]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    assert Path("/etc/passwd").read_text() == accounts
    rows = manifest.read(folder / "manifest.tsv")
    return {Path(row["file"]).stem: row | {"file": folder / row["file"]} for row in rows}


def test_a_scan_probes_many_ports_of_its_victim(lab):
    row = lab["nmap-syn-0"]
    probes = fields(row["file"], "tcp.flags == 2 && !icmp && !icmpv6", "source", "destination", "tcp.dstport")
    assert {probe[:2] for probe in probes} == {(row["attacker_ips"], row["victim_ips"])}
    assert len(set(probes)) >= 10
    assert (row["class"], row["attack"], row["source_repo"]) == ("probe", "port-scan", "lab/nmap-syn")


def test_the_slow_twin_probes_the_same_ports_seconds_apart(lab):
    fast, slow = (
        fields(lab[name]["file"], "tcp.flags == 2", "tcp.dstport", "frame.time_relative")
        for name in ("nmap-syn-0", "nmap-syn-0-slow")
    )
    assert sorted(port for port, _ in slow) == sorted(port for port, _ in fast)
    assert float(slow[-1][1]) > 3 * len(dict(slow))


def test_guesses_are_refused(lab):
    row = lab["hydra-http-0"]
    refusals = fields(row["file"], 'tcp contains "HTTP/1.1 401"', "source", "destination")
    assert Counter(refusals)[row["victim_ips"], row["attacker_ips"]] >= 10


def test_root_is_in_the_shell_and_in_the_harmless_page(lab):
    for name, label in (("bind-shell-silent-0", "u2r"), ("page-about-root-0", "normal")):
        assert (lab[name]["server_ip"],) in fields(lab[name]["file"], 'tcp contains "uid=0(root)"', "source")
        assert lab[name]["class"] == label


def test_teardrop_fragments_overlap(lab):
    assert fields(lab["teardrop-0"]["file"], "ip.fragment.overlap || ipv6.fragment.overlap", "source")


def test_a_wrong_label_is_refused(lab):
    row = lab["page-about-root-0"]
    with pytest.raises(AssertionError, match="port-scan with only 1 ports"):
        check_label(Capture.read(row["file"]), "port-scan", [row["client_ip"]], [row["server_ip"]])


def test_every_kind_has_scenarios_to_hold_out():
    counts = Counter(each.attack for each in scenarios().values())
    assert all(counts[attack] >= 3 for attack in CLASSES)
    assert counts[NORMAL] >= 60
