"""The responder: alerts and orders in, firewall entries and their records out."""

import logging
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from bus.blocks import Block, Memory, Order, Outcome
from config.errors import WeirError
from config.responder import Network, ResponderSettings, network_text, parse_network, touches
from responder.alert import Alert
from responder.firewall import Firewall
from responder.ledger import Ledger
from responder.policy import Policy, Sentence, Skip
from responder.protected import Guarded, protection
from responder.target import Target

log = logging.getLogger("weir")

MAX_WAITING = 1000
"""Alerts kept for another try."""


class Responder:
    """Without a firewall it decides all the same, and records what it would block."""

    def __init__(self, name: str, settings: ResponderSettings, firewall: Firewall | None) -> None:
        self.name, self.firewall = name, firewall
        self.policy = Policy(settings)
        self.store = ""
        self.last_order = 0
        self.failure = ""
        """Why the firewall refused the last change, if it did."""
        self._records: list[Block] = []
        self._waiting: dict[int, tuple[Alert, str]] = {}
        self._freed: set[Network] = set()

    def take_records(self) -> list[Block]:
        records, self._records = self._records, []
        return records

    def remember(self, memory: Memory, now: float) -> None:
        """Go on from what storage has. Blocks that were only recorded are not enforced now, nor count as offences."""
        self.store, self.last_order = memory.store, memory.last_order
        ours = [block for block in memory.blocks if block.outcome == self._success]
        self.policy.ledger = Ledger([*self.policy.ledger.latest.values(), *ours])
        self._record_lifting([block for block in memory.blocks if block.outcome != self._success], now)
        for order in memory.pardons:
            self.policy.pardon(order)
        for sensor, loss in memory.loss.items():
            self.policy.note_loss(sensor, loss, now)

    def consider(self, alert: Alert, now: float) -> None:
        waited_for = self._waiting.pop(alert.id, (alert, ""))[1]
        decision = self.policy.decide(alert, now)
        outcome: Outcome = "skipped"
        if isinstance(decision, Sentence):
            details = {"reason": alert.signature, "offence": decision.offence, "alert": alert.id}
            key = f"{alert.store} event {alert.seq} {self._success}"
            if self._block(decision.target, now + decision.seconds, now, key=key, **details):
                return
            outcome, decision = "failed", Skip(self.failure, for_now=True)
        if decision is None or alert.source is None:
            return
        if decision.for_now and len(self._waiting) < MAX_WAITING:
            self._waiting[alert.id] = (alert, decision.reason)
        is_news = decision.reason != waited_for if decision.for_now else not (waited_for or alert.closed)
        if is_news:
            key = f"{alert.store} alert {alert.id} {decision.reason}"
            self._explain(alert.source, outcome, now, key=key, reason=decision.reason, alert=alert.id)

    def retry(self, now: float) -> None:
        """Consider again the alerts that met the cap or a failure, until they are stale."""
        for alert, _ in list(self._waiting.values()):
            self.consider(alert, now)
            if self.failure:
                break

    def obey(self, orders: Iterable[Order], now: float) -> None:
        """In order. One that the firewall refuses comes again with the next briefing."""
        actions = {"block": self._obey_block, "unblock": self._obey_unblock, "acquit": self._obey_acquit}
        for order in orders:
            if order.id > self.last_order:
                if not actions[order.action](order, now):
                    return
                self.last_order = order.id

    def guard(self, guarded: Guarded, now: float) -> None:
        """Protect these addresses from now on, and free any that are blocked."""
        self.policy.guarded = guarded
        if fresh := {network: what for network, what in guarded.items() if network not in self._freed}:
            blocked = self.policy.ledger.in_force(now)
            if not self._lift([target for target in blocked if protection(target.source, fresh)], now):
                return
        self._freed = set(guarded)

    def mend(self, now: float) -> None:
        """Make the kernel agree with the ledger, as after a flush of the ruleset or a restart."""
        self.policy.ledger.forget(now - self.policy.settings.forget_seconds)
        if not self.firewall:
            return
        timers = self._timers(now)
        if self.firewall.agrees_with(timers):
            self.failure = ""
        elif self._replace(timers) and timers:
            log.info("Put %d blocks back in the kernel.", len(timers))

    def switch(self, firewall: Firewall | None, now: float) -> None:
        """Begin or cease to enforce. Either way it starts with no blocks."""
        self._lift(list(self.policy.ledger.in_force(now)), now)
        if self.firewall:
            self.firewall.close()
        self.firewall, self.policy.ledger, self.failure = firewall, Ledger(), ""

    @property
    def _success(self) -> Outcome:
        return "blocked" if self.firewall else "would-block"

    def _obey_block(self, order: Order, now: float) -> bool:
        network, expires = parse_network(order.network or ""), order.time + order.seconds
        details = {"key": f"{self.store} order {order.id} {self._success}", "alert": order.alert, "order": order.id}
        if expires <= now:
            self._explain(network, "skipped", now, reason="its time was over when the responder heard", **details)
        elif why := protection(network, self.policy.guarded):
            self._explain(network, "skipped", now, reason=f"protected: {why}", **details)
        else:
            return self._block(Target(network), expires, now, reason=order.reason, **details)
        return True

    def _obey_unblock(self, order: Order, now: float) -> bool:
        self.policy.pardon(order)
        network = parse_network(order.network) if order.network else None
        targets = [t for t in self.policy.ledger.in_force(now) if network is None or touches(network, t.source)]
        return self._lift(targets, now, order=order.id)

    def _obey_acquit(self, order: Order, now: float) -> bool:
        self.policy.pardon(order)
        blocks = self.policy.ledger.in_force(now).items()
        targets = [target for target, block in blocks if block.store == self.store and block.is_caused_by(order.alert)]
        return self._lift(targets, now, order=order.id)

    def _block(self, target: Target, expires: float, now: float, **details: Any) -> bool:
        seconds = expires - now
        added = not self.firewall or self.firewall.add(target, seconds)
        if not added and not self._replace(self._timers(now) | {target: seconds}):
            return False
        victim = network_text(target.victim) if target.victim else None
        block = self._make(target.source, self._success, now, expires=expires, victim=victim, **details)
        if replaced := self.policy.ledger.latest.get(target):
            self._record_lifting([replaced], now)
        self.policy.ledger.add(block)
        self._records.append(block)
        what = f"new flows from {block.source} to {victim}" if victim else block.source
        log.info("%s %s for %.0f s: %s", "Blocked" if self.firewall else "Would block", what, seconds, block.reason)
        return True

    def _lift(self, targets: list[Target], now: float, **details: Any) -> bool:
        if not targets:
            return True
        lifting, latest = set(targets), self.policy.ledger.latest
        if not self._replace({target: left for target, left in self._timers(now).items() if target not in lifting}):
            return False
        for target in targets:
            latest[target] = replace(latest[target], lifted=now, **details)
            self._records.append(latest[target])
            log.info("Lifted the block of %s.", latest[target].source)
        return True

    def _replace(self, timers: dict[Target, float]) -> bool:
        try:
            if self.firewall:
                self.firewall.replace(timers)
        except WeirError as error:
            if str(error) != self.failure:
                log.error("will keep trying to change the firewall: %s", error)
            self.failure = str(error)
            return False
        self.failure = ""
        return True

    def _timers(self, now: float) -> dict[Target, float]:
        return {target: block.expires - now for target, block in self.policy.ledger.in_force(now).items()}

    def _record_lifting(self, blocks: list[Block], now: float) -> None:
        self._records += [replace(block, lifted=now) for block in blocks if block.holds(now)]

    def _explain(self, source: Network, outcome: Outcome, now: float, **details: Any) -> None:
        self._records.append(self._make(source, outcome, now, expires=now, **details))

    def _make(self, source: Network, outcome: Outcome, now: float, **details: Any) -> Block:
        source_text = network_text(source)
        return Block(responder=self.name, source=source_text, outcome=outcome, started=now, store=self.store, **details)
