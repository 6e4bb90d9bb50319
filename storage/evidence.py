"""The packets of incidents. They are in a table of their own, which nothing that is published reads."""

from msgspec import msgpack

from bus.evidence import Packet
from storage.database import Database

_packets = msgpack.Decoder(list[Packet])


def store_packets(database: Database, alert_id: int, revision: int, packets: list[Packet], now: float) -> None:
    """A revision's packets are kept once, however often it arrives."""
    if packets:
        row = alert_id, revision, now, msgpack.encode(packets)
        database.execute("INSERT OR IGNORE INTO evidence VALUES (?, ?, ?, ?)", row)


def packets_of(database: Database, alert_id: int) -> list[Packet]:
    """An alert's packets, in order of time."""
    bodies = database.execute("SELECT body FROM evidence WHERE alert = ?", (alert_id,))
    packets = {
        (packet.time, packet.connection, packet.ordinal): packet for (b,) in bodies for packet in _packets.decode(b)
    }
    return [packets[key] for key in sorted(packets)]
