"""The detector stage: batches of records in, revisions of incidents out."""

import heapq
from collections import Counter, deque
from itertools import takewhile
from operator import eq

import numpy as np

from bus.incident import Incident
from config.detector import Suppression
from config.settings import Settings
from detector.incidents.case import Case, Reporter
from detector.incidents.policy import ALERT_CLASSES, label_table, rule_table
from detector.incidents.suspects import SUSPECT
from detector.incidents.weighing import EXAMPLE, WEIGHING, weigh
from detector.models import Model
from sensor.jit import Array, zeros
from sensor.packet import SECOND
from sensor.recycling import evictions, new_table
from sensor.tables import NOWHERE, new_seed

FIRST_UPDATE = 5 * SECOND
DAY = 86400 * SECOND
NEVER = np.iinfo(np.int64).max
RECENT_EXAMPLES = 4096
ANOMALY = ALERT_CLASSES.index("anomaly")
UNDER_WAY = 60 * SECOND
GRACE = 3 * SECOND
"""An anomaly waits so long, because the start of a known attack is unusual before it is certain."""


class Detector:
    """Times in here are on the records' steady clock, so that the size of batches changes nothing."""

    def __init__(self, model: Model, settings: Settings) -> None:
        limits = settings.detector
        self._state = zeros(1, WEIGHING)
        self._state["seed"], self._state["room"] = new_seed(), limits.max_incidents
        self._suspects = new_table(limits.max_suspects + len(ALERT_CLASSES) * (limits.max_incidents + 1), SUSPECT)
        self._examples = zeros(RECENT_EXAMPLES, EXAMPLE)
        self._cases: dict[int, Case] = {}
        self._agenda: list[tuple[int, int, int]] = []  # when, the suspect's serial, and its slot
        self._waiting: set[int] = set()  # anomalies in their grace
        self._anomalies: deque[int] = deque()
        self._reports: list[Incident] = []
        self._counts: Counter[str] = Counter()
        self._hits: Counter[Suppression] = Counter()
        self._now = self._clock_lead = 0
        self._configure(model, settings)

    def process(self, records: Array, now: int) -> list[Incident]:
        """An empty batch moves the clock on to `now`, a time as packets have it."""
        if len(records):
            self._weigh(records)
        else:
            self._attend_until(now + self._clock_lead)
        return self._take_reports()

    def finish(self) -> list[Incident]:
        """Close every incident."""
        self._close_where(self._suspects[1]["pinned"].copy())
        return self._take_reports()

    def reconfigure(self, model: Model, settings: Settings) -> None:
        """Open incidents and evidence go on as far as the two models' labels agree. A site only adds some.

        An incident that the new model rules out ends, or a real attack by its host would vanish into a false alarm.
        """
        suspects, same_weighing = self._suspects[1], model.is_kdd == self._model.is_kdd
        shared = sum(takewhile(bool, map(eq, model.labels, self._model.labels))) if same_weighing else 0
        ending = suspects["label"] >= shared
        if slots := [slot for slot in self._cases if not ending[slot]]:
            ending[slots] = model.score(suspects["witness"][slots])[range(len(slots)), suspects["label"][slots]] == 0
        self._close_where(ending)
        suspects["records"][ending] = 0
        self._hits = Counter(self._rule_hits())
        self._configure(model, settings)

    def _rule_hits(self) -> dict[Suppression, int]:
        """How many suspicious records each suppression rule has silenced."""
        rules = zip(self._suppress, self._rules["hits"].tolist(), strict=True)
        return {rule: self._hits[rule] + hits for rule, hits in rules}

    def counters(self) -> dict[str, int]:
        hits: Counter[str] = Counter()
        for rule, count in self._rule_hits().items():
            hits[f"suppressed:{rule.reason}"] += count
        return {
            **hits,
            **{name: self._counts[name] for name in ("records", "incidents", "anomalies_over_budget")},
            "records_flagged": int(self._state["flagged"][0]),
            "records_suppressed": hits.total(),
            "incidents_open": len(self._cases),
            "suspects_evicted": evictions(self._suspects),
        }

    def _configure(self, model: Model, settings: Settings) -> None:
        matrix, self._settings = settings.costs.matrix(), settings.detector
        self._model, self._suppress = model, tuple(dict.fromkeys(self._settings.suppress))
        self._state["needs_whole_connections"] = model.is_kdd
        self._labels = label_table(model, matrix, self._settings)
        self._rules = rule_table(self._suppress)
        self._reporter = Reporter(settings.name, model, matrix, self._settings.base_rate)

    def _weigh(self, records: Array) -> None:
        self._counts["records"] += len(records)
        probabilities = np.ascontiguousarray(self._model.score(records))
        tables = (self._state, self._suspects, self._examples, self._labels, self._rules)
        index = 0
        while index < len(records):
            deadline = self._agenda[0][0] if self._agenda else NEVER
            index, slot = weigh(*tables, records, probabilities, index, deadline)
            if index:
                last = records[index - 1]
                self._now, self._clock_lead = int(last["time"]), int(last["began"] - last["start"])
            if slot in self._cases:
                self._report(self._cases[slot])
            elif slot != NOWHERE:
                self._admit(slot)
            elif index < len(records):
                self._attend_until(int(records["time"][index]))

    def _admit(self, slot: int) -> None:
        if slot in self._waiting:
            return
        suspect = self._suspects[1][slot]
        suspect["pinned"] = True
        self._state["room"][0, suspect["alert_class"]] -= 1
        if suspect["alert_class"] == ANOMALY:
            self._waiting.add(slot)
            heapq.heappush(self._agenda, (self._now + GRACE, int(suspect["serial"]), slot))
        else:
            self._open(slot)

    def _decide_anomaly(self, slot: int) -> None:
        self._waiting.remove(slot)
        suspect = self._suspects[1][slot : slot + 1]
        if self._is_in_incident(suspect["host"]) or not self._spend_anomaly_budget():
            suspect["pinned"], suspect["passed_over"] = False, True
            self._state["room"][0, ANOMALY] += 1
        else:
            self._open(slot)

    def _open(self, slot: int) -> None:
        suspect = self._suspects[1][slot : slot + 1]
        self._counts["incidents"] += 1
        self._cases[slot] = Case(suspect)
        self._report(self._cases[slot])
        heapq.heappush(self._agenda, (self._now + FIRST_UPDATE, int(suspect["serial"][0]), slot))

    def _is_in_incident(self, host: Array) -> bool:
        """An incident that is under way explains whatever is unusual at either end of it."""
        cases = self._suspects[1][list(self._cases)]
        cases = cases[cases["updated"] > self._now - UNDER_WAY]
        return bool(((cases["host"] == host) | (cases["other"] == host)).any())

    def _spend_anomaly_budget(self) -> bool:
        while self._anomalies and self._anomalies[0] <= self._now - DAY:
            self._anomalies.popleft()
        if len(self._anomalies) >= self._settings.anomaly_budget:
            self._counts["anomalies_over_budget"] += 1
            return False
        self._anomalies.append(self._now)
        return True

    def _attend_until(self, time: int) -> None:
        """Update the incidents that have news, and close those that have been quiet for long enough."""
        while self._agenda and self._agenda[0][0] <= time:
            self._now, serial, slot = heapq.heappop(self._agenda)
            if slot in self._waiting:
                self._decide_anomaly(slot)
                continue
            case = self._cases[slot]
            suspect = case.suspect[0]
            ends = int(suspect["updated"] + self._labels["quiet"][suspect["label"]])
            if ends <= self._now:
                self._close(slot)
                continue
            if suspect["records"] > case.records_reported:
                self._report(case)
            next_look = max(self._now + round(self._settings.update_interval * SECOND), time)
            heapq.heappush(self._agenda, (min(next_look, ends), serial, slot))

    def _close(self, slot: int) -> None:
        case = self._cases.pop(slot)
        self._report(case, closed=True)
        self._state["room"][0, case.suspect["alert_class"][0]] += 1
        case.suspect["pinned"], case.suspect["records"] = False, 0

    def _close_where(self, ending: Array) -> None:
        """`ending` has a truth for each suspect."""
        for _, _, slot in sorted(self._agenda):
            if ending[slot] and slot in self._waiting:
                self._decide_anomaly(slot)
        self._agenda = sorted(entry for entry in self._agenda if not ending[entry[2]])
        for slot in [slot for slot in self._cases if ending[slot]]:
            self._close(slot)

    def _report(self, case: Case, closed: bool = False) -> None:
        oldest = int(self._state["examples"][0]) % RECENT_EXAMPLES
        places = np.flatnonzero(self._examples["serial"] == case.suspect["serial"])
        case.add_examples(self._examples["record"][places[np.argsort((places - oldest) % RECENT_EXAMPLES)]])
        self._examples["serial"][places] = 0
        self._reports.append(self._reporter.report(case, (self._now - self._clock_lead) / SECOND, closed))

    def _take_reports(self) -> list[Incident]:
        reports, self._reports = self._reports, []
        return reports
