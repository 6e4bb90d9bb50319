"""What was read from captures, and what could not be."""

import logging
from collections import Counter

from console.alert_text import plural
from sensor.counters import COUNTERS

log = logging.getLogger("weir")

_NOTICES = {
    "payloads_cut": "the snap length cut the payload of {:,} packets, so logins and requests in them went unread",
    "connections_evicted": "{:,} connections ended early because their table was full; raise sensor.max_connections",
}


def summarise(counters: dict[str, int], seconds: float) -> None:
    count = Counter(counters)
    read = f"{plural(count['packets'], 'packet')} ({count['bytes'] / 1e6:,.1f} MB)"
    log.info("Read %s and %s in %.1f s.", read, plural(count["connections"], "connection"), seconds)
    if skipped := [name for name in COUNTERS if name.startswith("skipped_") and count[name]]:
        log.info("Skipped packets: %s.", "; ".join(f"{count[name]:,} {COUNTERS[name]}" for name in skipped))
    for name, notice in _NOTICES.items():
        if count[name]:
            log.warning("%s", notice.format(count[name]))
