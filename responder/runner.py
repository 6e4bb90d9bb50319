"""The responder on the bus. Storage is its memory, and the way that an operator's orders reach it."""

import fcntl
import logging
import os
import time
from contextlib import closing, suppress
from pathlib import Path

import zmq
from msgspec import convert, msgpack
from msgspec.structs import replace

from bus.blocks import CheckIn, Memory
from bus.links import Links
from bus.loop import Change, Runner
from bus.messages import Health, Receipt, Report
from bus.outbox import Outbox
from bus.subscription import Message, Subscription
from config.errors import WeirError
from config.places import open_private
from config.settings import Settings
from responder import protected
from responder.alert import Alert
from responder.firewall import Firewall
from responder.host import ADDRESSES_AND_ROUTES, Changes
from responder.stage import Responder

log = logging.getLogger("weir")

UPKEEP_SECONDS = 0.5
MEND_SECONDS = 30
"""Between looks at the kernel's tables when it has announced no change."""
SILENCE_SECONDS = 10


class ResponderRunner(Runner):
    """Until storage has told it what it was doing, it leaves the kernel as it finds it."""

    def __init__(self, links: Links, settings: Settings) -> None:
        self._links, self._settings = links, settings
        spool = Path(settings.storage.database).with_name("responder.spool")
        self._lock = _claim(spool)
        firewall = Firewall() if settings.responder.enforce else None
        self._responder = Responder(settings.name, settings.responder, firewall)
        self._routes = Changes(*ADDRESSES_AND_ROUTES)
        self._host_guarded = _host_guarded(settings)
        self._settings_guarded = protected.from_settings(settings)
        self._outbox = Outbox(links, settings.bus.storage, settings.bus.queue_megabytes, spool)
        self._storage = links.connect(zmq.DEALER, settings.bus.storage, immediate=True, sndhwm=1)
        self._alerts: Subscription | None = None
        self._next_upkeep = self._next_mend = self._next_routes = 0.0
        self._heard = time.monotonic()
        self._warned = False
        _announce(settings)

    def step(self) -> bool:
        if self._alerts:
            for message in self._alerts.receive(0.05 if len(self._outbox) else UPKEEP_SECONDS / 2):
                self._take(message)
        else:
            self._storage.poll(100)
        while self._storage.poll(0):
            self._take_briefing()
        if time.monotonic() >= self._next_upkeep:
            self._next_upkeep = time.monotonic() + UPKEEP_SECONDS
            self._upkeep()
        self._report()
        return True

    def finish(self) -> None:
        """What storage does not take stays in the spool."""
        self._report()
        self._outbox.flush(0.3)
        self._routes.close()
        if self._responder.firewall:
            self._responder.firewall.close()
        os.close(self._lock)

    def prepare(self, settings: Settings) -> Change:
        switching = settings.responder.enforce != self._settings.responder.enforce
        firewall = Firewall() if switching and settings.responder.enforce else None
        guarded = protected.from_settings(settings), _host_guarded(settings)

        def change() -> None:
            self._settings = settings
            self._settings_guarded, self._host_guarded = guarded
            self._responder.policy.settings = settings.responder
            if switching:
                self._responder.switch(firewall, time.time())
                _announce(settings)
            self._guard()

        return change

    def _take(self, message: Message) -> None:
        try:
            if message.topic == "stats":
                health = convert(message.event().get("weir"), Health)
                self._responder.policy.note_loss(health.sensor, health.loss, time.time())
            elif message.topic.startswith("alert."):
                self._responder.consider(Alert.decode(message.body), time.time())
        except ValueError as error:
            log.warning("ignored a malformed message (%s); do all hosts run the same version of Weir?", error)
        self._outbox.add(self._responder.take_records())

    def _take_briefing(self) -> None:
        briefing = None
        with suppress(ValueError):
            briefing = msgpack.decode(self._storage.recv(), type=Receipt).briefing
        if briefing is None:
            return
        if self._warned:
            log.info("Storage answers again.")
        self._heard, self._warned = time.monotonic(), False
        if briefing.memory and briefing.memory.store != self._responder.store:
            self._resume(briefing.memory)
        self._responder.obey(briefing.orders, time.time())

    def _resume(self, memory: Memory) -> None:
        now = time.time()
        if not self._responder.firewall and any(block.status(now) == "blocked" for block in memory.blocks):
            memory = _cease_enforcing(memory)
        self._responder.remember(memory, now)
        self._guard()
        self._responder.mend(now)
        self._alerts = self._alerts or Subscription(self._links, self._settings.bus.publish, memory.since, memory.store)

    def _upkeep(self) -> None:
        responder = self._responder
        if responder.store:
            self._guard()
            changed = responder.firewall and responder.firewall.was_disturbed()
            if changed or responder.failure or time.monotonic() >= self._next_mend:
                self._next_mend = time.monotonic() + MEND_SECONDS
                responder.mend(time.time())
            responder.retry(time.time())
        self._report()
        if not len(self._outbox):
            self._check_in()
        if time.monotonic() - self._heard > SILENCE_SECONDS and not self._warned:
            self._warned = True
            log.warning("storage does not answer at %s; check that it runs, and the keys", self._settings.bus.storage)

    def _guard(self) -> None:
        if (began := time.monotonic()) >= self._next_routes and self._routes.happened():
            self._host_guarded = _host_guarded(self._settings)
            self._next_routes = began + 10 * (time.monotonic() - began)  # a large table that churns must not stall us
        guarded = protected.from_resolver_files() | self._host_guarded | self._settings_guarded
        self._responder.guard(guarded, time.time())

    def _report(self) -> None:
        self._outbox.add(self._responder.take_records())
        self._outbox.pump()

    def _check_in(self) -> None:
        responder, settings = self._responder, self._settings.responder
        lossy = ", ".join(responder.policy.paused_for)
        check_in = CheckIn(
            responder.name,
            enforcing=responder.firewall is not None,
            trouble=responder.failure or (lossy and f"paused for {lossy}, which is losing packets"),
            store=responder.store,
            last_order=responder.last_order,
            alert_seconds=settings.max_alert_age,
            block_seconds=settings.forget_seconds,
        )
        with suppress(zmq.Again):
            self._storage.send(msgpack.encode(Report(0, [], check_in=check_in)), zmq.NOBLOCK)


def _host_guarded(settings: Settings) -> protected.Guarded:
    """Nothing may be blocked without knowing them, but a sensor that only records need not stop for that."""
    try:
        return protected.from_kernel()
    except WeirError as error:
        if settings.responder.enforce:
            raise
        log.warning("the record of blocks will not spare this host and its gateways: %s", error)
        return {}


def _announce(settings: Settings) -> None:
    log.info("Enforcing blocks." if settings.responder.enforce else "Recording blocks, but not enforcing them.")


def _claim(spool: Path) -> int:
    """Two responders would spoil each other's records."""
    lock = open_private(spool, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise WeirError(f"another responder is using {spool}; stop it first") from None
    return lock


def _cease_enforcing(memory: Memory) -> Memory:
    """Take an earlier run's blocks out of the kernel. If that fails they run their course, and stay on record."""
    try:
        with closing(Firewall()) as firewall:
            firewall.replace({})
    except WeirError as error:
        log.warning("the last run's blocks stay until they expire: %s", error)
        return replace(memory, blocks=[block for block in memory.blocks if block.outcome != "blocked"])
    return memory
