"""The kernel that takes scored records to their suspects, and stops whenever there is something to report."""

import numpy as np

from detector.incidents.policy import ALERT_CLASSES, is_suppressed, least_cost_label
from detector.incidents.suspects import add_evidence, is_clear, start_case, take_label
from detector.models.verdicts import MAX_ODDS
from sensor.hosts.roles import actor_of, target_of
from sensor.jit import Array, Row, entry, kernel
from sensor.record import RECORD
from sensor.recycling import Table, slot_for
from sensor.tables import NOWHERE, find, mix, mix_address

R2L = ALERT_CLASSES.index("r2l")
FIRST_EXAMPLES = 8
GUESSES_BEFORE_SUCCESS = 3
COUNTED = 1 << 18

WEIGHING = np.dtype(
    [
        ("seed", "i8"),
        ("room", "i8", (len(ALERT_CLASSES),)),  # for more open incidents
        ("needs_whole_connections", "i8"),  # a model of KDD's data has never seen one that has only just begun
        ("serial", "i8"),
        ("flagged", "i8"),
        ("examples", "i8"),
        ("counted", "i8", (COUNTED,)),  # by slot, the last connection that was counted
    ]
)

EXAMPLE = np.dtype([("serial", "i8"), ("record", RECORD)], align=True)


@entry
def weigh(
    states: Array,
    suspects: Table,
    examples: Array,
    labels: Array,
    rules: Array,
    records: Array,
    probabilities: Array,
    start: int,
    deadline: int,
) -> tuple[int, int]:
    """Go on from `start` until a record is as late as `deadline`, or a suspect has news that cannot wait.

    Returns the index to go on from, and that suspect or NOWHERE.
    """
    state, rows = states[0], suspects[1]
    for index in range(start, len(records)):
        record = records[index]
        if record.time >= deadline:
            return index, NOWHERE
        if record.provisional and not record.final and state.needs_whole_connections:
            continue
        label = 0 if probabilities[index, 0] == 1 else least_cost_label(labels, probabilities[index])
        urgent = NOWHERE
        if label and not is_suppressed(rules, record, labels[label].alert_class):
            slot = suspect_for(state, suspects, record, labels[label])
            odds = class_odds(labels, probabilities[index], label)
            if charge(state, rows[slot], record, labels[label], odds):
                urgent = slot
            if take_label(rows[slot], label, odds):
                rows[slot].witness = record
            keep_example(state, examples, rows[slot], record)
        if record.login_success:
            urgent = note_login(state, suspects, record) or urgent
        if urgent != NOWHERE:
            return index + 1, urgent
    return len(records), NOWHERE


@kernel
def class_odds(labels: Array, probabilities: Array, label: int) -> float:
    attack = 0.0
    for other in range(1, len(labels)):
        if labels[other].alert_class == labels[label].alert_class:
            attack += probabilities[other]
    return attack / max(probabilities[0], attack / MAX_ODDS)


@kernel
def suspect_key(state: Row, host: Row, alert_class: int) -> int:
    return mix_address(mix(state.seed, alert_class), host)


@kernel
def suspect_for(state: Row, suspects: Table, record: Row, label: Row) -> int:
    buckets, rows, _ = suspects
    key = suspect_key(state, target_of(record) if label.per_target else actor_of(record), label.alert_class)
    merged = state.room[label.alert_class] <= 0 and not rows[find(buckets, rows, key)].pinned
    slot = slot_for(suspects, mix(state.seed, label.alert_class) if merged else key)
    suspect = rows[slot]
    if not suspect.pinned and (suspect.records == 0 or record.time - suspect.updated > label.quiet):
        state.serial += 1
        start_case(suspect, record, label, state.serial)
        suspect.merged = merged
    return slot


@kernel
def charge(state: Row, suspect: Row, record: Row, label: Row, odds: float) -> bool:
    """Add a record's evidence. True if an incident should open, or its source has just been proven."""
    was_proven = suspect.proven
    add_evidence(suspect, record, label, odds)
    state.flagged += 1
    if state.counted[record.slot % COUNTED] != record.id or suspect.connections == 0:
        state.counted[record.slot % COUNTED] = record.id
        suspect.connections += 1
    if suspect.pinned:
        return suspect.proven and not was_proven and (is_clear(suspect, suspect.other_votes) or not label.per_target)
    return suspect.evidence > label.evidence_needed and not suspect.passed_over


@kernel
def keep_example(state: Row, examples: Array, suspect: Row, record: Row) -> None:
    """The first few records of a suspect, then ever fewer."""
    if suspect.records <= FIRST_EXAMPLES or suspect.records & (suspect.records - 1) == 0:
        example = examples[state.examples % len(examples)]
        example.serial, example.record = suspect.serial, record
        state.examples += 1


@kernel
def note_login(state: Row, suspects: Table, record: Row) -> int:
    """A source that guessed has got in. Returns its suspect if that is news for an open incident."""
    guessed_here = max(record.failed_logins_1d, record.brief_logins_1d) >= GUESSES_BEFORE_SUCCESS
    if not guessed_here and (record.login_hosts_1d < GUESSES_BEFORE_SUCCESS or record.good_logins_1d > 1):
        return NOWHERE
    buckets, rows, _ = suspects
    slot = find(buckets, rows, suspect_key(state, actor_of(record), R2L))
    if slot == NOWHERE or rows[slot].got_in:
        return NOWHERE
    rows[slot].got_in = True
    return slot if rows[slot].pinned else NOWHERE
