"""`weir blocks list | add | remove`"""

import sys
import time
from argparse import ArgumentParser, Namespace
from typing import Any

from msgspec import json

from bus.blocks import Block
from config.settings import Settings
from console.options import add_database, add_json, duration, whole_number
from console.terminal import clock, printable, table
from storage.blocks import list_blocks, list_responders
from storage.database import Database, open_database
from storage.eve import timestamp
from storage.orders import await_order, order_block, order_unblock


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list", all=False, alert=None, limit=None)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", title="actions")
    listing = actions.add_parser("list", help="show the blocks in force (the default)")
    listing.add_argument("--all", action="store_true", help="also ended blocks, and alerts that were skipped")
    listing.add_argument("--alert", type=whole_number, metavar="ID", help="all that was done about one alert")
    listing.add_argument("--limit", type=whole_number, metavar="N", help="only the newest N")
    add = actions.add_parser("add", help="block an address or a network")
    add.add_argument("address", metavar="ADDRESS")
    add.add_argument("--for", dest="seconds", type=duration, default="1h", metavar="TIME", help="default: 1h")
    add.add_argument("--reason", default="", metavar="TEXT", help="kept with the block")
    add.add_argument("--alert", type=whole_number, metavar="ID", help="the alert that it answers")
    remove = actions.add_parser("remove", help="lift every block that touches an address or a network")
    which = remove.add_mutually_exclusive_group(required=True)
    which.add_argument("address", nargs="?", metavar="ADDRESS")
    which.add_argument("--all", action="store_true", help="lift every block")
    for each in (parser, listing, add, remove):
        add_database(each)
        add_json(each, nested=each is not parser)


def run(arguments: Namespace, settings: Settings) -> None:
    with open_database(settings.storage.database) as database:
        if arguments.action == "add":
            order = order_block(database, arguments.address, arguments.seconds, arguments.reason, arguments.alert)
            blocks = await_order(database, order)
        elif arguments.action == "remove":
            blocks = await_order(database, order_unblock(database, arguments.address))
        else:
            everything = arguments.all or arguments.alert is not None
            active_at = None if everything else time.time()
            blocks = list_blocks(database, active_at, alert=arguments.alert, limit=arguments.limit)
        if arguments.json:
            for block in blocks:
                print(json.encode(block_json(block)).decode())
        else:
            print(_as_table(blocks) if blocks else "No blocks.")
        _describe_responders(database)


def _as_table(blocks: list[Block]) -> str:
    header = ("SOURCE", "STOPS", "STATUS", "FROM (UTC)", "UNTIL", "ALERT", "RESPONDER", "REASON")
    return table(header, map(_row, blocks))


def _row(block: Block) -> tuple[object, ...]:
    stops, until = f"new flows to {block.victim}" if block.victim else "everything", clock(block.ends)
    if block.outcome in ("skipped", "failed"):
        stops = until = "-"
    reason = f"{block.reason} (offence {block.offence})" if block.offence > 1 else block.reason
    status = block.status(time.time())
    return block.source, stops, status, clock(block.started), until, block.alert or "-", block.responder, reason


def block_json(block: Block) -> dict[str, Any]:
    fields = {name: getattr(block, name) for name in ("source", "victim", "reason", "offence", "alert", "responder")}
    return fields | {
        "status": block.status(time.time()),
        "from": timestamp(block.started),
        "until": timestamp(block.ends),
    }


def _describe_responders(database: Database) -> None:
    """A list of blocks means little if whoever holds them is gone."""
    for responder in list_responders(database, time.time()):
        if not responder.alive or responder.trouble or not responder.enforcing:
            print(printable(f"Responder {responder.name}: {responder.summary()}."), file=sys.stderr)
