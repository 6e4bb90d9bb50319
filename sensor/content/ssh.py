"""Infers the outcome of an SSH login from the sizes and times of encrypted messages (RFC 4252 and 4253).

After NEWKEYS, the client asks for the login service and the server accepts. Every refusal is at least as long as that
acceptance. SUCCESS has a single byte, which makes it 16 bytes shorter under every cipher. A first request usually just
asks which methods there are. A server turns down a key at once, but a password only after a delay.
"""

import numpy as np

from sensor.content.automaton import VALUE
from sensor.content.rule import FAILURE, SUCCESS, Mode
from sensor.content.session import enter
from sensor.jit import Array, Row, checked_kernel, kernel
from sensor.packet import SECOND

NEWKEYS = 21
SHORTEST_REFUSAL = 40  # two cipher blocks and the shortest MAC
FULL_SEGMENT = 1200
PASSWORD_DELAY = SECOND // 5

# Should SUCCESS be lost or share its segment, any of these is more than a login takes.
MOST_REPLY_BYTES, MOST_IN_A_ROW, MOST_SMALL_REQUESTS, MOST_REQUESTS = 12288, 4, 2, 200

_FAILURES, _SUCCESS = VALUE[FAILURE], VALUE[SUCCESS]


@checked_kernel
def _newkeys_length(payload: Array) -> int:
    """The length of the NEWKEYS message that starts a segment, or 0. It is the last one in the clear."""
    if len(payload) < 6 or payload[0] or payload[1] or payload[2] or payload[5] != NEWKEYS:
        return 0
    return 4 + np.int64(payload[3]) if payload[3] == np.int64(payload[4]) + 2 else 0  # type: ignore[return-value]


@kernel
def _least(so_far: int, size: int) -> int:
    return min(so_far, size) if so_far else size


@kernel
def _request(ssh: Row, size: int, time: int) -> bool:
    """Note a client's message, and say whether it shows that the client is in."""
    ssh.requests += 1
    if ssh.requests <= 2:  # one of the two may be a list of extensions
        ssh.service_size = _least(ssh.service_size, size)
    elif size < ssh.service_size:  # a keystroke, or the upkeep of a channel
        ssh.small_requests += 1
    ssh.request_size, ssh.asked_at, ssh.in_a_row, ssh.reply_size = size, time, 0, 0
    return bool(ssh.small_requests > MOST_SMALL_REQUESTS or ssh.requests > MOST_REQUESTS)


@kernel
def _reply(ssh: Row, size: int, time: int) -> bool:
    """Note a server's message, and say whether it shows that the client is in."""
    continued = ssh.reply_size >= FULL_SEGMENT
    ssh.reply_size = size
    ssh.reply_bytes += size
    if continued:
        return bool(ssh.reply_bytes > MOST_REPLY_BYTES)
    ssh.replies += 1
    ssh.in_a_row += 1
    if ssh.replies == 1:
        ssh.round_trip = time - ssh.asked_at
    elif size < SHORTEST_REFUSAL or 16 <= ssh.accept_size - size <= 32:
        return True
    if ssh.replies <= 2:
        ssh.accept_size = _least(ssh.accept_size, size)
        ssh.service_size = min(ssh.service_size, size)  # the client may have sent more along with its request
    if ssh.replies > 1 and ssh.request_size > ssh.service_size:  # some clients ask for the service before each guess
        slow = ssh.in_a_row == 1 and time - ssh.asked_at > 2 * ssh.round_trip + PASSWORD_DELAY
        if slow or not ssh.refusal_size or size <= ssh.refusal_size:  # a longer reply is a question, or takes a key
            ssh.slow_refusals += slow and ssh.refusals > 0 and size <= ssh.refusal_size
            ssh.refusals += ssh.in_a_row == 1 or ssh.refusals == 0
            ssh.refusal_size = _least(ssh.refusal_size, size)
    return bool(ssh.in_a_row > MOST_IN_A_ROW or ssh.reply_bytes > MOST_REPLY_BYTES)


@kernel
def follow(session: Row, packet: Row, payload: Array) -> None:
    ssh, clear = session.ssh, _newkeys_length(payload)
    size = np.int64(packet.fresh_bytes) - clear
    if packet.from_originator:
        ssh.encrypted |= clear > 0
        inside = ssh.encrypted and size > 0 and _request(ssh, size, packet.time)  # type: ignore[arg-type]
    else:
        ssh.blind |= packet.after_gap and ssh.replies > 0
        inside = ssh.requests > 0 and clear == 0 and _reply(ssh, size, packet.time)  # type: ignore[arg-type]
    if inside:
        session.values[_SUCCESS], session.values[_FAILURES] = 1, ssh.slow_refusals
        enter(session.client, Mode.IGNORED.value)
        enter(session.server, Mode.IGNORED.value)


@kernel
def failures_so_far(ssh: Row, closed: bool) -> int:
    """Of a client that has not got in. While it still may, only the refusals of passwords count."""
    if closed and ssh.refusals and not ssh.blind:
        return max(1, np.int64(ssh.refusals) - 1)  # type: ignore[return-value]
    return np.int64(ssh.slow_refusals)  # type: ignore[return-value]
