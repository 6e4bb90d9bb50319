"""The table that labels captures: one row a file, paths relative to the table."""

import csv
from pathlib import Path

LABELS = ["file", "class", "attack", "attacker_ips", "victim_ips", "packets", "source_repo"]
# What the simulated day needs to replay a recording: see `Scenario.resident`.
CAST = ["client_ip", "server_ip", "resident"]


def read(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, LABELS + CAST, delimiter="\t", lineterminator="\n", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["file"]))
