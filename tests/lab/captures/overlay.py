"""Hide an attack in busy ordinary traffic, which is how attacks arrive."""

import random
from ipaddress import ip_address
from pathlib import Path

import numpy as np

from tests.lab.captures.capture import Capture
from tests.lab.captures.headers import Headers

BUSIEST = 5


def _single_address(victims):
    try:
        return ip_address(victims)
    except ValueError:  # a list, a network or `*`
        return None


class Background:
    """A stretch of ordinary traffic, read once and laid under any number of attacks."""

    def __init__(self, path):
        self.capture = Capture.read(path)
        self.headers = Headers(self.capture)

    def _busy_server(self, version, rng):
        """One of the hosts that most connections go to, and the times of those connections."""
        hosts, openers = self.headers.hosts, self.headers.openers
        called = self.headers.destination[openers]
        ranked = np.argsort(-np.bincount(called), kind="stable")
        servers = [n for n in ranked[: len(set(called))] if ip_address(hosts[n]).version == version]
        if not servers:
            return None, self.capture.time
        server = rng.choice(servers[:BUSIEST])
        return hosts[server], self.capture.time[openers[called == server]]

    def overlay(self, row, folder, path, seed, onto_server=True):
        """Write the attack of a manifest `row` (its file under `folder`) into the background.

        With `onto_server`, a single victim becomes one of the background's busiest servers, and the
        attack starts while that server is at work. Returns the row of the new file. Its `file` is
        the bare name, and its `source_repo` stays the attack's, so both are held out together.
        """
        rng = random.Random(f"{seed}/{row['file']}")
        attack, victims = Capture.read(Path(folder) / row["file"]).in_order(), row["victim_ips"]
        moments = self.capture.time
        if onto_server and (victim := _single_address(victims)):
            server, moments = self._busy_server(victim.version, rng)
            if server:
                attack, victims = Headers(attack).renamed({str(victim): server}), server
        # An attack that outlasts the background starts with it, and runs on alone.
        latest = max(self.capture.time[-1] - attack.duration, self.capture.time[0])
        start = min(moments[rng.randrange(len(moments))], latest)
        mixed = Capture.merge([self.capture, attack.delayed(start - attack.time[0])])
        mixed.write(path)
        return row | {"file": Path(path).name, "victim_ips": victims, "packets": len(mixed)}
