"""Seeded capture files to time Weir on. They are only ever written, never sent.

python -m benchmarks.traffic [--folder FOLDER] [--mixed PACKETS] [--flood PACKETS]
"""

import argparse
import csv
import os
import struct
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numba
import numpy as np

from sensor.capture.merge import concatenate
from sensor.capture.reader import read_frames
from sensor.capture.stream import Stream
from sensor.decode.frame import Frames
from sensor.packet import SECOND

FOLDER = Path(tempfile.gettempdir(), "bench")
MIXED, FLOOD = 8_000_000, 3_000_000
EPOCH = 1_800_000_000 * SECOND
MIXED_RATE, FLOOD_RATE = 13_000, 100_000  # packets a second
LONGEST_PAUSE = 5 * SECOND
CHUNK = 100_000
ETHERNET = 1
PCAP_HEADER = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262144, ETHERNET)


def cached(path: Path, chunks: Iterable[bytes | np.ndarray]) -> Path:
    """Write a pcap file unless it is there already."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            file.write(PCAP_HEADER)
            file.writelines(chunks)
        partial.rename(path)
    return path


def mixed(folder: Path = FOLDER, packets: int = MIXED, seed: int = 1) -> Path:
    """The ordinary public captures, overlaid many times on different addresses. Checksums are left as they were."""
    return cached(folder / f"mixed-{packets}-{seed}.pcap", _overlay(packets, np.random.default_rng(seed)))


def _ordinary_captures() -> Iterable[Frames]:
    """The Ethernet frames of each."""
    if "WEIR_DATA" not in os.environ:
        raise SystemExit("set WEIR_DATA to the folder of public test data")
    folder = Path(os.environ["WEIR_DATA"], "captures")
    with (folder / "manifest.tsv").open() as manifest:
        names = [row["file"] for row in csv.DictReader(manifest, delimiter="\t") if row["file"].startswith("normal/")]
    for name in names:
        with Stream(str(folder / name)) as stream:
            data, rows = concatenate([concatenate([frames]) for frames in read_frames(stream)])
        if len(rows := rows[rows["link_type"] == ETHERNET]):
            yield Frames(data, rows)


def _overlay(packets: int, random: np.random.Generator) -> Iterable[np.ndarray]:
    captures = list(_ordinary_captures())
    data, rows = concatenate(captures)
    firsts = np.cumsum([0, *(len(capture.rows) for capture in captures)])
    duration = packets * SECOND // MIXED_RATE
    clocks = [_clock(capture.rows["time"], duration) for capture in captures]
    indexes, times, keys, total = [], [], [], 0
    while total < packets:
        for number in random.permutation(len(captures)):
            clock = clocks[number][: packets - total]
            indexes.append(np.arange(firsts[number], firsts[number] + len(clock), dtype=np.int32))
            times.append(EPOCH + clock + random.integers(duration - clocks[number][-1] + 1))
            keys.append(np.full(len(clock), random.integers(1 << 16), np.uint16))
            total += len(clock)
    index, time, key = map(np.concatenate, (indexes, times, keys))
    for chunk in np.array_split(time.argsort(kind="stable"), packets // CHUNK + 1):
        yield _records(data, rows.take(index[chunk]), time[chunk], key[chunk])


def _clock(times: np.ndarray, duration: int) -> np.ndarray:
    """A capture keeps its own pace, except that long pauses are cut short and that it must fit into the file."""
    clock = np.cumsum(np.diff(times, prepend=times[0]).clip(0, LONGEST_PAUSE))
    return clock if clock[-1] < duration else (clock * ((duration - 1) / clock[-1])).astype(np.int64)


@numba.njit
def _records(data, rows, times, keys):
    out, at = np.empty(16 * len(rows) + int(rows["captured"].sum()), np.uint8), 0
    header = np.empty(4, np.uint32)
    for index, row in enumerate(rows):
        header[0], header[1] = times[index] // SECOND, times[index] % SECOND // 1000
        header[2], header[3] = row.captured, row.length
        out[at : at + 16] = header.view(np.uint8)
        frame = out[at + 16 : at + 16 + row.captured]
        frame[:] = data[row.start : row.start + row.captured]
        _readdress(frame, keys[index])
        at += 16 + row.captured
    return out


@numba.njit
def _readdress(frame, key):
    """Change two bytes in the network part of each unicast address."""
    ip = 18 if len(frame) > 18 and frame[12] == 0x81 else 14
    if len(frame) >= ip + 20 and frame[ip - 2] == 0x08 and frame[ip - 1] == 0:
        addresses, offset, multicast = (ip + 12, ip + 16), 1, 224
    elif len(frame) >= ip + 40 and frame[ip - 2] == 0x86:
        addresses, offset, multicast = (ip + 8, ip + 24), 6, 255
    else:
        return
    for address in addresses:
        if 0 < frame[address] < multicast:
            frame[address + offset] ^= key >> 8
            frame[address + offset + 1] ^= key & 0xFF


def stamped(frame: bytes, count: int, fields: dict[int, np.ndarray], first: int = 0) -> np.ndarray:
    """Pcap records of one frame at the flood's rate, with the bytes at some offsets varied."""
    time = EPOCH + np.arange(first, first + count) * (SECOND // FLOOD_RATE)
    headers = np.empty((count, 4), "<u4")
    headers[:, 0], headers[:, 1], headers[:, 2:] = time // SECOND, time % SECOND // 1000, len(frame)
    frames = np.tile(np.frombuffer(frame, np.uint8), (count, 1))
    for offset, values in fields.items():
        frames[:, offset : offset + values.itemsize] = values.view(np.uint8).reshape(count, -1)
    return np.hstack([headers.view(np.uint8), frames])


def flood(folder: Path = FOLDER, packets: int = FLOOD, seed: int = 1) -> Path:
    """SYNs to one web server, each from another forged source."""
    return cached(folder / f"flood-{packets}-{seed}.pcap", _syns(packets, np.random.default_rng(seed)))


def _syns(packets: int, random: np.random.Generator) -> Iterable[np.ndarray]:
    from scapy.layers.inet import IP, TCP, Ether

    syn = bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(dst="192.0.2.10") / TCP(dport=80))
    ip_id, source, source_port, sequence = 18, 26, 34, 38
    for first in range(0, packets, CHUNK):
        count = min(CHUNK, packets - first)
        fields = {
            ip_id: random.integers(1 << 16, size=count).astype(">u2"),
            source: random.integers(1 << 24, 224 << 24, count).astype(">u4"),
            source_port: random.integers(1024, 1 << 16, count).astype(">u2"),
            sequence: random.integers(1 << 32, size=count).astype(">u4"),
        }
        yield stamped(syn.ljust(60, b"\0"), count, fields, first)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the files are kept between runs")
    parser.add_argument("--mixed", type=int, default=MIXED, metavar="PACKETS")
    parser.add_argument("--flood", type=int, default=FLOOD, metavar="PACKETS")


if __name__ == "__main__":
    add_arguments(parser := argparse.ArgumentParser(description=__doc__))
    arguments = parser.parse_args()
    print(mixed(arguments.folder, arguments.mixed), flood(arguments.folder, arguments.flood), sep="\n")
