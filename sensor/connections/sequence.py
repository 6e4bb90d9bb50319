"""TCP payload bytes, counted from sequence numbers so that neither retransmissions nor capture loss distort them.

A small step forward is believed at once. A large one is only a claim until another packet bears it out: the
receiver's acknowledgement, or more from the sender. So a stray number adds nothing, and a real gap still counts.
"""

import numpy as np

from sensor.jit import Row, kernel
from sensor.packet import FIN, SYN

BELIEVABLE_STEP = 1 << 16
WITNESS_RANGE = 1 << 24

NO_CLAIM, CLAIM_BY_SENDER, CLAIM_BY_RECEIVER, CLAIM_OF_RESTART = range(4)


@kernel
def distance(start: int, end: int) -> int:
    """How far `end` is ahead of `start`, on the circle of sequence numbers."""
    return np.int64(np.int32(np.int64(end) - np.int64(start)))  # type: ignore[return-value]


@kernel
def begin(side: Row, seq: int) -> None:
    side.next_seq = side.seen_seq = seq & 0xFFFFFFFF
    side.has_seq = True


@kernel
def reach(side: Row, start: int, end: int, witness: int) -> bool:
    """Take note that a side has sent up to `end`. True if that is news and is believed."""
    if distance(side.next_seq, start) > BELIEVABLE_STEP or side.claim == CLAIM_OF_RESTART:
        beyond_claim = distance(side.claimed_seq, end)
        borne_out = abs(beyond_claim) <= WITNESS_RANGE and (side.claim != witness or beyond_claim > 0)
        if side.claim == CLAIM_OF_RESTART:
            if 0 <= beyond_claim <= BELIEVABLE_STEP:
                begin(side, np.int64(side.claimed_seq))
            elif abs(distance(side.next_seq, start)) > BELIEVABLE_STEP:
                return False
        elif side.claim == NO_CLAIM or not borne_out:
            side.claim, side.claimed_seq = witness, end & 0xFFFFFFFF
            return False
        else:
            end -= min(beyond_claim, 0)
        side.claim = NO_CLAIM
    step = distance(side.next_seq, end)
    if step <= 0:
        return False
    side.bytes += step
    side.next_seq = end & 0xFFFFFFFF
    return True


@kernel
def count_sent(side: Row, packet: Row) -> bool:
    """Count a segment for its sender, and mark the payload that is new. True if it moved the stream on."""
    start = np.int64(packet.seq)
    if packet.tcp_flags & SYN:
        start += 1
        if not side.flags & SYN:
            side.first_seq = packet.seq
        elif packet.seq != side.first_seq:
            side.claim, side.claimed_seq = CLAIM_OF_RESTART, start & 0xFFFFFFFF
            return False
    if not side.has_seq:
        begin(side, start)
    end = start + np.int64(packet.payload_length)
    moved = False
    if not side.flags & FIN and (end > start or packet.tcp_flags & FIN):
        moved = reach(side, start, end, CLAIM_BY_SENDER)
    unseen = distance(side.seen_seq, end)
    if end > start and unseen > 0 and distance(side.next_seq, end) <= 0:
        packet.fresh_bytes = min(unseen, end - start)
        packet.after_gap = unseen > end - start
        side.seen_seq = end & 0xFFFFFFFF
    return moved


@kernel
def count_acknowledged(side: Row, packet: Row) -> bool:
    """Count what a segment acknowledges for the other side, whose own packets may have been missed."""
    acknowledged = np.int64(packet.ack)
    if not side.has_seq:
        begin(side, acknowledged)
        return False
    if side.flags & FIN:
        return side.claim != NO_CLAIM and reach(side, acknowledged - 1, acknowledged - 1, CLAIM_BY_RECEIVER)
    return reach(side, acknowledged, acknowledged, CLAIM_BY_RECEIVER)
