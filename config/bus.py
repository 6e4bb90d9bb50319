"""Settings of the links between stages."""

from typing import Annotated

from msgspec import Meta, Struct


class BusSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """ZeroMQ endpoints, as ipc://PATH or tcp://ADDRESS:PORT. An empty one is a socket in the runtime folder."""

    records: Annotated[str, Meta(description="Where the detector takes records from its sensor.")] = ""
    storage: Annotated[str, Meta(description="Where storage takes reports from detectors and responders.")] = ""
    publish: Annotated[str, Meta(description="Where storage publishes; catch-up takes the next TCP port too.")] = ""
    keys: Annotated[str, Meta(description="The folder of CURVE keys, which TCP beyond loopback requires.")] = ""
    queue_megabytes: Annotated[
        float, Meta(gt=0, le=1 << 16, description="What a stage holds for the next one before it starts to shed.")
    ] = 64

    def __post_init__(self) -> None:
        for endpoint in filter(None, (self.records, self.storage, self.publish)):
            scheme, _, place = endpoint.partition("://")
            host, _, port = place.rpartition(":")
            is_tcp = scheme == "tcp" and host and port.isdecimal() and 0 < int(port) < 65535
            if not (is_tcp or (scheme in ("ipc", "inproc") and place)):
                raise ValueError(f"{endpoint!r} is no endpoint; write ipc:///some/path or tcp://127.0.0.1:5556")
