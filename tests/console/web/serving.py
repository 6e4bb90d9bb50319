"""A real `weir web`, a plain client for it, and things to show in it."""

import json
import os
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Ether

from bus.blocks import Block
from bus.evidence import Packet
from bus.incident import Connection, Reason
from bus.messages import Finding, Health
from storage.blocks import store_block
from storage.database import fact, open_database, transaction
from storage.evidence import store_packets
from storage.findings import store_finding
from storage.health import store_health
from tests.console.running import WEIR
from tests.samples import START, incident

HOSTILE = "\"'></a></title></td><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e\x1b[2J" + "W" * 150


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


class Console(NamedTuple):
    link: str
    path: Path

    @property
    def token(self):
        return self.link.partition("token=")[2]

    @property
    def url(self):
        return self.link.partition("/?")[0]

    def ask(self, path, body=None, token=True, **headers):
        """A GET, or with a body a POST. Headers are written as in Sec_Fetch_Site."""
        sent = {name.replace("_", "-"): value for name, value in headers.items()}
        sent |= {"Authorization": f"Bearer {self.token}"} if token else {}
        with closing(HTTPConnection(urlsplit(self.link).netloc, timeout=30)) as client:
            client.request(
                "GET" if body is None else "POST", path, json.dumps(body) if type(body) is dict else body, sent
            )
            response = client.getresponse()
            return Answer(
                response.status, {name.lower(): text for name, text in response.getheaders()}, response.read()
            )

    @contextmanager
    def database(self):
        with open_database(self.path) as database, transaction(database):
            yield database

    def store(self, **changes):
        with self.database() as database:
            return store_finding(database, Finding(incident(**changes), "run"), time.time())[0].id

    def store_packet(self, alert, payload):
        headers = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(src="198.51.100.7", dst="192.0.2.10")
        frame = bytes(headers / TCP(sport=40000, dport=23, flags="PA") / payload)
        with self.database() as database:
            store_packets(
                database, alert, 1, [Packet(1, int(START) * 10**9, 0, len(frame), 1, 54, 0x18, True, frame)], START
            )

    def store_block(self, **changes):
        now = time.time()
        usual = {
            "key": "one",
            "responder": "gate",
            "source": "198.51.100.7",
            "outcome": "blocked",
            "reason": "Port scan",
        }
        with self.database() as database:
            times = {"started": now, "expires": now + 600, "store": fact(database, "store")}
            store_block(database, Block(**usual | times | changes), now)

    def store_hostile(self):
        """The same text in every field that holds text."""
        texts = ("sensor", "kind", "signature", "category", "technique", "model", "proto")
        example = Connection(1, START, 0, HOSTILE, 1, HOSTILE, 2, HOSTILE, HOSTILE, 0, 0, {HOSTILE: 1})
        hostile = dict.fromkeys((*texts, "attack_class", "dest_ip"), HOSTILE)
        alert = self.store(key="hostile", **hostile, reasons=[Reason(*[HOSTILE] * 4)], examples=[example])
        self.store_packet(alert, HOSTILE.encode())
        self.store_block(key="hostile", responder=HOSTILE, reason=HOSTILE, victim=HOSTILE, alert=alert)
        with self.database() as database:
            store_health(database, Health(sensor=HOSTILE, run="run", model=HOSTILE), time.time())
            database.execute("INSERT INTO responders VALUES (?, 1, ?, 0, ?)", (HOSTILE, HOSTILE, time.time()))
        assert self.ask("/api/rules", {"reason": HOSTILE, "port": 1}).status == 200
        return alert


@contextmanager
def running_console(folder, *options):
    path = folder / "weir" / "alerts.db"
    command = [WEIR, "web", "--port", "0", "--db", path, *options]
    environment = os.environ | {"XDG_STATE_HOME": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().strip()
            assert link, "it did not start"
            yield Console(link, path)
        finally:
            process.terminate()
    assert process.returncode == 0
