"""What is kept for each connection, and for the tracker as a whole."""

import numpy as np

from sensor.packet import ADDRESS, PACKET, SECOND
from sensor.tables import COUNTS, INDEXED

SIDE = np.dtype(
    [
        ("bytes", "i8"),
        ("packets", "u4"),
        ("first_seq", "u4"),  # of its SYN
        ("next_seq", "u4"),  # the end of what it is known to have sent
        ("seen_seq", "u4"),  # the end of the payload that was really captured
        ("claimed_seq", "u4"),  # a jump that waits for a second witness
        ("claim", "u1"),
        ("state", "u1"),
        ("flags", "u1"),  # every TCP flag that it has sent
        ("has_seq", "?"),
    ],
    align=True,
)

CONNECTION = np.dtype(
    [
        *INDEXED,
        ("slot", "u4"),
        ("src", ADDRESS),
        ("src_port", "u2"),
        ("dest_port", "u2"),
        ("vlan", "u2"),
        ("proto", "u1"),
        ("indexed", "?"),  # false once a newer connection has taken its addresses and ports
        ("id", "i8"),
        ("last_active", "i8"),  # on the steady clock, like `began`, `last_look` and `next_look`
        ("end", "i8"),
        ("orig", SIDE),
        ("resp", SIDE),
        ("futile_packets", "u4"),  # since the last record
        ("news", "?"),  # something changed since the last record
        ("working", "?"),  # more than an attempt: there is evidence that both ends take part
        ("handshake", "?"),
        ("closed", "?"),
        ("continued", "?"),  # the rest of a connection that had timed out
        ("refused", "?"),
        ("retry", "?"),
        ("tunnelled", "?"),
        ("reply", "?"),  # its first packet is of a kind that answers another
        ("responder_first", "?"),
        ("provisional", "?"),
        ("window_shut", "?"),  # the originator has stopped reading
        ("looks", "u1"),
        ("urgent", "u4"),
        ("wrong_fragments", "u4"),
        ("dest", ADDRESS),
        ("start", "i8"),
        ("began", "i8"),
        ("last_look", "i8"),
        ("next_look", "i8"),
        ("payload_mark", "u4"),  # of the last datagram, while nothing has answered
        ("copies", "u4"),  # futile packets that carried nothing new
        ("spoke_at", "i8"),  # when the originator last sent payload
        ("bytes_heard", "u4"),  # how much it had received by then
        ("drips", "u4"),  # times running that it paused, got no answer, and sent more
        ("earlier", "u4"),  # its neighbours on the timer wheel
        ("later", "u4"),
    ],
    align=True,
)

TICK = SECOND // 8
WHEEL_TICKS = 512
RECENT_PACKETS = 1 << 11
DEPARTED = 1 << 18

TIMEOUTS = ("attempt_timeout", "close_delay", "tcp_timeout", "login_timeout", "datagram_timeout", "interim_interval")

TRACKING = np.dtype(
    [
        *((name, "i8") for name in TIMEOUTS),
        ("vlan_in_key", "?"),
        ("export", "?"),
        ("seed", "u8"),
        ("capacity", "i8"),
        ("live", "i8"),
        ("free", "i8"),  # the head of the list of rows that were given back
        ("untouched", "i8"),  # the first row that was never used
        ("now", "i8"),
        ("tick", "i8"),
        ("position", "i8"),
        ("written", "i8"),
        ("steady_time", "i8"),
        ("packet_time", "i8"),
        ("latest_time", "i8"),
        ("counts", COUNTS),
        ("quoted", PACKET),  # room for the packet that an ICMP message answers
        ("recent_marks", "u8", (RECENT_PACKETS,)),
        ("recent_times", "i8", (RECENT_PACKETS,)),
        ("departed", "u4", (DEPARTED,)),
    ],
    align=True,
)

ARRIVAL = np.dtype([("key", "u8"), ("time", "i8"), ("duplicate", "?")], align=True)
"""What is worked out for every packet of a block first, so that table rows can be fetched ahead."""
