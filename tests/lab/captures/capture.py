"""An Ethernet pcap file held in arrays, so that whole captures are edited at once."""

import struct
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

SECOND = 1_000_000
ETHERNET, LINUX_COOKED = 1, 113
MAGIC = struct.pack("<I", 0xA1B2C3D4)
FILE_HEADER = MAGIC + struct.pack("<HHiIII", 2, 4, 0, 0, 262144, ETHERNET)
RECORD = 16  # bytes of pcap record header before each frame
PACKET = np.dtype([("time", "i8"), ("offset", "i8"), ("kept", "i8"), ("length", "i8")])


@dataclass
class Capture:
    """`packets` says where each frame lies in `data`, which has room for its record header."""

    data: np.ndarray
    packets: np.ndarray

    @classmethod
    def read(cls, path):
        """Read any capture of Ethernet or Linux cooked frames that editcap knows."""
        content = Path(path).read_bytes()
        if not content.startswith(MAGIC):
            content = subprocess.check_output(["editcap", "-F", "pcap", str(path), "-"])
        capture = cls.from_records(content[len(FILE_HEADER) :])
        (link,) = struct.unpack_from("<I", content, len(FILE_HEADER) - 4)
        if link == LINUX_COOKED:
            # Its header is two bytes longer than Ethernet's and also ends in the EtherType.
            for field, change in (("offset", 2), ("kept", -2), ("length", -2)):
                capture.packets[field] += change
        elif link != ETHERNET:
            raise ValueError(f"{path} has link type {link}, not Ethernet")
        return capture

    @classmethod
    def from_records(cls, records):
        rows, at = [], 0
        while at + RECORD <= len(records):
            seconds, micros, kept, length = struct.unpack_from("<4I", records, at)
            at += RECORD + kept
            if at <= len(records):
                rows.append((seconds * SECOND + micros, at - kept, kept, length))
        return cls(np.frombuffer(bytearray(records), np.uint8), np.array(rows, PACKET))

    @classmethod
    def from_frames(cls, timed_frames):
        """Build a capture from pairs of seconds and frame."""
        records = (
            struct.pack("<4I", *divmod(int(time * SECOND), SECOND), len(frame), len(frame)) + frame
            for time, frame in timed_frames
        )
        return cls.from_records(b"".join(records)).in_order()

    @classmethod
    def merge(cls, captures):
        packets = np.concatenate([each.packets for each in captures])
        starts = np.cumsum([0] + [len(each.data) for each in captures[:-1]])
        packets["offset"] += np.repeat(starts, [len(each) for each in captures])
        return cls(np.concatenate([each.data for each in captures]), packets).in_order()

    def __len__(self):
        return len(self.packets)

    def __getitem__(self, chosen):
        return replace(self, packets=self.packets[chosen])

    @property
    def time(self):
        return self.packets["time"]

    @property
    def duration(self):
        return int(np.ptp(self.time))

    @property
    def size(self):
        return int(self.packets["kept"].sum()) + RECORD * len(self)

    def in_order(self):
        return self[np.argsort(self.time, kind="stable")]

    def delayed(self, microseconds):
        """Move packets in time, by one amount or by an amount each."""
        packets = self.packets.copy()
        packets["time"] += np.asarray(microseconds, np.int64)
        return replace(self, packets=packets)

    def cut(self, snaplen):
        packets = self.packets.copy()
        packets["kept"] = np.minimum(packets["kept"], snaplen)
        return replace(self, packets=packets)

    def records(self):
        """The packets as they stand in a file."""
        offset, kept = self.packets["offset"], self.packets["kept"]
        if not len(self):
            return b""
        fields = np.stack([*divmod(self.time, SECOND), kept, self.packets["length"]], axis=1)
        windows = np.lib.stride_tricks.sliding_window_view(self.data, RECORD, writeable=True)
        windows[offset - RECORD] = fields.astype("<u4").view(np.uint8)
        view = memoryview(self.data)
        spans = map(slice, (offset - RECORD).tolist(), (offset + kept).tolist())
        return b"".join(map(view.__getitem__, spans))

    def compact(self):
        """A copy that holds only the bytes of its own packets."""
        packets = self.packets.copy()
        packets["offset"] = np.cumsum(packets["kept"] + RECORD) - packets["kept"]
        return Capture(np.frombuffer(bytearray(self.records()), np.uint8), packets)

    def write(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(FILE_HEADER + self.records())
