"""Reads one segment of one side, in the way that its mode says."""

import numpy as np

from sensor.content.automaton import (
    AFTER_LOSS,
    FIRST_MATCH,
    FIRST_MESSAGE,
    HALTS,
    LIMIT,
    MATCHES,
    MESSAGE_BYTES,
    MESSAGES,
    NONE,
    READING,
    STEPS,
    SYMBOLS,
)
from sensor.content.rule import PAUSE, Flag, Mode, Reading
from sensor.content.screen import JUNK, SCREEN_STEPS, SHOWN
from sensor.content.session import REQUEST_FLAGS, apply, end_body, enter
from sensor.jit import Array, Row, checked_kernel, kernel

LONGEST_PROMPT = 1000
"""A longer segment ends where it is full, not where the sender stopped."""
SCREEN_BYTES, TYPED_SEGMENT = 1 << 15, 512
"""After that many bytes of a terminal, only segments as short as a command or its answer are read."""

_NEWLINE, _STRIDE = ord("\n"), 16
_PAUSE = SYMBOLS[ord(PAUSE)]
_INTERACTIVE = int(Flag.KEYBOARD | Flag.SCREEN)


@kernel
def _apply_matches(session: Row, side: Row, peer: Row, state: int, byte: int, sender: int) -> None:
    match = np.int64(FIRST_MATCH[state])
    while MATCHES[match] != NONE:
        apply(session, side, peer, np.int64(MATCHES[match]), byte, sender)  # type: ignore[arg-type]
        match += 1


@checked_kernel
def _starts_with(payload: Array, message: Row) -> bool:
    if len(payload) < message.size or (message.whole and len(payload) > message.size):
        return False
    at = 0
    while at < message.size and message.low[at] <= payload[at] <= message.high[at]:
        at += 1
    return bool(at == message.size)


@kernel
def _read_message(session: Row, side: Row, peer: Row, payload: Array) -> None:
    side.read += MESSAGE_BYTES * (side.mode > Mode.SERVER_OPENING)
    for index in range(FIRST_MESSAGE[side.mode], FIRST_MESSAGE[side.mode + 1]):
        message = MESSAGES[index]
        if _starts_with(payload, message) and apply(session, side, peer, np.int64(message.rule), _NEWLINE, 0):  # type: ignore[arg-type]
            return


@kernel
def _scan_screen(side: Row, payload: Array) -> tuple[int, int]:
    """Step through what is shown, up to a match. Gives the bytes used, and the last one shown."""
    state, screen, last = side.state, side.screen, 0
    used = 0
    for byte in payload:
        used += 1
        shown = SHOWN[screen, byte]
        if JUNK[screen, byte] and not side.flags & _INTERACTIVE:
            side.junk += 1
            if side.junk > 4 and 16 * side.junk > side.read + used:
                enter(side, Mode.IGNORED.value)
                return used, 0
        screen = SCREEN_STEPS[screen, byte]
        if shown:
            state, last = STEPS[state, SYMBOLS[shown]], np.int64(shown)  # type: ignore[assignment]
            if HALTS[state]:
                break
    side.state, side.screen = state, screen
    return used, last


@kernel
def _scan_text(side: Row, payload: Array) -> tuple[int, int]:
    """Step through bytes, up to a match or a dead end. Gives the bytes used, and the last one."""
    state, used, last = side.state, 0, 0
    for byte in payload:
        state, used, last = STEPS[state, SYMBOLS[byte]], used + 1, np.int64(byte)  # type: ignore[assignment]
        if HALTS[state]:
            break
    side.state = state
    return used, last


@kernel
def _before_newline(payload: Array) -> int:
    length = 0
    while length + _STRIDE <= len(payload):
        newlines = 0
        for offset in range(_STRIDE):  # compiled into one comparison of vectors
            newlines |= payload[np.uint64(length + offset)] == _NEWLINE
        if newlines:
            break
        length += _STRIDE
    while length < len(payload) and payload[np.uint64(length)] != _NEWLINE:
        length += 1
    return length


@kernel
def _advance(session: Row, side: Row, peer: Row, payload: Array, sender: int) -> tuple[int, int]:
    """Read up to the next match, and apply its rules. Gives the bytes used, and the last one that was looked at."""
    reading, at_dead_end = READING[side.mode], side.state == side.mode
    if reading == Reading.SEGMENT_STARTS and at_dead_end:
        return len(payload), 0
    skipped = _before_newline(payload) if reading == Reading.LINE_STARTS and at_dead_end else 0
    used, last = _scan_screen(side, payload) if reading == Reading.SCREEN else _scan_text(side, payload[skipped:])
    side.read += skipped + used
    if used and (last or reading != Reading.SCREEN):  # a state's rules apply only as it is entered
        _apply_matches(session, side, peer, np.int64(side.state), last, sender)  # type: ignore[arg-type]
    return skipped + used, last


@kernel
def lose(side: Row, length: int) -> None:
    """Pass over bytes that are not read."""
    if length <= side.body:
        side.body -= length
        if side.body == 0:
            end_body(side, np.bool_(False))  # type: ignore[arg-type]
    else:
        side.body = side.number = side.screen = 0
        side.flags &= ~REQUEST_FLAGS
        enter(side, AFTER_LOSS[side.mode])


@kernel
def read(session: Row, side: Row, peer: Row, payload: Array, sender: int) -> None:
    """`sender` is the low half of the address that the payload came from."""
    if READING[side.mode] == Reading.MESSAGES:
        _read_message(session, side, peer, payload)
    elif READING[side.mode] == Reading.SEGMENT_STARTS and side.state == side.mode:
        enter(side, np.int64(side.mode))  # type: ignore[arg-type]
    elif side.mode == Mode.TERMINAL and side.read > SCREEN_BYTES and len(payload) > TYPED_SEGMENT:
        enter(side, Mode.TERMINAL.value)
        return

    at, spoke = 0, False
    while at < len(payload) and READING[side.mode] >= Reading.SCREEN:
        in_body = side.body > 0
        end = min(at + side.body, len(payload)) if in_body else len(payload)
        used, last = _advance(session, side, peer, payload[at:end], sender)
        at, spoke = at + used, spoke or last != 0
        if in_body:
            lose(side, used)
    if spoke and side.mode == Mode.TERMINAL and len(payload) <= LONGEST_PROMPT:
        _apply_matches(session, side, peer, np.int64(STEPS[side.state, _PAUSE]), np.int64(0), sender)  # type: ignore[arg-type]
    if side.read > LIMIT[side.mode]:
        side.flags &= ~REQUEST_FLAGS
        enter(side, Mode.IGNORED.value)
