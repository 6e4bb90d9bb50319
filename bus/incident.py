"""An incident, as the detector reports it to storage."""

from typing import Literal

from msgspec import Struct


class Reason(Struct, frozen=True):
    """One thing that weighed in the model's decision."""

    text: str
    feature: str
    value: str
    ordinary: str = ""
    """What 99% of ordinary connections in the model's training data stay within, if the value is beyond that."""


class Connection(Struct, frozen=True):
    """One of the connections behind an incident."""

    id: int
    start: float
    duration: float
    src_ip: str
    src_port: int
    dest_ip: str
    dest_port: int
    proto: str
    conn_state: str
    orig_bytes: int
    resp_bytes: int
    features: dict[str, float]
    """Those that are not zero. They become training data when the incident is marked."""


class Incident(Struct, frozen=True, kw_only=True):
    """The whole state of one attack. A later revision replaces an earlier one. Times are seconds since the epoch."""

    key: str
    """The same in every revision, and when the same packets are replayed."""
    revision: int
    state: Literal["open", "closed"]
    sensor: str
    time: float
    """When this revision was made, by the packets' clock."""
    raised: float
    first_seen: float
    last_seen: float
    attack_class: str
    kind: str
    signature: str
    signature_id: int
    category: str
    technique: str
    severity: int
    src_ip: str | None
    """None when the sources are many."""
    dest_ip: str | None
    dest_port: int | None
    proto: str | None
    connections: int
    source_proven: bool
    """The source completed a TCP handshake in this incident, so its address is not forged."""
    source_is_peer: bool
    """The source also had ordinary, completed connections before the incident."""
    source_only_answered: bool = False
    """All that it sent looked like answers, such as lone resets: it may be the victim of someone using our name."""
    probability: float
    cost_if_ignored: float
    model: str
    reasons: list[Reason]
    examples: list[Connection]
