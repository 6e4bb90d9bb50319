"""Storage's voice: what is committed goes out on the PUB socket, and a second socket answers catch-up."""

import time
from contextlib import suppress
from typing import Any

import zmq
from msgspec import Raw, json

from bus.links import Links, history_endpoint
from bus.messages import History, HistoryRequest
from storage.database import Database, fact
from storage.events import PAGE, Event, events_after, head, seq_at

SUBSCRIBER_QUEUE = 20_000
"""Alerts that wait for a slow subscriber. Past that it gets gaps, which it can fill."""
JOIN_SECONDS = 0.25
"""A waiting ZeroMQ subscriber tries to connect every 0.1 to 0.2 s."""


class Publisher:
    """It follows the log of events, so it also publishes what another process commits to the same database."""

    def __init__(self, links: Links, endpoint: str, database: Database, position: int) -> None:
        self._database, self._position = database, position
        self._live = links.bind(zmq.PUB, endpoint, "subscribers", sndhwm=SUBSCRIBER_QUEUE, linger=500, maxmsgsize=4096)
        self.history = links.bind(zmq.ROUTER, history_endpoint(endpoint), "subscribers", sndhwm=4, maxmsgsize=4096)
        self._joined_at = time.monotonic() + JOIN_SECONDS

    def catch_up(self) -> bool:
        """Publish the next page of events, and say whether there was one."""
        events = events_after(self._database, self._position)
        if events:
            self.publish(events)
            self._position = events[-1].seq
        return bool(events)

    def publish(self, events: list[Event]) -> None:
        time.sleep(max(0, self._joined_at - time.monotonic()))  # start-up has nearly always used up this wait
        for event in events:
            self._live.send_multipart([f"alert.{event.attack_class}".encode(), event.body.encode()])

    def publish_stats(self, event: dict[str, Any]) -> None:
        self._live.send_multipart([b"stats", json.encode(event)])

    def answer(self) -> None:
        """Answer one request for history."""
        *envelope, body = self.history.recv_multipart()
        with suppress(ValueError, RecursionError):
            history = self._history(json.decode(body, type=HistoryRequest))
            self.history.send_multipart([*envelope, json.encode(history)])

    def _history(self, request: HistoryRequest) -> History:
        store, last = fact(self._database, "store"), head(self._database)
        since = request.since
        if since is None or request.store not in (None, store):
            since = seq_at(self._database, time.time() - request.seconds)
        events = [event for event in events_after(self._database, since) if event.seq <= last]
        through = events[-1].seq if len(events) == PAGE else last
        return History(store, since, through, last, [Raw(event.body) for event in events])
