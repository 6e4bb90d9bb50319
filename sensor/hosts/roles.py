"""Who acted on whom in a record."""

import numpy as np

from sensor.jit import Row, kernel
from sensor.packet import ICMP, ICMPV6


@kernel
def actor_of(record: Row) -> Row:
    return record.dest if record.reversed else record.src


@kernel
def target_of(record: Row) -> Row:
    return record.src if record.reversed else record.dest


@kernel
def target_port(record: Row) -> int:
    """For ICMP, the type."""
    is_icmp = record.proto == ICMP or record.proto == ICMPV6
    return np.int64(record.src_port if record.reversed or is_icmp else record.dest_port)  # type: ignore[return-value]
