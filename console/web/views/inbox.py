"""The inbox: alerts by expected cost, with search and filters."""

import re
from http import HTTPStatus

from msgspec.structs import replace
from starlette.responses import RedirectResponse, Response

from config.errors import WeirError
from console.options import CLASS_NAMES
from console.web.rendering import as_json, link
from console.web.visit import Visit
from storage.alerts import AlertFilter, count_by_mark, get_alert, list_alerts
from storage.eve import Alert, alert_event
from storage.search import parse_search
from storage.trends import sensor_names

PAGE_ROWS = 20
MAX_ROWS = 1000
TABS = {"none": "To judge", "true": "True", "false": "False", "all": "All"}
_FILTERS = ("q", "class", "sensor", "state", "order", "mark")


def page(visit: Visit) -> Response:
    if number := re.fullmatch(r"#([0-9]+)", visit.fields.get("q", "").strip()):
        return RedirectResponse(f"/alerts/{number[1]}", HTTPStatus.SEE_OTHER)
    tab = visit.choice("mark", TABS, "none")
    try:
        wanted = _wanted(visit, tab)
        (alerts, more), problem = _rows(visit, wanted, PAGE_ROWS), ""
        counts = count_by_mark(visit.database, replace(wanted, mark=None))
    except WeirError as error:  # shown beside the search, so that it can be mended
        alerts, more, problem, counts = [], False, str(error), {}
    response = visit.page(
        "inbox",
        query={name: visit.fields.get(name, "") for name in _FILTERS},
        tabs=TABS,
        tab=tab,
        counts=counts,
        alerts=alerts,
        more=more,
        problem=problem,
        sensor_names=sensor_names(visit.database),
    )
    response.status_code = HTTPStatus.BAD_REQUEST if problem else HTTPStatus.OK
    return response


def data(visit: Visit) -> Response:
    limit = visit.number("limit") or PAGE_ROWS
    if limit > MAX_ROWS:
        raise WeirError(f"limit may be at most {MAX_ROWS}; follow `next` for more")
    alerts, more = _rows(visit, _wanted(visit, visit.choice("mark", TABS, "all")), limit)
    following = link("/api/alerts", visit.fields, after=alerts[-1].id) if more else None
    return as_json({"alerts": [alert_event(alert) for alert in alerts], "next": following})


def _wanted(visit: Visit, tab: str) -> AlertFilter:
    return replace(
        parse_search(visit.fields.get("q", "")),
        attack_class=visit.choice("class", CLASS_NAMES),
        sensor=visit.fields.get("sensor") or None,
        open_only=visit.choice("state", ["open"]) == "open",
        mark=None if tab == "all" else tab,
    )


def _rows(visit: Visit, wanted: AlertFilter, limit: int) -> tuple[list[Alert], bool]:
    """A page, and whether there is another."""
    last = visit.number("after")
    after = get_alert(visit.database, last) if last else None
    alerts = list(
        list_alerts(visit.database, wanted, visit.choice("order", ("cost", "newest"), "cost"), limit + 1, after)
    )
    return alerts[:limit], len(alerts) > limit
