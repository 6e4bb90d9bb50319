"""Blocks: those in force, those that would have been made, and blocking by hand."""

from starlette.responses import Response

from bus.blocks import Block
from config.responder import parse_network, touches
from console.alert_text import plural
from console.commands.blocks import block_json
from console.web.rendering import as_json
from console.web.visit import Visit
from storage.blocks import list_blocks, list_responders
from storage.orders import await_order, order_block, order_unblock

PAGE_ROWS = 25
API_ROWS = 200
TABS = {"active": "In force", "would": "Would have blocked", "all": "History"}


def page(visit: Visit) -> Response:
    responders = list_responders(visit.database, visit.now)
    only_recording = responders and not any(responder.enforcing for responder in responders)
    tab = visit.choice("show", TABS, "would" if only_recording else "active")
    skip = visit.number("skip") or 0
    blocks = _blocks(visit, tab, PAGE_ROWS + 1, skip)
    paging = {"skip": skip, "more": len(blocks) > PAGE_ROWS}
    return visit.page("blocks", tabs=TABS, tab=tab, blocks=blocks[:PAGE_ROWS], responders=responders, **paging)


def data(visit: Visit) -> Response:
    tab = visit.choice("show", TABS, "active")
    blocks = _blocks(
        visit, tab, visit.number("limit") or (None if tab == "active" else API_ROWS), visit.number("skip") or 0
    )
    return as_json({"blocks": [block_json(block) for block in blocks]})


def add(visit: Visit) -> Response:
    address, reason = visit.fields.get("address", ""), visit.fields.get("reason", "")
    seconds = visit.seconds("for", "1h")
    made = await_order(visit.database, order_block(visit.database, address, seconds, reason, visit.number("alert")))
    return visit.done(f"Blocked {address}.", blocks=[block_json(block) for block in made])


def remove(visit: Visit) -> Response:
    lifted = await_order(visit.database, order_unblock(visit.database, visit.fields.get("address", "")))
    return visit.done(f"Lifted {plural(len(lifted), 'block')}.", blocks=[block_json(block) for block in lifted])


def holding(visit: Visit, address: str) -> list[Block]:
    """The blocks in force that stop an address, whichever alert they came from."""
    host = parse_network(address)
    return [block for block in _blocks(visit, "active", None) if touches(host, parse_network(block.source))]


def _blocks(visit: Visit, tab: str, limit: int | None, skip: int = 0) -> list[Block]:
    if tab == "active":
        return list_blocks(visit.database, visit.now, "blocked", limit=limit, skip=skip)
    return list_blocks(visit.database, outcome="would-block" if tab == "would" else None, limit=limit, skip=skip)
