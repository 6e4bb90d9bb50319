"""Features together with who acted on whom, from live records or from a stored incident."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from bus.incident import Connection, Incident
from detector.models.scorers import Array
from sensor.packet import IPV4_MAPPED
from sensor.record import COLUMN, FEATURES, feature_matrix

ANY_PORT = -1


class Rows(NamedTuple):
    X: Array
    actor: Array
    """An address for each row, as two 64-bit halves."""
    target: Array
    port: Array

    @staticmethod
    def of_records(records: Array) -> "Rows":
        src, dest = (np.column_stack([records[end]["high"], records[end]["low"]]) for end in ("src", "dest"))
        back = records["reversed"]
        actor, target = np.where(back[:, None], dest, src), np.where(back[:, None], src, dest)
        return Rows(feature_matrix(records), actor, target, np.where(back, records["src_port"], records["dest_port"]))

    @staticmethod
    def of_incident(incident: Incident) -> "Rows":
        rows = Rows.of_strangers(np.zeros((len(incident.examples), len(FEATURES)), np.float32))
        for row, example in enumerate(incident.examples):
            for name in example.features.keys() & COLUMN.keys():
                rows.X[row, COLUMN[name]] = example.features[name]
            actor, target, rows.port[row] = _roles(incident, example)
            rows.actor[row], rows.target[row] = halves(actor), halves(target)
        return rows

    @staticmethod
    def of_strangers(X: Array) -> "Rows":
        """Traffic between no hosts of this site, which could go to any port."""
        return Rows(X, np.zeros((len(X), 2), "u8"), np.zeros((len(X), 2), "u8"), np.full(len(X), ANY_PORT))

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        nothing = Rows.of_strangers(np.zeros((0, len(FEATURES)), np.float32))
        return Rows(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def halves(text: str) -> Array:
    address = ip_address(text)
    return np.array(divmod(int(address) | (IPV4_MAPPED if address.version == 4 else 0), 1 << 64), "u8")


def _roles(incident: Incident, example: Connection) -> tuple[str, str, int]:
    if incident.src_ip == example.dest_ip or incident.dest_ip == example.src_ip:
        return example.dest_ip, example.src_ip, example.src_port
    return example.src_ip, example.dest_ip, example.dest_port
