"""Suppression rules."""

from starlette.responses import Response

from console.suppression import scope, standings, suppress
from console.web.rendering import as_json
from console.web.visit import Visit
from storage.rules import remove_rule


def page(visit: Visit) -> Response:
    return visit.page("rules", standings=standings(visit.database, visit.settings, visit.now))


def data(visit: Visit) -> Response:
    return as_json({"rules": [standing.as_json() for standing in standings(visit.database, visit.settings, visit.now)]})


def add(visit: Visit) -> Response:
    added = suppress(visit.database, visit.settings, visit.fields, visit.now)
    return visit.done(f"Rule {added.id} silences {scope(added.rule)}.", rule=added.as_json())


def remove(visit: Visit) -> Response:
    number = visit.number("rule") or 0
    remove_rule(visit.database, number)
    return visit.done(f"Removed rule {number}.")
