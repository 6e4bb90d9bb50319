"""Does the console answer as fast with a million alerts as with a thousand?  python -m benchmarks.console

Both databases come from one generator, with 90 days of alerts. A case is the fastest of several whole HTTP requests
to a running `weir web`, or whole `weir alerts list` processes. The exit status is 1 if any ratio is over 2.
"""

import argparse
import http.client
import itertools
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from msgspec import msgpack
from msgspec.structs import replace

from benchmarks.processes import WEIR
from bus.blocks import Block
from bus.incident import Incident
from bus.messages import Finding
from detector.kinds import KINDS
from storage.blocks import store_block
from storage.database import Database, fact, open_database, transaction
from storage.findings import store_finding
from tests.samples import incident

TARGET = 2
NOW = time.time()
SCANNER, FLOODED, SERVER, STRANGER = "198.51.100.7", "192.0.2.1", "192.0.2.2", "203.0.113.99"

SEARCHES = [
    *("", "flood", "T1110", "nothing", SCANNER, SERVER, STRANGER, f"src:{SCANNER}", f"dest:{FLOODED}", "port:22"),
    *(f"{SCANNER} {SERVER}", f"{SERVER}:22", f"src:{SCANNER} 22", f"{SCANNER} {SERVER}:22"),
    # Each term of these is common, and they never meet: the worst case for an index on single columns.
    *(f"{SCANNER} {FLOODED}", f"{FLOODED}:22", f"{SCANNER} flood"),
]
FILTERS = [{}, {"mark": "all"}, {"mark": "false"}, {"class": "u2r"}, {"state": "open"}, {"sensor": "edge-2"}]
FILTERS += [{"class": "dos", "mark": "true", "sensor": "edge-2", "state": "open"}]
LISTS = [[], ["--by-cost"], ["--class", "u2r", "--open"], ["--mark", "false", "--by-cost"], [SCANNER, "flood"]]


def incidents(count: int) -> Iterator[Incident]:
    chance = random.Random(1)
    usual = [
        incident(kind=name, attack_class=kind.attack_class, signature=kind.signature, technique=kind.technique)
        for name, kind in KINDS.items()
    ]
    for number, like in enumerate(chance.choices(usual, [20, 20] + [2] * (len(usual) - 2), k=count)):
        is_flood = like.attack_class == "dos"
        yield replace(
            like,
            key=str(number),
            sensor=f"edge-{number % 3}",
            state="open" if chance.random() < 0.02 else "closed",
            raised=NOW - 90 * 86400 * (1 - number / count),
            src_ip=None if is_flood else chance.choice([SCANNER, f"10.0.{number >> 8 & 255}.{number & 255}"]),
            dest_ip=FLOODED if is_flood else chance.choice([SERVER, f"192.0.2.{10 + number % 200}"]),
            dest_port=443 if is_flood else chance.choice([None, 22, number % 65536]),
            cost_if_ignored=chance.choice([1.0, 2.0, 4 * chance.random()]),
        )


_FILL = """
    INSERT INTO shelves SELECT NULL, sensor, class, kind, title, state, mark, count(*) FROM shelving
        GROUP BY sensor, class, kind, title, state, mark;
    UPDATE alerts SET shelf = (
        SELECT shelves.id FROM shelving JOIN shelves USING (sensor, class, kind, title, state, mark)
        WHERE shelving.id = alerts.id
    );
    INSERT INTO periods SELECT step, CAST(raised / step AS INTEGER), class, count(*) FROM alerts, steps
        GROUP BY 1, 2, 3;
    INSERT INTO hosts SELECT 'src', src_ip, count(*) FROM alerts WHERE src_ip NOT NULL GROUP BY 2;
    INSERT INTO hosts SELECT 'dest', dest_ip, count(*) FROM alerts GROUP BY 2;
    INSERT INTO events SELECT id, id, stored, class, '{"timestamp": "2027-01-01", "weir": {"connections": 1}}'
        FROM alerts;
"""


def build(path: Path, count: int) -> None:
    """Loaded in bulk, with the indexes and totals made afterwards: one by one, it would take many minutes."""
    with open_database(path, create=True) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
        query = (
            "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = 'alerts' AND type != 'table' AND sql NOT NULL"
        )
        later = database.execute(query).fetchall()
        database.executescript("".join(f"DROP {kind} {name};" for kind, name, _ in later))
        with transaction(database):
            _insert(database, count)
        database.executescript(_FILL + ";".join(sql for _, _, sql in later))
        with transaction(database):
            _add_blocks(database, count)
            store_finding(database, Finding(incident(src_ip=SCANNER, dest_ip=SERVER, raised=NOW), "run"), NOW)
        database.execute("PRAGMA journal_mode = WAL")


def _insert(database: Database, count: int) -> None:
    chance = random.Random(2)
    for it in incidents(count):
        mark = chance.random() < 0.5 if chance.random() < 0.1 else None
        what = (it.state, it.attack_class, it.kind, f"{it.signature} {it.technique}", it.severity)
        rest = (it.src_ip, it.dest_ip, it.dest_port, it.raised, it.last_seen, it.cost_if_ignored, mark)
        row = database.execute(
            "INSERT INTO alerts (replayed, run, revision, key, sensor, stored, state, class, kind, title, severity,"
            f" src_ip, dest_ip, dest_port, raised, last_seen, cost, mark) VALUES (0, 'run', 1{', ?' * 15})",
            (it.key, it.sensor, it.raised, *what, *rest),
        )
        database.execute("INSERT INTO incidents VALUES (?, ?)", (row.lastrowid, msgpack.encode(it)))


def _add_blocks(database: Database, count: int) -> None:
    """One for every tenth alert, of which the last twenty are in force."""
    usual = {"responder": "gate", "source": SCANNER, "reason": "Port scan", "store": fact(database, "store")}
    for alert in range(1, count, 10):
        ends = NOW + 3600 if alert > count - 200 else NOW - count + alert
        outcome = "blocked" if alert > count / 2 else "would-block"
        block = Block(key=str(alert), outcome=outcome, started=ends - 600, expires=ends, **usual)
        store_block(database, block, NOW)


@contextmanager
def console(path: Path) -> Iterator[Callable[[str], None]]:
    command = [WEIR, "web", "--port", "0", "--db", str(path)]
    environment = {"XDG_STATE_HOME": str(path.parent)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            link = urlsplit(process.stdout.readline().decode().strip())
            with closing(http.client.HTTPConnection(link.netloc)) as client:
                yield partial(_get, client, link.query.removeprefix("token="))
        finally:
            process.terminate()


def _get(client: http.client.HTTPConnection, token: str, path: str) -> None:
    client.request("GET", path, headers={"Authorization": f"Bearer {token}"})
    response = client.getresponse()
    body = response.read()
    assert response.status == 200, (path, body)


def compare(actions: list[Callable[[], object]], rounds: int) -> list[float]:
    """Milliseconds, at best. The two take turns, so that a slow spell of the machine falls on both."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append(1000 * (time.perf_counter() - began))
    return [min(taken) for taken in times]


def requests() -> dict[str, list[str]]:
    """In a path, MIDDLE stands for the alert in the middle of the database, and LAST for the newest."""
    combinations = itertools.product(SEARCHES, FILTERS, ("cost", "newest"))
    return {
        "Overview": ["/", *(f"/?range={name}" for name in ("1h", "24h", "7d", "30d", "90d"))],
        "Inbox": ["/alerts", "/alerts?after=MIDDLE", "/alerts?order=newest&after=MIDDLE"],
        "Searches and filters": [f"/alerts?{urlencode({'q': q, 'order': by, **rest})}" for q, rest, by in combinations],
        "Incident": ["/alerts/1", "/alerts/MIDDLE", "/alerts/LAST"],
        "Blocks, rules, learning": ["/blocks", "/blocks?show=would", "/blocks?show=all", "/rules", "/learning"],
        "JSON API": ["/api/status", "/api/alerts", f"/api/alerts?q={SCANNER}", "/api/alerts/LAST", "/api/blocks"],
    }


def report(name: str, results: dict[str, list[float]]) -> float:
    ratios = {case: large / small for case, (small, large) in results.items()}
    worst = max(ratios, key=ratios.__getitem__)
    small, large = (statistics.median(times) for times in zip(*results.values(), strict=True))
    print(f"| {name} | {len(results)} | {small:.1f} | {large:.1f} | {ratios[worst]:.2f} | `{worst}` |", flush=True)
    return ratios[worst]


def measure(databases: dict[int, Path]) -> float:
    print("| | Cases | Median ms, {:,} | Median ms, {:,} | Worst ratio | Worst case |".format(*databases))
    print("|---|---|---|---|---|---|")
    ratios = []
    with ExitStack() as stack:
        getters = {count: stack.enter_context(console(path)) for count, path in databases.items()}

        def both(path: str) -> list[Callable[[], object]]:
            paths = (path.replace("MIDDLE", str(count // 2)).replace("LAST", str(count + 1)) for count in getters)
            return list(map(partial, getters.values(), paths))

        for name, paths in requests().items():
            ratios.append(report(name, {path: compare(both(path), 7) for path in paths}))
    run = partial(subprocess.run, check=True, capture_output=True)
    lists = {
        " ".join(["list", *words]): compare(
            [partial(run, [WEIR, "alerts", "list", "--db", path, *words]) for path in databases.values()], 3
        )
        for words in LISTS
    }
    return max(*ratios, report("`weir alerts list`", lists))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000, help="in the large database")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the databases here for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        databases = {count: Path(arguments.keep or scratch, f"{count}.db") for count in (1000, arguments.alerts)}
        for count, path in databases.items():
            if not path.exists():
                build(path, count)
        raise SystemExit(int(measure(databases) > TARGET))


if __name__ == "__main__":
    main()
