"""Packets written as dialogues, for tests of what the sensor and the detector make of them."""

import socket
import struct
from dataclasses import dataclass, replace

from sensor.record import ConnState, address_text
from tests.sensor.replaying import sense

CLIENT, SERVER = "198.51.100.7", "192.0.2.10"
EPOCH = 1_700_000_000
_FLAGS = {"F": 1, "S": 2, "R": 4, "P": 8, "A": 16, "U": 32}


@dataclass(frozen=True)
class Packet:
    time: float
    src: str
    dest: str
    proto: int
    body: bytes
    vlan: int = 0
    ttl: int = 64

    def datagram(self):
        if ":" in self.src:
            addresses = b"".join(socket.inet_pton(socket.AF_INET6, end) for end in (self.src, self.dest))
            return struct.pack("!IHBB", 6 << 28, len(self.body), self.proto, self.ttl) + addresses + self.body
        header = struct.pack("!BxHHxxBBxx", 0x45, 20 + len(self.body), 1, self.ttl, self.proto)
        return header + socket.inet_aton(self.src) + socket.inet_aton(self.dest) + self.body

    def frame(self):
        tag = struct.pack("!HH", 0x8100, self.vlan) if self.vlan else b""
        kind = struct.pack("!H", 0x86DD if ":" in self.src else 0x0800)
        return (bytes(12) + tag + kind + self.datagram()).ljust(60, b"\0")


def tcp(time, flags, src=CLIENT, dest=SERVER, sport=40000, dport=80, seq=1000, ack=0, data=b"", window=1000):
    bits = sum(_FLAGS[flag] for flag in flags)
    header = struct.pack("!HHIIBBH4x", sport, dport, seq % 2**32, ack % 2**32, 0x50, bits, window)
    return Packet(time, src, dest, 6, header + data)


def udp(time, src=CLIENT, dest=SERVER, sport=40000, dport=53, data=b"query"):
    return Packet(time, src, dest, 17, struct.pack("!HHHxx", sport, dport, 8 + len(data)) + data)


def icmp(time, kind, code=0, src=CLIENT, dest=SERVER, number=1, data=bytes(56)):
    return Packet(time, src, dest, 1, struct.pack("!BBxxI", kind, code, number) + data)


class Talk:
    """A TCP connection that keeps its own sequence numbers and time."""

    def __init__(self, time=0.0, client=CLIENT, server=SERVER, sport=40000, dport=80, isn=1000):
        self.time, self.packets = time, []
        self.ends, self.seq = [(client, sport), (server, dport)], [isn, isn * 7 + 5]

    def client(self, flags="A", data=b"", **more):
        return self._send(0, flags, data, more)

    def server(self, flags="A", data=b"", **more):
        return self._send(1, flags, data, more)

    def open(self):
        return self.client("S").server("SA").client()

    def close(self):
        return self.client("FA").server("FA").client()

    def wait(self, seconds):
        self.time += seconds
        return self

    def _send(self, side, flags, data, more):
        (src, sport), (dest, dport) = self.ends[side], self.ends[1 - side]
        numbers = {"seq": self.seq[side], "ack": self.seq[1 - side] * ("A" in flags)} | more
        self.packets.append(tcp(self.time, flags, src, dest, sport, dport, data=data, **numbers))
        if "seq" not in more:
            self.seq[side] += len(data) + ("S" in flags) + ("F" in flags)
        return self.wait(0.01)


def in_order(*parts):
    return sorted((packet for part in parts for packet in part), key=lambda packet: packet.time)


def doubled(packets):
    return in_order(packets, [replace(packet, time=packet.time + 0.0004, vlan=9, ttl=63) for packet in packets])


def write(path, packets):
    with open(path, "wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))
        for packet in packets:
            frame, stamp = packet.frame(), divmod(round((EPOCH + packet.time) * 1e6), 10**6)
            file.write(struct.pack("<IIII", *stamp, len(frame), len(frame)) + frame)
    return path


def finals(folder, packets, **settings):
    records, _ = sense(write(folder / "test.pcap", packets), **settings)
    return records[records["final"]]


def summary(records):
    """Originator, state and bytes of each record."""
    return [
        (address_text(*row["src"]), ConnState(row["conn_state"]).name, row["orig_bytes"], row["resp_bytes"])
        for row in records
    ]
