"""Blocking by hand. An order is a row, which every responder collects, wherever it runs, and answers with records."""

import time

from bus.blocks import Block, Briefing, CheckIn, Memory, Order
from config.errors import WeirError
from config.responder import MAX_BLOCK_SECONDS, Network, network_text, parse_network, touches
from storage.alerts import get_alert
from storage.blocks import ALIVE_SECONDS, known_responders, list_blocks, list_responders
from storage.database import Database, fact
from storage.events import seq_at
from storage.health import STALE_SECONDS, list_sensors

MAX_REASON = 500
ORDERS_AT_ONCE = 20
"""Few enough that the responder is soon back with its alerts."""


def order_block(database: Database, address: str, seconds: float, reason: str = "", alert: int | None = None) -> int:
    """Returns the order's id."""
    network = _network(address)
    if not 1 <= seconds <= MAX_BLOCK_SECONDS:
        raise WeirError(f"a block lasts from 1 second to {MAX_BLOCK_SECONDS // 86400} days")
    if len(reason) > MAX_REASON:
        raise WeirError(f"the reason is over {MAX_REASON} characters; shorten it")
    if alert is not None:
        get_alert(database, alert)
    if not known_responders(database, time.time()):
        raise WeirError("no responder has ever reported to this database; start one, or name its database with --db")
    return _add(database, "block", network, seconds, reason.strip() or "by hand", alert)


def order_unblock(database: Database, address: str | None) -> int:
    """Lift every block that touches an address or network, or with None all blocks. Returns the order's id."""
    network, now = None if address is None else _network(address), time.time()
    if network:
        heard = min((responder.last_order for responder in list_responders(database, now)), default=0)
        sources = [block.source for block in list_blocks(database, active_at=now, limit=None)]
        sources += [order.network for order in _orders(database, "id > ? AND action = 'block'", heard) if order.network]
        if not any(touches(network, parse_network(source)) for source in sources):
            raise WeirError(f"{network_text(network)} is not blocked; `weir blocks list` shows what is")
    return _add(database, "unblock", network, 0, "", None)


def order_acquittal(database: Database, alert: int) -> int:
    """Lift the blocks that an alert has caused. Returns the order's id."""
    return _add(database, "acquit", None, 0, "", alert)


def await_order(database: Database, order: int, seconds: float = 5) -> list[Block]:
    """What the running responders made of an order. It is an error if one has not done it, or a block holds nowhere."""
    deadline = time.monotonic() + seconds
    while True:
        running = [responder for responder in list_responders(database, time.time()) if responder.alive]
        late = [responder for responder in running if responder.last_order < order]
        if not late or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    if late or not running:
        who = f"{late[0].name} has not confirmed it ({late[0].summary()})" if late else "no responder is running"
        raise WeirError(f"{who}; the order is kept, and is carried out as soon as it can be")
    records = list_blocks(database, order=order, limit=None)
    blocking = _orders(database, "id = ?", order)[0].action == "block"
    if blocking and records and not any(record.outcome == "blocked" for record in records):
        record = records[0]
        why = record.reason if record.outcome == "skipped" else "it only records; set responder.enforce = true"
        raise WeirError(f"{record.responder} did not block {record.source}: {why}")
    return records


def brief(database: Database, check_in: CheckIn, now: float) -> Briefing:
    """Note how a responder is, and tell it what it does not know."""
    store, memory = fact(database, "store"), None
    known = next((other for other in known_responders(database, now) if other.name == check_in.responder), None)
    last_order = check_in.last_order
    if check_in.store != store:
        last_order = known.last_order if known else 0
        memory = Memory(
            store,
            since=seq_at(database, now - check_in.alert_seconds),
            last_order=last_order,
            blocks=list_blocks(database, now - check_in.block_seconds, responder=check_in.responder, limit=None),
            pardons=_orders(database, "action != 'block' AND id <= ?", last_order),
            loss={it.health.sensor: it.health.loss for it in list_sensors(database, now) if it.age < STALE_SECONDS},
        )
    status = (check_in.responder, check_in.enforcing, check_in.trouble, last_order)
    if not known or known[: len(status)] != status or not 0 <= known.age < ALIVE_SECONDS / 3:
        database.execute("INSERT OR REPLACE INTO responders VALUES (?, ?, ?, ?, ?)", (*status, now))
    return Briefing(_orders(database, "id > ?", last_order, ORDERS_AT_ONCE), memory)


def _network(text: str) -> Network:
    try:
        network = parse_network(text, strict=False)
    except ValueError:
        raise WeirError(f"{text[:60]!r} is no address or network; write it like 192.0.2.7 or 2001:db8::/48") from None
    try:
        return parse_network(text)
    except ValueError:
        raise WeirError(f"{text} could mean one address or {network}; write the one that you mean") from None


def _add(
    database: Database, action: str, network: Network | None, seconds: float, reason: str, alert: int | None
) -> int:
    values = (time.time(), action, network and network_text(network), seconds, reason, alert)
    return database.execute("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0


def _orders(database: Database, condition: str, value: int, limit: int = -1) -> list[Order]:
    rows = database.execute(f"SELECT * FROM orders WHERE {condition} ORDER BY id LIMIT ?", (value, limit))
    return [Order(*row) for row in rows]
