"""Made-up incidents, for tests of everything after the detector."""

from msgspec.structs import replace

from bus.incident import Connection, Incident, Reason

START = 1_800_000_000.0

_SCAN = Incident(
    key="scan",
    revision=1,
    state="open",
    sensor="edge-1",
    time=START + 1,
    raised=START + 1,
    first_seen=START,
    last_seen=START + 1,
    attack_class="probe",
    kind="port-scan",
    signature="Port scan",
    signature_id=1900001,
    category="Detection of a Network Scan",
    technique="T1046",
    severity=3,
    src_ip="198.51.100.7",
    dest_ip="192.0.2.10",
    dest_port=None,
    proto="TCP",
    connections=1000,
    source_proven=False,
    source_is_peer=False,
    probability=0.99,
    cost_if_ignored=0.99,
    model="modern",
    reasons=[Reason("tried 1000 ports on 192.0.2.10 in 2 s", "count", "1,000", "20")],
    examples=[Connection(1, START, 0.0, "198.51.100.7", 40000, "192.0.2.10", 23, "TCP", "REJ", 0, 0, {"count": 9.0})],
)


def incident(**changes):
    return replace(_SCAN, **changes)
