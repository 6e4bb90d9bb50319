"""What one marked incident teaches: a region of traffic that is harmless here, or one that is an attack.

An expert's odds only grow with the size of a pattern, so no training can make it spare a large harmless one and still
find a smaller attack. A lesson can, because it also looks at the protocol, the port and, if it must, the hosts. It
ends a little above the size that was marked, so the same host cannot hide a larger attack behind it.
"""

from ipaddress import ip_address

import numpy as np
from msgspec import Struct

from bus.incident import Incident
from detector.kinds import KINDS
from detector.models.scorers import Array, demand
from detector.site import gauges
from detector.site.baseline import Amount
from detector.site.rows import ANY_PORT, Rows, halves
from sensor.features.kdd import PROTOCOLS
from sensor.record import COLUMN, FEATURES

MARGIN, SLACK = 2.5, 2.0
"""An incident's examples thin out by halves, so its last one may show only half of its size."""
TELLING_GAUGES = 3

_RUNNING_TOTALS = ("failed_logins", "brief_logins", "good_logins", "lookalikes", "repeats", "source_odd")
"""These grow for as long as a steady pattern goes on, unlike counts of distinct ports and hosts."""


class Lesson(Struct, frozen=True, kw_only=True):
    alert: int
    """The marked alert, which also numbers the lesson."""
    harmless: bool
    kinds: tuple[str, ...]
    """Those that it silences, or the one that it raises."""
    sizes: dict[str, Amount]
    """By feature, the most that is harmless, or the least that is an attack."""
    src: str | None = None
    dest: str | None = None
    protocol: str | None = None
    port: int | None = None

    def __post_init__(self) -> None:
        demand(self.kinds and set(self.kinds) <= KINDS.keys(), "a lesson has an unknown kind")
        demand(self.sizes.keys() <= COLUMN.keys(), "a lesson has an unknown feature")
        demand(self.protocol in (None, *PROTOCOLS), "a lesson has an unknown protocol")
        demand(0 <= (self.port or 0) <= 65535, "a lesson has a bad port")
        for host in filter(None, (self.src, self.dest)):
            ip_address(host)

    def concerns(self, rows: Rows, among: Array) -> Array:
        """Those of some row numbers that have this lesson's hosts, protocol and port."""
        for host, ends in ((self.src, rows.actor), (self.dest, rows.target)):
            if host and len(among):
                high, low = halves(host)
                among = among[(ends[among, 1] == low) & (ends[among, 0] == high)]
        if self.protocol and len(among):
            among = among[rows.X[among, COLUMN["protocol_type"]] == PROTOCOLS.index(self.protocol)]
        if self.port is not None and len(among):
            among = among[(rows.port[among] == self.port) | (rows.port[among] == ANY_PORT)]
        return among

    def ceilings(self, columns: Array) -> Array:
        return np.array([self.sizes.get(FEATURES[column].name, SLACK) for column in columns], np.float32)


def harmless_lesson(alert: int, incident: Incident, rows: Rows, kinds: tuple[str, ...], columns: Array) -> Lesson:
    """For the incident's own hosts. `columns` are the features that can matter."""
    sizes = {}
    for column, peak in zip(columns, rows.X[:, columns].max(axis=0).tolist(), strict=True):
        name = FEATURES[column].name
        if name.startswith(_RUNNING_TOTALS):
            peak = gauges.projected(name, peak, incident.time - incident.first_seen)
        if peak:
            sizes[name] = float(round(MARGIN * peak + SLACK))
    return _lesson(alert, incident, rows, True, kinds, sizes)


def attack_lesson(alert: int, incident: Incident, rows: Rows) -> Lesson | None:
    """From under half the size of the incident's most remarkable connection. None if none is remarkable."""
    shown = gauges.readings(rows.X) / gauges.SLACK
    row = shown.max(axis=1).argmax()
    telling = [gauge for gauge in np.argsort(-shown[row])[:TELLING_GAUGES] if shown[row, gauge] > 1]
    if not telling:
        return None
    sizes = {gauges.GAUGES[gauge].gate: 1.0 for gauge in telling if gauges.GAUGES[gauge].gate}
    sizes |= {gauges.NAMES[gauge]: float(np.ceil(rows.X[row, gauges.COLUMNS[gauge]] / MARGIN)) for gauge in telling}
    kind = "target-anomaly" if gauges.AT_TARGET[telling].all() else "anomaly"
    return _lesson(alert, incident, rows, False, (kind,), sizes)


def _lesson(
    alert: int, incident: Incident, rows: Rows, harmless: bool, kinds: tuple[str, ...], sizes: dict[str, float]
) -> Lesson:
    """It names whatever the incident names and all its examples agree on."""
    protocols = set(rows.X[:, COLUMN["protocol_type"]].astype(int).tolist())
    src, dest = (
        host if host and (ends == halves(host)).all() else None
        for host, ends in ((incident.src_ip, rows.actor), (incident.dest_ip, rows.target))
    )
    return Lesson(
        alert=alert,
        harmless=harmless,
        kinds=kinds,
        sizes=sizes,
        src=src,
        dest=dest,
        protocol=PROTOCOLS[protocols.pop()] if incident.proto and len(protocols) == 1 else None,
        port=incident.dest_port if (rows.port == incident.dest_port).all() else None,
    )
