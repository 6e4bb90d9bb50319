"""What a responder and storage say to each other. Times are seconds since the epoch."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=0, le=1 << 62)]
Moment = Annotated[float, Meta(ge=0, le=1e11)]
Outcome = Literal["blocked", "would-block", "skipped", "failed"]


class Block(Struct, frozen=True, kw_only=True, tag=True):
    """What a responder did about an alert or an order. A later one with the same key replaces it."""

    key: str
    responder: str
    source: str
    """An address or a network."""
    victim: str | None = None
    """If there is one, the source loses only its new flows to that address."""
    outcome: Outcome
    """`blocked` is said only of what the kernel has accepted."""
    reason: str
    started: Moment
    expires: Moment
    lifted: Moment | None = None
    offence: Id = 0
    """1 for a source's first block, 2 for its second; 0 for one made by hand."""
    store: str = ""
    """Names the database in which `alert` and `order` count."""
    alert: Id | None = None
    order: Id | None = None
    """The last order that touched it."""

    @property
    def ends(self) -> float:
        return self.expires if self.lifted is None else self.lifted

    def holds(self, now: float) -> bool:
        return self.lifted is None and now < self.expires

    def is_caused_by(self, alert: int | None) -> bool:
        """One made by hand is not, even if it names the alert."""
        return self.offence > 0 and self.alert == alert

    def status(self, now: float) -> str:
        if self.outcome != "blocked" or self.holds(now):
            return self.outcome
        return "expired" if self.lifted is None else "lifted"


class Order(Struct, frozen=True):
    """An operator's word to every responder."""

    id: int
    time: float
    action: Literal["block", "unblock", "acquit"]
    """An acquittal takes back what the responder did about one alert."""
    network: str | None
    """None unblocks everything."""
    seconds: float
    reason: str
    alert: int | None


class CheckIn(Struct, frozen=True):
    """A responder says how it is, and asks what is new."""

    responder: str
    enforcing: bool
    trouble: str
    store: str
    """The database that it last heard from, or empty if it has just started."""
    last_order: Id
    """All that it did up to this order has been committed."""
    alert_seconds: Moment
    block_seconds: Moment
    """How far back it wants alerts, and ended blocks, when it starts."""


class Memory(Struct, frozen=True):
    """What a responder needs to go on where it stopped."""

    store: str
    since: int
    last_order: int
    blocks: list[Block]
    pardons: list[Order]
    """The unblocks and acquittals that it has carried out."""
    loss: dict[str, float]
    """By sensor."""


class Briefing(Struct, frozen=True):
    """Storage's answer to a check-in."""

    orders: list[Order]
    memory: Memory | None = None
