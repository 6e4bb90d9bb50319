"""An open incident, and how its suspect's row becomes a report."""

import hashlib
from dataclasses import dataclass, field

from bus.incident import Connection, Incident, Reason
from config.costs import CostMatrix
from detector.incidents.reasons import reasons_for
from detector.incidents.suspects import is_clear
from detector.kinds import CATEGORIES, KINDS
from detector.models import Model
from detector.models.verdicts import class_shares
from sensor.jit import Array, Row
from sensor.packet import SCTP, SECOND, TCP, UDP
from sensor.record import FEATURES, ConnState, address_text, feature_matrix, protocol_name

MAX_EXAMPLES = 24

GOT_IN = Reason("a login then succeeded", "login_success", "yes")


@dataclass
class Case:
    suspect: Row
    key: str = ""
    raised: float = 0
    revision: int = 0
    records_reported: int = 0
    peak_evidence: float = 0
    explained: bytes = b""
    """The witness that `reasons` were worked out for."""
    reasons: list[Reason] = field(default_factory=list)
    examples: dict[int, Connection] = field(default_factory=dict)

    def add_examples(self, records: Array) -> None:
        for record, features in zip(records, feature_matrix(records).tolist(), strict=True):
            if len(self.examples) < MAX_EXAMPLES or record["id"] in self.examples:
                self.examples[int(record["id"])] = _connection(record, features)


@dataclass(frozen=True)
class Reporter:
    sensor: str
    model: Model
    matrix: CostMatrix
    base_rate: float

    def report(self, case: Case, time: float, closed: bool) -> Incident:
        """The next revision of an incident."""
        suspect = case.suspect[0]
        label = self.model.labels[suspect["label"]]
        kind = KINDS[label]
        category, severity = CATEGORIES[kind.attack_class]
        host = None if suspect["merged"] else address_text(*suspect["host"])
        other = address_text(*suspect["other"]) if _agreed(suspect, "other") else None
        src_ip, dest_ip = (other, host) if kind.per_target else (host, other)
        proto = int(suspect["proto"]) if _agreed(suspect, "proto") else None
        # A flood that is forged in a client's name makes that client's own requests look like a flood too.
        can_be_proven = src_ip is not None and (kind.needs_handshake or not kind.per_target)
        if not case.key:
            family = self.model.name.partition("+")[0]  # what a site has learned makes no new incident of an old one
            identity = f"{self.sensor} {family} {kind.attack_class} {host} {suspect['first_seen']}"
            case.key, case.raised = hashlib.sha256(identity.encode()).hexdigest()[:24], time
        case.revision, case.records_reported = case.revision + 1, int(suspect["records"])
        case.peak_evidence = max(case.peak_evidence, float(suspect["evidence"]))
        probability = 1 - 1 / (1 + self.base_rate * case.peak_evidence ** (1 / self.model.evidence_power))
        cost_of_miss = float(class_shares((label,))[0] @ [row[0] for row in self.matrix])
        if (witness := case.suspect["witness"].copy()).tobytes() != case.explained:
            case.explained, case.reasons = witness.tobytes(), reasons_for(self.model, witness, int(suspect["label"]))
        return Incident(
            key=case.key,
            revision=case.revision,
            state="closed" if closed else "open",
            sensor=self.sensor,
            time=time,
            raised=case.raised,
            first_seen=int(suspect["first_seen"]) / SECOND,
            last_seen=int(suspect["last_seen"]) / SECOND,
            attack_class=kind.attack_class,
            kind=label,
            signature=kind.signature,
            signature_id=kind.signature_id,
            category=category,
            technique=kind.technique,
            severity=1 if suspect["got_in"] else severity,
            src_ip=src_ip,
            dest_ip=dest_ip,
            dest_port=int(suspect["service"]) if proto in (TCP, UDP, SCTP) and _agreed(suspect, "service") else None,
            proto=None if proto is None else protocol_name(proto),
            connections=int(suspect["connections"]),
            source_proven=bool(suspect["proven"]) and can_be_proven,
            source_is_peer=bool(suspect["was_peer"]),
            source_only_answered=bool(suspect["only_answered"]),
            probability=round(probability, 4),
            cost_if_ignored=round(probability * cost_of_miss, 4),
            model=self.model.name,
            reasons=case.reasons + [GOT_IN] * bool(suspect["got_in"]),
            examples=list(case.examples.values()),
        )


def _agreed(suspect: Row, name: str) -> bool:
    return is_clear(suspect, suspect[f"{name}_votes"])


def _connection(record: Row, features: list[float]) -> Connection:
    return Connection(
        id=int(record["id"]),
        start=int(record["start"]) / SECOND,
        duration=int(record["end"] - record["start"]) / SECOND,
        src_ip=address_text(*record["src"]),
        src_port=int(record["src_port"]),
        dest_ip=address_text(*record["dest"]),
        dest_port=int(record["dest_port"]),
        proto=protocol_name(int(record["proto"])),
        conn_state=ConnState(record["conn_state"]).name,
        orig_bytes=int(record["orig_bytes"]),
        resp_bytes=int(record["resp_bytes"]),
        features={feature.name: round(value, 4) for feature, value in zip(FEATURES, features, strict=True) if value},
    )
