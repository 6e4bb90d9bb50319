"""What the model has learned of this site, and teaching it more."""

from starlette.responses import Response

from console import teaching
from console.web.rendering import as_json
from console.web.visit import Visit
from detector.site.versions import read_site
from storage.alerts import count_by_mark


def page(visit: Visit) -> Response:
    site = read_site(visit.settings.detector.site)
    return visit.page("learning", site=site, marks=count_by_mark(visit.database), teaching=teaching)


def data(visit: Visit) -> Response:
    return as_json(teaching.site_json(read_site(visit.settings.detector.site)))


def retrain(visit: Visit) -> Response:
    result = teaching.retrain(visit.database, visit.settings)
    return visit.done(teaching.verdict(result), retraining=result)


def baseline(visit: Visit) -> Response:
    return visit.done(teaching.assign_study(visit.settings, visit.seconds("for", "1d")))


def cancel(visit: Visit) -> Response:
    return visit.done(teaching.cancel_study(visit.settings))


def forget(visit: Visit) -> Response:
    version = teaching.forget(visit.settings, visit.fields.get("what", ""))
    return visit.done(teaching.in_force(version), in_force=version.number)


def roll_back(visit: Visit) -> Response:
    version = teaching.roll_back(visit.settings, visit.number("version"))
    return visit.done(teaching.in_force(version), in_force=version.number)
