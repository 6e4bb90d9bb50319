"""What one target receives."""

from sensor.hosts.rows import MINUTE, TEN_SECONDS, is_new_in, renew
from sensor.hosts.sources import share
from sensor.jit import Row, kernel
from sensor.packet import SECOND, TCP

CROWD = 2000
"""So many sources of futile traffic within 10 s are taken to be forged."""

STRANGERS_PER_ROW = 5
SEVERAL_PORTS, MANY_SCANNERS = 3, 20


@kernel
def is_lost_in_crowd(target: Row, record: Row, service: int) -> bool:
    """Should this unknown source go unremembered? A flood must not push scanners out of the tables.

    A source that goes for another service than the flood soon gets in.
    """
    if record.time >= target.ten.ends or target.ten.sources + target.ten.reflectors < CROWD:
        return False
    if not record.failed:
        return record.unsolicited > 0
    same_service, target.last_service = service == target.last_service, service
    target.strangers += not same_service
    return same_service or target.strangers % STRANGERS_PER_ROW != 0


@kernel
def tally_target(target: Row, pair: Row, record: Row, news: Row) -> None:
    # A scan's probes are no load on any one service. Counted, they would make a flood of whoever comes next.
    is_load = pair.minute.dead < SEVERAL_PORTS or record.time >= pair.minute.ends or is_sprayed(target)
    copies = record.copy_rate
    if news.failed + news.unsolicited and record.proto != TCP:
        copies += record.payload_mark == target.last_mark
        target.last_mark = record.payload_mark
    for span, length in ((target.second, SECOND), (target.ten, TEN_SECONDS), (target.minute, MINUTE)):
        renew(span, record.time, length)
        span.attempts += news.attempt
        span.failed += news.failed + news.unsolicited
        span.sources += news.failed * is_new_in(span, length, pair.last_failed)
        span.half_open += news.half_open * is_load
        span.unsolicited += news.unsolicited
        span.reflectors += news.unsolicited * is_new_in(span, length, pair.last_unsolicited)
        span.futile += record.futile_rate
        span.copies += copies
        span.futile_kb += news.futile_kb
        span.strays += news.attempt * record.stray_segment * is_load
        span.icmp += news.attempt * record.icmp
        span.requests += news.requests
        span.stalled += news.stalled
        span.bad_fragments += news.bad_fragments
    if news.failed:
        pair.last_failed = record.time
    if news.unsolicited:
        pair.last_unsolicited = record.time


@kernel
def report_target(target: Row, record: Row) -> None:
    second, ten, minute = target.second, target.ten, target.minute
    record.target_attempts_1s, record.target_attempts_10s = second.attempts, ten.attempts
    record.target_sources_10s, record.target_failed_10s = ten.sources, share(ten.failed, ten.attempts)
    record.target_half_opens_1s, record.target_half_opens_10s = second.half_open, ten.half_open
    record.target_unsolicited_1s, record.target_unsolicited_10s = second.unsolicited, ten.unsolicited
    record.target_strays_10s = ten.strays
    record.target_reflectors_10s, record.target_icmp_10s = ten.reflectors, ten.icmp
    record.target_futile_1s, record.target_futile_10s = second.futile, ten.futile
    record.target_copies_1s, record.target_copies_10s = second.copies, ten.copies
    record.target_futile_kb_10s, record.target_requests_10s = ten.futile_kb, ten.requests
    record.target_stalled_1m, record.target_bad_fragments_1m = minute.stalled, minute.bad_fragments


@kernel
def count_scanners(target: Row, pair: Row, dead_before: float, record: Row) -> None:
    """A flood that scatters over ports makes each of its sources look like a scanner."""
    target.minute.scanners += dead_before < SEVERAL_PORTS <= pair.minute.dead
    record.target_sprayed = is_sprayed(target)


@kernel
def is_sprayed(target: Row) -> bool:
    return target.minute.scanners >= MANY_SCANNERS


@kernel
def report_unasked(target: Row, as_source: Row, record: Row) -> None:
    """A host that asks a lot gets replies whose requests the sensor missed."""
    asked = max(as_source.minute.attempts, as_source.hour.attempts / 60) if record.time < as_source.hour.ends else 0
    record.target_unasked_10s = share(target.ten.unsolicited, target.ten.unsolicited + asked)
