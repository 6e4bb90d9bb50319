"""The cost matrix, the kinds and the suppression rules, as tables for the kernel that weighs evidence."""

from collections.abc import Sequence
from datetime import UTC
from ipaddress import IPv4Network, IPv6Network, ip_network

import numpy as np

from config.costs import CLASSES, CostMatrix
from config.detector import DetectorSettings, Suppression
from detector.kinds import CATEGORIES, KINDS
from detector.models import Model
from detector.models.verdicts import class_shares
from sensor.hosts.roles import actor_of, target_of, target_port
from sensor.jit import Array, Row, kernel, zeros
from sensor.packet import ADDRESS, IPV4_MAPPED, SECOND

ALERT_CLASSES = tuple(CATEGORIES)
ANY = -1

LABEL = np.dtype(
    [
        ("costs", "f4", (len(CLASSES),)),  # of each verdict, if this label is the truth
        ("shares", "f4", (len(CLASSES),)),
        ("alert_class", "i8"),
        ("evidence_needed", "f8"),
        ("power", "i8"),
        ("quiet", "i8"),
        ("per_target", "?"),
        ("needs_handshake", "?"),
        ("trust_tunnels", "?"),
    ],
    align=True,
)

_NETWORK = np.dtype([("address", ADDRESS), ("mask", ADDRESS)])
RULE = np.dtype(
    [("src", _NETWORK), ("dest", _NETWORK), ("port", "i8"), ("alert_class", "i8"), ("expires", "f8"), ("hits", "i8")]
)


def label_table(model: Model, matrix: CostMatrix, settings: DetectorSettings) -> Array:
    """A row for each of a model's labels."""
    labels, power = model.labels, model.evidence_power
    table = zeros(len(labels), LABEL)
    shares, costs = class_shares(labels), np.array(matrix, float)
    table["shares"], table["costs"], table["alert_class"] = shares, shares @ costs, ANY
    table["power"], table["trust_tunnels"] = power, settings.trust_tunnels
    for row, label in zip(table[1:], labels[1:], strict=True):
        kind = KINDS[label]
        verdict = min(np.flatnonzero(row["shares"]), key=lambda column: costs[0, column])
        false_alarm, silence = costs[0, verdict] - costs[0, 0], row["costs"][0] - row["shares"] @ costs.diagonal()
        # Silence is expected to cost more once the odds of an attack, times the base rate, pass this ratio.
        row["evidence_needed"] = (false_alarm / silence / settings.base_rate) ** power if silence > 0 else np.inf
        row["alert_class"] = ALERT_CLASSES.index(kind.attack_class)
        row["quiet"] = kind.quiet_seconds * SECOND
        row["per_target"], row["needs_handshake"] = kind.per_target, kind.needs_handshake
    return table


def rule_table(rules: Sequence[Suppression]) -> Array:
    table = zeros(len(rules), RULE)
    for index, rule in enumerate(rules):
        expires = rule.expires and rule.expires.replace(tzinfo=rule.expires.tzinfo or UTC).timestamp()
        table[index] = (
            network_row(ip_network(rule.src or "::/0", strict=False)),
            network_row(ip_network(rule.dest or "::/0", strict=False)),
            ANY if rule.port is None else rule.port,
            ALERT_CLASSES.index(rule.attack_class) if rule.attack_class else ANY,
            np.inf if expires is None else expires * SECOND,
            0,
        )
    return table


def network_row(network: IPv4Network | IPv6Network) -> tuple[tuple[int, int], ...]:
    """The halves of its address and of its mask."""
    address = int(network.network_address) | (IPV4_MAPPED if network.version == 4 else 0)
    return divmod(address, 1 << 64), divmod((1 << 128) - network.num_addresses, 1 << 64)


@kernel
def least_cost_label(labels: Array, probabilities: Array) -> int:
    """The likeliest label within the class of least expected cost; 0 if that is normal."""
    verdict, least = 0, np.inf
    for candidate in range(len(CLASSES)):
        cost = 0.0
        for label in range(len(labels)):
            cost += probabilities[label] * labels[label].costs[candidate]
        if cost < least:
            verdict, least = candidate, cost
    best, likeliest = 0, 0.0
    for label in range(1, len(labels)):
        if labels[label].shares[verdict] and probabilities[label] > likeliest:
            best, likeliest = label, probabilities[label]
    return best


@kernel
def is_suppressed(rules: Array, record: Row, alert_class: int) -> bool:
    for rule in rules:
        if (
            (rule.alert_class == ANY or rule.alert_class == alert_class)
            and (rule.port == ANY or rule.port == target_port(record))
            and record.end < rule.expires
            and contains(rule.src, actor_of(record))
            and contains(rule.dest, target_of(record))
        ):
            rule.hits += 1
            return True
    return False


@kernel
def contains(network: Row, address: Row) -> bool:
    mask = network.mask
    return address.high & mask.high == network.address.high and address.low & mask.low == network.address.low
