"""The least that the packets must show for a label to stand.

Scenarios check their tools' own results, such as whether a login worked. This checks the capture.
"""

from ipaddress import ip_address, ip_network

import numpy as np

from tests.lab.captures.capture import SECOND
from tests.lab.captures.headers import Headers
from tests.lab.catalogue import NORMAL

MANY = "*"


def _among(headers, names):
    if names == [MANY]:
        return np.ones(len(headers.hosts), bool)
    networks = [ip_network(name) for name in names]
    return np.array([any(ip_address(h) in each for each in networks) for h in headers.hosts])


def check_label(capture, attack, attackers, victims):
    headers = Headers(capture)
    assert headers.is_traffic.sum() >= (6 if attack == NORMAL else 2), "next to nothing was recorded"
    if attack == NORMAL:
        return
    sent = _among(headers, attackers)[headers.source] & headers.is_traffic
    sent &= _among(headers, victims)[headers.destination]
    age = capture.time - capture.time[headers.openers][headers.connection]
    counts = {
        "packets": sent.sum(),
        "packets a second": sent.sum() * SECOND // max(capture[sent].duration, SECOND) if sent.any() else 0,
        "long connections": len(np.unique(headers.connection[sent & (age > 15 * SECOND)])),
        "sources": len(np.unique(headers.source[sent])),
        "targets": len(np.unique(headers.destination[sent])),
        "ports": len(np.unique(np.stack([headers.outer.protocol, headers.outer.ports[1]])[:, sent], axis=1).T),
        "later fragments": (sent & headers.outer.later_fragment).sum(),
    }
    measure, least = {
        "port-scan": ("ports", 3),
        "sweep": ("targets", 16),
        "syn-flood": ("packets a second", 100),
        "packet-flood": ("packets a second", 250),
        "reflection": ("sources", 25),
        "request-flood": ("packets a second", 600),
        "slow-http": ("long connections", 50),
        "bad-fragments": ("later fragments", 1),
        "password-guessing": ("packets", 20),
        "root-shell": ("packets", 5),
    }[attack]
    assert counts[measure] >= least, f"{attack} with only {counts[measure]} {measure}"
