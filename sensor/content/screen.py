"""What a terminal shows of a stream: a table that drops telnet's negotiation and escape sequences."""

import numpy as np

from sensor.jit import Array

PLAIN, RETURNED, COMMAND, OPTION, SUBOPTION, SUBOPTION_END, ESCAPE, CONTROL, TITLE = range(9)
_IAC, _SB, _SE, _WILL = 255, 250, 240, 251
_NUL, _LF, _CR, _ESC = 0, 10, 13, 27


def _tables() -> tuple[Array, Array, Array]:
    steps = np.full((TITLE + 1, 256), PLAIN, np.uint8)
    shown = np.zeros_like(steps)
    junk = np.zeros_like(steps)
    for state in PLAIN, RETURNED:
        steps[state, [_CR, _IAC, _ESC]] = RETURNED, COMMAND, ESCAPE
        shown[state, 32:245] = np.arange(32, 245)
        shown[state, [_NUL, _LF, _CR, 9, 127]] = _LF, _LF, _LF, ord(" "), 0
        junk[state, [0, 1, 2, 5, 6, *range(14, 27), *range(28, 32), 192, 193, *range(245, 255)]] = 1
    shown[RETURNED, [_NUL, _LF]] = junk[RETURNED, _NUL] = 0

    steps[COMMAND, _WILL:_IAC] = OPTION
    steps[COMMAND, _SB] = steps[SUBOPTION] = steps[SUBOPTION_END] = SUBOPTION
    steps[SUBOPTION, _IAC], steps[SUBOPTION_END, _SE] = SUBOPTION_END, PLAIN

    steps[ESCAPE, [ord("["), ord("]"), ord("("), ord(")")]] = CONTROL, TITLE, OPTION, OPTION
    steps[CONTROL, 32:64] = CONTROL
    steps[TITLE, 32:] = TITLE
    steps[TITLE, _ESC] = ESCAPE
    return steps, shown, junk


SCREEN_STEPS, SHOWN, JUNK = _tables()
"""By state and byte: the next state, the byte shown (0 for none; a line ends in one LF), and whether it is no text."""
