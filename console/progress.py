"""Progress on standard error. Work that ends within moments shows none."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2
LOG_SECONDS = 10
"""Between lines, when standard error is no terminal."""
BAR_WIDTH = 30


def erase_progress() -> None:
    """Make way for other output."""
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(
    measure: Callable[[], tuple[int, int | None]], unit: str = "MB", scale: float = 1e6
) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. `measure` says how much is done, and of how much if that is known."""
    started = time.monotonic()
    terminal = sys.stderr.isatty()
    due = started + (QUIET_SECONDS if terminal else LOG_SECONDS)

    def tick() -> None:
        nonlocal due
        if (now := time.monotonic()) < due:
            return
        due = now + (0.25 if terminal else LOG_SECONDS)
        done, total = measure()
        if (total or done) < scale:
            return
        text = f"{done / scale:,.0f}{f' of {total / scale:,.0f}' if total else ''} {unit} in {now - started:,.0f} s"
        if terminal:
            bar = f"[{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] " if total else ""
            print(f"\r\x1b[K{bar}{text}", end="", file=sys.stderr, flush=True)
        else:
            logging.getLogger("weir").info("Read %s", text)

    try:
        yield tick
    finally:
        erase_progress()
