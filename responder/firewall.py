"""Weir's own tables in the kernel. Each change is one transaction: all of it holds, or it raises WeirError."""

import json
import logging
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from config.errors import WeirError
from config.responder import parse_network
from responder import ruleset
from responder.host import RULESET, Changes, claim_firewall, run_tool
from responder.ruleset import TABLE, Shape, addresses_of, shape_of
from responder.target import Target

log = logging.getLogger("weir")

SLACK_SECONDS = 3
"""How far the kernel's timers may be from ours. They count whole seconds, and start a little later."""

Timers = Mapping[Target, float]
"""The seconds left to each target."""

_Elements = dict[tuple[str, tuple[str, ...]], float]
_SAMPLE = {Target(parse_network("192.0.2.1"), parse_network("192.0.2.2")): 1}


class Firewall:
    def __init__(self) -> None:
        """Changes nothing, but fails if it could not."""
        try:
            run_tool("nft", "--check", "-f", "-", text=ruleset.table("inet", _SAMPLE))
        except WeirError as error:
            remedy = "; run as root or with CAP_NET_ADMIN" if "not permitted" in str(error) else ""
            raise WeirError(f"cannot enforce blocks: {error}{remedy}") from None
        self._families = ["inet"]
        try:
            run_tool("nft", "--check", "-f", "-", text=ruleset.table("bridge", _SAMPLE))
            self._families.append("bridge")
        except WeirError as error:
            log.warning("bridged traffic will not be blocked, as this kernel cannot filter it (%s)", error)
        self._shapes: set[Shape] = set()
        self._claim = claim_firewall()
        self._changes = Changes(*RULESET)
        self._disturbed = False

    def add(self, target: Target, seconds: float) -> bool:
        """The quick way, whose time does not grow with the blocks in force. False if it takes `replace`."""
        if shape_of(target) not in self._shapes:
            return False
        try:
            self._apply([ruleset.addition(family, target, seconds) for family in self._families])
        except WeirError:  # someone has just removed the table
            return False
        return True

    def replace(self, timers: Timers) -> None:
        self._apply([ruleset.table(family, timers) for family in self._families])
        self._shapes = {shape_of(target) for target in timers}

    def was_disturbed(self) -> bool:
        """Whether someone else has changed the ruleset since the last call. It misses one in the moment of our own."""
        disturbed, self._disturbed = self._disturbed | self._changes.happened(), False
        return disturbed

    def agrees_with(self, timers: Timers) -> bool:
        """Whether the kernel has our rules, and these targets and no others."""
        wanted = {(shape_of(target).name, addresses_of(target)): left for target, left in timers.items()}
        try:
            if not timers:
                return not any(line.endswith(f" {TABLE}") for line in run_tool("nft", "list", "tables").splitlines())
            return all(self._holds(family, wanted) for family in self._families)
        except (WeirError, ValueError):  # the table is gone, or is not as we made it
            return False

    def close(self) -> None:
        """The blocks stay, and the kernel ends each on time."""
        self._changes.close()
        self._claim.close()

    def _holds(self, family: str, wanted: _Elements) -> bool:
        listing = json.loads(run_tool("nft", "--json", "list", "table", family, TABLE))["nftables"]
        held = _timers(listing)
        return (
            "flags" not in _objects(listing, "table")[0]
            and all(chain.get("policy") != "drop" for chain in _objects(listing, "chain"))
            and len(_objects(listing, "rule")) == ruleset.rule_count(self._shapes)
            and all(abs(held.get(key, 0) - wanted.get(key, 0)) <= SLACK_SECONDS for key in held | wanted)
        )

    def _apply(self, scripts: list[str]) -> None:
        self._disturbed |= self._changes.happened()
        run_tool("nft", "-f", "-", text="".join(scripts))
        self._changes.happened()  # that was us


def _objects(listing: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    return [entry[kind] for entry in listing if kind in entry]


def _timers(listing: list[dict[str, Any]]) -> _Elements:
    timers: _Elements = {}
    for found in _objects(listing, "set"):
        if found["name"].startswith(("sources", "pairs")):
            timers |= {(found["name"], addresses): left for addresses, left in map(_timer, found.get("elem", ()))}
    return timers


def _timer(entry: Any) -> tuple[tuple[str, ...], float]:
    """An element that someone added with no timeout is listed as its bare value."""
    timed = isinstance(entry, dict) and "elem" in entry
    value, left = (entry["elem"]["val"], entry["elem"].get("expires", 0)) if timed else (entry, float("inf"))
    texts = value["concat"] if isinstance(value, dict) else [value]
    return tuple(str(ip_address(text)) for text in texts), left
