"""Find the IP and transport headers of a whole capture, and rewrite addresses and ports."""

from functools import cached_property
from ipaddress import IPv6Address, ip_address

import numpy as np

HOP_BY_HOP, ICMP, TCP, UDP, FRAGMENT6, ICMP6 = 0, 1, 6, 17, 44, 58
IPV4, IPV6, VLAN = 0x0800, 0x86DD, 0x8100
EPHEMERAL = range(32768, 61000)
MAPPED = bytes(10) + b"\xff\xff"  # IPv4 addresses are held in their IPv6-mapped form


def address_words(addresses):
    packed = b"".join((MAPPED + ip_address(each).packed)[-16:] for each in addresses)
    return np.frombuffer(packed, ">u2").reshape(-1, 8).astype(np.int64)


def _word(data, at):
    return data.take(at, mode="clip").astype(np.int64) << 8 | data.take(at + 1, mode="clip")


class Layer:
    """One IP header and what follows it, in each packet where `present` holds."""

    def __init__(self, data, start, end, present):
        self.start, self.end = start, end
        first = _word(data, start) >> 8
        self.v4 = present & (first >> 4 == 4) & (start + 20 <= end)
        self.v6 = present & (first >> 4 == 6) & (start + 40 <= end)
        self.present = self.v4 | self.v6
        next_header = np.where(self.v6, _word(data, start + 6) >> 8, _word(data, start + 8) & 255)
        fragment6 = self.v6 & (next_header == FRAGMENT6)
        self.protocol = np.where(fragment6, _word(data, start + 40) >> 8, next_header)
        self.transport = start + np.where(self.v6, 40 + 8 * fragment6, (first & 15) * 4)
        offset4, offset6 = _word(data, start + 6) & 0x1FFF, _word(data, start + 42) >> 3
        self.later_fragment = (self.v4 & (offset4 > 0)) | (fragment6 & (offset6 > 0))
        self.has_transport = self.present & ~self.later_fragment & (self.transport + 8 <= end)
        self.has_ports = self.has_transport & np.isin(self.protocol, (TCP, UDP))
        self.ports = np.stack([_word(data, self.transport + at) for at in (0, 2)]) * self.has_ports
        # Shape (2 ends, packets, 8 words); an IPv4 address fills the last two words.
        ends = np.where(self.v6, [[8], [24]], [[0], [4]]) + start
        self.address_at = ends[..., None] + np.arange(0, 16, 2)
        self.addresses = _word(data, self.address_at)
        self.addresses[:, ~self.v6, :6] = np.frombuffer(MAPPED, ">u2")

    def rewrite(self, data, addresses, ports, payload_change=0):
        """Store new addresses and ports, mend the checksums, and return the change in word sum."""
        moved = (addresses - self.addresses).sum(axis=(0, 2)) * self.present
        for rows, words in ((self.v4, slice(6, 8)), (self.v6, slice(8))):
            _store(data, self.address_at[:, rows, words], addresses[:, rows, words])
        rows = self.has_ports
        _store(data, self.transport[rows] + [[0], [2]], ports[:, rows])
        inside = (ports - self.ports).sum(axis=0) * rows + payload_change

        at = self.transport + np.select([self.protocol == TCP, self.protocol == UDP], [16, 6], 2)
        summed = self.has_transport & np.isin(self.protocol, (ICMP, TCP, UDP, ICMP6))
        summed &= (at + 2 <= self.end) & ((self.protocol != UDP) | (_word(data, at) != 0))
        covered = inside + moved * (self.protocol != ICMP)  # ICMPv4 has no pseudo-header
        zero = np.where(self.protocol[summed] == UDP, 0xFFFF, 0)  # to UDP, 0 means no checksum
        mended = _mend(data, at, summed, covered, zero)
        mended += _mend(data, self.start + 10, self.v4, moved)
        return moved + inside + mended


def _store(data, at, words):
    data[at], data[at + 1] = words >> 8, words & 255


def _mend(data, at, rows, change, zero=0):
    """Update checksums incrementally (RFC 1624) and return how much each one changed."""
    old, difference = _word(data, at[rows]), np.zeros(len(rows), np.int64)
    new = (old - change[rows]) % 0xFFFF
    _store(data, at[rows], np.where(new == 0, zero, new))
    difference[rows] = new - old
    return difference


class Headers:
    """Who talks to whom in a capture. An ICMP error belongs to the connection that it quotes."""

    def __init__(self, capture):
        self.capture = capture
        data, offset = capture.data, capture.packets["offset"]
        end = offset + capture.packets["kept"]
        start = offset + np.where(_word(data, offset + 12) == VLAN, 18, 14)
        self.outer = outer = Layer(data, start, end, np.isin(_word(data, start - 2), (IPV4, IPV6)))
        icmp_type = np.where(outer.has_transport, _word(data, outer.transport) >> 8, -1)
        icmp4, icmp6 = (np.where(outer.protocol == p, icmp_type, -1) for p in (ICMP, ICMP6))
        error = np.isin(icmp4, (3, 11)) | np.isin(icmp6, (1, 2, 3, 4))
        self.quoted = Layer(data, outer.transport + 8, end, error)
        self.is_query = np.isin(icmp4, (0, 8, 13, 14, 17, 18)) | np.isin(icmp6, (128, 129))
        # ARP, neighbour discovery and multicast listener reports are about the cable.
        self.is_traffic = outer.present & (icmp6 < 130) & ~(outer.v6 & (outer.protocol == HOP_BY_HOP))

        seen = np.stack([layer.addresses * layer.present[:, None] for layer in self.layers])
        keys = np.ascontiguousarray(seen.astype(">u2")).view("V16").ravel()
        distinct, numbers = np.unique(keys, return_inverse=True)
        self.hosts = [str(a.ipv4_mapped or a) for a in map(IPv6Address, distinct.tolist())]
        self.numbers = numbers.reshape(2, 2, -1)  # layer, end, packet
        self.source, self.destination = self.numbers[0]

    @property
    def layers(self):
        return self.outer, self.quoted

    @cached_property
    def _connections(self):
        outer, error = self.outer, self.quoted.present
        query_id = _word(self.capture.data, outer.transport + 4) * self.is_query
        ports = np.where(error, self.quoted.ports, outer.ports + query_id)
        ends = np.sort(np.where(error, self.numbers[1], self.numbers[0]) << 16 | ports, axis=0)
        protocol = np.where(error, self.quoted.protocol, outer.protocol)
        keys = np.ascontiguousarray(np.stack([ends[0] << 8 | protocol, ends[1]], axis=1))
        _, first, which = np.unique(keys.view("V16").ravel(), True, True)
        return np.sort(first), np.argsort(np.argsort(first))[which]

    @property
    def openers(self):
        """The first packet of each connection, in order."""
        return self._connections[0]

    @property
    def connection(self):
        """Each packet's index into `openers`."""
        return self._connections[1]

    @cached_property
    def from_opener(self):
        return self.source == self.source[self.openers][self.connection]

    def remapped(self, words, port_shift=0):
        """A copy with `hosts` renamed to rows of `words` and clients' ephemeral ports rotated."""
        data = self.capture.data.copy()
        client_port = self.outer.ports[0][self.openers][self.connection]
        rotated = EPHEMERAL.start + (client_port - EPHEMERAL.start + port_shift) % len(EPHEMERAL)
        ephemeral = (client_port >= EPHEMERAL.start) & (client_port < EPHEMERAL.stop)
        change = 0
        for layer, numbers in zip(self.layers[::-1], self.numbers[::-1], strict=True):
            if layer.present.any():
                ports = np.where(ephemeral & (layer.ports == client_port), rotated, layer.ports)
                change = layer.rewrite(data, words[numbers], ports, change)
        return type(self.capture)(data, self.capture.packets)

    def renamed(self, names):
        return self.remapped(address_words(names.get(host, host) for host in self.hosts))
