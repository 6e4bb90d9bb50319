"""The connection record: what the sensor hands to the detector."""

import ipaddress
from enum import IntEnum
from typing import Any

import numpy as np

from sensor.features.behaviour import BEHAVIOUR_FEATURES
from sensor.features.kdd import KDD_FEATURES
from sensor.packet import ADDRESS

FEATURES = KDD_FEATURES + BEHAVIOUR_FEATURES
COLUMN = {feature.name: column for column, feature in enumerate(FEATURES)}


_PROTOCOL_NAMES = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 50: "ESP", 58: "IPv6-ICMP", 132: "SCTP"}


class ConnState(IntEnum):
    """Zeek's connection states. The first eleven are also KDD's flags, with the same numbers."""

    SF = 0
    S0 = 1
    S1 = 2
    S2 = 3
    S3 = 4
    REJ = 5
    RSTO = 6
    RSTR = 7
    RSTOS0 = 8
    SH = 9
    OTH = 10
    SHR = 11
    RSTRH = 12


RECORD = np.dtype(
    [
        ("id", "i8"),  # the same in every record of one connection
        ("time", "i8"),  # when the record was made, on a steady clock that goes on when packet times step back
        ("began", "i8"),  # the start on that clock
        ("start", "i8"),  # as the packets have it
        ("end", "i8"),
        ("src", ADDRESS),  # the originator
        ("dest", ADDRESS),
        ("orig_bytes", "i8"),  # exact, unlike src_bytes and dst_bytes
        ("resp_bytes", "i8"),
        ("orig_packets", "u4"),
        ("resp_packets", "u4"),
        ("slot", "u4"),  # at most max_connections, and this connection's alone from its first packet to its last record
        ("position", "u4"),  # how many of the packets that were tracked along with this batch came before the record
        ("payload_mark", "u4"),  # equal for unanswered datagrams that carry the same
        ("src_port", "u2"),  # for ICMP, the type
        ("dest_port", "u2"),  # for ICMP, the code
        ("vlan", "u2"),
        ("proto", "u1"),
        ("conn_state", "u1"),
        ("first", "?"),  # made a second after the start, or at the end if sooner; first records are in start order
        ("final", "?"),  # any other record is an interim one
        ("provisional", "?"),  # an early record of a working TCP connection: its S1, S2 or S3 is no error
        ("reversed", "?"),  # the responder is the one who acted: it spoke first, in vain, or it is given a shell
        ("is_answer", "?"),  # it began with a SYN-ACK, a reset, an ICMP reply or error, or UDP from a server's port
        ("known_peer", "?"),  # the one who acted has had a real TCP conversation before
        ("tunnelled", "?"),
        *((feature.name, "f4") for feature in FEATURES),
    ],
    align=True,
)


def feature_matrix(records: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The features of a batch as a float32 matrix, a column for each of `FEATURES`. It is a view, not a copy."""
    first = RECORD.fields[FEATURES[0].name][1] // 4  # type: ignore[index]
    return records.view(np.float32).reshape(len(records), RECORD.itemsize // 4)[:, first : first + len(FEATURES)]


def protocol_name(number: int) -> str:
    """As EVE spells it."""
    return _PROTOCOL_NAMES.get(number, str(number))


def address_text(high: int, low: int) -> str:
    """An address as people write it."""
    address = ipaddress.IPv6Address(int(high) << 64 | int(low))
    return str(address.ipv4_mapped or address)
