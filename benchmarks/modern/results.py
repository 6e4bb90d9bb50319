"""The tables of docs/detection.md, and the captures behind each fault in them."""

import re

from detector.captures.scoring import tally

CLASS_NAMES = {"probe": "Scans", "dos": "Denial of service", "r2l": "Password guessing", "u2r": "Root shells"}
STUDIED = ("markofu/", "StopDDoS/", "Trace-Share/", "andypitcher/", "ntop/")
"""The public sources whose faults were looked at while the features and the learner were designed."""

IN_TLS = re.compile("https|imaps|pop3s")
PARTS = {
    "**all**": lambda item: item.part in ("public", "lab"),
    "public": lambda item: item.part == "public",
    "public, not studied": lambda item: item.part == "public" and not item.capture.source.startswith(STUDIED),
    "lab": lambda item: item.part == "lab",
}
ATTACK_PARTS = PARTS | {"all, in busy traffic": lambda item: item.part == "overlaid"}
GUESSING_PARTS = ATTACK_PARTS | {
    "all but those inside TLS": lambda item: PARTS["**all**"](item) and not IN_TLS.search(item.capture.source)
}


def print_results(items, held_out, fresh_day):
    """`held_out` has, for each item, the outcomes of modern and nsl-kdd."""

    def tallies(wanted, name):
        chosen = [outcomes for item, outcomes in zip(items, held_out, strict=True) if wanted(item)]
        return [tally(column)[name] for column in zip(*chosen, strict=True)]

    print("| Attacks | `modern` found | Median alerts | `nsl-kdd` found | Median alerts |\n|---|---|---|---|---|")
    for name, title in CLASS_NAMES.items():
        for part, wanted in (GUESSING_PARTS if name == "r2l" else ATTACK_PARTS).items():
            cells = [f"{_of(t.found, t.captures)} | {t.median_alerts:g}" for t in tallies(wanted, name)]
            _row(f"{title}, {part}", cells)
    print("\n| Ordinary traffic | `modern` | `nsl-kdd` |\n|---|---|---|")
    for part, wanted in PARTS.items():
        _row(f"Captures with an alert, {part}", [_of(t.with_alerts, t.captures) for t in tallies(wanted, "normal")])
    days = tallies(lambda item: item.part == "day", "normal")
    _row("Alerts in a busy day of held-out scenarios", [f"{t.alerts:,}" for t in days])
    _row("Alerts in a busy day of new recordings", [f"{len(outcome.incidents):,}" for outcome in fresh_day])
    print("\nFaults of modern:")
    for item, (outcome, _) in zip(items, held_out, strict=True):
        if outcome.incidents if item.capture.label == "normal" else not outcome.found:
            _fault(item.part, outcome)
    if fresh_day[0].incidents:
        _fault("fresh", fresh_day[0])


def _of(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})"


def _row(title, cells):
    print(f"| {' | '.join([title, *cells])} |")


def _fault(part, outcome):
    print(f"{part} {outcome.capture.path.name} ({outcome.capture.label}): {len(outcome.incidents)} alerts")
    for incident in outcome.incidents[:10]:
        print(f"    {incident.kind} {incident.src_ip}: {'; '.join(reason.text for reason in incident.reasons)}")
