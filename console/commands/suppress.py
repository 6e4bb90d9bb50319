"""`weir suppress list|add|remove`"""

import time
from argparse import ArgumentParser, Namespace

from msgspec import json

from config.settings import Settings
from console import options
from console.suppression import DEFAULT_EXPIRY, Standing, expiry, fields_for, scope, standings, suppress
from console.terminal import clock, printable, table
from storage.alerts import get_alert
from storage.database import Database, open_database
from storage.rules import remove_rule


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    actions.add_parser("list", help="list the rules with their hits").set_defaults(action=_list)

    add = actions.add_parser("add", help="add a rule; it matches when all that it names does")
    add.set_defaults(action=_add)
    add.add_argument("--reason", required=True, metavar="TEXT", help="why this traffic is harmless")
    add.add_argument("--alert", type=options.whole_number, metavar="ID", help="take what is not given from this alert")
    add.add_argument("--src", metavar="NET", help="the source address or network")
    add.add_argument("--dest", metavar="NET", help="the target address or network")
    add.add_argument("--port", metavar="N", help="the target port")
    options.add_class(add)
    add.add_argument("--expires", metavar="WHEN", help=f"12h, 2w, YYYY-MM-DD or never; {DEFAULT_EXPIRY} if not given")

    remove = actions.add_parser("remove", help="remove a rule")
    remove.set_defaults(action=_remove)
    remove.add_argument("id", type=options.whole_number, metavar="ID")

    for level in (parser, *actions.choices.values()):
        options.add_database(level)
        options.add_json(level, nested=level is not parser)


def run(arguments: Namespace, settings: Settings) -> None:
    with open_database(settings.storage.database, create=arguments.action is _add) as database:
        arguments.action(arguments, database, settings)


def _list(arguments: Namespace, database: Database, settings: Settings) -> None:
    found = standings(database, settings, time.time())
    if arguments.json:
        for standing in found:
            print(json.encode(standing.as_json()).decode())
    else:
        rows = (
            (s.id or "file", scope(s.rule), _until(s), "-" if s.hits is None else s.hits, s.rule.reason) for s in found
        )
        print(table(("ID", "SILENCES", "EXPIRES (UTC)", "HITS", "REASON"), rows))


def _add(arguments: Namespace, database: Database, settings: Settings) -> None:
    typed = {name: getattr(arguments, name) for name in ("reason", "src", "dest", "port", "expires")}
    fields = {} if arguments.alert is None else fields_for(get_alert(database, arguments.alert).incident)
    fields |= {name: text for name, text in (typed | {"class": arguments.attack_class}).items() if text is not None}
    added = suppress(database, settings, fields, time.time())
    text = printable(f"Rule {added.id} silences {scope(added.rule)}. Expires: {_until(added)}")
    print(json.encode(added.as_json()).decode() if arguments.json else text)


def _remove(arguments: Namespace, database: Database, settings: Settings) -> None:
    remove_rule(database, arguments.id)
    print(json.encode({"removed": arguments.id}).decode() if arguments.json else f"Removed rule {arguments.id}.")


def _until(standing: Standing) -> str:
    if standing.expired:
        return "expired"
    return clock(expiry(standing.rule)) if standing.rule.expires else "never"
