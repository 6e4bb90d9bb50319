"""Harmless chores that look like attacks, recorded in the lab and repeated on a schedule. No model trains on them."""

import numpy as np

from tests.lab import manifest
from tests.lab.actors import clients, logins, servers, standins
from tests.lab.actors.terminal import telnet
from tests.lab.captures.capture import SECOND, Capture
from tests.lab.captures.headers import EPHEMERAL, Headers, address_words
from tests.lab.catalogue import scenario
from tests.lab.recording import Take, record

CLIENT, STRANGER, SERVER = "10.200.0.5", "10.200.7.9", "10.200.1.10"
MINUTES_APART = {}


def chore(minutes_apart):
    def register(play):
        MINUTES_APART[play.__name__.replace("_", "-")] = minutes_apart
        return scenario(ipv6=False, damage=())(play)

    return register


def usual_ports(scene):
    """The same chore goes to the same port in every recording."""
    scene.port = lambda *usual: usual[0]


@chore(minutes_apart=10)
def stale_ftp_password(scene):
    usual_ports(scene)
    port, _ = logins.start(scene, "ftp")
    assert not any(logins.curl(scene, "ftp", port, "erin", "last-years-password") for _ in range(3))


@chore(minutes_apart=5)
def stale_ssh_password(scene):
    usual_ports(scene)
    port, _ = logins.start(scene, "ssh")
    assert not logins.ssh(scene, port, "erin", ["last-years-password"], "uname")


@chore(minutes_apart=15)
def service_inventory(scene):
    """Which of 40 services does this host run?"""
    ports = range(8000, 8040)
    standins.serve_tcp(scene, standins.greeter(), *ports[::9])
    assert sum(scene.perform((clients.knock(scene.client_ip, scene.server_ip, port) for port in ports), 2)) == 5


@chore(minutes_apart=5)
def retired_fleet(scene):
    """A metrics collector whose list still has 120 hosts, of which 20 are left."""
    hosts = [f"10.9.9.{number}" for number in range(1, 121)]
    scene.give(scene.server, hosts[::6])
    standins.serve_tcp(scene, standins.greeter(), 9100)
    assert sum(scene.perform((clients.knock(scene.client_ip, host, 9100) for host in hosts), 3)) == 20


@chore(minutes_apart=240)
def load_test(scene):
    """A build server tries each new release."""
    port = servers.nginx(scene, 80)
    scene.client.run("ab", "-n", 8000, "-c", 50, f"http://{scene.netloc}:{port}/health")


@chore(minutes_apart=60)
def root_over_telnet(scene):
    """A script that saves an old appliance's settings."""
    usual_ports(scene)
    port, passwords = logins.start(scene, "telnet")
    terminal = telnet(scene, port)
    terminal.log_in("root", passwords["root"])
    for command in ("id", "cat /etc/hostname"):
        terminal.command(command)
    terminal.leave()


def record_chores(folder, seed):
    """Two recordings of each, as rows of a manifest. Those that the folder already holds are used again."""
    if not (folder / "manifest.tsv").exists():
        folder.mkdir(exist_ok=True)
        results = list(record([Take(name, variant, seed, folder) for name in MINUTES_APART for variant in (0, 1)], 4))
        assert not any(error for _, _, error in results), results
        manifest.write(folder / "manifest.tsv", [row for _, rows, _ in results for row in rows])
    return {row["file"].removeprefix("normal/"): row for row in manifest.read(folder / "manifest.tsv")}


def write_recurring(folder, row, hours, client, path):
    """One recording again and again, from `client`, with other source ports each time."""
    once = Capture.read(folder / row["file"])
    headers = Headers(once[Headers(once).is_traffic])
    names = {row["client_ip"]: client, row["server_ip"]: SERVER}
    words, rng = address_words(names.get(host, host) for host in headers.hosts), np.random.default_rng(0)
    starts = range(0, hours * 3600, 60 * MINUTES_APART[row["source_repo"].removeprefix("lab/")])
    runs = [headers.remapped(words, rng.integers(len(EPHEMERAL))).delayed(start * SECOND) for start in starts]
    Capture.merge(runs).write(path)
    return path
