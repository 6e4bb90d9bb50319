"""A recurring harmless chore is marked false. Is it then silent, and are attacks still found?"""

from dataclasses import replace
from functools import partial
from ipaddress import ip_network

import numpy as np

from benchmarks.learning.common import SETTINGS, batches_of, fit, print_table
from benchmarks.learning.patterns import CLIENT, MINUTES_APART, SERVER, STRANGER, record_chores, write_recurring
from detector.captures.scoring import Outcome, detect
from detector.parallel import run_jobs
from detector.site.known import read_known, write_known
from detector.site.model import SiteModel
from detector.site.retraining import Stored, retrain
from detector.site.rows import halves
from detector.site.versions import Version

MARKED_HOURS, LATER_HOURS = 2, 48


def measure_marks(work, rows, held_out, seed):
    """`rows` are those of the training captures, from which both the model and its known attacks are made."""
    base, chores = fit(rows, seed), record_chores(work / "chores", seed)
    write_known([(capture.label, X) for capture, X in rows.items()], work / "known.npz")

    def alerts(model, name, variant, hours, client):
        path = write_recurring(work / "chores", chores[f"{name}-{variant}.pcap"], hours, client, work / "chore.pcap")
        return detect(model, SETTINGS, batches_of(path))

    def retrained(incidents):
        stored = [Stored(number, incident, False) for number, incident in enumerate(incidents)]
        lessons, comparison = retrain(base, SETTINGS, Version(), stored, read_known(work / "known.npz"))
        return SiteModel.over(base, Version(1, lessons=lessons if comparison.is_better else ()))

    marked = {name: alerts(base, name, 0, MARKED_HOURS, CLIENT) for name in MINUTES_APART}
    models = {name: retrained(incidents) for name, incidents in marked.items()}
    models["All at once"] = retrained([incident for incidents in marked.values() for incident in incidents])
    found = np.array(list(run_jobs(partial(_found, [base, *models.values()]), held_out)))
    before, table = found[:, 0].sum(axis=0), []
    for (name, model), after in zip(models.items(), found[:, 1:].sum(axis=0), strict=True):
        names = [name] if name in marked else list(marked)
        runs = ((base, CLIENT), (model, CLIENT), (model, STRANGER))
        later = [sum(len(alerts(m, each, 1, LATER_HOURS, client)) for each in names) for m, client in runs]
        lost = [
            f"{old - new} ({100 * (old - new) / len(held_out):.1f})" for old, new in zip(before, after, strict=True)
        ]
        table.append([name, sum(len(marked[each]) for each in names), *later, *lost])
    print(f"Before retraining, {before[0]} of {len(held_out)} held-out attacks are found.\n")
    header = [
        "Chore",
        "Marked",
        "Later, before",
        "Later, after",
        "From another host",
        "Lost (points)",
        "Lost, same hosts",
    ]
    print_table(header, table)


def _found(models, capture):
    """For each model: as recorded, and as if the chores' own client had attacked their own server."""
    batches = list(batches_of(capture.path))
    found = [Outcome(capture, detect(model, SETTINGS, batches)).found for model in models]
    for side, host in (("attackers", CLIENT), ("victims", SERVER)):
        hosts = getattr(capture, side)
        if len(hosts) == 1 and hosts[0].num_addresses == 1:
            capture = replace(capture, **{side: (ip_network(host),)})
            for records in batches:
                _rename(records, str(hosts[0][0]), host)
    return list(zip(found, (Outcome(capture, detect(m, SETTINGS, batches)).found for m in models), strict=True))


def _rename(records, old, new):
    for end in (records["src"], records["dest"]):
        end[(end["high"] == halves(old)[0]) & (end["low"] == halves(old)[1])] = tuple(halves(new))
