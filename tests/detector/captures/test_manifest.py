from ipaddress import ip_network

import pytest

from config.errors import WeirError
from detector.captures.manifest import is_manifest, read_manifest

CLEAN = """file,class,attack,attacker_ips,victim_ips
a.pcap,normal,,,
b.pcap,probe,port-scan,198.51.100.7,"192.0.2.0/24,2001:db8::1"
"""


@pytest.fixture
def read(tmp_path):
    for name in ("a.pcap", "b.pcap"):
        (tmp_path / name).touch()

    def read(text):
        (path := tmp_path / "labels.csv").write_bytes(text.encode())
        assert is_manifest(path)
        return read_manifest(path)

    return read


def test_labels_and_hosts(read):
    ordinary, scan = read(CLEAN)
    assert (ordinary.label, scan.label, scan.source) == ("normal", "port-scan", "b.pcap")
    assert scan.victims == (ip_network("192.0.2.0/24"), ip_network("2001:db8::1"))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "Captures of March\n\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace("file,class", "File,CLASS").replace("attacker_ips", "Attacker IPs"),
        CLEAN.replace("probe,port-scan", "Probe,Port scan"),
    ],
)
def test_a_manifest_as_people_save_it(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.pcap", "c.pcap", "line 3: there is no file"),
        ("probe", "scan", "line 3: the class is 'scan'"),
        ("probe", "dos", "line 3: port-scan is of class probe"),
        ("198.51.100.7", "", "line 3: an attack needs attacker_ips"),
        ("198.51.100.7", "198.51.100", "line 3: '198.51.100' does not appear"),
        ('"', "", "line 3: there are more cells than columns"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(WeirError, match=message):
        read(CLEAN.replace(old, new))
