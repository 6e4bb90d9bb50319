"""The loop that every stage runs in, alone under systemd or beside the others: signals, readiness and watchdog."""

import logging
import os
import signal
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NoReturn

import zmq

from bus.links import Socket
from bus.notify import notify, watchdog_seconds
from config.errors import WeirError
from config.settings import Settings

log = logging.getLogger("weir")

HURRY_AFTER = 2.5
GIVE_UP_AFTER = 4.2
"""Seconds from a signal to stop."""

Change = Callable[[], None]


class Runner(ABC):
    """Puts one stage on the bus. Its constructor gets it ready; `step` and `finish` then run in one thread."""

    hurry = False
    """Set when there is no more time to pass work on, or nobody left to take it."""
    alarm: int | None = None
    """An eventfd that the loop rings when it is time to stop."""

    def readable(self, sockets: list[Socket], seconds: float) -> list[Socket]:
        """Sleep until one of the sockets has a message, the time is up, or the stage is to stop."""
        ready = zmq.select([*sockets, *([] if self.alarm is None else [self.alarm])], [], [], seconds)[0]
        if self.alarm is not None and self.alarm in ready:
            os.eventfd_read(self.alarm)
        return [socket for socket in sockets if socket in ready]

    @abstractmethod
    def step(self) -> bool:
        """Wait a fraction of a second at most, and do what work there is. False when the input has ended."""

    @abstractmethod
    def finish(self) -> None:
        """Pass on all that is held."""

    def prepare(self, settings: Settings) -> Change:
        """Do the slow part of a reload, in another thread, or raise WeirError. The result is called between steps."""
        return lambda: None


class _Worker(Thread):
    def __init__(self, runner: Runner, wake: Callable[[], None]) -> None:
        super().__init__(name=type(runner).__name__, daemon=True)
        self.runner, self._wake = runner, wake
        self.changes: SimpleQueue[Change] = SimpleQueue()
        self.stopping = self.ended = False
        self.error: BaseException | None = None
        self.last_step = time.monotonic()
        self._alarm = runner.alarm = os.eventfd(0)
        weakref.finalize(runner, os.close, self._alarm)

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            os.eventfd_write(self._alarm, 1)

    def run(self) -> None:
        try:
            try:
                while not self.stopping and self.runner.step():
                    self.last_step = time.monotonic()
                    while not self.changes.empty():
                        self.changes.get()()
            except WeirError as error:  # bad input: what came before it still counts
                self.error = error
            self.runner.finish()
        except BaseException as error:
            self.error = self.error or error
        self.ended = True
        self._wake()


def serve(
    runners: Sequence[Runner], reload: Callable[[], Settings] | None = None, tick: Callable[[], None] | None = None
) -> int | None:
    """Run stages, given upstream first, until the input ends, one fails or a signal comes; return that signal.

    They stop in order, each when the one before has passed on all that it had. Call it from the main thread.
    """
    events: SimpleQueue[int] = SimpleQueue()  # its `put` is safe in a signal handler
    workers = [_Worker(runner, lambda: events.put(0)) for runner in runners]
    stopped_by, stopped_at = None, float("inf")
    with _signals_into(events, reloads=bool(reload)), _watchdog(workers):
        for worker in workers:
            worker.start()
        notify("READY=1")
        while not all(worker.ended for worker in workers):
            event = 0
            with suppress(Empty):
                event = events.get(timeout=0.1 if tick or stopped_by else None)
            if event == signal.SIGHUP and reload:
                _reload(workers, reload)
            elif event and not stopped_by:
                notify("STOPPING=1")
                stopped_by, stopped_at = event, time.monotonic()
            waited = time.monotonic() - stopped_at
            if stopped_by or any(worker.ended for worker in workers):
                _wind_down(workers, waited)
            if waited > GIVE_UP_AFTER:
                _give_up(workers)
            if tick:
                tick()
    for worker in workers:
        if worker.error:
            raise worker.error
    return stopped_by


def _give_up(workers: list[_Worker]) -> NoReturn:
    """A thread that has not ended may still use its sockets, so they cannot be closed: only exit is safe."""
    log.error("stopped without waiting for %s", ", ".join(worker.name for worker in workers if not worker.ended))
    os._exit(1)


def _wind_down(workers: list[_Worker], waited: float) -> None:
    for place, worker in enumerate(workers):
        if all(earlier.ended for earlier in workers[:place]) or waited > HURRY_AFTER + place / 4:
            worker.stop()
        if any(later.ended for later in workers[place + 1 :]) or waited > HURRY_AFTER:
            worker.runner.hurry = True


def _reload(workers: list[_Worker], reload: Callable[[], Settings]) -> None:
    """All stages take the new settings, or none does."""
    notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
    try:
        settings = reload()
        changes = [worker.runner.prepare(settings) for worker in workers]
    except (WeirError, OSError) as error:
        log.error("keeping the old settings: %s", error)
        notify("READY=1", f"STATUS=Reload refused: {' '.join(str(error).split())}")
        return
    for worker, change in zip(workers, changes, strict=True):
        worker.changes.put(change)
    log.info("Reloaded the settings.")
    notify("READY=1", "STATUS=")


@contextmanager
def _signals_into(events: SimpleQueue[int], reloads: bool) -> Iterator[None]:
    numbers = [signal.SIGTERM, signal.SIGINT]
    if reloads or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # a replay under nohup goes on
        numbers.append(signal.SIGHUP)
    before = [signal.signal(number, lambda caught, _frame: events.put(caught)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def _watchdog(workers: list[_Worker]) -> Iterator[None]:
    """Vouch for the stages for as long as every one of them keeps stepping."""
    done = Event()

    def watch(interval: float) -> None:
        while not done.wait(interval):
            if all(time.monotonic() - worker.last_step < 2 * interval for worker in workers):
                notify("WATCHDOG=1")

    if limit := watchdog_seconds():
        Thread(target=watch, args=(limit / 4,), daemon=True).start()
    try:
        yield
    finally:
        done.set()
