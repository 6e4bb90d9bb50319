"""A manifest: a table that says, for each capture, what it shows and who did it."""

import csv
import logging
import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path

from config.costs import CLASSES
from config.errors import WeirError
from detector.kinds import KINDS

log = logging.getLogger("weir")

MAX_BYTES = 1 << 26
_HEADER_WITHIN = 20

Network = IPv4Network | IPv6Network
Hosts = tuple[Network, ...]
"""Empty for many, forged or unknown."""


@dataclass(frozen=True)
class Capture:
    path: Path
    attack_class: str
    label: str
    """The kind of attack if the manifest names one of Weir's, or else the class."""
    attackers: Hosts
    victims: Hosts
    source: str
    """Captures of one source are held out together."""


def covers(hosts: Hosts, address: str) -> bool:
    return not hosts or any(ip_address(address) in network for network in hosts)


def is_manifest(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _find_header(file.read(1 << 16).splitlines()) is not None
    except OSError:
        return False


def read_manifest(path: Path) -> list[Capture]:
    """Paths in it are relative to its folder."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WeirError(f"{path} is over {MAX_BYTES >> 20} MB; split the manifest")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise WeirError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise WeirError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if (header := _find_header(lines)) is None:
        raise WeirError(f"{path} has no header row with the columns file and class")
    skipped, delimiter, names = header
    rows = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    captures = []
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(names) :]):
                raise ValueError("there are more cells than columns; put quotes around a list of addresses")
            named = dict(zip(names, cells, strict=False))
            if named.get("attack", "").lower().startswith("mixed"):
                log.warning("left out %r: a mix of attacks cannot be labelled by address", named.get("file"))
            elif any(cells) and not cells[0].startswith("#"):
                captures.append(_capture(named, path.parent))
    except (ValueError, csv.Error) as error:
        raise WeirError(f"{path}, line {skipped + rows.line_num}: {error}") from None
    if not captures:
        raise WeirError(f"{path} lists no captures")
    return captures


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The header's line number, its separator and its names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in "\t;,|":
            names = [re.sub(r"[ -]", "_", name.strip(" \"'").lower()) for name in line.split(delimiter)]
            if {"file", "class"} <= set(names):
                return number, delimiter, names
    return None


def _capture(row: dict[str, str], folder: Path) -> Capture:
    path = folder / row.get("file", "").replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    attack_class = row.get("class", "").lower()
    if attack_class not in CLASSES:
        raise ValueError(f"the class is {attack_class[:40]!r}; it must be one of {', '.join(CLASSES)}")
    kind = re.sub(r"[ _]", "-", row.get("attack", "").lower())
    if kind in KINDS and KINDS[kind].attack_class != attack_class:
        raise ValueError(f"{kind} is of class {KINDS[kind].attack_class}, not {attack_class}")
    if attack_class != "normal" and not (row.get("attacker_ips") and row.get("victim_ips")):
        raise ValueError("an attack needs attacker_ips and victim_ips; write * for many or unknown")
    attackers, victims = (_hosts(row.get(name, "")) for name in ("attacker_ips", "victim_ips"))
    source = row.get("source") or row.get("source_repo") or row["file"]
    return Capture(path, attack_class, kind if kind in KINDS else attack_class, attackers, victims, source)


def _hosts(text: str) -> Hosts:
    if text in ("*", "-"):
        return ()
    return tuple(ip_network(part, strict=False) for part in re.findall(r"[^\s,;]+", text))
