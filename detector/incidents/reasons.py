"""The reasons of an alert: the features that weighed most in the model's decision, in words."""

import re

from bus.incident import Reason
from detector.models import Model
from sensor.jit import Array
from sensor.record import COLUMN, FEATURES, address_text, feature_matrix

MAX_REASONS = 4
_SPAN = re.compile(r"_\d+[smhd]$")


def reasons_for(model: Model, witness: Array, label: int) -> list[Reason]:
    """`witness` is a batch of one record."""
    values = feature_matrix(witness)[0]
    ends = [address_text(*witness[end][0]) for end in ("src", "dest")]
    actor, target = ends[::-1] if witness["reversed"][0] else ends
    reasons: dict[str, Reason] = {}
    columns = model.explain(values, label)
    telling = [column for column in columns if FEATURES[column].type != "count" or values[column] > 1]
    for column in (_shortest_span(model, values, column) for column in telling or columns):
        feature, value = FEATURES[column], float(values[column])
        is_beyond = feature.type in ("count", "share") and value > model.ordinary[feature.name]
        ordinary = f"up to {feature.show(model.ordinary[feature.name])}" if is_beyond else ""
        reason = Reason(feature.say(value, actor, target), feature.name, feature.show(value), ordinary)
        reasons.setdefault(_SPAN.sub("", feature.name), reason)  # the same count over another span adds nothing
    return list(reasons.values())[:MAX_REASONS]


def _shortest_span(model: Model, values: Array, column: int) -> int:
    """What all happened within a minute is not said to have taken a day. Features are declared shortest span first."""
    stem = _SPAN.sub("", FEATURES[column].name)
    alike = sorted(COLUMN[name] for name in model.features if _SPAN.sub("", name) == stem)
    return next((other for other in alike if values[other] == values[column]), column)
