"""Is a kind of attack that the model never saw raised as an anomaly, and how often is ordinary traffic?"""

import sys
import time
from collections import Counter
from functools import partial

import numpy as np

from benchmarks.learning.common import SETTINGS, batches_of, fit, print_table
from benchmarks.modern.corpus import DAY_CONNECTIONS, record_lab
from detector.captures.manifest import covers
from detector.captures.scoring import detect
from detector.parallel import run_jobs
from detector.site.baseline import Baseline, Study
from detector.site.model import SiteModel
from detector.site.versions import Version
from tests.lab.captures.day import DAY, Composer


def measure_anomalies(work, rows, public, seed):
    """`rows` are those of all the lab's captures. No model here trains on the `public` attacks."""
    lab, base = work / "lab" / "manifest.tsv", fit(rows, seed)
    scenarios = sorted({capture.source for capture in rows if capture.label == "normal"})
    fresh = record_lab(work / "fresh", seed + 1, [name.removeprefix("lab/") for name in scenarios])
    periods = {
        "A day": _compose(lab, work / "day.pcap", seed, DAY),
        "An hour": _compose(lab, work / "hour.pcap", seed, 3600),
        "A day of half the scenarios": _compose(lab, work / "half.pcap", seed, DAY, scenarios[::2]),
    }
    models = {name: _with_baseline(base, batches_of(path)) for name, path in periods.items()}
    later = list(batches_of(_compose(fresh, work / "fresh-day.pcap", seed + 1, DAY)))
    print_table(
        ["Baseline", "Anomalies in the fresh day", "Other alerts", "Detector, ns a record"],
        [[name, *_false_alarms(model, later)] for name, model in {"None": base, **models}.items()],
    )
    del later
    table, day = [], list(batches_of(periods["A day"]))
    for kind in base.labels[1:]:
        ignorant = fit({capture: X for capture, X in rows.items() if capture.label != kind}, seed)
        trio = ignorant, _with_baseline(ignorant, day), models["A day"]
        groups = ([each for each in captures if each.label == kind] for captures in (rows, public))
        own, other = (np.reshape(list(run_jobs(partial(_raised, *trio), group)), (-1, 4)) for group in groups)
        table.append([kind, len(own), *own.sum(axis=0), len(other), *other.sum(axis=0, dtype=int)[:2]])
    table.append(["All", *np.array([row[1:] for row in table]).sum(axis=0)])
    header = ["Kind left out", "Lab captures", "Raised without a baseline", "With one", "As an anomaly"]
    print_table([*header, "Kind left in: anomaly as well", "Public captures", "Without", "With"], table)


def _compose(lab, path, seed, seconds, scenarios=None):
    if not path.exists():
        Composer(lab, scenarios).write(path, seed, DAY_CONNECTIONS * seconds // DAY, seconds)
    return path


def _with_baseline(base, batches):
    student, study = SiteModel.over(base, Version()), Study(Baseline())
    for records in batches:
        student.teach(study, records)
    return SiteModel.over(base, Version(1, baseline=study.baseline()))


def _false_alarms(model, batches):
    detect(model, SETTINGS, batches[:1])
    started = time.process_time()
    incidents = detect(model, SETTINGS, batches)
    pace = (time.process_time() - started) / sum(map(len, batches))
    anomalies = [incident for incident in incidents if incident.attack_class == "anomaly"]
    print(Counter(incident.reasons[0].feature for incident in anomalies), file=sys.stderr)
    return len(anomalies), len(incidents) - len(anomalies), round(pace * 1e9)


def _raised(ignorant, taught, knowing, capture):
    batches = list(batches_of(capture.path))
    without, alone, both = (
        _classes(capture, detect(model, SETTINGS, batches)) for model in (ignorant, taught, knowing)
    )
    return bool(without), bool(alone), "anomaly" in alone, "anomaly" in both and len(both) > 1


def _classes(capture, incidents):
    """Of the incidents that name the attacker or the victim."""
    return {
        incident.attack_class
        for incident in incidents
        for hosts, host in ((capture.attackers, incident.src_ip), (capture.victims, incident.dest_ip))
        if hosts and host and covers(hosts, host)
    }
