"""One incident: all that is needed to judge it, and the judgement."""

from starlette.responses import Response

from config.errors import WeirError
from console.alert_text import VERDICTS, whole_event
from console.judging import judge
from console.web.rendering import as_json
from console.web.story import OUTCOMES, sentence, timeline
from console.web.views import blocks, packets
from console.web.visit import Visit
from storage.alerts import AlertFilter, list_alerts
from storage.blocks import list_blocks
from storage.eve import Alert, alert_event
from storage.events import events_of

RELATED_ROWS = 5
BLOCK_ROWS = 3
REVISIONS_READ = 100


def page(visit: Visit) -> Response:
    alert = visit.alert()
    incident = alert.incident
    hosts = filter(None, (incident.src_ip, incident.dest_ip))
    return visit.page(
        "incident",
        alert=alert,
        incident=incident,
        sentence=sentence(incident),
        timeline=timeline(incident, events_of(visit.database, alert.id, REVISIONS_READ)),
        outcomes=OUTCOMES,
        related={host: _others(visit, alert, host) for host in hosts},
        packets=packets.lines(visit, alert),
        blocks=list_blocks(visit.database, alert=alert.id, limit=BLOCK_ROWS),
        holding=blocks.holding(visit, incident.src_ip) if incident.src_ip else [],
        following=_next_to_judge(visit, alert),
    )


def data(visit: Visit) -> Response:
    return as_json(whole_event(visit.alert()))


def mark(visit: Visit) -> Response:
    verdict = visit.choice("mark", VERDICTS)
    if verdict is None:
        raise WeirError(f"give a mark: {', '.join(VERDICTS)}")
    alert, lifted = judge(visit.database, visit.alert().id, VERDICTS[verdict])
    outcome = "is back among those to judge" if alert.mark is None else f"is marked {verdict}"
    return visit.done(f"Alert {alert.id} {outcome}. {lifted}".strip(), alert=alert_event(alert))


def _others(visit: Visit, alert: Alert, host: str) -> list[Alert]:
    found = list_alerts(visit.database, AlertFilter(host=host), limit=RELATED_ROWS + 1)
    return [other for other in found if other.id != alert.id][:RELATED_ROWS]


def _next_to_judge(visit: Visit, alert: Alert) -> Alert | None:
    """The one below it in the inbox, or else the first."""
    for after in (alert, None):
        for other in list(list_alerts(visit.database, AlertFilter(mark="none"), "cost", 1, after)):
            if other.id != alert.id:
                return other
    return None
