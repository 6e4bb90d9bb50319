"""Suppression rules as a person writes and reads them, on the command line and on the page."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from itertools import chain, count
from typing import Any, NamedTuple

from msgspec import ValidationError, convert, to_builtins
from msgspec.structs import replace

from bus.incident import Incident
from config.detector import Suppression
from config.errors import WeirError
from config.responder import network_text
from config.settings import Settings
from console.options import CLASS_NAMES
from storage.database import Database, transaction
from storage.health import list_sensors
from storage.rules import add_rule, list_rules
from storage.search import parse_port

MAX_REASON = 500
MAX_RULES = 1000
DEFAULT_EXPIRY = "30d"

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Standing(NamedTuple):
    """A rule, and how it is doing."""

    id: int | None
    """None for a rule in the configuration file."""
    rule: Suppression
    hits: int | None
    """Suspicious records that it silenced since the detectors started. None if no detector has reported."""
    expired: bool

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, **to_builtins(self.rule), "hits": self.hits, "expired": self.expired}


def suppress(database: Database, settings: Settings, fields: Mapping[str, str | None], now: float) -> Standing:
    """Add a rule from what was typed for reason, src, dest, port, class and expires."""
    rule = _read_rule({name: text.strip() for name, text in fields.items() if text and text.strip()}, now)
    with transaction(database):
        others = [*list_rules(database).values(), *settings.detector.suppress]
        if len(others) >= MAX_RULES:
            raise WeirError(f"there are {MAX_RULES:,} rules already; remove some, or join them by network")
        rule = replace(rule, reason=_unlike({other.reason for other in others}, rule.reason))
        return Standing(add_rule(database, rule), rule, None, False)


def fields_for(incident: Incident) -> dict[str, str]:
    """The narrowest rule that would have silenced an incident."""
    named = {
        "src": incident.src_ip,
        "dest": incident.dest_ip,
        "port": incident.dest_port,
        "class": incident.attack_class,
    }
    return {name: str(value) for name, value in named.items() if value is not None}


def standings(database: Database, settings: Settings, now: float) -> list[Standing]:
    """The database's rules, newest first, and then the configuration's."""
    sensors = list_sensors(database, now)
    counts = sum((Counter(sensor.health.counters) for sensor in sensors), Counter[str]())
    rules = [*reversed(list_rules(database).items()), *((None, rule) for rule in settings.detector.suppress)]
    return [
        Standing(number, rule, counts[f"suppressed:{rule.reason}"] if sensors else None, expiry(rule) <= now)
        for number, rule in rules
    ]


def expiry(rule: Suppression) -> float:
    return _with_zone(rule.expires).timestamp() if rule.expires else float("inf")


def scope(rule: Suppression) -> str:
    parts = (("from", rule.src), ("to", rule.dest), ("on port", rule.port))
    words = [f"{word} {value}" for word, value in parts if value is not None]
    return " ".join([f"{rule.attack_class or 'all'} alerts", *words])


def _unlike(taken: set[str], reason: str) -> str:
    """Hits are counted by reason, so each rule needs its own."""
    variants = chain([reason], (f"{reason} ({number})" for number in count(2)))
    return next(variant for variant in variants if variant not in taken)


def _read_rule(fields: dict[str, str], now: float) -> Suppression:
    if unknown := fields.keys() - {"reason", "src", "dest", "port", "class", "expires"}:
        raise WeirError(f"a rule has no {min(unknown)!r}; it takes reason, src, dest, port, class and expires")
    if not 0 < len(fields.get("reason", "")) <= MAX_REASON:
        raise WeirError(f"give a reason of at most {MAX_REASON} characters, so that others know why the rule is there")
    if "class" in fields and fields["class"].lower() not in CLASS_NAMES:
        raise WeirError(f"{fields['class']!r} is no class; choose from {', '.join(CLASS_NAMES)}")
    readers: dict[str, Any] = {"reason": str, "src": _network, "dest": _network, "port": parse_port, "class": str.lower}
    values = {name: read(fields[name]) for name, read in readers.items() if name in fields}
    try:
        return convert(values | {"expires": _read_expiry(fields.get("expires", DEFAULT_EXPIRY), now)}, Suppression)
    except ValidationError as error:
        raise WeirError(str(error)) from None


def _network(text: str) -> str:
    try:
        return network_text(ip_network(text, strict=False))
    except ValueError:
        raise WeirError(f"{text!r} is no address or network; write it as 192.0.2.10 or 192.0.2.0/24") from None


def _read_expiry(text: str, now: float) -> datetime | None:
    if text.lower() == "never":
        return None
    start = datetime.fromtimestamp(int(now), UTC)
    try:
        if length := re.fullmatch(r"(\d+) ?(m|h|d|w|min|(?:minute|hour|day|week)s?)", text.lower()):
            end = start + timedelta(**{_UNITS[length[2][0]]: int(length[1])})
        else:
            end = _with_zone(datetime.fromisoformat(text)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise WeirError(f"{text!r} is no expiry; write 12h, 30d, 2w, a date as YYYY-MM-DD, or never") from None
    if end <= start:
        raise WeirError(f"the expiry {text!r} is not in the future")
    return end


def _with_zone(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)
