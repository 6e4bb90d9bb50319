"""A subscriber that gets each alert once and in order: it sees gaps in the sequence, and asks storage to fill them."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import zmq
from msgspec import Struct, json

from bus.links import Links, history_endpoint, is_unclaimed
from bus.messages import History, HistoryRequest

log = logging.getLogger("weir")

ASK_INTERVAL = 1.0
"""Seconds. Asking when nothing seems amiss finds a lost alert that no later one gives away."""
GAP_PATIENCE = 3.0
MAX_HELD = 10_000


class Message(NamedTuple):
    topic: str
    """`alert.<class>`, or `stats` for a sensor's health."""
    body: bytes

    def event(self) -> dict[str, Any]:
        return json.decode(self.body, type=dict[str, Any])


class _Place(Struct, rename={"attack_class": "class"}):
    store: str
    seq: int
    attack_class: str


class _Alert(Struct):
    weir: _Place


@dataclass
class _Stream:
    """Our place among one database's alerts."""

    position: int | None = None
    start: int = 0
    """Where we joined, if we did not ask for the past."""
    held: dict[int, Message] = field(default_factory=dict)
    """Alerts that came after a gap."""
    repeats: set[int] = field(default_factory=set)

    def wants_repeat(self, seq: int) -> bool:
        """A capture that was stored before we joined is being replayed again. Each of its alerts is news, once."""
        if seq > self.start or seq in self.repeats:
            return False
        self.repeats.add(seq)
        return True


class Subscription:
    """Alerts after `since`, or else from now on. `store` says which database `since` counts in, if that is known."""

    def __init__(self, links: Links, endpoint: str, since: int | None = None, store: str | None = None) -> None:
        self._live = links.connect(zmq.SUB, endpoint, rcvhwm=MAX_HELD)
        self._live.subscribe(b"")
        self._history = links.connect(zmq.DEALER, history_endpoint(endpoint), immediate=True, sndhwm=1)
        self._streams = {store: _Stream(since)}
        self.store = store
        self._began = self._heard = time.monotonic()
        self._next_ask = 0.0
        self._asking = False
        self.connected = False
        """Storage has answered at least once."""

    @property
    def position(self) -> int | None:
        """The sequence number of the last alert given out, in `store`."""
        return self._streams[self.store].position

    def receive(self, seconds: float = 0.25) -> list[Message]:
        """What has arrived, or arrives first within the time. It may be nothing."""
        poller = zmq.Poller()
        poller.register(self._live, zmq.POLLIN)
        poller.register(self._history, zmq.POLLIN | (zmq.POLLOUT if time.monotonic() >= self._next_ask else 0))
        ready = dict(poller.poll(int(seconds * 1000)))
        if ready.get(self._history, 0) & zmq.POLLOUT:
            self._ask()
        messages: list[Message] = []
        for socket, take in ((self._history, self._take_history), (self._live, self._take_live)):
            for _ in range(1000):
                if not socket.poll(0):
                    break
                with suppress(ValueError, RecursionError):  # not a message of ours
                    messages.extend(take(socket.recv_multipart()))
        for stream in self._streams.values():
            messages.extend(self._release(stream))
        return messages

    def _ask(self) -> None:
        now = time.monotonic()
        with suppress(zmq.Again):
            request = HistoryRequest(self.position, self.store, now - self._began)
            self._history.send(json.encode(request), zmq.NOBLOCK)
            self._next_ask, self._asking = now + ASK_INTERVAL, True

    def _stream(self, store: str) -> _Stream:
        if store not in self._streams:
            self._streams[store] = self._streams.pop(None, _Stream())
        self.store = store
        return self._streams[store]

    def _take_live(self, frames: list[bytes]) -> Iterator[Message]:
        topic, body = frames
        message = Message(topic.decode(), body)
        if not message.topic.startswith("alert."):
            message.event()
            yield message
            return
        place = json.decode(body, type=_Alert).weir
        stream = self._stream(place.store)
        if stream.position is not None and place.seq == stream.position + 1:
            stream.position += 1
            yield message
        elif stream.position is None or place.seq > stream.position:
            if not stream.held:
                self._heard = time.monotonic()
            if len(stream.held) < MAX_HELD:
                stream.held[place.seq] = message
            if not self._asking:
                self._next_ask = 0
        elif stream.wants_repeat(place.seq):
            yield message

    def _take_history(self, frames: list[bytes]) -> Iterator[Message]:
        history = json.decode(frames[-1], type=History)
        stream = self._stream(history.store)
        self.connected, self._asking, self._heard = True, False, time.monotonic()
        if history.through < history.head:
            self._next_ask = 0
        if stream.position is None:
            stream.position = stream.start = history.since
        if history.since > history.head:
            log.warning("storage has only come to %d, not %d; going on from there", history.head, history.since)
            stream.position = history.head
        if history.since > stream.position:
            return
        for event in history.events:
            place = json.decode(event, type=_Alert).weir
            if place.seq > stream.position:
                stream.position = place.seq
                yield Message(f"alert.{place.attack_class}", bytes(event))
        stream.position = max(stream.position, history.through)

    def _release(self, stream: _Stream) -> Iterator[Message]:
        """Give out what a filled gap had held back; if storage is gone, give up on the gap."""
        storage_is_gone = time.monotonic() - self._heard > GAP_PATIENCE
        for seq in sorted(stream.held):
            if not storage_is_gone and (stream.position is None or seq > stream.position + 1):
                return
            message = stream.held.pop(seq)
            if stream.position is not None and seq <= stream.position:
                if stream.wants_repeat(seq):
                    yield message
                continue
            if stream.position is not None and seq > stream.position + 1:
                log.warning("missed %d to %d, and storage does not answer; see --since", stream.position + 1, seq - 1)
            stream.position = seq
            yield message


def storage_answers(links: Links, endpoint: str, seconds: float = 1) -> bool:
    """Whether the storage that publishes there is running."""
    if is_unclaimed(endpoint):
        return False
    history = links.connect(zmq.DEALER, history_endpoint(endpoint))
    history.send(json.encode(HistoryRequest()))
    return bool(history.poll(int(seconds * 1000)))
