"""TCP state, direction and bytes beside Zeek's own baselines."""

import csv
from collections import Counter

from sensor.record import ConnState, address_text
from tests.sensor.replaying import records_of

# docs/connections.md gives the reason for each.
DIFFERENT = {"smtp", "tls_irc-starttls", "tunnels_gre-aruba-amsdu"}


def zeek_rows(path):
    with open(path) as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["proto"] == "tcp"]
    ends = ("orig_h", "orig_p", "resp_h", "resp_p", "conn_state")
    return [((*(row[name] for name in ends),), (row["orig_bytes"], row["resp_bytes"])) for row in rows]


def our_rows(path):
    records = records_of(path)
    return [
        (
            (
                *(address_text(*row["src"]), str(row["src_port"]), address_text(*row["dest"]), str(row["dest_port"])),
                ConnState(row["conn_state"]).name,
            ),
            (str(row["orig_bytes"]), str(row["resp_bytes"])),
        )
        for row in records[records["final"] & (records["proto"] == 6)]
    ]


def agrees(capture):
    """Zeek leaves the bytes of an instantaneous connection unset; those are not compared."""
    ours, theirs = our_rows(capture), zeek_rows(capture.with_suffix(".conn.tsv"))
    same_states = Counter(state for state, _ in ours) == Counter(state for state, _ in theirs)
    return same_states and Counter(row for row in theirs if row[1] != ("-", "-")) <= Counter(ours)


def test_only_the_explained_files_differ(data):
    captures = sorted((data / "zeek").glob("*.pcap"))
    assert len(captures) == 85
    assert {capture.stem for capture in captures if not agrees(capture)} == DIFFERENT
