"""The labelled captures: public ones, the lab's, simulated days, and attacks hidden in busy traffic.

Every source belongs to one fold. A fold's day and overlays are made from its own sources alone, so nothing of a
held-out scenario reaches training through them.
"""

import random
import re
import subprocess
import sys
from dataclasses import replace
from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple

from detector.captures.manifest import Capture, read_manifest
from tests.lab.captures.day import Composer
from tests.lab.captures.overlay import Background

FOLDS = 5
DAY_CONNECTIONS = 1_000_000
BACKGROUND_CONNECTIONS, BACKGROUND_SECONDS = 10_000, 600

PUBLIC_KINDS = {
    "probe": {"sweep": "sweep", "port-scan": ""},
    "dos": {
        "syn-flood": "syn-flood",
        "reflection": "amplification|reflection",
        "slow-http": "slowloris",
        "bad-fragments": "teardrop",
        "packet-flood": "",
    },
    "r2l": {"password-guessing": ""},
    "u2r": {"root-shell": ""},
    "normal": {"normal": ""},
}
"""Weir's kinds, by words in the names of the public files. The first that matches counts."""


class Item(NamedTuple):
    capture: Capture
    part: str
    """public, lab, day, or overlaid."""
    fold: int


def record_lab(folder: Path, seed: int, only: list[str] | None = None) -> Path:
    """Recordings that are already there are kept."""
    if not (folder / "manifest.tsv").exists():
        command = [sys.executable, "-m", "tests.lab", str(folder), "--seed", str(seed)]
        subprocess.run(command + (["--variants", "2", "--only", *only] if only else []), check=True)
    return folder / "manifest.tsv"


def assemble(data: Path, work: Path, seed: int) -> list[Item]:
    lab = record_lab(work / "lab", seed)
    public = [with_kind(capture) for capture in read_manifest(data / "captures" / "manifest.tsv")]
    recorded = read_manifest(lab)
    folds = _deal(public + recorded, seed)
    items = [Item(capture, "public", folds[capture.source]) for capture in public]
    items += [Item(capture, "lab", folds[capture.source]) for capture in recorded]
    for fold in range(FOLDS):
        own = [item.capture for item in items if item.fold == fold]
        items += _composed(own, lab, work / f"fold-{fold}", fold, seed)
    return items


def write_day(lab: Path, path: Path, seed: int, connections: int, scenarios: list[str] | None = None) -> Capture:
    if not path.exists():
        Composer(lab, scenarios).write(path, seed, connections)
    return Capture(path, "normal", "normal", (), (), f"day/{path.parent.name}")


def with_kind(capture: Capture) -> Capture:
    kinds = PUBLIC_KINDS[capture.attack_class]
    return replace(capture, label=next(kind for kind, words in kinds.items() if re.search(words, capture.path.stem)))


def _deal(captures: list[Capture], seed: int) -> dict[str, int]:
    """Each label's sources go round the folds in turn."""
    labels = {capture.source: capture.label for capture in captures}
    sources = sorted(labels)
    random.Random(seed).shuffle(sources)
    return {source: turn % FOLDS for turn, source in enumerate(sorted(sources, key=labels.__getitem__))}


def _composed(captures: list[Capture], lab: Path, folder: Path, fold: int, seed: int) -> list[Item]:
    folder.mkdir(exist_ok=True)
    scenarios = sorted({each.source for each in captures if each.label == "normal" and each.source.startswith("lab/")})
    items = [Item(write_day(lab, folder / "day.pcap", seed, DAY_CONNECTIONS // FOLDS, scenarios), "day", fold)]
    Composer(lab, scenarios).write(folder / "busy.pcap", seed, BACKGROUND_CONNECTIONS, BACKGROUND_SECONDS)
    background = Background(folder / "busy.pcap")
    for capture in captures:
        if capture.label != "normal":
            single = len(capture.victims) == 1 and capture.victims[0].num_addresses == 1
            row = {"file": capture.path.name, "victim_ips": str(capture.victims[0][0]) if single else "*"}
            path = folder / f"{capture.path.stem}.pcap"
            victim = background.overlay(row, capture.path.parent, path, seed)["victim_ips"]
            victims = (ip_network(victim),) if single else capture.victims
            items.append(Item(replace(capture, path=path, victims=victims), "overlaid", fold))
    return items
