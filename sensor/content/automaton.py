"""The rules, turned into the tables that kernels run on.

The text patterns of all modes make one Aho-Corasick automaton, with a root for each mode. Its state is all that a side
keeps between packets, so a pattern is found however it is split.
"""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from sensor.content.rule import Mode, Reading, Rule
from sensor.content.rules.binary import GRAMMARS as BINARY
from sensor.content.rules.http import GRAMMARS as HTTP
from sensor.content.rules.lines import GRAMMARS as LINES
from sensor.content.rules.terminal import GRAMMARS as TERMINAL
from sensor.features.behaviour import SESSION
from sensor.features.kdd import CONTENT
from sensor.jit import Array

GRAMMARS = [(BINARY | HTTP | LINES | TERMINAL)[mode] for mode in Mode]
RULES = [(mode, rule) for mode, grammar in enumerate(GRAMMARS) for rule in grammar.rules]
VALUE = {feature.name: index for index, feature in enumerate(CONTENT + SESSION)}
"""Where a session keeps each feature."""

NONE = -1
MESSAGE_BYTES = 24
_FLAG_FIELDS = ("needs", "unless", "sets", "clears", "tells", "retracts")
_EFFECT = np.dtype([(name, "i4") for name in (*_FLAG_FIELDS, "counts", "mode", "peer", "action")], align=True)
_MESSAGE = np.dtype(
    [("rule", "i2"), ("size", "u1"), ("whole", "?"), ("low", "u1", MESSAGE_BYTES), ("high", "u1", MESSAGE_BYTES)],
    align=True,
)


def expand(text: str) -> Iterator[bytes]:
    """Every string that a pattern stands for."""
    for alternative in text.lower().replace("^", "\n").split("|") if text else ():
        parts = re.split("[{}]", alternative)
        choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
        yield from ("".join(choice).encode() for choice in itertools.product(*choices))


def _effect(rule: Rule) -> tuple[int, ...]:
    counts = sum(1 << VALUE[name] for name in rule.counts.split())
    modes = (NONE if mode is None else mode for mode in (rule.mode, rule.peer))
    return (*(getattr(rule, name) for name in _FLAG_FIELDS), counts, *modes, rule.action)


def _message(number: int, pattern: str) -> tuple[int, int, bool, list[int], list[int]]:
    ranges = pattern.replace("??", "00-ff").removesuffix("$").split()
    low, high = (bytes.fromhex("".join(span[end] for span in ranges)) for end in (slice(2), slice(-2, None)))
    return number, len(ranges), pattern.endswith("$"), [*low.ljust(MESSAGE_BYTES)], [*high.ljust(MESSAGE_BYTES)]


def _trie() -> tuple[Array, dict[int, list[int]]]:
    """A row of (parent, byte, depth) for each state, and the rules whose patterns end in it. Roots come first."""
    children: dict[int, int] = {}
    depths, endings = [0] * len(Mode), dict[int, list[int]]()
    for number, (mode, rule) in enumerate(RULES):
        for pattern in expand(rule.text):
            state = mode
            for byte in pattern:
                parent, state = state, children.setdefault(state << 8 | byte, len(depths))
                if state == len(depths):
                    depths.append(depths[parent] + 1)
            endings.setdefault(state, []).append(number)
    edges = np.array([0] * len(Mode) + list(children))
    return np.array([edges >> 8, edges & 255, depths]), endings


def _automaton() -> tuple[Array, Array, Array, Array]:
    (parents, last_bytes, depths), endings = _trie()
    alphabet = np.flatnonzero(np.bincount(last_bytes))
    symbols = np.zeros(256, np.uint8)  # 0 stands for every byte that no pattern has
    symbols[alphabet] = np.arange(len(alphabet)) + 1
    symbols[ord("A") : ord("Z") + 1] = symbols[ord("a") : ord("z") + 1]

    steps = np.zeros((len(depths), len(alphabet) + 1), np.uint16)
    steps[: len(Mode)] = np.arange(len(Mode))[:, None]
    suffixes = np.arange(len(depths))
    matches: dict[int, list[int]] = {}
    for depth in range(1, depths.max() + 1):
        states = np.flatnonzero(depths == depth)
        edges = parents[states], symbols[last_bytes[states]]
        suffixes[states] = steps[edges]  # where the parent went before it had this child
        steps[edges] = states
        steps[states] = steps[suffixes[states]]
        for state, suffix in zip(states.tolist(), suffixes[states].tolist(), strict=True):
            if state in endings or suffix in matches:
                matches[state] = sorted({*endings.get(state, ()), *matches.get(suffix, ())})

    first_match, numbers = np.zeros(len(depths), np.uint16), [NONE]
    for state, rules in matches.items():
        first_match[state] = len(numbers)
        numbers += [*rules, NONE]
    return symbols, steps, first_match, np.array(numbers, np.int16)


SYMBOLS, STEPS, FIRST_MATCH, MATCHES = _automaton()
"""`STEPS[state, SYMBOLS[byte]]` is the next state. Its rules are in MATCHES, from `FIRST_MATCH[state]` up to NONE."""

EFFECTS = np.array([_effect(rule) for _, rule in RULES], _EFFECT)
READING = np.array([grammar.reading for grammar in GRAMMARS], np.int64)
LIMIT = np.array([grammar.limit for grammar in GRAMMARS], np.int64)
AFTER_LOSS = np.array([mode if g.after_loss is None else g.after_loss for mode, g in enumerate(GRAMMARS)], np.int64)
LINE_START = STEPS[: len(Mode), SYMBOLS[ord("\n")]].copy()

HALTS = FIRST_MATCH > 0
"""States in which the reader has something to do: apply rules, or skip what cannot match."""
HALTS[: len(Mode)] = READING >= Reading.LINE_STARTS

MESSAGES = np.array(
    [_message(n, pattern) for n, (_, rule) in enumerate(RULES) if rule.message for pattern in rule.message.split("|")],
    _MESSAGE,
)
FIRST_MESSAGE = np.searchsorted([RULES[number][0] for number in MESSAGES["rule"]], np.arange(len(Mode) + 1))
