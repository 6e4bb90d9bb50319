"""Network interfaces, as one stream of decoded blocks."""

import contextlib
import logging
import select
import socket
import struct
import time
from collections.abc import Iterator

from config.errors import WeirError
from config.sensor import SensorSettings
from sensor.capture.bpf import SNAP_LENGTH, compile_for_file, compile_for_interface
from sensor.capture.interface import ETHERNET, look_at
from sensor.capture.merge import concatenate, interleave, split
from sensor.capture.ring import BLOCK_TIMEOUT_MS, Ring
from sensor.decode.decoder import Decoder
from sensor.decode.frame import NO_FRAMES, Frames
from sensor.packet import SECOND, Block
from sensor.tables import new_counts

QUIET = 0.2
"""Seconds between empty blocks on a quiet link."""

GATHER = 0.04
"""Seconds between blocks on a busy one, unless there is a backlog. Few large blocks cost less than many small ones."""

IN_TRANSIT = 3 * BLOCK_TIMEOUT_MS * SECOND // 1000
"""A frame this old has been handed over: the kernel takes up to two timeouts."""

WATCH = 0.5
"""Seconds between looks at the links and the clock."""

MOST_HELD = 1 << 17
"""Frames of one interface that may wait for the others. More stay in its ring."""

LINK_HEADERS = 22
BPF_RETURN = 0x06
ACCEPT_ALL, REJECT_ALL = (struct.pack("HBBI", BPF_RETURN, 0, 0, length) for length in (SNAP_LENGTH, 0))

log = logging.getLogger("weir")


class LiveCapture:
    """Captures from when it is made. Each block is valid until the next is asked for."""

    def __init__(self, settings: SensorSettings) -> None:
        if not settings.interfaces:
            raise WeirError("there is no interface to capture on; name one with -i, or in [sensor] interfaces")
        self.counts = new_counts()
        self._decoder = Decoder(settings, self.counts)
        self._rings = [Ring(name) for name in dict.fromkeys(settings.interfaces)]
        self._pending = [NO_FRAMES for _ in self._rings]
        self._down_since: dict[str, float] = {}
        self._stopping = self._behind = False
        self._next_watch, self._clock_offset = 0.0, time.time() - time.monotonic()
        self.set_filter(settings.filter)
        self._decoder.decode(self._rings[0].take(), 0)  # Compiles before there is anything to lose.
        self._poll = select.poll()
        for ring in self._rings:
            ring.attach(ring.interface)
            self._poll.register(ring.socket, select.POLLIN)

    def set_filter(self, expression: str) -> None:
        """A bad expression raises WeirError, and leaves the old one in force."""
        programs = [_program(expression, ring) for ring in self._rings]
        for ring, program in zip(self._rings, programs, strict=True):
            ring.set_filter(program)
        self._filter = expression

    def stop(self) -> None:
        """Let the blocks end once all that has arrived by now has come out. Any thread may call it."""
        self._stopping = True

    def close(self) -> None:
        self.stop()
        for ring in self._rings:
            ring.close()
        self._rings = []

    def __iter__(self) -> Iterator[Block]:
        while not self._stopping:
            began = time.monotonic()
            yield self._next_block()
            self._wait(began)
        if self._rings:
            yield from self._drain()

    def _wait(self, began: float) -> None:
        for ring in self._rings:
            ring.give_back()
        if self._stopping or self._behind:
            return
        time.sleep(max(0.0, began + GATHER - time.monotonic()))
        held_back = any(len(frames.rows) for frames in self._pending)
        if any(events & select.POLLERR for _, events in self._poll.poll(0 if held_back else 1000 * (QUIET - GATHER))):
            self._next_watch = 0

    def _drain(self) -> Iterator[Block]:
        stopped = time.time_ns()
        for ring in self._rings:
            ring.set_filter(REJECT_ALL)
        time.sleep(IN_TRANSIT / SECOND)
        while any(ring.ready for ring in self._rings):
            yield self._next_block()
            for ring in self._rings:
                ring.give_back()
        yield self._decoder.decode(interleave(self._pending), stopped)
        yield self._decoder.flush(stopped)

    def _next_block(self) -> Block:
        if time.monotonic() >= self._next_watch:
            self._watch()
        now = time.time_ns()
        taken = [ring.take() if len(held.rows) < MOST_HELD else NO_FRAMES for ring, held in self._with_pending()]
        self._behind = any(ring.ready for ring in self._rings)
        self.counts["dropped"] += sum(ring.drops() for ring in self._rings)
        complete = now - IN_TRANSIT
        for ring, frames in zip(self._rings, taken, strict=True):
            if ring.ready and len(frames.rows):
                complete = min(complete, int(frames.rows["time"][-1]))
        frames = taken[0] if len(taken) == 1 else self._merge(taken, complete, now)
        return self._decoder.decode(frames, int(frames.rows["time"][-1]) if len(frames.rows) else complete)

    def _with_pending(self) -> Iterator[tuple[Ring, Frames]]:
        return zip(self._rings, self._pending, strict=True)

    def _merge(self, taken: list[Frames], complete: int, now: int) -> Frames:
        """Hold back what another interface may still have earlier frames for."""
        parts = []
        for index, frames in enumerate(taken):
            frames = concatenate([self._pending[index], frames])
            clock_stepped_back = len(frames.rows) and frames.rows["time"].max() > now + SECOND
            part, self._pending[index] = (frames, NO_FRAMES) if clock_stepped_back else split(frames, complete)
            parts.append(part)
        return interleave(parts)

    def _watch(self) -> None:
        self._next_watch = time.monotonic() + WATCH
        for ring in self._rings:
            self._watch_link(ring)
        self._decoder.longest_frame = max(ring.interface.mtu for ring in self._rings) + LINK_HEADERS
        offset = time.time() - time.monotonic()
        if abs(step := offset - self._clock_offset) > 1:
            log.warning("the system clock stepped by %+.0f s", step)
        self._clock_offset = offset

    def _watch_link(self, ring: Ring) -> None:
        """The kernel resumes by itself when a link comes back, but not when the interface was made anew."""
        went_down = ring.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        interface = look_at(ring.name, ring.socket)
        if interface and interface.number != ring.interface.number:
            with contextlib.suppress(OSError):  # gone again
                ring.attach(interface)
        up = interface is not None and interface.up
        if (went_down or not up) and ring.name not in self._down_since:
            self._down_since[ring.name] = time.monotonic()
            log.warning("%s is down; capture resumes when it is up", ring.name)
        if up and ring.name in self._down_since:
            gap = time.monotonic() - self._down_since.pop(ring.name)
            log.warning("%s is up again; nothing was captured on it for %.1f s", ring.name, gap)
            if not self._stopping:
                with contextlib.suppress(WeirError):  # A host name in it no longer resolves: the old program stays.
                    ring.set_filter(_program(self._filter, ring))


def check_filter(expression: str) -> None:
    """Raises WeirError if it is not valid on Ethernet."""
    if expression.strip():
        compile_for_file(expression, ETHERNET)


def _program(expression: str, ring: Ring) -> bytes:
    return compile_for_interface(expression, ring.name, ring.interface.link_type) if expression.strip() else ACCEPT_ALL
