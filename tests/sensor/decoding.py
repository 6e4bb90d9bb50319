"""Frames in and packets out, for the tests of capture and decoding."""

import ipaddress
import struct

import numpy as np
from scapy.layers.l2 import Ether

from config.sensor import SensorSettings
from sensor.capture.files import CaptureFiles
from sensor.decode.decoder import Decoder
from sensor.decode.frame import FRAME, Frames
from sensor.jit import zeros
from sensor.packet import PACKET, SECOND
from sensor.tables import new_counts

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
START = 1_700_000_000 * SECOND


class Decoded:
    """All the packets of some blocks, their payloads, and the counters that are not 0."""

    def __init__(self, blocks, counts):
        parts, self.payloads = [zeros(0, PACKET)], []
        for data, packets, _ in blocks:
            parts.append(packets.copy())
            spans = packets[["payload_start", "payload_captured"]].tolist()
            self.payloads += [data[start : start + size].tobytes() for start, size in spans]
        self.packets = np.concatenate(parts, dtype=parts[0].dtype)
        self.counts = {name: int(counts[name][0]) for name in counts.dtype.names if counts[name][0]}

    def column(self, name):
        return self.packets[name].tolist()

    def flows(self):
        return [(address(p.src), int(p.src_port), address(p.dest), int(p.dest_port)) for p in self.packets]

    def meaning(self):
        """All that does not depend on where in a buffer a frame lay."""
        names = [name for name in PACKET.names if not name.endswith("_start")]
        return self.packets[names].tolist(), self.payloads


def address(field):
    value = ipaddress.IPv6Address(int(field["high"]) << 64 | int(field["low"]))
    return str(value.ipv4_mapped or value)


def as_frames(frames, link_type=1, snap=1 << 20, step=1000, start=START):
    whole = [bytes(frame) for frame in frames]
    rows = zeros(len(whole), FRAME)
    rows["time"], rows["link_type"] = start + step * np.arange(len(whole)), link_type
    rows["length"] = [len(frame) for frame in whole]
    rows["captured"] = np.minimum(rows["length"], snap)
    rows["start"] = np.cumsum(rows["length"]) - rows["length"]
    return Frames(np.frombuffer(b"".join(whole), np.uint8).copy(), rows)


def decode(frames, link_type=1, snap=1 << 20, step=1000, **settings):
    counts, batch = new_counts(), as_frames(frames, link_type, snap, step)
    decoder, time = Decoder(SensorSettings(**settings), counts, kept=2), int(batch.rows["time"][-1])
    return Decoded([decoder.decode(batch, time), decoder.flush(time)], counts)


def read(*paths, **settings):
    files = CaptureFiles(list(map(str, paths)), SensorSettings(**settings))
    return Decoded(files, files.counts)


def pcap(frames, link_type=1, start=START, step=1_000_000):
    records = [struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 262144, link_type)]
    for index, frame in enumerate(map(bytes, frames)):
        records.append(struct.pack("<4I", *divmod(start + index * step, SECOND), len(frame), len(frame)) + frame)
    return b"".join(records)


def pcapng_block(kind, body):
    size = struct.pack("<I", 12 + len(body) + -len(body) % 4)
    return struct.pack("<I", kind) + size + body + bytes(-len(body) % 4) + size


def pcapng(frames, options=b"", start=START // 1000):
    blocks = [pcapng_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks.append(pcapng_block(1, struct.pack("<HHI", 1, 0, 0) + options))
    for index, frame in enumerate(map(bytes, frames)):
        header = struct.pack("<5I", 0, *divmod(start + index * 1000, 1 << 32), len(frame), len(frame))
        blocks.append(pcapng_block(6, header + frame))
    return b"".join(blocks)


def numbered(numbers, size=100):
    """UDP frames that carry their number as their source port."""
    head = bytes(ETHER)[:12] + struct.pack(">HBxH4xBB2x8B", 0x800, 0x45, 28 + size, 64, 17, 10, 0, 0, 1, 10, 0, 0, 2)
    return [head + struct.pack(">4H", number, 9, 8 + size, 0) + bytes([number % 251 + 1]) * size for number in numbers]
