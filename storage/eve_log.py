"""The EVE file. It follows the database's log of events, so it has each once, even across a crash or a full disk."""

import os
from pathlib import Path

from msgspec import json

from config.places import open_private
from storage.database import Database, fact, set_fact
from storage.events import events_after, head

_TAIL_BYTES = 1 << 16


class EveLog:
    """The file is opened for each write, so it may be renamed or truncated at any time, without a signal."""

    def __init__(self, database: Database, path: Path, megabytes: float) -> None:
        self._database, self._path, self._limit = database, path, megabytes * 1e6
        self._fact = f"eve_log {path.absolute()}"
        if fact(database, self._fact) is None:
            set_fact(database, self._fact, head(database))
        self._position: int = max(fact(database, self._fact), self._last_in_file())

    def catch_up(self) -> bool:
        """Write the next page of events, and say whether there was one."""
        events = events_after(self._database, self._position)
        if events:
            self._append("".join(event.body + "\n" for event in events).encode())
            self._position = events[-1].seq
            set_fact(self._database, self._fact, self._position)
        return bool(events)

    def _append(self, data: bytes) -> None:
        if self._limit and self._path.is_file() and self._path.stat().st_size + len(data) > self._limit:
            self._path.replace(f"{self._path}.1")
        with open(open_private(self._path, os.O_WRONLY | os.O_APPEND), "ab", buffering=0) as file:
            if (written := file.write(data)) < len(data):
                file.truncate(file.tell() - written)
                raise OSError(f"no space left for {self._path}")

    def _last_in_file(self) -> int:
        """The file is ahead of the database's note of it if storage died between the two writes."""
        with open(open_private(self._path, os.O_RDWR), "r+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            *lines, unfinished = file.read().split(b"\n")
            if unfinished:
                file.write(b"\n")
        try:
            place = json.decode(lines[-1])["weir"]
            return int(place["seq"]) if place["store"] == fact(self._database, "store") else 0
        except (ValueError, LookupError, TypeError):
            return 0
