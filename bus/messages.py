"""What the stages say to each other. Reports and receipts travel as MessagePack, catch-up as JSON."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from bus.blocks import Block, Briefing, CheckIn
from bus.evidence import Packet
from bus.incident import Incident
from config.detector import Suppression

Sequence = Annotated[int, Meta(ge=0, le=1 << 62)]


class BatchHeader(Struct, frozen=True):
    """Sensor to detector, in front of an array of records. With no records, it moves the clock on."""

    layout: int
    """A checksum of the record's fields, so that two versions of Weir never misread each other."""
    time: Annotated[int, Meta(ge=0, lt=(1 << 63) - 1)]
    counters: dict[str, int] | None = None
    sampled: Sequence = 0
    """If not 0, a sample of that many packets follows in place of records."""


class Finding(Struct, frozen=True, tag=True):
    """A revision of an incident."""

    incident: Incident
    run: str
    """Names the detector's process, so that storage can close what an earlier one left open."""
    replayed: bool = False
    packets: list[Packet] = []
    """Evidence that earlier revisions did not have."""


Item = Finding | Block
"""What storage commits and acknowledges. Any item may arrive twice."""


class Health(Struct, frozen=True, kw_only=True):
    """How a sensor and its detector are doing. Rates are over the last ten seconds, counters since their start."""

    sensor: str
    run: str
    model: str = ""
    uptime: float = 0
    capturing: bool = True
    """The detector hears from the sensor."""
    packets_per_second: float = 0
    loss: float = 0
    """The share of packets that the kernel dropped."""
    shedding: bool = False
    quiet_seconds: float = 0
    """Since the last packet."""
    counters: dict[str, int] = {}


class Report(Struct, frozen=True):
    """Detector or responder to storage."""

    number: int
    items: list[Raw]
    """Each an `Item`, decoded by itself so that a bad one cannot hold up the rest."""
    health: Health | None = None
    more: bool = False
    """Further items are waiting."""
    check_in: CheckIn | None = None


class Receipt(Struct, frozen=True):
    """Storage's answer, once all of a report is committed."""

    number: int
    rules: tuple[Suppression, ...] = ()
    briefing: Briefing | None = None


class HistoryRequest(Struct, frozen=True):
    """A subscriber asks for the alerts after `since`. If it has no place in this store, for the last `seconds`."""

    since: Sequence | None = None
    store: str | None = None
    seconds: Annotated[float, Meta(ge=0, le=1e10)] = 0


class History(Struct, frozen=True):
    """A page of the alerts that are still kept after `since`. If `through` is short of `head`, there are more."""

    store: str
    since: int
    through: int
    head: int
    events: list[Raw]
