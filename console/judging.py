"""Judging an alert, on the command line and on the page."""

import time

from bus.blocks import Block
from config.errors import WeirError
from console.alert_text import plural
from storage.alerts import mark_alert
from storage.blocks import list_blocks
from storage.database import Database, transaction
from storage.eve import Alert
from storage.orders import await_order, order_acquittal


def judge(database: Database, alert_id: int, mark: bool | None) -> tuple[Alert, str]:
    """Mark an alert. A false one loses the blocks that it caused, and the sentence returned then says so."""
    with transaction(database):
        alert = mark_alert(database, alert_id, mark)
        if mark is not False or alert.replayed:
            return alert, ""
        holding = _blocks_of(database, alert)
        order = order_acquittal(database, alert.id)
    if not holding:
        return alert, ""
    try:
        await_order(database, order)
        if left := _blocks_of(database, alert):
            raise WeirError(f"{left[0].responder} is away, and lifts it when it is back")
    except WeirError as error:
        raise WeirError(f"alert {alert.id} is marked false, but its block is not lifted yet: {error}") from None
    return alert, f"Lifted {plural(len(holding), 'block')}."


def _blocks_of(database: Database, alert: Alert) -> list[Block]:
    in_force = list_blocks(database, time.time(), "blocked", alert=alert.id, limit=None)
    return [block for block in in_force if block.is_caused_by(alert.id)]
