"""`weir alerts list|show|mark`"""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from ipaddress import ip_address
from itertools import islice

from msgspec import json

from config.settings import Settings
from console import alert_text, options
from storage.alerts import AlertFilter, get_alert, list_alerts, mark_alert
from storage.database import Database, open_database
from storage.eve import alert_event

TABLE_ROWS = 50
_VERDICTS = {"true": True, "false": False, "none": None}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    listing = actions.add_parser("list", help="list alerts, newest first")
    listing.set_defaults(action=_list)
    options.add_class(listing)
    listing.add_argument("--src", type=_address, metavar="IP", help="only from this source")
    listing.add_argument("--dest", type=_address, metavar="IP", help="only against this target")
    listing.add_argument("--sensor", metavar="NAME", help="only from this sensor")
    listing.add_argument("--open", action="store_true", help="only those that are still going on")
    listing.add_argument("--mark", type=str.lower, choices=_VERDICTS, help="only those judged so")
    listing.add_argument("--by-cost", action="store_true", help="costliest first")
    listing.add_argument(
        "--limit", type=options.whole_number, default=TABLE_ROWS, metavar="N", help=f"{TABLE_ROWS} if not given; 0: all"
    )

    show = actions.add_parser("show", help="show an alert with its reasons and connections")
    show.set_defaults(action=_show)
    show.add_argument("id", type=_alert_id, metavar="ID")

    mark = actions.add_parser("mark", help="judge an alert true or false")
    mark.set_defaults(action=_mark)
    mark.add_argument("id", type=_alert_id, metavar="ID")
    mark.add_argument("verdict", type=str.lower, choices=_VERDICTS, help="none takes a judgement back")

    for level in (parser, *actions.choices.values()):
        options.add_database(level)
        options.add_json(level, nested=level is not parser)


def run(arguments: Namespace, settings: Settings) -> None:
    with open_database(settings.storage.database) as database:
        arguments.action(arguments, database)


def _list(arguments: Namespace, database: Database) -> None:
    wanted = AlertFilter(
        attack_class=arguments.attack_class,
        src_ip=arguments.src,
        dest_ip=arguments.dest,
        sensor=arguments.sensor,
        open_only=arguments.open,
        mark=arguments.mark,
    )
    found = list_alerts(database, wanted, "cost" if arguments.by_cost else "newest", limit=None)
    page = islice(found, arguments.limit or None)
    if arguments.json:
        for alert in page:
            print(alert_text.json_line(alert))
    else:
        print(alert_text.listing(page))
    if next(found, None):
        logging.getLogger("weir").info("There are more than these %d; --limit 0 lists them all.", arguments.limit)


def _show(arguments: Namespace, database: Database) -> None:
    alert = get_alert(database, arguments.id)
    if arguments.json:
        event = alert_event(alert)
        event["weir"] |= {"features": alert.incident.reasons, "examples": alert.incident.examples}
        print(json.encode(event).decode())
    else:
        print(alert_text.details(alert))


def _mark(arguments: Namespace, database: Database) -> None:
    alert = mark_alert(database, arguments.id, _VERDICTS[arguments.verdict])
    print(alert_text.json_line(alert) if arguments.json else f"{alert_text.headline(alert)}: {arguments.verdict}")


def _alert_id(text: str) -> int:
    return options.whole_number(text.removeprefix("#"))


def _address(text: str) -> str:
    try:
        return str(ip_address(text.strip()))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no IP address") from None
