"""The last word from each sensor, and what is wrong with it."""

from typing import NamedTuple

from msgspec import json

from bus.messages import Health
from storage.database import Database

STALE_SECONDS = 10
SILENT_SECONDS = 60
NOTABLE_LOSS = 0.01


class SensorStatus(NamedTuple):
    health: Health
    age: float
    """Seconds since storage heard it."""

    def problems(self) -> list[str]:
        health = self.health
        if self.age > STALE_SECONDS:
            return [f"no report for {self.age:,.0f} s: its detector is down or cut off, or storage cannot write"]
        if not health.capturing:
            return ["the detector hears nothing from the sensor"]
        checks = (
            (health.quiet_seconds > SILENT_SECONDS, f"the span is silent: no packet for {health.quiet_seconds:,.0f} s"),
            (health.loss > NOTABLE_LOSS, f"the kernel is dropping {health.loss:.1%} of packets"),
            (health.shedding, "records or alerts are being shed, because the next stage is behind"),
        )
        return [text for failed, text in checks if failed]


def store_health(database: Database, health: Health, now: float) -> None:
    values = (health.sensor, now, json.encode(health).decode())
    json.decode(values[2], type=Health)  # refuse what could not be read back, such as NaN
    database.execute("INSERT OR REPLACE INTO health VALUES (?, ?, ?)", values)


def list_sensors(database: Database, now: float) -> list[SensorStatus]:
    rows = database.execute("SELECT body, stored FROM health ORDER BY sensor")
    return [SensorStatus(json.decode(body, type=Health), now - stored) for body, stored in rows]
