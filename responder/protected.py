"""The addresses that are never blocked."""

import json
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from config.responder import Network, parse_network, touches
from config.settings import Settings
from responder.host import run_tool

RESOLVER_FILES = (
    "/etc/resolv.conf",
    # Where the first names only a local stub, these name the servers behind it.
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/run/dnsmasq/resolv.conf",
)
_NO_HOSTS = ("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/4", "255.255.255.255", "::/127", "ff00::/8")

Guarded = dict[Network, str]
"""Networks, each with what it is."""


def protection(network: Network, guarded: Guarded) -> str | None:
    """Why the network must not be blocked, if it touches any that is guarded."""
    for other, what in guarded.items():
        if touches(network, other):
            return what if network.num_addresses == 1 else f"holds {other.network_address} ({what})"
    return None


def from_settings(settings: Settings) -> Guarded:
    """Resolves names, so it may be slow."""
    peers = []
    for endpoint in (settings.bus.storage, settings.bus.publish, settings.bus.records):
        if endpoint.startswith("tcp://"):
            with suppress(OSError, UnicodeError):
                host = endpoint.removeprefix("tcp://").rpartition(":")[0].strip("[]")
                peers += [str(found[4][0]) for found in socket.getaddrinfo(host, None)]
    return (
        _guard(peers, "a host of Weir's own")
        | _guard(_NO_HOSTS, "not a host's address")
        | _guard(settings.responder.allow, "on the allow-list")
    )


def from_kernel() -> Guarded:
    links = json.loads(run_tool("ip", "-json", "address"))
    own = [address.get("local", "") for link in links for address in link.get("addr_info", ())]
    return _guard(_gateways(), "a gateway") | _guard(own, "an address of this host")


def from_resolver_files() -> Guarded:
    servers = []
    for path in RESOLVER_FILES:
        with suppress(OSError):
            servers += re.findall(r"^\s*nameserver\s+([^\s#;]+)", Path(path).read_text(errors="replace"), re.MULTILINE)
    return _guard(servers, "a resolver")


def _gateways() -> Iterator[str]:
    for route in json.loads(run_tool("ip", "-json", "route", "show", "table", "all")):
        for hop in (route, *route.get("nexthops", ())):
            yield hop.get("gateway") or hop.get("via", {}).get("host", "")


def _guard(texts: Iterable[str], what: str) -> Guarded:
    guarded = {}
    for text in dict.fromkeys(texts):
        with suppress(ValueError):
            guarded[parse_network(text, strict=False)] = what
    return guarded
