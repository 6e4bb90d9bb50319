"""Programs that ask the same thing again and again: health checks, retries, traceroute."""

import itertools
import time

from tests.lab.actors import clients, logins, servers, standins
from tests.lab.captures import edits
from tests.lab.catalogue import scenario

ROUTINE = {"resident": "all", "slow": edits.stretched(1800, 6 * 3600, 23 * 3600)}
SSH_BANNER = b"SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n"


def fleet(scene, fewest=12, most=60):
    """Dozens of hosts on one network, of which up to a tenth are down."""
    hosts = scene.neighbours(scene.between(fewest, most))
    up = scene.rng.sample(hosts, len(hosts) - scene.rng.randint(0, len(hosts) // 10))
    return hosts, scene.give(scene.server, up)


def in_rounds(scene, checks, rounds, period=2.0):
    """Run every check once a round, all together or spread over the period."""
    spread = scene.rng.choice([0.02, 1])
    offsets = [scene.rng.uniform(0, spread * period) for _ in checks]
    return scene.perform(
        clients.after(number * period + offset, check())
        for number in range(rounds)
        for check, offset in zip(checks, offsets, strict=True)
    )


def knocker(scene, host, port, *arguments, **options):
    return lambda: clients.knock(scene.client_ip, host, port, *arguments, **options)


@scenario(**ROUTINE)
def ping_monitor(scene):
    hosts, up = fleet(scene)
    for _ in range(scene.rng.randint(8, 20)):
        alive = scene.client.run("fping", "-a", "-r", 1, "-i", 5, *hosts, check=False).stdout
        assert set(alive.split()) == set(up)
        time.sleep(0.5)


@scenario(**ROUTINE)
def port_monitor(scene):
    hosts, _ = fleet(scene)
    ports = scene.rng.sample([22, 25, 80, 443, 3306, 5432, 6379, 9100], scene.in_turn(1, 2, 4))
    standins.serve_tcp(scene, standins.greeter(), *ports)
    checks = [knocker(scene, host, port) for host in hosts for port in ports]
    assert any(in_rounds(scene, checks, scene.rng.randint(8, 14)))


@scenario(**ROUTINE)
def services_of_one_host(scene):
    ports = [22, 80, 443, *(scene.odd_port() for _ in range(scene.rng.randint(3, 12)))]
    standins.serve_tcp(scene, standins.greeter(), *ports[:-1])
    assert any(in_rounds(scene, [knocker(scene, scene.server_ip, p) for p in ports], 20, 1))


@scenario(**ROUTINE)
def http_monitor(scene):
    (hosts, _), port = fleet(scene), servers.nginx(scene, scene.port(80, 8080, 9100))
    request = clients.request(scene.in_turn("/health", "/app.js", "/private/"))
    assert any(in_rounds(scene, [knocker(scene, h, port, [request]) for h in hosts], 12))


@scenario(**ROUTINE)
def load_balancer_checks(scene):
    hosts, port = fleet(scene, 1, 6)[0], servers.nginx(scene, scene.port(80, 443, 8080))
    messages = scene.in_turn([], [clients.request("/health")])
    checks = [knocker(scene, host, port, messages, reset=scene.variant < 2) for host in hosts]
    assert all(in_rounds(scene, checks, scene.between(60, 250), 0.1))


@scenario(**ROUTINE)
def ssh_banner_monitor(scene):
    hosts, port = fleet(scene, 1, 40)[0], scene.port(22)
    standins.serve_tcp(scene, standins.greeter(SSH_BANNER), port)
    reply = scene.in_turn([b"SSH-2.0-check_ssh_2.3\r\n"], [])
    assert any(in_rounds(scene, [knocker(scene, h, port, reply, listen=True) for h in hosts], 20, 1))


@scenario(**ROUTINE)
def ssh_host_key_check(scene):
    """A full key exchange, and then no login."""
    port, _ = logins.start(scene, "ssh")
    hosts, _ = fleet(scene, 1, 4)
    for _ in range(24 // len(hosts)):
        assert "ed25519" in scene.client.run("ssh-keyscan", "-t", "ed25519", "-p", port, *hosts).stdout
        time.sleep(0.5)


@scenario(**ROUTINE)
def certificate_monitor(scene):
    port, (_, hosts) = servers.nginx(scene, scene.port(443, 993), tls=True), fleet(scene, 1, 12)
    checks = [lambda h=h: clients.fetch(scene.client_ip, h, port, [], tls=True) for h in hosts]
    in_rounds(scene, checks, 24, 0.8)


@scenario(**ROUTINE)
def snmp_poller(scene):
    hosts, up = fleet(scene)
    standins.serve_udp(scene, lambda get: get[:13] + b"\xa2" + get[14:], [(h, 161) for h in up])
    get = bytes.fromhex("302602010104067075626c6963a019020101020100020100300e300c06082b060102010103000500")
    checks = [lambda host=host: clients.ask(scene.client_ip, host, 161, get) for host in hosts]
    assert any(in_rounds(scene, checks, 14))


@scenario(resident="all")
def steady_ping(scene):
    gap, size = scene.in_turn((1, 56), (0.2, 1400), (0.5, 4000))
    scene.client.run("ping", "-c", int(20 / gap), "-i", gap, "-s", size, scene.server_ip)


OUTAGES = {"retry-closed-port": {"rule": "accept"}, "retry-silent-host": {"rule": "drop"}}


@scenario(cases=OUTAGES, **ROUTINE)
def retry_dead_service(scene, rule):
    scene.filter_input(rule)
    ports = [scene.port(5432, 443, 22, 5672), scene.odd_port()][: scene.rng.randint(1, 2)]
    rounds, patience = scene.between(30, 300), scene.rng.choice([0.9, 3.5])
    checks = [knocker(scene, scene.server_ip, port, patience=patience) for port in ports]
    assert not any(in_rounds(scene, checks, rounds, 20 / rounds))


@scenario(cases={"server-outage": {"crowd": (30, 200)}, "agents-lose-their-server": {"crowd": (120, 250)}})
def server_outage(scene, crowd):
    """A popular service is down, and each of its clients tries a few times."""
    scene.filter_input(scene.in_turn("accept", "drop"))
    port, sources = scene.port(443, 80), scene.clients(scene.between(*crowd))
    assert not any(scene.perform((clients.knock(s, scene.server_ip, port) for s in sources * 3), 25))


@scenario(**ROUTINE)
def dead_name_servers(scene):
    dead = [scene.server_ip, *scene.strangers(2)]
    query = clients.dns_query(scene.rng)
    checks = [lambda host=host: clients.ask(scene.client_ip, host, 53, query) for host in dead]
    assert not any(in_rounds(scene, checks, scene.between(20, 150), 0.15))


TRACES = {"traceroute-udp": {"method": "-q3"}, "traceroute-other": {"method": None}}


@scenario(cases=TRACES)
def traceroute(scene, method):
    addresses = [scene.server_ip, *scene.strangers(scene.rng.randint(3, 8))]
    hops = [scene.server, *(scene.network.host("router") for _ in addresses[1:])]
    for (near, near_ip), (far, far_ip) in itertools.pairwise(zip(hops, addresses, strict=True)):
        scene.join(near, near_ip, far, far_ip, ("eth1", "eth0"))
        scene.route(far, near_ip)
        near.ip(f"route replace {addresses[-1]} via {far_ip} dev eth1 onlink")
        near.sysctl("ipv6.conf.all.forwarding" if scene.v6 else "ipv4.ip_forward", 1)
    if scene.variant % 3 == 1:
        hops[-1].ip(f"route add blackhole {scene.client_ip}")  # The trace runs on to 30 hops.
    method = method or scene.in_turn("-I", "-T", "-U")
    trace = scene.client.run("traceroute", "-n", "-w", 1, method, addresses[-1]).stdout
    assert scene.server_ip in trace, trace
