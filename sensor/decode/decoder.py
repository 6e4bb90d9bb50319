"""Decodes frames a block at a time, and counts those that it passes over."""

import itertools

from config.sensor import SensorSettings
from sensor.decode.datagrams import Fragments, new_fragments
from sensor.decode.fragments import emit_fragment, release_orphans
from sensor.decode.frame import NO_FRAMES, Frames
from sensor.decode.ip import PIECE
from sensor.decode.layers import DECODED, MAX_TUNNELS, NOT_IP, TOO_DEEP, TRUNCATED, UNKNOWN_LINK, WALK
from sensor.decode.walk import decode_frame
from sensor.jit import Array, Row, entry, kernel, prefetch, zeros
from sensor.packet import PACKET, Block

LONGEST_JUMBO_FRAME = 9216
FETCH_AHEAD = 8
END_OF_TIME = (1 << 63) - 1


class Decoder:
    """Turns frames into blocks. The packets of a block are overwritten `kept` blocks later."""

    def __init__(self, settings: SensorSettings, counts: Array, kept: int = 1) -> None:
        self.longest_frame = LONGEST_JUMBO_FRAME
        """A longer one never crossed the wire: the network card or the kernel merged it."""
        self._counts = counts
        self._walk, self._pieces = zeros(1, WALK), zeros(MAX_TUNNELS + 1, PIECE)
        self._fragments = new_fragments(settings.max_fragments)
        self._outputs = [zeros(0, PACKET) for _ in range(kept)]
        self._turns = itertools.cycle(range(kept))

    def decode(self, frames: Frames, time: int) -> Block:
        """`time` is how far the clock has come."""
        packets = self._room_for(len(frames.rows) + len(self._fragments.waiting))
        state = self._walk, self._pieces, self._fragments, self._counts
        count = _decode(frames.data, frames.rows, time, self.longest_frame, packets, *state)
        return Block(frames.data, packets[:count], time)

    def flush(self, time: int) -> Block:
        """At the end of the input, the fragments that still wait."""
        block = self.decode(NO_FRAMES, END_OF_TIME)
        block.packets["time"] = time
        return block._replace(time=time)

    def _room_for(self, count: int) -> Array:
        turn = next(self._turns)
        if len(self._outputs[turn]) < count:
            self._outputs[turn] = zeros(2 * count, PACKET)
        return self._outputs[turn]


@entry
def _decode(
    data: Array,
    rows: Array,
    time: int,
    longest_frame: int,
    packets: Array,
    walks: Array,
    pieces: Array,
    fragments: Fragments,
    all_counts: Array,
) -> int:
    walk, state, counts = walks[0], fragments.state[0], all_counts[0]
    state.emitted = 0
    for index in range(len(rows)):
        row = rows[index]
        prefetch(data, rows[min(index + FETCH_AHEAD, len(rows) - 1)].start + 32)
        prefetch(packets, state.emitted + FETCH_AHEAD)
        if state.freed < state.held:
            release_orphans(row.time, fragments, packets)
        packet = packets[state.emitted]
        outcome = decode_frame(data, row, walk, packet, pieces)
        counts.bytes += row.length
        if outcome != DECODED:
            count_skipped(outcome, counts)
            continue
        counts.payloads_cut += row.captured < walk.limit and packet.payload_length > 0
        counts.offloaded += walk.offloaded or row.length > longest_frame
        if walk.pieces > 0:
            emit_fragment(data, walk, pieces, fragments, packets, counts)
        else:
            state.emitted += 1
    counts.packets += len(rows)
    release_orphans(time, fragments, packets)
    return state.emitted


@kernel
def count_skipped(outcome: int, counts: Row) -> None:
    if outcome == NOT_IP:
        counts.skipped_not_ip += 1
    elif outcome == UNKNOWN_LINK:
        counts.skipped_link_type += 1
    elif outcome == TRUNCATED:
        counts.skipped_truncated += 1
    elif outcome == TOO_DEEP:
        counts.skipped_too_deep += 1
    else:
        counts.skipped_malformed += 1
