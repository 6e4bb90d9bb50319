"""An incident's packets: as a list, one by one, and as a capture file."""

from concurrent.futures import ProcessPoolExecutor
from http import HTTPStatus
from multiprocessing import get_context
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bus.evidence import Packet
from console.alert_text import endpoint
from console.evidence import Layer, capture_file, dissect
from console.web.visit import Visit
from storage.eve import Alert
from storage.evidence import packets_of

PREVIEW_BYTES = 80

_FLAGS = ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR")
_AS_TEXT = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


class Line(NamedTuple):
    packet: Packet
    sender: str
    receiver: str
    flags: str
    preview: str


def lines(visit: Visit, alert: Alert) -> list[Line]:
    examples = {example.id: example for example in alert.incident.examples}
    found = []
    for packet in packets_of(visit.database, alert.id):
        ends, protocol = ["", ""], ""
        if example := examples.get(packet.connection):
            ends = [endpoint(example.src_ip, example.src_port), endpoint(example.dest_ip, example.dest_port)]
            protocol = example.proto
        sender, receiver = ends if packet.from_originator else ends[::-1]
        flags = " ".join(name for bit, name in enumerate(_FLAGS) if packet.tcp_flags >> bit & 1)
        preview = _as_text(packet.payload[:PREVIEW_BYTES].rstrip(b"\r\n"))
        found.append(Line(packet, sender, receiver, flags or protocol, preview))
    return found


def page(visit: Visit) -> Response:
    alert, number = visit.alert(), visit.number("packet") or 0
    found = lines(visit, alert)
    if not 1 <= number <= len(found):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"alert {alert.id} has no packet {number}")
    line = found[number - 1]
    try:
        layers, problem = _layers(line.packet), ""
    except Exception as error:  # also when the packet crashes tshark: its bytes are then all the more wanted
        layers, problem = [], str(error)
    dump = _hex_dump(line.packet.frame)
    place = {"number": number, "count": len(found)}
    return visit.page("packet", alert=alert, line=line, layers=layers, problem=problem, dump=dump, **place)


def download(visit: Visit) -> Response:
    alert = visit.alert()
    if not (packets := packets_of(visit.database, alert.id)):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"no packets are kept for alert {alert.id}")
    name = {"Content-Disposition": f'attachment; filename="weir-alert-{alert.id}.pcapng"'}
    return Response(capture_file(packets), headers=name, media_type="application/x-pcapng")


def _layers(packet: Packet) -> list[Layer]:
    """In a process of its own: outside a main thread, pyshark often takes the end of tshark for a crash."""
    with ProcessPoolExecutor(1, get_context("spawn")) as worker:
        return [layer for layers in worker.submit(dissect, [packet]).result() for layer in layers]


def _hex_dump(frame: bytes) -> list[str]:
    rows = ((offset, frame[offset : offset + 16]) for offset in range(0, len(frame), 16))
    return [f"{offset:04x}  {row.hex(' '):47}  {_as_text(row)}" for offset, row in rows]


def _as_text(data: bytes) -> str:
    return data.translate(_AS_TEXT).decode()
