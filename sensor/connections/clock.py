"""A steady clock made from packet times, which jitter, step back, or are plain wrong."""

from sensor.jit import Array, Row, kernel
from sensor.packet import SECOND

JITTER = 10 * SECOND
LEAP = 3600 * SECOND
END_OF_TIME = 8 * 10**18


@kernel
def steady_time(state: Row, time: int) -> int:
    """Advance with `time`. After a step back, go on from where the clock stood."""
    step = time - state.packet_time
    if step > 0:
        if step > LEAP and state.packet_time < state.latest_time:
            step = max(time - state.latest_time, 0)  # only returning from a step back
        state.steady_time += min(step, END_OF_TIME - state.steady_time)
        state.packet_time = time
        state.latest_time = max(state.latest_time, time)
    elif step < -JITTER:
        state.packet_time = time
    return state.steady_time


@kernel
def believable_time(state: Row, packets: Array, index: int) -> int:
    """One packet far ahead of both its neighbours must not time out every connection."""
    time = packets[index].time
    if time - state.packet_time > JITTER and index + 1 < len(packets) and time - packets[index + 1].time > JITTER:
        return state.packet_time if state.packet_time else packets[index + 1].time
    return time
