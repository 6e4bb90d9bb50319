"""What the responders have done, and how they are."""

from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from bus.blocks import Block, Outcome
from storage.database import Database, fact
from storage.findings import mark_blocked

ALIVE_SECONDS = 10
RETIRED_SECONDS = 600
"""A responder that only recorded is no longer missed after this long."""

_block = msgpack.Decoder(Block)


class ResponderStatus(NamedTuple):
    name: str
    enforcing: bool
    trouble: str
    last_order: int
    age: float
    """Seconds since storage heard it."""

    @property
    def alive(self) -> bool:
        return self.age < ALIVE_SECONDS

    def summary(self) -> str:
        if not self.alive:
            return f"no report for {self.age:,.0f} s"
        mode = "enforcing" if self.enforcing else "recording only"
        return f"{mode}; {self.trouble}" if self.trouble else mode


def list_responders(database: Database, now: float) -> list[ResponderStatus]:
    return [it for it in known_responders(database, now) if it.enforcing or it.age < RETIRED_SECONDS]


def known_responders(database: Database, now: float) -> list[ResponderStatus]:
    rows = database.execute("SELECT name, enforcing, trouble, last_order, stored FROM responders ORDER BY name")
    return [ResponderStatus(name, bool(on), trouble, order, now - stored) for name, on, trouble, order, stored in rows]


def store_block(database: Database, block: Block, now: float) -> None:
    """Call it inside a transaction."""
    if block.store != fact(database, "store"):  # its numbers mean something else here
        block = replace(block, alert=None, order=None)
    if not database.execute("SELECT 1 FROM alerts WHERE id = ?", (block.alert,)).fetchone():
        block = replace(block, alert=None)
    database.execute(
        "INSERT INTO blocks (responder, key, outcome, ends, alert, last_order, body) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (responder, key) DO UPDATE SET (outcome, ends, last_order, body)"
        " = (excluded.outcome, excluded.ends, excluded.last_order, excluded.body)",
        (block.responder, block.key, block.outcome, block.ends, block.alert, block.order, msgpack.encode(block)),
    )
    if block.outcome == "blocked" and block.alert is not None:
        mark_blocked(database, block.alert, now)


def list_blocks(
    database: Database,
    active_at: float | None = None,
    outcome: Outcome | None = None,
    alert: int | None = None,
    order: int | None = None,
    responder: str | None = None,
    limit: int | None = 200,
    skip: int = 0,
) -> list[Block]:
    """The newest first. With `active_at`, only blocks, real or not, that end after that time."""
    equal = {"outcome": outcome, "alert": alert, "last_order": order, "responder": responder}
    conditions = [f"{column} = :{column}" for column, value in equal.items() if value is not None]
    index = ""
    if active_at is not None:
        conditions.append("ends > :time AND outcome IN ('blocked', 'would-block')")
        index = "INDEXED BY blocks_by_end"
    values: dict[str, Any] = equal | {"time": active_at, "limit": -1 if limit is None else limit, "skip": skip}
    rows = f"blocks {index} WHERE {' AND '.join(conditions) or 1}"
    query = f"SELECT body, alert FROM {rows} ORDER BY id DESC LIMIT :limit OFFSET :skip"
    return [replace(_block.decode(body), alert=kept) for body, kept in database.execute(query, values)]
