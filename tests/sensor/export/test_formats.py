import base64
import csv
import hashlib
import json
import struct
from datetime import UTC, datetime
from ipaddress import IPv6Address, ip_address

import numpy as np
import pytest

from sensor.export.formats import Exporter
from sensor.features.kdd import KDD_FEATURES
from sensor.jit import zeros
from sensor.record import FEATURES, RECORD, address_text


def record(src, src_port, dest, dest_port, proto):
    records = zeros(1, RECORD)
    for end, text in (("src", src), ("dest", dest)):
        records[end] = divmod(int(IPv6Address(text if ":" in text else f"::ffff:{text}")), 1 << 64)
    records["src_port"], records["dest_port"], records["proto"], records["final"] = src_port, dest_port, proto, True
    return records


def as_json(records, **options):
    return [json.loads(line) for line in bytes(Exporter("json", **options).lines(records)).splitlines()]


V6 = ("2001:470:e5bf:dead:4957:2174:e82c:4887", 63943, "2607:f8b0:400c:c03::1a", 25, 6)


@pytest.mark.parametrize(
    ("flow", "published"),
    [
        (("192.168.1.52", 54585, "8.8.8.8", 53, 17), "1:d/FP5EW3wiY1vCndhwleRRKHowQ="),
        (("8.8.8.8", 53, "192.168.1.52", 54585, 17), "1:d/FP5EW3wiY1vCndhwleRRKHowQ="),
        (("192.168.0.89", 8, "192.168.0.1", 0, 1), "1:X0snYXpgwiv9TZtqg64sgzUn6Dk="),
        (("192.168.0.1", 0, "192.168.0.89", 0, 1), "1:X0snYXpgwiv9TZtqg64sgzUn6Dk="),
        (V6, "1:/qFaeAR+gFe1KYjMzVDsMv+wgU4="),
        (("10.1.12.1", 0, "10.1.12.2", 0, 46), "1:KHlLkgoJW7ifUTyTSgyVfkFHzKw="),
    ],
)
def test_community_id(flow, published):
    assert as_json(record(*flow))[0]["community_id"] == published


def test_an_icmp_error_is_not_reordered():
    hashed = bytes([0, 0, 10, 0, 0, 2, 10, 0, 0, 1, 1, 0, 0, 3, 0, 1])
    wanted = "1:" + base64.b64encode(hashlib.sha1(hashed).digest()).decode()
    assert as_json(record("10.0.0.2", 3, "10.0.0.1", 1, 1))[0]["community_id"] == wanted


@pytest.fixture(scope="module")
def records():
    chance, records = np.random.default_rng(1), zeros(500, RECORD)
    for end in ("src", "dest"):
        groups = chance.choice([0, 0, 1, 0xAB, 0xF00, 0xFFFE], (500, 8))
        groups[:100] = [0, 0, 0, 0, 0, 0xFFFF, 0, 0]
        groups[:100, 6:] = chance.integers(1 << 16, size=(100, 2))
        records[end]["high"], records[end]["low"] = groups.astype(">u2").view(">u8").T
    for name, top in {"start": 1 << 62, "end": 10**9, "orig_bytes": 1 << 50, "src_port": 1 << 16}.items():
        records[name] = chance.integers(top, size=500)
    records["proto"], records["final"] = 6, True
    for feature in FEATURES:
        top = {"share": 101, "bool": 2, "category": len(feature.categories)}.get(feature.type, 10**7)
        records[feature.name] = chance.integers(top, size=500) / (100 if feature.type == "share" else 1)
    return records


def test_json_says_what_the_standard_library_would(records):
    for row, line in zip(records, as_json(records), strict=True):
        assert (line["src_ip"], line["dest_ip"]) == (address_text(*row["src"]), address_text(*row["dest"]))
        for name in ("start", "end"):
            seconds, rest = divmod(int(row[name]), 10**9)
            time = datetime.fromtimestamp(seconds, UTC).replace(microsecond=rest // 1000)
            assert line[name] == time.strftime("%Y-%m-%dT%H:%M:%S.%f%z")
        low, high = sorted((ip_address(line[f"{end}_ip"]).packed, line[f"{end}_port"]) for end in ("src", "dest"))
        digest = hashlib.sha1(bytes(2) + low[0] + high[0] + struct.pack("!BxHH", 6, low[1], high[1])).digest()
        assert line["community_id"] == "1:" + base64.b64encode(digest).decode()
        exact = {"src_bytes": row["orig_bytes"], "dst_bytes": row["resp_bytes"]}
        for feature in FEATURES:
            value = exact.get(feature.name, row[feature.name]).item()
            assert line[feature.name] == (feature.categories[int(value)] if feature.categories else round(value, 2))


def test_csv_and_kdd_hold_the_same_values(records):
    exporter = Exporter("csv")
    rows = list(csv.DictReader((exporter.header + exporter.lines(records)).decode().splitlines()))
    for row, line in zip(rows, as_json(records), strict=True):
        assert {name: type(line[name])(value) for name, value in row.items()} == line
    kdd = bytes(Exporter("kdd").lines(records)).decode().splitlines()
    assert kdd == [",".join(row[feature.name] for feature in KDD_FEATURES) for row in rows]


def test_interim_records_only_if_asked_for():
    records = record(*V6)
    records["final"] = False
    assert as_json(records) == []
    assert as_json(records, interim=True)[0]["final"] == 0
