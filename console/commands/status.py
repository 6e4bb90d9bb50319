"""`weir status`"""

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from msgspec import json, to_builtins

from bus.links import Links
from bus.subscription import storage_answers
from config.errors import WeirError
from config.settings import Settings
from console import options
from console.alert_text import span
from console.terminal import printable
from storage.alerts import count_open, totals
from storage.blocks import list_responders
from storage.database import open_database, used_bytes
from storage.events import head
from storage.health import SensorStatus, list_sensors

UNHEALTHY = 3
"""The exit status when something is wrong, as `systemctl status` has it."""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_database(parser)
    options.add_publish(parser)
    options.add_json(parser)


def run(arguments: Namespace, settings: Settings) -> int:
    if not Path(settings.storage.database).exists():
        remedy = "start the service or `weir run -i IFACE`, or ask on the host that runs storage"
        raise WeirError(f"there is no database at {settings.storage.database}; {remedy}")
    with open_database(settings.storage.database) as database:
        responders = list_responders(database, time.time())
        sensors = list_sensors(database, time.time())
        alerts, still_open, size, seq = totals(database), count_open(database), used_bytes(database), head(database)
    with Links(settings.bus.keys) as links:
        running = storage_answers(links, settings.bus.publish)
    healthy = running and bool(sensors) and not any(sensor.problems() for sensor in sensors)
    healthy &= all(responder.alive and not responder.trouble for responder in responders)
    if arguments.json:
        storage = {"running": running, "database": settings.storage.database, "bytes": size, "seq": seq}
        reports = [to_builtins(s.health) | {"age": round(s.age, 1), "problems": s.problems()} for s in sensors]
        whole = {"healthy": healthy, "storage": storage, "alerts": alerts, "open": still_open, "sensors": reports}
        whole["responders"] = {responder.name: responder.summary() for responder in responders}
        print(json.encode(whole).decode())
    else:
        classes = "".join(f", {count:,} {name}" for name, count in alerts.items())
        lines = [
            f"Storage: {'running' if running else 'NOT RUNNING'} on {settings.bus.publish}",
            f"  Database     {settings.storage.database}, {size / 1e6:,.1f} MB",
            f"  Alerts       {sum(alerts.values()):,} kept{classes}; {still_open:,} open; sequence number {seq}",
            *(line for sensor in sensors for line in _describe(sensor)),
            *(f"Responder {responder.name}: {responder.summary()}" for responder in responders),
            *([] if sensors else ["No sensor has reported; start one with `weir run -i IFACE`, or the service."]),
        ]
        print("\n".join(map(printable, lines)))
    return 0 if healthy else UNHEALTHY


def _describe(sensor: SensorStatus) -> list[str]:
    health, count = sensor.health, Counter(sensor.health.counters)
    return [
        f"Sensor {health.sensor}: {'; '.join(sensor.problems()) or 'healthy'}",
        f"  Detector     up {span(health.uptime)}, with the model {health.model}",
        f"  Packets      {count['packets']:,} ({health.packets_per_second:,.0f}/s); {count['dropped']:,} dropped",
        f"  Connections  {count['connections']:,}; {count['connections_open']:,} of {count['connections_limit']:,}"
        f" in the table; {count['connections_evicted']:,} evicted",
        f"  Queued       {count['queued_record_bytes'] / 1e6:,.1f} MB of records, {count['queued_alerts']:,} alerts",
        f"  Shed         {count['records_shed']:,} records, {count['alerts_shed']:,} alerts",
    ]
