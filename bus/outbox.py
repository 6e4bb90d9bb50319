"""Acknowledged delivery to storage: an item is kept, on disk too, until storage says that it is committed."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
import zmq
from msgspec import Raw, msgpack

from bus.links import Links
from bus.messages import Health, Item, Receipt, Report
from config.detector import Suppression
from config.places import open_private

log = logging.getLogger("weir")

ITEMS_PER_REPORT = 200


class Spool:
    """Unacknowledged items in a file, so that they outlive their process. A full disk leaves them in memory only."""

    def __init__(self, path: Path, limit: float) -> None:
        self._file = open(open_private(path, os.O_RDWR | os.O_APPEND), "r+b", buffering=0)  # noqa: SIM115
        self._limit = limit
        self._size = 0

    def recover(self) -> list[bytes]:
        data, items = self._file.readall(), []
        while (end := self._size + 4 + int.from_bytes(data[self._size : self._size + 4])) <= len(data):
            item = data[self._size + 4 : end]
            try:
                msgpack.decode(item)
            except (ValueError, RecursionError):
                break
            items.append(item)
            self._size = end
        self._file.truncate(self._size)  # a write that was cut short
        return items

    def append(self, items: list[bytes]) -> None:
        data = b"".join(len(item).to_bytes(4) + item for item in items)
        with suppress(OSError):
            if self._size < self._limit and self._file.write(data) == len(data):
                self._size += len(data)
            else:
                self._file.truncate(self._size)

    def clear(self) -> None:
        if self._size:
            self._size = self._file.truncate(0)


class Outbox:
    """One report is under way at a time, and is sent again until its receipt comes. Call `pump` often."""

    def __init__(
        self, links: Links, endpoint: str, megabytes: float = 64, spool: Path | None = None, patience: float = 1
    ) -> None:
        self.socket = links.connect(zmq.DEALER, endpoint, immediate=True, sndhwm=2)
        self.rules: tuple[Suppression, ...] | None = None
        """The suppression rules in the database, as of the last receipt."""
        self.shed = 0
        self._limit = megabytes * 1e6
        self._patience = patience
        self._spool = Spool(spool, self._limit) if spool else None
        self._items = deque(self._spool.recover() if self._spool else ())
        self._bytes = sum(map(len, self._items))
        self._health: Health | None = None
        self._number = 0
        self._under_way = 0
        self._sent_at: float | None = None

    def __len__(self) -> int:
        return len(self._items)

    @property
    def half_full(self) -> bool:
        return self._bytes > self._limit / 2

    def add(self, items: Iterable[Item]) -> None:
        encoded = [msgpack.encode(item) for item in items]
        if encoded and self._bytes > self._limit:
            if not self.shed:
                log.error("storage has been away for too long: alerts are being lost; see `weir status`")
            self.shed += len(encoded)
        elif encoded:
            self._items += encoded
            self._bytes += sum(map(len, encoded))
            if self._spool:
                self._spool.append(encoded)

    def set_health(self, health: Health) -> None:
        """Only the latest is sent."""
        self._health = health

    def pump(self) -> None:
        """Take receipts and send what is due, without waiting."""
        while self.socket.poll(0):
            with suppress(msgspec.DecodeError, ValueError):
                self._take(msgpack.decode(self.socket.recv(), type=Receipt))
        self._send_due()

    def wait(self, seconds: float = 0.1) -> None:
        """Send what is due, and sleep until a receipt comes or the time is up."""
        self._send_due()
        self.socket.poll(int(seconds * 1000))
        self.pump()

    def flush(self, seconds: float) -> bool:
        """Wait for all to be acknowledged, and say whether it was."""
        deadline = time.monotonic() + seconds
        while self._items and time.monotonic() < deadline:
            self.wait()
        return not self._items

    def _send_due(self) -> None:
        if self._sent_at is not None and time.monotonic() - self._sent_at < self._patience:
            return
        if self._items or self._health or self.rules is None:
            self._send()

    def _send(self) -> None:
        if self._sent_at is None:  # a repeat has the same number and items, so a late receipt still counts
            self._number += 1
            self._under_way = min(len(self._items), ITEMS_PER_REPORT)
        items = [Raw(item) for item in islice(self._items, self._under_way)]
        report = Report(self._number, items, self._health, more=len(self._items) > len(items))
        with suppress(zmq.Again):
            self.socket.send(msgpack.encode(report), zmq.NOBLOCK)
            self._health, self._sent_at = None, time.monotonic()

    def _take(self, receipt: Receipt) -> None:
        if receipt.number == self._number and self._sent_at is not None:
            self._bytes -= sum(len(self._items.popleft()) for _ in range(self._under_way))
            self._sent_at, self.rules = None, receipt.rules
            if self._spool and not self._items:
                self._spool.clear()
