"""Whom an alert blocks, and for how long. It has no clock and touches nothing."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bus.blocks import Order
from config.responder import Network, ResponderSettings, parse_network, touches
from responder.alert import Alert
from responder.ledger import Ledger
from responder.protected import Guarded, protection
from responder.target import Target


class Sentence(NamedTuple):
    target: Target
    seconds: float
    offence: int


class Skip(NamedTuple):
    reason: str
    for_now: bool = False
    """It is worth asking again soon."""


@dataclass
class Policy:
    settings: ResponderSettings
    guarded: Guarded = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    _pardons: dict[Network | None, float] = field(default_factory=dict)
    _acquittals: dict[int | None, float] = field(default_factory=dict)
    _lossy: set[str] = field(default_factory=set)
    _recovered: dict[str, float] = field(default_factory=dict)

    def decide(self, alert: Alert, now: float) -> Sentence | Skip | None:
        """None if there is nothing to do or to explain."""
        if alert.source is None or alert.replayed or alert.attack_class not in self.settings.classes:
            return None
        target = self._target(alert, alert.source)
        earlier = self.ledger.covering(target)
        if any(block.alert == alert.id and alert.last_seen <= block.ends for block in earlier):
            return None  # the span still shows what the firewall drops, and that must not prolong a block
        if objection := self._objection(alert, target, now):
            return Skip(objection)
        if any(block.holds(now) for block in earlier):
            return Skip("another block already covers it")
        if any(block.lifted is None and alert.last_seen <= block.expires for block in earlier):
            return None
        if self._over_cap(target, now):
            return Skip(f"over the cap of {self.settings.max_per_minute} blocks a minute", for_now=True)
        return self._sentence(target, now)

    def pardon(self, order: Order) -> None:
        """Incidents that began before an unblock never block that source again.

        An acquittal need only cover the revisions that were on their way: later ones carry the mark, while it stands.
        """
        if order.action == "acquit":
            self._acquittals[order.alert] = order.time
        else:
            self._pardons[parse_network(order.network) if order.network else None] = order.time

    def note_loss(self, sensor: str, loss: float, now: float) -> None:
        """Lost answers make ordinary connections look like a scan."""
        if loss > self.settings.max_loss:
            self._lossy.add(sensor)
        elif sensor in self._lossy:
            self._lossy.remove(sensor)
            self._recovered[sensor] = now

    @property
    def paused_for(self) -> list[str]:
        return sorted(self._lossy)

    def _target(self, alert: Alert, source: Network) -> Target:
        if not alert.proven:
            return Target(source, alert.victim)
        if source.version == 6 and not source.is_link_local:
            prefix = source.supernet(new_prefix=self.settings.ipv6_prefix)
            holds_victim = alert.victim is not None and touches(prefix, alert.victim)
            if not holds_victim and not protection(prefix, self.guarded):
                return Target(prefix)
        return Target(source)

    def _objection(self, alert: Alert, target: Target, now: float) -> str | None:
        if abs(now - alert.last_seen) > self.settings.max_alert_age:
            return "the alert is stale, or the sensor's clock differs from the responder's"
        if why := protection(target.source, self.guarded):
            return f"protected: {why}"
        if alert.marked_false or alert.last_seen <= self._acquittals.get(alert.id, -1):
            return "the alert is marked false"
        for network, time in self._pardons.items():
            if alert.first_seen <= time and (network is None or touches(network, target.source)):
                return "it was unblocked by hand during this incident"
        if not alert.proven and alert.only_answered:
            return "the source may only be answering forged packets"
        if not alert.proven and alert.peer:
            return "the source could be forged, and is an ordinary peer"
        if not alert.proven and (alert.victim is None or alert.victim.version != target.source.version):
            return "the source could be forged, and has no single victim"
        if alert.sensor in self._lossy or alert.last_seen <= self._recovered.get(alert.sensor, 0):
            return f"{alert.sensor} was losing packets"
        return None

    def _over_cap(self, target: Target, now: float) -> bool:
        """Forged packets are free, so they must not be able to use up the whole cap."""
        recent, cap = self.ledger.last_minute(now), self.settings.max_per_minute
        forgeable = sum(block.victim is not None for block in recent)
        return len(recent) >= cap or (target.victim is not None and forgeable >= cap / 2)

    def _sentence(self, target: Target, now: float) -> Sentence:
        settings, last = self.settings, self.ledger.latest.get(target)
        offence = 1
        if last and last.lifted is None and now - last.expires <= settings.forget_seconds:
            offence = last.offence + 1
        first, longest = settings.block_seconds, settings.max_block_seconds
        if target.victim:
            first, longest = settings.brief_seconds, settings.max_brief_seconds
        return Sentence(target, min(first * 2 ** min(offence - 1, 30), longest), offence)
