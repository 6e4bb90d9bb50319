"""`weir replay` on every kind of input, and on traffic shaped to hurt at one size and at ten times that.

python -m benchmarks.inputs [--packets N] [--rounds N]
"""

import argparse
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

import lz4.frame
import numpy as np
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, Ether
from xopen import xopen

from benchmarks import traffic
from benchmarks.processes import Command, interleaved, measure, print_table, replay, warm
from sensor.capture.reader import read_frames
from sensor.capture.stream import Stream
from sensor.decode.layers import MAX_TUNNELS

LINK = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
FOUR = IP(src="10.0.0.1", dst="10.0.0.2")
IP_LENGTH, IP_FRAGMENT, IP_SOURCE, IP_TARGET, PORTS = 16, 20, 26, 30, 34  # in an Ethernet frame


def containers(pcap: Path) -> dict[str, Path]:
    files = {"pcap": pcap, "pcapng": pcap.with_suffix(".pcapng")}
    if not files["pcapng"].exists():
        subprocess.run(["editcap", "-F", "pcapng", pcap, files["pcapng"]], check=True)
    for suffix, open_packed in (("gz", xopen), ("zst", xopen), ("lz4", lz4.frame.open)):
        files[suffix] = pcap.with_suffix(f".pcap.{suffix}")
        if not files[suffix].exists():
            with pcap.open("rb") as plain, open_packed(files[suffix], "wb") as packed:
                shutil.copyfileobj(plain, packed, 1 << 20)
    return files | {"ERSPAN": traffic.cached(pcap.with_suffix(".erspan.pcap"), _mirrored(pcap))}


def _mirrored(pcap: Path) -> Iterable[bytes]:
    outer = bytes(LINK / FOUR / GRE(proto=0x88BE))
    before, after = outer[:IP_LENGTH], outer[IP_LENGTH + 2 :]
    with Stream(str(pcap)) as stream:
        for data, rows in read_frames(stream):
            for _, start, captured, length, _ in rows.tolist():
                header = data[start - 16 : start].view("<u4") + np.array([0, 0, len(outer), len(outer)], "<u4")
                ip_length = min(len(outer) - len(LINK) + length, 65535).to_bytes(2)
                yield b"".join((header, before, ip_length, after, data[start : start + captured]))


def _shape(name: str, numbers: np.ndarray) -> tuple[Ether, dict[int, np.ndarray]]:
    """A frame, and the fields that vary from one copy to the next."""
    scattered = (numbers * 2654435761).astype(">u4")
    if name == "IPv4 sources":
        return LINK / FOUR / TCP(), {IP_SOURCE: scattered}
    if name == "IPv6 sources":
        return LINK / IPv6(src="2001:db8::1", dst="2001:db8::2") / TCP(), {IP_SOURCE: scattered}
    if name == "colliding tuples":  # Their words have the same sum, and the same exclusive or.
        return LINK / FOUR / TCP(), {IP_SOURCE: scattered, PORTS: (~scattered).astype(">u4")}
    if name == "orphan fragments":
        return LINK / IP(src="10.0.0.1", dst="10.0.0.2", proto=17, frag=1, flags="MF") / bytes(32), {
            IP_SOURCE: scattered
        }
    if name == "endless datagram":
        fragments = (0x2000 | numbers % 8000).astype(">u2")
        return LINK / FOUR / UDP(), {IP_FRAGMENT: fragments}
    if name == "alerting sources":  # Each sends a target of its own a fragment that ends beyond the largest datagram.
        hosts = {
            IP_SOURCE: (10 << 24 | numbers % (1 << 24)).astype(">u4"),
            IP_TARGET: (11 << 24 | numbers).astype(">u4"),
        }
        return LINK / IP(src=FOUR.src, dst=FOUR.dst, proto=17, frag=8191) / bytes(32), hosts
    frame = FOUR / TCP()
    for _ in range(MAX_TUNNELS):
        frame = FOUR / GRE() / frame
    return LINK / frame, {len(LINK / frame) - 40 + 12: scattered}


SHAPES = (
    "IPv4 sources",
    "IPv6 sources",
    "colliding tuples",
    "orphan fragments",
    "endless datagram",
    "deep tunnels",
    "alerting sources",
)


def shaped(folder: Path, name: str, packets: int) -> Path:
    def chunks() -> Iterable[np.ndarray]:
        for first in range(0, packets, traffic.CHUNK):
            numbers = np.arange(first, min(first + traffic.CHUNK, packets))
            frame, fields = _shape(name, numbers)
            yield traffic.stamped(bytes(frame), len(numbers), fields, first)

    return traffic.cached(folder / f"{name.replace(' ', '-')}-{packets}.pcap", chunks())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=traffic.FOLDER, help="where the files are kept between runs")
    parser.add_argument("--packets", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    folder, packets = arguments.folder.resolve(), arguments.packets
    files = containers(traffic.mixed(folder, packets))
    commands: dict[str, Command] = {name: replay(path) for name, path in files.items()}
    commands["pipe"] = ["sh", "-c", f"cat {shlex.quote(str(files['pcap']))} | {shlex.join(map(str, replay('-')))}"]
    commands["filter"] = [*replay(files["pcap"]), "--filter", "not port 1"]
    for path in files.values():
        warm(path)
    measure([*replay(files["pcapng"]), "--filter", "port 1"])  # compiles
    measure(commands["pcap"])
    print_table(f"{packets:,} mixed packets", interleaved(commands, arguments.rounds), "pcap")
    sizes = {f"{name}, {size:,}": shaped(folder, name, size) for name in SHAPES for size in (packets // 10, packets)}
    sizes |= {f"mixed, {size:,}": traffic.mixed(folder, size) for size in (packets // 10, packets)}
    for path in sizes.values():
        warm(path)
    usages = interleaved({name: replay(path) for name, path in sizes.items()}, arguments.rounds)
    print_table("Traffic shaped to hurt", usages, next(iter(usages)))


if __name__ == "__main__":
    main()
