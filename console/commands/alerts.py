"""`weir alerts list|show|export|mark`"""

import logging
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from ipaddress import ip_address
from itertools import islice
from pathlib import Path

from msgspec import json
from msgspec.structs import replace

from bus.evidence import Packet
from config.errors import WeirError
from config.settings import Settings
from console import alert_text, evidence, options
from console.judging import judge
from storage.alerts import get_alert, list_alerts
from storage.database import Database, open_database
from storage.evidence import packets_of
from storage.search import parse_search

TABLE_ROWS = 50


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    listing = actions.add_parser("list", help="list alerts, newest first")
    listing.set_defaults(action=_list)
    listing.add_argument("search", nargs="*", metavar="TERM", help="an address, src:IP, dest:IP, port:N, or a word")
    options.add_class(listing)
    listing.add_argument("--src", type=_address, metavar="IP", help="only from this source")
    listing.add_argument("--dest", type=_address, metavar="IP", help="only against this target")
    listing.add_argument("--sensor", metavar="NAME", help="only from this sensor")
    listing.add_argument("--open", action="store_true", help="only those that are still going on")
    listing.add_argument("--mark", type=str.lower, choices=alert_text.VERDICTS, help="only those judged so")
    listing.add_argument("--by-cost", action="store_true", help="costliest first")
    listing.add_argument(
        "--limit", type=options.whole_number, default=TABLE_ROWS, metavar="N", help=f"{TABLE_ROWS} if not given; 0: all"
    )

    show = actions.add_parser("show", help="show an alert with its reasons and connections")
    show.set_defaults(action=_show)
    show.add_argument("id", type=_alert_id, metavar="ID")
    show.add_argument("--packets", action="store_true", help="also dissect its packets, with Wireshark's tshark")

    export = actions.add_parser("export", help="save an alert's packets as a capture")
    export.set_defaults(action=_export)
    export.add_argument("id", type=_alert_id, metavar="ID")
    export.add_argument("-o", "--output", required=True, metavar="FILE", help="a new pcapng file, or - for stdout")

    mark = actions.add_parser("mark", help="judge an alert true or false; false lifts its blocks")
    mark.set_defaults(action=_mark)
    mark.add_argument("id", type=_alert_id, metavar="ID")
    mark.add_argument("verdict", type=str.lower, choices=alert_text.VERDICTS, help="none takes a judgement back")

    for level in (parser, *actions.choices.values()):
        options.add_database(level)
        options.add_json(level, nested=level is not parser)


def run(arguments: Namespace, settings: Settings) -> None:
    with open_database(settings.storage.database) as database:
        arguments.action(arguments, database)


def _list(arguments: Namespace, database: Database) -> None:
    ends = [f"{end}:{address}" for end in ("src", "dest") if (address := getattr(arguments, end))]
    wanted = replace(
        parse_search(" ".join([*arguments.search, *ends])),
        attack_class=arguments.attack_class,
        sensor=arguments.sensor,
        open_only=arguments.open,
        mark=arguments.mark,
    )
    with_one_more = arguments.limit + 1 if arguments.limit else None
    found = list_alerts(database, wanted, "cost" if arguments.by_cost else "newest", with_one_more)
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
    dissected = evidence.dissect(_packets(database, alert.id)) if arguments.packets else []
    if arguments.json:
        event = alert_text.whole_event(alert)
        if dissected:
            event["weir"]["packets"] = [[layer._asdict() for layer in layers] for layers in dissected]
        print(json.encode(event).decode())
    else:
        print(alert_text.details(alert), *map(evidence.as_text, dissected), sep="\n\n")


def _export(arguments: Namespace, database: Database) -> None:
    packets = _packets(database, get_alert(database, arguments.id).id)
    if arguments.output != "-":
        evidence.save_capture(packets, Path(arguments.output))
        logging.getLogger("weir").info("Saved %s in %s", alert_text.plural(len(packets), "packet"), arguments.output)
    elif sys.stdout.isatty():
        raise WeirError("a capture is not for a terminal; give -o FILE, or pipe it into `wireshark -k -i -`")
    else:
        sys.stdout.buffer.write(evidence.capture_file(packets))


def _packets(database: Database, alert_id: int) -> list[Packet]:
    if packets := packets_of(database, alert_id):
        return packets
    raise WeirError(f"alert {alert_id} has no packets: they expired or were not kept; see [evidence] in `weir config`")


def _mark(arguments: Namespace, database: Database) -> None:
    alert, lifted = judge(database, arguments.id, alert_text.VERDICTS[arguments.verdict])
    print(alert_text.json_line(alert) if arguments.json else f"{alert_text.headline(alert)}: {arguments.verdict}")
    if lifted:
        print(lifted, file=sys.stderr)


def _alert_id(text: str) -> int:
    return options.whole_number(text.removeprefix("#"))


def _address(text: str) -> str:
    try:
        return str(ip_address(text.strip()))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no IP address") from None
