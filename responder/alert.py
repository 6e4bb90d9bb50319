"""The part of a published alert that the responder reads."""

from datetime import datetime
from typing import Self

from msgspec import Struct, json

from config.responder import Network, parse_network


class _Ours(Struct, rename={"attack_class": "class"}):
    id: int
    seq: int
    store: str
    attack_class: str
    state: str
    first_seen: str
    last_seen: str
    source_proven: bool
    source_is_peer: bool
    source_only_answered: bool
    replayed: bool
    mark: bool | None = None


class _Signature(Struct):
    signature: str


class _Event(Struct):
    host: str
    alert: _Signature
    weir: _Ours
    src_ip: str | None = None
    dest_ip: str | None = None


class Alert(Struct, frozen=True, kw_only=True):
    id: int
    seq: int
    store: str
    sensor: str
    attack_class: str
    signature: str
    source: Network | None
    victim: Network | None
    """Single addresses, or None where there are many."""
    first_seen: float
    last_seen: float
    proven: bool
    peer: bool
    only_answered: bool = False
    closed: bool = False
    replayed: bool = False
    marked_false: bool = False

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Raises ValueError if it is no alert."""
        event = json.decode(body, type=_Event)
        ours = event.weir
        source, victim = (parse_network(text) if text else None for text in (event.src_ip, event.dest_ip))
        if any(network and network.num_addresses > 1 for network in (source, victim)):
            raise ValueError("a network in place of an address")
        return cls(
            id=ours.id,
            seq=ours.seq,
            store=ours.store,
            sensor=event.host,
            attack_class=ours.attack_class,
            signature=event.alert.signature,
            source=source,
            victim=victim,
            first_seen=datetime.fromisoformat(ours.first_seen).timestamp(),
            last_seen=datetime.fromisoformat(ours.last_seen).timestamp(),
            proven=ours.source_proven,
            peer=ours.source_is_peer,
            only_answered=ours.source_only_answered,
            closed=ours.state == "closed",
            replayed=ours.replayed,
            marked_false=ours.mark is False,
        )
