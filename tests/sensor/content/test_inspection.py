import random

import numpy as np
import pytest

from config.sensor import SensorSettings
from sensor.content.automaton import FIRST_MATCH, MATCHES, NONE, RULES, STEPS, SYMBOLS, VALUE, expand
from sensor.content.inspection import Content
from sensor.content.rule import Mode
from sensor.jit import zeros
from sensor.packet import PACKET, TCP
from sensor.record import RECORD
from tests.fuzzing import EFFORT
from tests.sensor.dialogues import Talk, finals, write
from tests.sensor.replaying import records_of

PATTERNS = [(mode, number, pattern) for number, (mode, rule) in enumerate(RULES) for pattern in expand(rule.text)]


@pytest.mark.parametrize("mode", [Mode.TERMINAL, Mode.COMMANDS, Mode.HEADERS], ids=lambda mode: mode.name)
def test_the_automaton_finds_what_a_plain_search_finds(mode):
    chance, own = random.Random(mode), [(number, pattern) for its_mode, number, pattern in PATTERNS if its_mode == mode]
    text = b"".join(pattern[: chance.choice([2, 5, 99])] for _, pattern in chance.choices(own, k=300))
    state = mode
    for end, byte in enumerate(text.upper(), 1):
        state = STEPS[state, SYMBOLS[byte]]
        found = MATCHES[FIRST_MATCH[state] :].tolist()
        assert found[: found.index(NONE)] == sorted({n for n, pattern in own if text.endswith(pattern, 0, end)})


def fuzzed(seed, count):
    """Packets of 50 connections at a time, made of the rules' own words, noise, gaps and cuts."""
    chance = np.random.default_rng(seed)
    words = [pattern for _, _, pattern in PATTERNS] + [b"\r\n", b"\r\n\r\n", b"7", b"9" * 30] * 100
    words += [chance.bytes(4) for _ in range(100)] + [b"\xff\xfb\x01", b"\0", b"\0\0\0\x0c\x0a\x15"] * 20
    pieces = [words[index].removeprefix(b"\n") for index in chance.integers(len(words), size=count)]
    packets = zeros(count, PACKET)
    packets["payload_start"] = np.cumsum([0, *map(len, pieces[:-1])])
    data = np.frombuffer(b"".join(pieces) + bytes(200), np.uint8).copy()
    packets["payload_length"] = length = chance.integers(1, 200, count)
    packets["payload_captured"] = np.where(chance.random(count) < 0.05, chance.integers(0, length), length)
    packets["fresh_bytes"] = np.where(chance.random(count) < 0.05, chance.integers(0, length), length)
    packets["after_gap"], packets["from_originator"] = chance.random((2, count)) < [[0.05], [0.5]]
    packets["seq"], packets["slot"] = chance.integers(1 << 32, size=count), chance.integers(1, 51, count)
    packets["connection"] = np.arange(count) // 1000 * 100 + packets["slot"]
    return data, packets


def test_fuzzed_streams_give_the_same_features_in_batches_of_any_size():
    data, packets = fuzzed(1, 200_000 * EFFORT)
    results = []
    for size in (len(packets), 1000, 70):
        records = zeros(len(packets) // 10, RECORD)
        records["id"], records["slot"] = packets["connection"][9::10], packets["slot"][9::10]
        records["proto"], records["orig_bytes"] = TCP, 1
        content = Content(SensorSettings(max_connections=64))
        for start in range(0, len(packets), size):
            batch = records[start // 10 : (start + size) // 10]
            batch["position"] = np.arange(1, len(batch) + 1) * 10
            content.inspect(data, packets[start : start + size], batch)
        results.append(np.array([records[name] for name in VALUE]))
    assert np.array_equal(results[0], results[1]) and np.array_equal(results[0], results[2])
    assert results[0].min() == 0 and results[0].any(axis=1).sum() >= len(VALUE) - 3


def test_a_record_knows_only_what_came_before_it(tmp_path):
    talk = Talk().open().server("PA", b"220 a\r\n").wait(2).client("PA", b"PASS x\r\n").close()
    assert list(records_of(write(tmp_path / "a.pcap", talk.packets))["login_attempts"][[0, -1]]) == [0, 1]


def test_a_retransmission_counts_once_and_a_slot_is_forgotten(tmp_path):
    first = Talk().open().server("PA", b"220 a\r\n").client("PA", b"PASS x\r\n")
    first.wait(0.5).client("PA", b"PASS x\r\n", seq=1001).close()
    second = Talk(time=100).open().client("PA", b"hello\n").close()
    assert list(finals(tmp_path, first.packets + second.packets)["login_attempts"]) == [1, 0]


def test_the_public_guessing_captures(data):
    for path in (data / "captures/r2l").iterdir():
        records = records_of(path)
        talked = records[records["final"] & (records["orig_bytes"] > 0)]
        assert (talked["login_attempts" if "rdp" in path.name else "login_failures"] > 0).mean() > 0.95, path.name
        assert not talked["login_success"].any(), path.name


def test_the_public_root_shell(data):
    records = records_of(data / "captures/u2r/blueteam-ftp-backdoor-root-shell.pcap")
    assert list(records["dest_port"][records["final"] & (records["root_shell"] > 0)]) == [6200]
