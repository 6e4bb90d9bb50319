"""Settings of the packets that are kept with incidents."""

from typing import Annotated

from msgspec import Meta, Struct


class EvidenceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The sample of packets that each incident keeps. They can hold passwords."""

    packets: Annotated[int, Meta(ge=0, le=1024, description="Packets kept for an incident; 0 keeps none.")] = 256
    history_megabytes: Annotated[
        int, Meta(ge=1, le=1 << 16, description="Memory for recent packets, from which an incident's are picked.")
    ] = 48
