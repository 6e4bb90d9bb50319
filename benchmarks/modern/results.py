"""The table of docs/detection.md, and the captures behind each fault in it."""

from detector.captures.scoring import tally

CLASS_NAMES = {"probe": "Scans", "dos": "Denial of service", "r2l": "Password guessing", "u2r": "Root shells"}
PARTS = {
    "public": ["public"],
    "lab": ["lab"],
    "**all**": ["public", "lab"],
    "all, in busy traffic": ["overlaid"],
}


def print_results(items, held_out, fresh_day):
    """`held_out` has, for each item, the outcomes of modern and nsl-kdd."""

    def tallies(parts, name):
        chosen = [outcomes for item, outcomes in zip(items, held_out, strict=True) if item.part in parts]
        return [tally(column)[name] for column in zip(*chosen, strict=True)]

    print("| Captures | Measure | `modern` | `nsl-kdd` |\n|---|---|---|---|")
    for name, title in CLASS_NAMES.items():
        for part, parts in PARTS.items():
            cells = [f"{_of(t.found, t.captures)}; {t.median_alerts:g}" for t in tallies(parts, name)]
            _row(f"{title}, {part}", "found; median alerts", cells)
    for part in ("public", "lab", "**all**"):
        _row(
            f"Ordinary, {part}",
            "with an alert",
            [_of(t.with_alerts, t.captures) for t in tallies(PARTS[part], "normal")],
        )
    _row("Busy day, held-out scenarios", "alerts", [f"{t.alerts:,}" for t in tallies(["day"], "normal")])
    _row("Busy day, new recordings", "alerts", [f"{len(outcome.incidents):,}" for outcome in fresh_day])
    print("\nFaults of modern:")
    for item, (outcome, _) in zip(items, held_out, strict=True):
        if outcome.incidents if item.capture.label == "normal" else not outcome.found:
            _fault(item.part, outcome)
    if fresh_day[0].incidents:
        _fault("fresh", fresh_day[0])


def _of(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})"


def _row(captures, measure, cells):
    print(f"| {' | '.join([captures, measure, *cells])} |")


def _fault(part, outcome):
    print(f"{part} {outcome.capture.path.name} ({outcome.capture.label}): {len(outcome.incidents)} alerts")
    for incident in outcome.incidents[:3]:
        print(f"    {incident.kind} {incident.src_ip}: {'; '.join(reason.text for reason in incident.reasons)}")
