"""Prometheus metrics, made at each scrape from what storage knows."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from config.errors import WeirError
from storage.alerts import count_open, totals
from storage.database import open_database, used_bytes
from storage.events import head
from storage.health import SensorStatus
from storage.runner import ServiceStorage

_LEVEL = re.compile(r"^queued_|_open$|_limit$")
"""Counters with such names go down as well as up."""


def serve_metrics(address: str, path: str, storage: ServiceStorage) -> None:
    """Serve from a thread, until the process ends."""
    host, _, port = address.rpartition(":")
    registry = CollectorRegistry()
    registry.register(_Metrics(path, storage))
    try:
        start_http_server(int(port), host.strip("[]"), registry)
    except (OSError, OverflowError) as error:
        raise WeirError(f"cannot serve metrics on {address}: {error}; change storage.metrics") from None


class _Metrics(Collector):
    def __init__(self, path: str, storage: ServiceStorage) -> None:
        self._path, self._storage = path, storage

    def collect(self) -> Iterator[Metric]:
        now = time.time()
        sensors = [SensorStatus(health, now - heard) for health, heard in list(self._storage.heard.values())]
        yield from _sensor_levels(sensors)
        yield from _sensor_counters(sensors)
        yield GaugeMetricFamily("weir_storage_failing", "Tasks that storage cannot do.", len(self._storage.failing))
        yield CounterMetricFamily("weir_storage_rejected", "Malformed messages.", self._storage.rejected)
        with suppress(WeirError), open_database(self._path) as database:
            kept = GaugeMetricFamily("weir_alerts", "Alerts that are kept.", labels=["class"])
            for attack_class, count in totals(database).items():
                kept.add_metric([attack_class], count)
            yield kept
            yield GaugeMetricFamily("weir_alerts_open", "Incidents that are still going on.", count_open(database))
            yield CounterMetricFamily("weir_events", "Revisions of alerts, as published.", head(database))
            yield GaugeMetricFamily("weir_database_bytes", "The database's size.", used_bytes(database))


def _sensor_levels(sensors: list[SensorStatus]) -> Iterator[Metric]:
    levels = (
        ("healthy", "1 if `weir status` finds nothing wrong.", lambda sensor: not sensor.problems()),
        ("report_age_seconds", "Since the detector last reported.", lambda sensor: sensor.age),
        ("quiet_seconds", "Since the last packet.", lambda sensor: sensor.health.quiet_seconds),
        ("loss_ratio", "The share of packets dropped lately.", lambda sensor: sensor.health.loss),
    )
    for name, meaning, measure in levels:
        family = GaugeMetricFamily(f"weir_sensor_{name}", meaning, labels=["sensor"])
        for sensor in sensors:
            family.add_metric([sensor.health.sensor], measure(sensor))
        yield family


def _sensor_counters(sensors: list[SensorStatus]) -> Iterator[Metric]:
    """A counter named `suppressed:backups` becomes weir_suppressed_by_rule_total{rule="backups"}."""
    families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
    for sensor in sensors:
        for counter, value in sensor.health.counters.items():
            name, per_rule, rule = counter.partition(":")
            name = re.sub(r"\W", "_", name, flags=re.ASCII) + ("_by_rule" if per_rule else "")
            if name not in families:
                kind = GaugeMetricFamily if _LEVEL.search(name) else CounterMetricFamily
                families[name] = kind(f"weir_{name}", name.replace("_", " "), labels=["sensor", "rule"])
            families[name].add_metric([sensor.health.sensor, rule] if per_rule else [sensor.health.sensor], value)
    yield from families.values()
