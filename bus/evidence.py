"""A packet that is kept as evidence. It can hold a password, so it is no part of an incident, which is published."""

from msgspec import Struct


class Packet(Struct, frozen=True, array_like=True):
    connection: int
    """The id of one of its incident's examples."""
    time: int
    """In nanoseconds since the epoch."""
    ordinal: int
    """0 for the first packet of its connection."""
    length: int
    """On the wire; `frame` may be shorter."""
    link_type: int
    payload_start: int
    tcp_flags: int
    from_originator: bool
    frame: bytes

    @property
    def payload(self) -> bytes:
        return self.frame[self.payload_start :]
