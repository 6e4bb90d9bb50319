"""What is known against one host for one class of attack.

Each connection whose verdict is an attack adds to the evidence, which fades with time.
"""

import numpy as np

from detector.kinds import KINDS
from sensor.connections.identity import copy_address, same_address
from sensor.hosts.roles import actor_of, target_of, target_port
from sensor.jit import Row, kernel
from sensor.packet import ADDRESS
from sensor.record import RECORD, ConnState
from sensor.recycling import RECYCLED

CLEAR_MAJORITY = 0.8
"""A lead as a share of the votes: nine in ten agree."""

MAX_VOTES = 1e6

SUSPECT = np.dtype(
    [
        *RECYCLED,  # pinned while its incident is open
        ("proven", "?"),
        ("was_peer", "?"),
        ("only_answered", "?"),
        ("got_in", "?"),
        ("passed_over", "?"),  # an anomaly that was not raised; it does not ask again
        ("merged", "?"),  # it stands for all hosts that came when too many incidents were open
        ("serial", "i8"),
        ("alert_class", "i8"),
        ("host", ADDRESS),
        ("evidence", "f8"),
        ("updated", "i8"),  # on the steady clock
        ("first_seen", "i8"),
        ("last_seen", "i8"),
        ("records", "i8"),
        ("connections", "i8"),
        # The other end and the service by majority vote: a record that agrees adds to the lead, any other takes.
        ("votes", "i8"),
        ("other", ADDRESS),
        ("other_votes", "i8"),
        ("service", "i8"),
        ("service_votes", "i8"),
        ("proto", "i8"),
        ("proto_votes", "i8"),
        ("label", "i8"),
        ("label_weights", "f8", (len(KINDS) + 1,)),
        ("witness_odds", "f8"),
        ("witness", RECORD),  # the latest of the most telling records; reasons come from it
    ],
    align=True,
)


@kernel
def start_case(suspect: Row, record: Row, label: Row, serial: int) -> None:
    suspect.serial, suspect.alert_class = serial, label.alert_class
    copy_address(suspect.host, target_of(record) if label.per_target else actor_of(record))
    suspect.first_seen = suspect.last_seen = record.start
    suspect.updated, suspect.was_peer = record.time, record.known_peer
    suspect.proven = suspect.got_in = suspect.passed_over = False
    suspect.only_answered = True
    suspect.evidence = suspect.witness_odds = 0
    suspect.records = suspect.connections = suspect.votes = 0
    suspect.other_votes = suspect.service_votes = suspect.proto_votes = 0
    for index in range(len(suspect.label_weights)):
        suspect.label_weights[index] = 0


@kernel
def add_evidence(suspect: Row, record: Row, label: Row, odds: float) -> None:
    if record.time != suspect.updated:
        suspect.evidence *= np.exp((suspect.updated - record.time) / label.quiet)
    suspect.evidence += odds**label.power
    suspect.updated = record.time
    suspect.first_seen, suspect.last_seen = min(suspect.first_seen, record.start), max(suspect.last_seen, record.end)
    suspect.records += 1
    other = actor_of(record) if label.per_target else target_of(record)
    # A flooded host's own clients are judged along with the flood, so each record votes by its part in the load.
    weight = 1 + np.int64(min(record.futile_rate + record.copy_rate + record.stalled_1m, MAX_VOTES) * label.per_target)
    suspect.votes += weight
    suspect.other_votes += weight if same_address(suspect.other, other) else -weight
    if suspect.other_votes < 0:
        copy_address(suspect.other, other)
        suspect.other_votes = -suspect.other_votes
        if label.per_target:
            suspect.proven, suspect.was_peer, suspect.only_answered = False, record.known_peer, True
    by_suspected_source = same_address(suspect.other, other) or not label.per_target
    if by_suspected_source:
        suspect.only_answered &= record.is_answer
    suspect.service, suspect.service_votes = vote(suspect.service, suspect.service_votes, target_port(record), weight)
    suspect.proto, suspect.proto_votes = vote(suspect.proto, suspect.proto_votes, np.int64(record.proto), weight)
    if record.handshake and (label.trust_tunnels or not record.tunnelled) and by_suspected_source:
        # Forged probes in a client's name must not be proven by that client's own, real connections.
        # A connect scan resets each connection unused. A client may be slow to speak, or close one in good order.
        is_knock = record.conn_state == ConnState.RSTO and record.src_bytes == 0
        suspect.proven |= label.needs_handshake or (is_knock and not suspect.was_peer)


@kernel
def vote(leader: int, lead: int, choice: int, weight: int) -> tuple[int, int]:
    lead += weight if choice == leader else -weight
    return (leader, lead) if lead >= 0 else (choice, -lead)


@kernel
def is_clear(suspect: Row, lead: int) -> bool:
    return lead >= CLEAR_MAJORITY * suspect.votes


@kernel
def take_label(suspect: Row, label: int, odds: float) -> bool:
    """Name the incident after the label with the most evidence. True if this record is its best witness so far."""
    suspect.label_weights[label] += odds
    if suspect.label_weights[label] > suspect.label_weights[suspect.label]:
        suspect.label, suspect.witness_odds = label, 0
    if label != suspect.label or odds < suspect.witness_odds / 2:  # a later one has the larger counts
        return False
    suspect.witness_odds = max(suspect.witness_odds, odds)
    return True
