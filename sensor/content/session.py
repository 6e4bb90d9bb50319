"""What is remembered of a connection's payload, and how a rule changes it."""

import numpy as np

from sensor.content.automaton import EFFECTS, LINE_START, NONE, VALUE
from sensor.content.rule import Action, Flag, Mode
from sensor.jit import Row, kernel

SIDE = np.dtype(
    [
        ("number", "i8"),  # the one being read
        ("body", "i8"),  # bytes of an HTTP body that are still to come
        ("flags", "i4"),
        ("read", "i4"),  # bytes, towards the mode's limit
        ("next_seq", "u4"),
        ("junk", "i4"),  # bytes that are not text
        ("state", "u2"),
        ("mode", "u1"),
        ("screen", "u1"),
    ],
    align=True,
)
SSH = np.dtype(
    [
        ("asked_at", "i8"),
        ("round_trip", "i8"),
        *((f"{message}_size", "i4") for message in ("service", "accept", "refusal", "request", "reply")),
        ("reply_bytes", "i4"),
        *((name, "i2") for name in ("requests", "replies", "in_a_row", "small_requests", "refusals", "slow_refusals")),
        *((name, "?") for name in ("encrypted", "blind")),
    ],
    align=True,
)
SESSION = np.dtype(
    [
        ("connection", "i8"),
        ("finished", "?"),  # nothing more is read of either side
        ("client", SIDE),
        ("server", SIDE),
        ("values", "u2", len(VALUE)),
        ("octets", "u1"),  # of an FTP PORT command that equal the client's
        ("ssh", SSH),
    ],
    align=True,
)

LARGEST_FORM = 16384
REQUEST_FLAGS = int(Flag.UNFINISHED | Flag.OFFERING | Flag.FORM | Flag.CHUNKED)
_FORM, _CHUNKED = int(Flag.FORM), int(Flag.CHUNKED)
_OUTBOUND = VALUE["num_outbound_cmds"]
_DIGITS = np.zeros(256, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@kernel
def enter(side: Row, mode: int) -> None:
    """Go on in another mode, at the start of a line."""
    side.mode = mode
    side.state = LINE_START[mode]


@kernel
def count(session: Row, value: int) -> None:
    session.values[value] += session.values[value] < 0xFFFF


@kernel
def end_body(side: Row, last: bool) -> None:
    if last or not side.flags & _CHUNKED:
        side.flags &= ~REQUEST_FLAGS
        enter(side, Mode.REQUEST.value)
    else:
        enter(side, Mode.CHUNK_SIZE.value)


@kernel
def _start_body(side: Row) -> None:
    side.body, side.number = side.number, 0
    if side.body == 0:
        end_body(side, np.bool_(True))  # type: ignore[arg-type]
    else:
        enter(side, Mode.FORM.value if side.flags & _FORM and side.body <= LARGEST_FORM else Mode.BODY.value)


@kernel
def _compare_octet(session: Row, side: Row, sender: int) -> None:
    """An FTP client that names another address than its own has the server connect to a third host."""
    if session.octets < 4:
        same = side.number == np.int64(sender) >> 8 * (3 - session.octets) & 255
        session.octets = session.octets + 1 if same else 4
        if not same:
            count(session, _OUTBOUND)
    side.number = 0


@kernel
def apply(session: Row, side: Row, peer: Row, rule: int, byte: int, sender: int) -> bool:
    """Apply a rule that matched up to this byte, if the side's flags allow it."""
    effect = EFFECTS[rule]
    if side.flags & effect.unless or (effect.needs and not side.flags & effect.needs):
        return False
    side.flags = side.flags & ~effect.clears | effect.sets
    peer.flags = peer.flags & ~effect.retracts | effect.tells
    counts, value = np.int64(effect.counts), 0
    while counts:
        if counts & 1:
            count(session, value)
        counts, value = counts >> 1, value + 1
    if effect.peer != NONE:
        enter(peer, effect.peer)
    if effect.mode != NONE:
        side.mode = effect.mode
        side.state = LINE_START[effect.mode] if byte == ord("\n") else effect.mode

    if effect.action == Action.RESET:
        side.number = session.octets = 0
    elif effect.action == Action.DECIMAL or effect.action == Action.HEXADECIMAL:
        side.number = min(side.number * (10 if effect.action == Action.DECIMAL else 16) + _DIGITS[byte], 1 << 50)
    elif effect.action == Action.BODY:
        _start_body(side)
    elif effect.action == Action.OCTET:
        _compare_octet(session, side, sender)
    return True
