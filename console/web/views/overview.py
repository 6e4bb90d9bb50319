"""The first page: incidents over time, the busiest hosts, and the sensors' health."""

from msgspec import to_builtins
from starlette.responses import Response

from console.web.chart import RANGES, chart, range_for
from console.web.rendering import as_json
from console.web.visit import Visit
from storage.alerts import count_by_mark, count_open, list_alerts, totals
from storage.events import head
from storage.health import STALE_SECONDS, list_sensors
from storage.trends import raised_between, top_hosts

ROWS = 6


def page(visit: Visit) -> Response:
    database = visit.database
    first, last = raised_between(database) or (visit.now, visit.now)
    is_live = any(sensor.age <= STALE_SECONDS for sensor in list_sensors(database, visit.now))
    shown = visit.choice("range", RANGES, "24h" if is_live else range_for(first, last))
    return visit.page(
        "overview",
        ranges=RANGES,
        shown=shown,
        chart=chart(database, RANGES[shown], visit.now if is_live else last),
        still_open=count_open(database),
        judged=count_by_mark(database),
        latest=list(list_alerts(database, limit=ROWS)),
        sources=top_hosts(database, "src", ROWS),
        targets=top_hosts(database, "dest", ROWS),
    )


def data(visit: Visit) -> Response:
    database = visit.database
    sensors = [
        to_builtins(sensor.health) | {"age": round(sensor.age, 1), "problems": sensor.problems()}
        for sensor in list_sensors(database, visit.now)
    ]
    return as_json(
        {
            "seq": head(database),
            "alerts": totals(database),
            "open": count_open(database),
            "to_judge": count_by_mark(database)["none"],
            "top_sources": top_hosts(database, "src", ROWS),
            "top_targets": top_hosts(database, "dest", ROWS),
            "sensors": sensors,
        }
    )
