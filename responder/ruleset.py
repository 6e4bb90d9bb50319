"""Weir's nftables tables, as text for `nft -f`. Only numbers and parsed addresses ever enter it.

Table `inet weir` sees local and routed packets, and `bridge weir` bridged ones. Each screens a packet before
connection tracking and again after address translation, so a victim is found under whichever address the sensor saw.
A drop is final, so no other table's "accept established" can save an open connection.

Every prefix length has a hash set of its own, so blocks that overlap each keep their own timeout.

New flows are told from old ones without connection tracking, which bridges often lack and which a flood would fill.
A TCP segment is new if it has neither ACK nor RST, and a UDP datagram unless the victim is sending on the same ports.
"""

import math
from collections.abc import Mapping
from ipaddress import ip_network
from typing import NamedTuple

from responder.target import Target

TABLE = "weir"
_HOOKS = {"prerouting": -310, "postrouting": 310}
_OPENINGS = {4: "icmp type echo-request", 6: "icmpv6 type echo-request"}


class Shape(NamedTuple):
    """The targets that share a set."""

    version: int
    length: int
    paired: bool

    @property
    def name(self) -> str:
        return f"pairs{self.version}" if self.paired else f"sources{self.version}_{self.length}"


def shape_of(target: Target) -> Shape:
    return Shape(target.source.version, target.source.prefixlen, target.victim is not None)


def addresses_of(target: Target) -> tuple[str, ...]:
    return tuple(str(network.network_address) for network in target if network is not None)


def table(family: str, seconds: Mapping[Target, float]) -> str:
    """Replace the table, whether or not it is there, by one that stops each target for its time. None leaves none."""
    lines = [f"add table {family} {TABLE}", f"delete table {family} {TABLE}"]
    if not seconds:
        return "\n".join(lines) + "\n"
    shapes = sorted({shape_of(target) for target in seconds})
    lines += [f"table {family} {TABLE} {{", *(line for shape in shapes for line in _sets(shape))]
    lines += ["chain screen {", *(rule for shape in shapes for rule in _rules(shape)), "}"]
    for hook, priority in _HOOKS.items():
        lines.append(f"chain {hook} {{ type filter hook {hook} priority {priority}; jump screen; }}")
    lines.append("}")
    for shape in shapes:
        elements = ", ".join(_element(target, left) for target, left in seconds.items() if shape_of(target) == shape)
        lines.append(f"add element {family} {TABLE} {shape.name} {{ {elements} }}")
    return "\n".join(lines) + "\n"


def addition(family: str, target: Target, seconds: float) -> str:
    """Add to a set that exists. Older kernels keep the old timer of an element that is added again."""
    place, element = f"element {family} {TABLE} {shape_of(target).name}", _element(target, seconds)
    return f"add {place} {{ {element} }}\ndelete {place} {{ {element} }}\nadd {place} {{ {element} }}\n"


def rule_count(shapes: set[Shape]) -> int:
    return sum(len(_rules(shape)) for shape in shapes) + len(_HOOKS) if shapes else 0


def _element(target: Target, seconds: float) -> str:
    days, rest = divmod(max(1, math.ceil(seconds)), 86400)  # a timeout of zero would mean for ever
    return f"{' . '.join(addresses_of(target))} timeout {days}d{rest}s"


def _sets(shape: Shape) -> list[str]:
    address = f"ipv{shape.version}_addr"
    if not shape.paired:
        return [f"set {shape.name} {{ type {address}; flags timeout; }}"]
    flow = f"{address} . {address} . inet_service . inet_service"
    return [
        f"set {shape.name} {{ type {address} . {address}; flags timeout; }}",
        f"set talking{shape.version} {{ type {flow}; flags dynamic, timeout; timeout 2m; size 65536; }}",
    ]


def _rules(shape: Shape) -> list[str]:
    ip = "ip" if shape.version == 4 else "ip6"
    if not shape.paired:
        mask = ip_network(("0.0.0.0" if shape.version == 4 else "::", shape.length)).netmask
        return [f"{ip} saddr & {mask} @{shape.name} counter drop"]
    inward, outward = f"{ip} saddr . {ip} daddr", f"{ip} daddr . {ip} saddr"
    talking = f"@talking{shape.version}"
    return [
        f"{inward} @{shape.name} tcp flags & (ack | rst) == 0 counter drop",
        f"{inward} @{shape.name} {_OPENINGS[shape.version]} counter drop",
        f"{outward} @{shape.name} meta l4proto udp update {talking} {{ {outward} . udp dport . udp sport }}",
        f"{inward} @{shape.name} meta l4proto udp {inward} . udp sport . udp dport != {talking} counter drop",
    ]
