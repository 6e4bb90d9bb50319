"""An alert's packets for a person: as a capture file, or dissected by Wireshark."""

import os
import shutil
import struct
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from bus.evidence import Packet
from config.errors import WeirError
from console.terminal import printable
from detector.extras import import_extra

_SECTION, _INTERFACE, _PACKET = 0x0A0D0D0A, 1, 6
_NANOSECONDS = struct.pack("<HHB3xI", 9, 1, 9, 0)  # the option if_tsresol, and the end of options


class Layer(NamedTuple):
    """One protocol of a dissected packet. Its lines hold text from the wire."""

    name: str
    lines: list[str]


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


_HEADER = _block(_SECTION, struct.pack("<IHHqHH4sI", 0x1A2B3C4D, 1, 0, -1, 4, 4, b"Weir", 0))


def capture_file(packets: list[Packet]) -> bytes:
    """A pcapng file, with an interface for each link type. scapy's writer would round the times to microseconds."""
    links = sorted({packet.link_type for packet in packets})
    blocks = [_HEADER, *(_block(_INTERFACE, struct.pack("<HHI", link, 0, 0) + _NANOSECONDS) for link in links)]
    for packet in packets:
        sizes = len(packet.frame), max(packet.length, len(packet.frame))
        facts = struct.pack("<5I", links.index(packet.link_type), *divmod(max(packet.time, 0), 1 << 32), *sizes)
        blocks.append(_block(_PACKET, facts + packet.frame))
    return b"".join(blocks)


def save_capture(packets: list[Packet], path: Path) -> None:
    """Write a file that only its owner can read. It may replace an earlier export, and nothing else."""
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as earlier:
            if earlier.read(len(_HEADER)) in (_HEADER, b""):
                path.unlink()
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(capture_file(packets))
    except FileExistsError:
        raise WeirError(f"{path} exists and is not an earlier export; choose another name") from None
    except OSError as error:
        raise WeirError(f"cannot write {path}: {error.strerror}; choose another place") from None


def dissect(packets: list[Packet]) -> list[list[Layer]]:
    """The layers of each packet. pyshark takes over the event loop and SIGCHLD, so give this a process to itself."""
    pyshark = import_extra("pyshark", "packets")
    if not shutil.which("tshark"):
        raise WeirError("dissecting needs tshark; install Wireshark's command-line tools (Debian: tshark)")
    with NamedTemporaryFile(suffix=".pcapng") as file:
        file.write(capture_file(packets))
        file.flush()
        with pyshark.FileCapture(file.name, keep_packets=False) as capture:
            pairs = zip(capture, packets, strict=False)
            return [[_frame(read, packet.time), *map(_layer, read.layers)] for read, packet in pairs]


def as_text(layers: list[Layer]) -> str:
    """A dissected packet, for a terminal."""
    return "\n".join("\n    ".join(map(printable, [layer.name, *layer.lines])) for layer in layers)


def _frame(packet: Any, time: int) -> Layer:
    moment = datetime.fromtimestamp(time / 1e9, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
    sizes = f"Bytes: {packet.length}, kept: {packet.captured_length}"
    return Layer(f"Packet {packet.number}", [f"Time: {moment}", sizes])


def _layer(layer: Any) -> Layer:
    fields = (field for name in layer.field_names for field in layer.get_field(name).all_fields)
    return Layer(layer.layer_name.upper(), [field.showname for field in fields if field.showname and not field.hide])
