"""A busy network's ordinary traffic, composed from the lab's ordinary recordings.

python -m tests.lab.captures.day OUT/manifest.tsv OUT/day.pcap --seed 1
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.lab import manifest
from tests.lab.captures.capture import FILE_HEADER, SECOND, Capture
from tests.lab.captures.headers import EPHEMERAL, Headers, address_words

MIDNIGHT = 1_767_312_000 * SECOND  # 2026-01-02 00:00 UTC
DAY = 86400
SMALL_RECORDING = 60_000  # bytes; these keep their payloads whole
BULK_PACKET, BULK_SNAPLEN = 400, 128
# A recording is drawn less often the more it costs, where a connection costs as much as this many
# bytes and nothing counts as cheaper than the floor. So a day has thousands of small sessions
# and a few large transfers.
BYTES_PER_CONNECTION, COST_FLOOR = 600, 60
RESIDENTS = address_words(["10.192.0.0", "fd20::"])
VISITORS = address_words(["100.64.0.1", "2001:db8:8000::1"])
VISITOR_COUNT = 2**17


class Recording:
    """An ordinary capture, ready to be replayed under other addresses."""

    def __init__(self, folder, row, number):
        capture = Capture.read(folder / row["file"])
        capture = capture[Headers(capture).is_traffic]
        if capture.size > SMALL_RECORDING:
            kept = capture.packets["kept"]
            capture = capture.cut(np.where(kept > BULK_PACKET, BULK_SNAPLEN, kept))
        self.capture = capture.delayed(-capture.time[0]).compact()
        self.headers = Headers(self.capture)
        self.connections = len(self.headers.openers)
        self.duration, self.number = capture.duration, number
        self.cost = max(self.connections, capture.size / BYTES_PER_CONNECTION, COST_FLOOR)
        # One client cannot act the same part twice at once: its ports would collide.
        self.exclusive = row["resident"] != "server"
        hosts = np.array(self.headers.hosts)
        self.v6 = (np.char.find(hosts, ":") >= 0).astype(int)
        self.stays = (row["resident"] == "all") | (hosts == row.get(f"{row['resident']}_ip", ""))

    def replay(self, start, rng):
        """Residents keep one address all day. Everyone else is drawn anew from the visitors."""
        words = VISITORS[self.v6]
        visitors = rng.choice(VISITOR_COUNT, len(words), replace=False)
        # Far apart, as on the internet: each has its own /27 or /64.
        words[self.v6 == 0, 6:] += np.stack(divmod(visitors * 32, 65536), axis=1)[self.v6 == 0]
        words[self.v6 == 1, 2:4] += np.stack(divmod(visitors, 65536), axis=1)[self.v6 == 1]
        residents = self.number * 256 + 1 + np.arange(self.stays.sum())
        words[self.stays] = RESIDENTS[self.v6[self.stays]]
        words[self.stays, 6:] += np.stack(divmod(residents, 65536), axis=1)
        return self.headers.remapped(words, rng.integers(len(EPHEMERAL))).delayed(start)


@dataclass(frozen=True)
class Summary:
    connections: int
    packets: int
    replays: int


def _activity(seconds, rng):
    """The share of traffic in each minute: four times as much at 14:00 as at 02:00, in bursts."""
    minutes = np.arange(np.ceil(seconds / 60))
    weights = (1 - 0.6 * np.cos((minutes - 120) * 2 * np.pi / 1440)) * rng.lognormal(0, 0.6, len(minutes))
    return weights / weights.sum()


def _schedule(recordings, connections, seconds, rng):
    chances = np.array([1 / each.cost for each in recordings])
    activity, plan = _activity(seconds, rng), []
    taken = {each: [] for each in recordings}
    draws = max(connections, 10_000)
    picks = rng.choice(len(recordings), draws, p=chances / chances.sum())
    moments = (rng.choice(len(activity), draws, p=activity) + rng.random(draws)) / len(activity)
    for pick, moment in zip(picks, moments, strict=True):
        recording = recordings[pick]
        start = int(moment * (seconds * SECOND - recording.duration))
        if recording.exclusive:
            if any(abs(start - other) <= recording.duration for other in taken[recording]):
                continue
            taken[recording].append(start)
        plan.append((start, recording))
        if (connections := connections - recording.connections) <= 0:
            return sorted(plan, key=lambda entry: entry[0])
    raise ValueError("these scenarios cannot make that many connections in that time")


class Composer:
    """Loads the ordinary recordings of some scenarios once, and composes any number of files.

    `scenarios` are names, with or without `lab/`; by default, all of them.
    """

    def __init__(self, table, scenarios=None):
        wanted = scenarios and {f"lab/{name.removeprefix('lab/')}" for name in scenarios}
        rows = [row for row in manifest.read(table) if row["class"] == "normal"]
        rows = [row for row in rows if wanted is None or row["source_repo"] in wanted]
        self.recordings = [Recording(Path(table).parent, row, n) for n, row in enumerate(rows)]

    def write(self, path, seed, connections=1_000_000, seconds=DAY):
        """Write at least `connections` connections that all lie within `seconds`."""
        rng = np.random.default_rng(seed)
        fitting = [each for each in self.recordings if each.duration < seconds * SECOND]
        if not fitting:
            raise ValueError(f"no ordinary recording of these scenarios fits in {seconds} s")
        plan = _schedule(fitting, connections, seconds, rng)
        with Path(path).open("wb") as file:
            file.write(FILE_HEADER)
            unwritten = []
            # Work in stretches, so that memory holds a small part of the file.
            step = len(plan) // (1 + connections // 20_000) + 1
            for first in range(0, len(plan), step):
                stretch = plan[first : first + step]
                unwritten += [each.replay(MIDNIGHT + start, rng) for start, each in stretch]
                merged = Capture.merge(unwritten)
                is_last = first + step >= len(plan)
                due = is_last | (merged.time < MIDNIGHT + stretch[-1][0])
                file.write(merged[due].records())
                unwritten = [merged[~due].compact()]
        return Summary(
            connections=sum(each.connections for _, each in plan),
            packets=sum(len(each.capture) for _, each in plan),
            replays=len(plan),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--connections", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=DAY)
    parser.add_argument("--scenarios", nargs="+")
    options = parser.parse_args()
    composer = Composer(options.manifest, options.scenarios)
    print(composer.write(options.out, options.seed, options.connections, options.seconds))


if __name__ == "__main__":
    main()
