"""The service's stages as processes, watching a cable between two test hosts. For tests and benchmarks."""

import contextlib
import itertools
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

from config.settings import load_settings
from tests.console.running import WEIR
from tests.lab.network import Network, wait_until

STAGES = ("storage", "detector", "sensor", "responder")
VICTIM, BYSTANDER, CLIENT = "10.9.0.1", "10.9.0.2", "10.9.0.3"
SCANNERS = "10.9.128.0/17"
"""All of them are addresses of the client host."""

SCAN = """
import socket, sys, time
target, pause, *sources = sys.argv[1:]
for source in sources:
    for port in range(1, 201):
        with socket.socket() as probe:
            probe.settimeout(0.2)
            probe.bind((source, 0))
            probe.connect_ex((target, port))
    time.sleep(float(pause))
"""


class Service(Network):
    def __init__(self, folder, database=None):
        super().__init__()
        self.folder, self.processes = Path(folder), {}
        self.database = Path(database or self.folder / "alerts.db")
        self.config = self.folder / "weir.toml"
        self._scanners = (f"10.9.{128 + number // 250}.{1 + number % 250}" for number in itertools.count())
        self.configure()
        self.settings = load_settings(self.config)

    def __enter__(self):
        self.server, self.client = self.host("server"), self.host("client")
        self.link(self.server, self.client)
        self.server.address(f"{VICTIM}/24")
        self.server.address(f"{BYSTANDER}/24")
        self.server.ip(f"route add {SCANNERS} via {CLIENT}")
        self.client.address(f"{CLIENT}/24")
        self.client.ip(f"route add local {SCANNERS} dev lo")
        return self

    def configure(self, more=""):
        links = "\n".join(f"{link} = 'ipc://{self.folder}/{link}'" for link in ("records", "storage", "publish"))
        storage = f"database = '{self.database}'\neve_log = 'eve.json'\nmetrics = '127.0.0.1:9641'"
        self.config.write_text(f"[sensor]\ninterfaces = ['eth0']\n[storage]\n{storage}\n[bus]\n{links}\n{more}")

    def weir(self, *words, **options):
        return self.server.run(WEIR, *words, "--config", self.config, **options)

    def start(self, *commands):
        """Start them side by side, and wait for each to say that it is ready, as systemd does."""
        with contextlib.ExitStack() as stack:
            waiting = {}
            for command in commands:
                address = self.folder / f"{command}.notify"
                address.unlink(missing_ok=True)
                waiting[command] = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
                waiting[command].bind(str(address))
                environment = os.environ | {"NOTIFY_SOCKET": str(address), "PYTHONUNBUFFERED": "1"}
                log = stack.enter_context(open(self.folder / f"{command}.log", "a"))
                words = (WEIR, command, "--config", self.config)
                self.processes[command] = self.server.start(*words, env=environment, stdout=log, stderr=log)
            for command, manager in waiting.items():
                self._await_readiness(command, manager)

    def _await_readiness(self, command, manager):
        manager.settimeout(0.2)
        for _ in range(1500):
            assert self.processes[command].poll() is None, self.log(command)
            with contextlib.suppress(TimeoutError):
                if manager.recv(100) == b"READY=1":
                    return
        raise TimeoutError(f"{command} never got ready")

    def stop(self, command, number=signal.SIGKILL):
        self.processes[command].send_signal(number)
        return self.processes[command].wait(10)

    def log(self, command):
        return (self.folder / f"{command}.log").read_text()

    def subscribe(self, *words):
        """Returns the process, which writes what it gets to `heard.json`."""
        with open(self.folder / "heard.json", "w") as output, open(self.folder / "subscribe.log", "w") as log:
            process = self.server.start(WEIR, "subscribe", "--config", self.config, *words, stdout=output, stderr=log)
        wait_until(lambda: "Waiting" in self.log("subscribe"), "the subscriber")
        return process

    def heard(self, name="heard.json", kind="alert"):
        lines = (self.folder / name).read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event_type"] == kind]

    def await_alert(self, source):
        wait_until(lambda: any(event.get("src_ip") == source for event in self.heard()), f"an alert about {source}")

    def await_spooled(self, source):
        spool = Path(f"{self.database}.spool")
        wait_until(lambda: source.encode() in spool.read_bytes(), f"the detector to raise an alert about {source}")

    def new_scanner(self):
        return next(self._scanners)

    def scan(self, source=None):
        """200 ports, from an address that has not been seen yet."""
        source = source or self.new_scanner()
        self.client.run(sys.executable, "-S", "-c", SCAN, VICTIM, 0, source)
        return source

    def load(self, seconds, scans_per_second=2):
        """A thousand packets a second of pings and a stream of scans, which end by themselves."""
        self.client.start("ping", "-q", "-i", "0.002", "-w", seconds, BYSTANDER, stdout=subprocess.DEVNULL)
        sources = [self.new_scanner() for _ in range(seconds * scans_per_second)]
        return self.client.start(sys.executable, "-S", "-c", SCAN, BYSTANDER, 1 / scans_per_second, *sources)

    def query(self, statement):
        with contextlib.closing(sqlite3.connect(self.database)) as database:
            return [row[0] for row in database.execute(statement)]

    def kill_each_stage(self):
        """A scan made while the detector is dead, and one made while storage is, must both be reported."""
        for stage in ("responder", "sensor"):
            self.stop(stage)
        self.start("responder", "sensor")
        self.stop("detector")
        first = self.scan()
        self.start("detector")
        self.stop("storage")
        second = self.scan()
        self.await_spooled(second)
        self.start("storage")
        self.await_alert(first)
        self.await_alert(second)

    def stop_and_audit(self):
        """Stop in good order. The subscriber and the EVE file must then have just what the database has."""
        for stage in ("sensor", "detector"):
            assert self.stop(stage, signal.SIGTERM) == 0, self.log(stage)
        stored = list(map(json.loads, self.query("SELECT body FROM events ORDER BY seq")))
        assert [event["weir"]["seq"] for event in stored] == list(range(1, len(stored) + 1))
        wait_until(lambda: len(self.heard()) >= len(stored), "the subscriber to catch up")
        assert self.stop("storage", signal.SIGTERM) == 0, self.log("storage")
        assert self.heard() == stored
        assert self.heard("eve.json") == stored
        assert len({json.dumps(event | {"weir": event["weir"] | {"seq": 0}}) for event in stored}) == len(stored)
        assert self.query("SELECT count(*) FROM alerts WHERE state = 'open'") == [0]
        assert self.query("PRAGMA integrity_check") == ["ok"]
        return stored
