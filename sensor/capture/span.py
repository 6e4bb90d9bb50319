"""Judges from the sensor's counters whether a span port delivers what Weir needs."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

TOLERATED_LOSS = 0.001
TOLERATED_SHARE = 0.05
TOLERATED_ONE_SIDED = 0.2


class Finding(NamedTuple):
    verdict: str
    """ok, note (Weir copes) or problem (it will miss attacks, or see false ones)"""
    topic: str
    text: str


def judge_span(counts: Mapping[str, int]) -> Iterator[Finding]:
    packets = counts["packets"] - counts["skipped_filter"]
    if not packets:
        yield Finding("problem", "traffic", "no packets; check the cable, the mirror session and the filter")
        return
    yield Finding("ok", "traffic", f"{packets:,} packets in {counts['connections']:,} connections")
    yield _directions(counts["connections_one_sided"], counts["connections_established"])
    lost = counts["dropped"] / (packets + counts["dropped"])
    yield _share("drops", lost, TOLERATED_LOSS, "problem", "were dropped", "narrow the mirror or set a filter")
    unreadable = sum(counts[f"skipped_{reason}"] for reason in ("link_type", "truncated", "malformed", "too_deep"))
    for topic, count, verdict, what, advice in (
        ("duplicates", counts["skipped_duplicate"], "note", "are copies", "Weir skips them, but they load the link"),
        ("offloads", counts["offloaded"], "note", "were merged", "undo it with: ethtool -K IFACE gro off lro off"),
        ("payloads", counts["payloads_cut"], "problem", "are cut short", "raise the snap length"),
        ("headers", unreadable, "problem", "cannot be decoded", "check the mirror's encapsulation"),
    ):
        yield _share(topic, count / packets, TOLERATED_SHARE if verdict == "problem" else 0, verdict, what, advice)


def _directions(one_sided: int, working: int) -> Finding:
    if not working:
        return Finding(
            "problem", "directions", "no working TCP connection; listen longer, or check that it is a mirror"
        )
    if one_sided > TOLERATED_ONE_SIDED * working:
        seen = f"{one_sided:,} of {working:,} TCP connections show only one"
        return Finding("problem", "directions", f"{seen}; mirror both, or name both interfaces of the tap")
    return Finding("ok", "directions", f"{working - one_sided:,} of {working:,} TCP connections show both")


def _share(topic: str, share: float, tolerated: float, verdict: str, what: str, advice: str) -> Finding:
    seen = f"{100 * share:.3g}% of packets {what}"
    return Finding(verdict, topic, f"{seen}; {advice}") if share > tolerated else Finding("ok", topic, seen)
