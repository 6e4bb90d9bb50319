"""Ethernet frames built from nothing, for traffic that must never be sent."""

import struct
from ipaddress import ip_address

from tests.lab.captures.headers import FRAGMENT6, ICMP, ICMP6, IPV4, IPV6, TCP, UDP

SYN, RST, ACK = 0x02, 0x04, 0x10
MACS = bytes.fromhex("020000000001020000000002")
SYN_OPTIONS = bytes.fromhex("020405b40402080a0001e2400000000001030307")
MSS_OPTION = SYN_OPTIONS[:4]


def _checksum(data):
    return struct.pack("!H", -int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF)


class Route:
    """Builds the packets that go from one address to another."""

    def __init__(self, source, destination, rng):
        self.source, self.destination, self.rng = source, destination, rng
        self.addresses = ip_address(source).packed + ip_address(destination).packed
        self.v6 = len(self.addresses) == 32
        self.icmp = ICMP6 if self.v6 else ICMP
        self.ttl = rng.choice([64, 128, 255]) - rng.randrange(20)

    def back(self):
        return Route(self.destination, self.source, self.rng)

    def _summed(self, protocol, segment, at):
        pseudo = self.addresses + struct.pack("!HH", protocol, len(segment) & 0xFFFF)
        checksum = _checksum(segment if protocol == ICMP else pseudo + segment)
        if protocol == UDP and not any(checksum):
            checksum = b"\xff\xff"
        return protocol, segment[:at] + checksum + segment[at + 2 :]

    def tcp(self, ports, flags, seq, ack=0, window=64240, options=b"", payload=b""):
        words = (5 + len(options) // 4) << 4
        header = struct.pack("!HHIIBBH4x", *ports, seq % 2**32, ack % 2**32, words, flags, window)
        return self._summed(TCP, header + options + payload, 16)

    def udp(self, ports, payload):
        return self._summed(UDP, struct.pack("!HHH2x", *ports, 8 + len(payload)) + payload, 6)

    def echo(self, payload):
        header = struct.pack("!B3xHH", 128 if self.v6 else 8, self.rng.getrandbits(16), 1)
        return self._summed(self.icmp, header + payload, 2)

    def port_unreachable(self, frame):
        header = struct.pack("!BB6x", *((1, 4) if self.v6 else (3, 3)))
        return self._summed(self.icmp, header + frame[14:562], 2)

    def frame(self, message, fragment=None):
        """Wrap a protocol and its bytes. `fragment` is (identifier, byte offset, more follow)."""
        protocol, payload = message
        ident, offset, more = fragment or (self.rng.getrandbits(16), 0, False)
        if self.v6:
            if fragment:
                payload = struct.pack("!BxHI", protocol, offset | more, ident) + payload
                protocol = FRAGMENT6
            header = struct.pack("!HIHBB", IPV6, 6 << 28, len(payload), protocol, self.ttl)
            return MACS + header + self.addresses + payload
        fields = (20 + len(payload), ident, more << 13 | offset // 8, self.ttl, protocol)
        header = struct.pack("!BxHHHBB", 0x45, *fields)
        header += _checksum(header + self.addresses) + self.addresses
        return MACS + struct.pack("!H", IPV4) + header + payload

    def frames(self, message, step=1448):
        """One frame, or correct fragments when the message does not fit."""
        protocol, payload = message
        if len(payload) <= step:
            return [self.frame(message)]
        ident = self.rng.getrandbits(16)
        return [
            self.frame((protocol, payload[at : at + step]), (ident, at, at + step < len(payload)))
            for at in range(0, len(payload), step)
        ]
