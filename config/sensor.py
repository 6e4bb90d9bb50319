"""Settings of the sensor."""

from typing import Annotated

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0.1, le=7 * 86400)]
TableSize = Annotated[int, Meta(ge=16, le=1 << 26)]


class SensorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How packets become connection records."""

    interfaces: Annotated[tuple[str, ...], Meta(description="Interfaces to capture on.")] = ()
    filter: Annotated[str, Meta(description="A BPF filter, in tcpdump's syntax.")] = ""
    vlan_in_key: Annotated[bool, Meta(description="Keep connections on different VLANs apart.")] = False
    attempt_timeout: Annotated[Seconds, Meta(description="Seconds until an unanswered TCP attempt ends.")] = 5
    close_delay: Annotated[Seconds, Meta(description="Seconds that a closed connection waits for stragglers.")] = 5
    tcp_timeout: Annotated[Seconds, Meta(description="Idle seconds that end a TCP connection.")] = 300
    login_timeout: Annotated[Seconds, Meta(description="The same for FTP, SSH, telnet and rlogin.")] = 3600
    datagram_timeout: Annotated[Seconds, Meta(description="The same for UDP and all other protocols.")] = 60
    interim_interval: Annotated[Seconds, Meta(description="Seconds between records of an open connection.")] = 30
    max_connections: Annotated[TableSize, Meta(description="Connections tracked at once.")] = 1 << 18
    max_fragments: Annotated[TableSize, Meta(description="Fragmented datagrams tracked at once.")] = 1 << 14
    max_window: Annotated[TableSize, Meta(description="Recent connections that KDD's windows can reach.")] = 1 << 17
    max_hosts: Annotated[TableSize, Meta(description="Rows in each table of host behaviour.")] = 1 << 17
