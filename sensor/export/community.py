"""Community ID, version 1: the flow hash that Zeek, Suricata and Wireshark share.

Its input fits one block of SHA-1, which is written out here because a call to hashlib for each record would cost as
much as all the rest of an export.
"""

import numpy as np

from sensor.export.text import is_ipv4, put
from sensor.jit import Array, Row, kernel
from sensor.packet import ICMP, ICMPV6, SCTP, TCP, UDP

WORK_WORDS = 80
_BASE64 = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
_INITIAL = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
_WORD = 0xFFFFFFFF
_ONE_WAY = -1


def _counterparts(pairs: dict[int, int]) -> Array:
    table = np.full(256, _ONE_WAY)
    table[[*pairs, *pairs.values()]] = [*pairs.values(), *pairs]
    return table


_COUNTERPART = _counterparts({8: 0, 13: 14, 15: 16, 10: 9, 17: 18})
_COUNTERPART_V6 = _counterparts({128: 129, 133: 134, 135: 136, 130: 131, 139: 140, 144: 145})


@kernel
def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> 32 - bits) & _WORD


@kernel
def _sha1(words: Array) -> None:
    """Hash the padded block in the first 16 words, leaving the digest in the first five."""
    a, b, c, d, e = _INITIAL
    for step in range(WORK_WORDS):
        if step >= 16:
            words[step] = _rotate(words[step - 3] ^ words[step - 8] ^ words[step - 14] ^ words[step - 16], 1)
        if step < 20:
            mixed = (d ^ b & (c ^ d)) + 0x5A827999
        elif 40 <= step < 60:
            mixed = (b & c | d & (b | c)) + 0x8F1BBCDC
        else:
            mixed = (b ^ c ^ d) + (0x6ED9EBA1 if step < 40 else 0xCA62C1D6)
        a, b, c, d, e = (_rotate(a, 5) + mixed + e + words[step]) & _WORD, a, _rotate(b, 30), c, d
    for index, word in enumerate((a, b, c, d, e)):
        words[index] = (word + _INITIAL[index]) & _WORD


@kernel
def _append(words: Array, length: int, value: int, halves: int) -> int:
    """Add the low 16-bit halves of a value to a message of `length` halves."""
    for shift in range(16 * halves - 16, -1, -16):
        words[length >> 1] |= (value >> shift & 0xFFFF) << 16 * (~length & 1)
        length += 1
    return length


@kernel
def _order(record: Row) -> tuple[bool, int]:
    """Whether the source comes first, and the two ports as one number."""
    src, dest, src_port, dest_port = record.src, record.dest, np.int64(record.src_port), np.int64(record.dest_port)
    if record.proto in (ICMP, ICMPV6):
        counterpart = _COUNTERPART[src_port & 255] if record.proto == ICMP else _COUNTERPART_V6[src_port & 255]
        if counterpart == _ONE_WAY:
            return True, src_port << 16 | dest_port  # type: ignore[return-value]
        dest_port = counterpart
    if (src.high, src.low, src_port) <= (dest.high, dest.low, dest_port):
        return True, src_port << 16 | dest_port  # type: ignore[return-value]
    return False, dest_port << 16 | src_port  # type: ignore[return-value]


@kernel
def put_community_id(out: Array, at: int, record: Row, words: Array) -> int:
    """`words` is room for WORK_WORDS numbers."""
    forward, ports = _order(record)
    short = is_ipv4(np.int64(record.src.high), np.int64(record.src.low))  # type: ignore[arg-type]
    for index in range(16):
        words[index] = 0
    length, proto = 1, np.int64(record.proto)  # the seed is 0
    for is_source in (forward, not forward):
        address = record.src if is_source else record.dest
        length = _append(words, length, np.int64(address.high), 0 if short else 4)  # type: ignore[arg-type]
        length = _append(words, length, np.int64(address.low), 2 if short else 4)  # type: ignore[arg-type]
    length = _append(words, length, proto << 8, 1)  # type: ignore[arg-type]
    has_ports = proto in (TCP, UDP, SCTP, ICMP, ICMPV6)
    length = _append(words, length, ports, 2 if has_ports else 0)
    _append(words, length, 0x8000, 1)
    words[15] = 16 * length
    _sha1(words)

    words[5] = 0
    at = put(out, put(out, at, ord("1")), ord(":"))
    for bit in range(0, 160, 6):
        pair = words[bit >> 5] << 32 | words[(bit >> 5) + 1]
        at = put(out, at, _BASE64[pair >> 58 - (bit & 31) & 63])
    return put(out, at, ord("="))
