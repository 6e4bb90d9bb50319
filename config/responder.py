"""Settings of the responder."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal

from msgspec import Meta, Struct

Network = IPv4Network | IPv6Network

MAX_BLOCK_SECONDS = 365 * 86400
Seconds = Annotated[float, Meta(ge=1, le=MAX_BLOCK_SECONDS)]


def parse_network(text: str, strict: bool = True) -> Network:
    """An address or a network as the firewall meets it: without a zone, and IPv4 even if it is written ::ffff:..."""
    address, slash, length = text.strip().partition("/")
    network = ip_network(address.partition("%")[0].strip("[]") + slash + length, strict)
    if network.version == 6 and (mapped := network.network_address.ipv4_mapped):
        return IPv4Network((mapped, network.prefixlen - 96))
    return network


def touches(one: Network, other: Network) -> bool:
    return one.version == other.version and one.overlaps(other)  # type: ignore[arg-type]


def network_text(network: Network) -> str:
    """A single address goes without its length."""
    return str(network.network_address if network.num_addresses == 1 else network)


class ResponderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Which alerts lead to a block, and for how long."""

    enforce: Annotated[bool, Meta(description="Block with nftables. If false, only record what would be.")] = False
    allow: Annotated[tuple[str, ...], Meta(description="Addresses and networks that are never blocked.")] = ()
    classes: Annotated[
        tuple[Literal["probe", "dos", "r2l", "u2r"], ...], Meta(description="The classes of alert that block.")
    ] = ("probe", "dos", "r2l", "u2r")
    block_seconds: Annotated[Seconds, Meta(description="A proven source's first block; each repeat doubles.")] = 600
    max_block_seconds: Annotated[Seconds, Meta(description="Where that doubling stops.")] = 86400
    brief_seconds: Annotated[Seconds, Meta(description="The first block of a source that could be forged.")] = 120
    max_brief_seconds: Annotated[Seconds, Meta(description="Where its doubling stops.")] = 600
    forget_seconds: Annotated[Seconds, Meta(description="How long after a block another one is a repeat.")] = 86400
    ipv6_prefix: Annotated[int, Meta(ge=32, le=128, description="The prefix blocked for a proven IPv6 source.")] = 64
    max_per_minute: Annotated[
        int, Meta(ge=1, le=1000, description="Blocks a minute; sources that could be forged get half at most.")
    ] = 30
    max_alert_age: Annotated[Seconds, Meta(description="An attack last seen more seconds ago blocks nothing.")] = 60
    max_loss: Annotated[
        float, Meta(ge=0, le=1, description="Blocking pauses while a sensor drops a greater share of packets.")
    ] = 0.05

    def __post_init__(self) -> None:
        for text in self.allow:
            try:
                parse_network(text, strict=False)
            except ValueError:
                raise ValueError(f"allow has {text!r}; write each like 192.0.2.7 or 2001:db8::/48") from None
        for first in ("block_seconds", "brief_seconds"):
            if getattr(self, first) > getattr(self, f"max_{first}"):
                raise ValueError(f"{first} is over max_{first}; raise that too")
