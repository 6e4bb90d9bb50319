"""The kinds of attack that alerts name. A model's labels are kinds, or bare classes when its data says no more."""

from typing import NamedTuple


class Kind(NamedTuple):
    attack_class: str
    signature: str
    signature_id: int
    technique: str
    """In MITRE ATT&CK."""
    quiet_seconds: int
    """An incident closes, and evidence fades, after this long without news."""
    per_target: bool = False
    """Evidence gathers at the target, because the sources may be many or forged."""
    needs_handshake: bool = False
    """It cannot be done from a forged address."""


KINDS = {
    "port-scan": Kind("probe", "Port scan", 1900001, "T1046", 7200),
    "sweep": Kind("probe", "Host sweep", 1900002, "T1595.001", 14400),
    "probe": Kind("probe", "Network probe", 1900099, "T1046", 600),
    "syn-flood": Kind("dos", "SYN flood", 1900101, "T1499.001", 120, per_target=True),
    "packet-flood": Kind("dos", "Packet flood", 1900102, "T1498.001", 120, per_target=True),
    "reflection": Kind("dos", "Reflection flood", 1900103, "T1498.002", 120, per_target=True),
    "request-flood": Kind("dos", "Request flood", 1900104, "T1499.002", 120, per_target=True, needs_handshake=True),
    "slow-http": Kind("dos", "Slow HTTP attack", 1900105, "T1499.002", 600, per_target=True, needs_handshake=True),
    "bad-fragments": Kind("dos", "Malformed fragments", 1900106, "T1499.004", 600, per_target=True),
    "dos": Kind("dos", "Denial of service", 1900199, "T1499", 120, per_target=True),
    "password-guessing": Kind("r2l", "Password guessing", 1900201, "T1110", 21600, needs_handshake=True),
    "r2l": Kind("r2l", "Unauthorised remote access", 1900299, "T1190", 3600, needs_handshake=True),
    "root-shell": Kind("u2r", "Root shell", 1900301, "T1059.004", 3600, needs_handshake=True),
    "u2r": Kind("u2r", "Privilege escalation", 1900399, "T1068", 3600, needs_handshake=True),
    "anomaly": Kind("anomaly", "Unusual traffic", 1900901, "", 3600),
    "target-anomaly": Kind("anomaly", "Unusual traffic to a host", 1900902, "", 3600, per_target=True),
}

CATEGORIES = {
    "probe": ("Detection of a Network Scan", 3),
    "dos": ("Attempted Denial of Service", 2),
    "r2l": ("Attempted User Privilege Gain", 2),
    "u2r": ("Attempted Administrator Privilege Gain", 1),
    "anomaly": ("Potentially Bad Traffic", 4),
}
"""For each class, Suricata's category and the severity, where 1 is the worst."""


def class_of(label: str) -> str:
    return label if label == "normal" else KINDS[label].attack_class
