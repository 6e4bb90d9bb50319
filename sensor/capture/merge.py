"""Interleaves frames from several sources by time, as the two directions of a tap need."""

import numpy as np

from sensor.decode.frame import NO_FRAMES, Frames


def split(frames: Frames, time: int) -> tuple[Frames, Frames]:
    """The frames before the first that is later than a time, and the rest."""
    later = frames.rows["time"] > time
    count = int(later.argmax()) if later.any() else len(later)
    return Frames(frames.data, frames.rows[:count]), Frames(frames.data, frames.rows[count:])


def interleave(parts: list[Frames]) -> Frames:
    """Frames in time order, with those of each part in the order in which they came. A lone part is not copied."""
    parts = [part for part in parts if len(part.rows)]
    if len(parts) <= 1:
        return parts[0] if parts else NO_FRAMES
    data, rows = concatenate(parts)
    times = np.concatenate([np.maximum.accumulate(part.rows["time"]) for part in parts])
    return Frames(data, rows.take(times.argsort(kind="stable")))


def concatenate(parts: list[Frames]) -> Frames:
    """A copy that depends on no part's buffer. The frames of a part must lie in its data in order."""
    spans, rows, size = [NO_FRAMES.data], [NO_FRAMES.rows], 0
    for part in parts:
        if len(part.rows):
            start, end = int(part.rows["start"][0]), int(part.rows["start"][-1] + part.rows["captured"][-1])
            spans.append(part.data[start:end])
            rows.append(part.rows.copy())
            rows[-1]["start"] -= start
            rows[-1]["start"] += size
            size += end - start
    return Frames(np.concatenate(spans), np.concatenate(rows).view(NO_FRAMES.rows.dtype))
