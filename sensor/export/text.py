"""Kernels that write values as text. Each takes a buffer and a position in it, and gives the position after."""

import numpy as np

from sensor.jit import Array, kernel
from sensor.packet import IPV4_MAPPED, SECOND

LONGEST_VALUE = 48
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


@kernel
def put(out: Array, at: int, character: int) -> int:
    out[np.uint64(at)] = character
    return at + 1


@kernel
def put_bytes(out: Array, at: int, source: Array, start: int, end: int) -> int:
    for index in range(start, end):
        at = put(out, at, source[np.uint64(index)])
    return at


@kernel
def put_digits(out: Array, at: int, number: int, width: int) -> int:
    """The last `width` digits of a number that is not negative."""
    rest = np.uint64(number)
    for index in range(at + width - 1, at - 1, -1):
        out[np.uint64(index)] = np.uint64(ord("0")) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return at + width


@kernel
def put_whole(out: Array, at: int, number: int) -> int:
    if number < 10:
        return put(out, at, ord("0") + max(number, 0))
    width, power = 2, 100
    while width < 18 and number >= power:
        width, power = width + 1, power * 10
    return put_digits(out, at, number, width)


@kernel
def put_hundredths(out: Array, at: int, value: float) -> int:
    hundredths = max(int(value * 100 + 0.5), 0)
    at = put(out, put_whole(out, at, hundredths // 100), ord("."))
    return put_digits(out, at, hundredths, 2)


@kernel
def put_time(out: Array, at: int, date: int, time: int) -> int:
    """As EVE has it: 2027-01-02T10:15:04.120000+0000. `date` is the number 20270102."""
    seconds = time // SECOND % 86400
    parts = (date // 10000, date // 100, date, seconds // 3600, seconds // 60 % 60, seconds % 60, time // 1000, 0)
    for index in range(len(parts)):
        at = put_digits(out, at, parts[index], _TIME_WIDTHS[index])
        at = put(out, at, _TIME_MARKS[index])
    return at - 1


_TIME_WIDTHS = np.array([4, 2, 2, 2, 2, 2, 6, 4])
_TIME_MARKS = np.frombuffer(b"--T::.+ ", np.uint8)


@kernel
def is_ipv4(high: int, low: int) -> bool:
    return high == 0 and low >> 32 == IPV4_MAPPED >> 32


@kernel
def _group(high: int, low: int, index: int) -> int:
    return (high if index < 4 else low) >> 16 * (3 - index % 4) & 0xFFFF


@kernel
def _longest_zeros(high: int, low: int) -> tuple[int, int]:
    """The first of the longest runs of two or more zero groups, as a start and an end."""
    start = end = -1
    run = 0
    for index in range(8):
        run = run + 1 if _group(high, low, index) == 0 else 0
        if run > max(1, end - start):
            start, end = index + 1 - run, index + 1
    return start, end


@kernel
def put_address(out: Array, at: int, high: int, low: int) -> int:
    """IPv4 with dots, IPv6 as RFC 5952 has it."""
    if is_ipv4(high, low):
        for shift in range(24, -1, -8):
            at = put(out, put_whole(out, at, low >> shift & 255), ord("."))
        return at - 1
    start, end = _longest_zeros(high, low)
    for index in range(8):
        if index == start:
            at = put(out, put(out, at, ord(":")), ord(":"))
        elif not start < index < end:
            if index > 0 and index != end:
                at = put(out, at, ord(":"))
            group = _group(high, low, index)
            for shift in range(12, -1, -4):
                if group >> shift or shift == 0:
                    at = put(out, at, _HEX[group >> shift & 15])
    return at
