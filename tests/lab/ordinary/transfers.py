"""Bulk transfers, one-way streams and honest fragments."""

import asyncio
import struct

from tests.lab.actors import clients, logins, servers, standins
from tests.lab.captures import edits
from tests.lab.catalogue import scenario
from tests.lab.sandbox import WORK

IPERF = {
    "bulk-tcp": {"flags": []},
    "bulk-tcp-parallel": {"flags": ["-P", 8, "-R"]},
    "bulk-udp": {"flags": ["-u"]},
}


@scenario(cases=IPERF, resident="all")
def iperf(scene, flags):
    port, seconds = scene.port(5201), scene.between(2, 12)
    servers.launch(scene, port, "iperf3", "-s", "-p", port)
    rate = scene.between(40, 100) * 1_000_000 // seconds // (8 if "-P" in flags else 1)
    scene.client.run("iperf3", "-c", scene.server_ip, "-p", port, "-t", seconds, "-b", rate, *flags)


@scenario(resident="all")
def rsync_backup(scene):
    port, passwords = logins.start(scene, "ssh")
    (WORK / "archive").write_bytes(scene.rng.randbytes(scene.between(2_000_000, 12_000_000)))
    shell = " ".join(["ssh", *logins.SSH_OPTIONS, f"-p{port}"])
    copy = ["rsync", f"--bwlimit={scene.between(1000, 10_000)}", "-e", shell, "archive"]
    scene.client.run("sshpass", "-p", passwords["backup1"], *copy, f"backup1@{scene.netloc}:")


@scenario()
def download(scene):
    tls = scene.in_turn(False, True)
    port = servers.nginx(scene, scene.port(443 if tls else 80), tls)
    (WORK / "site/image.iso").write_bytes(scene.rng.randbytes(scene.between(2_000_000, 12_000_000)))
    url = f"{'https' if tls else 'http'}://{scene.netloc}:{port}/image.iso"
    limit = scene.rng.choice(["700k", "2M", "50M"])
    scene.client.run("curl", "-fk", "--limit-rate", limit, "-o", "/dev/null", url)


def stream(scene, port, senders, rate, datagram, seconds=20, answer=None, same_port=False):
    """Each sender sends `datagram(number)` about `rate` times a second from one socket."""
    standins.serve_udp(scene, answer or (lambda _: None), [(scene.server_ip, port)])

    async def send(source):
        with clients.udp_socket(source, port * same_port) as sock:
            batch = max(1, int(rate / 50))
            for number in range(int(rate * seconds)):
                sock.sendto(datagram(number), (scene.server_ip, port))
                await asyncio.sleep(batch / rate if number % batch == 0 else 0)

    scene.perform(map(send, scene.clients(senders)), 1)


@scenario()
def syslog(scene):
    lines = [
        "<38>sshd[{}]: Failed password for root from 192.0.2.9 port 50022 ssh2",
        "<86>su[{}]: pam_unix(su:session): session opened for user root(uid=0) by ops(uid=1000)",
        "<30>cron[{}]: job ran as uid=0(root) gid=0(root) groups=0(root)",
        "<134>nginx[{}]: GET /index.html 200",
    ]
    senders, rate = scene.in_turn((1, 200), (150, 1), (20, 8))
    port = scene.port(514)
    stream(scene, port, senders, rate, lambda n: scene.rng.choice(lines).format(n).encode())


@scenario()
def netflow(scene):
    def export(number):
        flows = scene.rng.choice([30, 30, 4])
        return struct.pack("!HH12xI4x", 5, flows, number) + scene.rng.randbytes(48 * flows)

    stream(scene, scene.port(2055, 9995), scene.between(1, 8), scene.between(5, 50), export)


RTP = {
    "voice-calls": {"senders": (1, 8), "rates": (50, 50), "size": 160, "both_ways": True},
    "voice-one-way": {"senders": (1, 8), "rates": (50, 50), "size": 160, "both_ways": False},
    "video-one-way": {"senders": (1, 1), "rates": (300, 1200), "size": 1316, "both_ways": False},
}


@scenario(cases=RTP, pace=edits.hurried(13))
def rtp(scene, senders, rates, size, both_ways):
    def packet(number):
        return struct.pack("!BBHII", 0x80, 0, number, number * 160, 7) + scene.rng.randbytes(size)

    count, rate = scene.between(*senders), scene.between(*rates)
    stream(scene, scene.odd_port() & ~1, count, rate, packet, 12, bytes if both_ways else None)


@scenario()
def game_server(scene):
    def move(_number):
        return scene.rng.randbytes(scene.rng.randint(20, 90))

    stream(scene, scene.port(27015), scene.between(8, 40), 20, move, 12, lambda data: data * 3)


@scenario(pace=edits.hurried(11))
def udp_tunnel(scene):
    """Everything inside one pair of ports, as a VPN sends it."""

    def packet(_number):
        return b"\x04\0\0\0" + scene.rng.randbytes(scene.rng.choice([92, 1400, 1400]))

    def acknowledge(data):
        return data[:96] if data[5] % 2 else None

    port = scene.port(51820, 1194, 4500)
    stream(scene, port, 1, scene.between(200, 900), packet, 10, acknowledge, same_port=True)


@scenario(resident="all")
def statsd(scene):
    """A short-lived socket for every datagram, and never an answer."""
    port = scene.port(8125)
    if scene.in_turn(True, True, False):
        standins.serve_udp(scene, lambda _: None, [(scene.server_ip, port)])
    reports = (
        clients.ask(scene.client_ip, scene.server_ip, port, b"hits:%d|c" % n, tries=1, patience=0)
        for n in range(scene.between(200, 1500))
    )
    scene.perform(reports, 25)


@scenario()
def fragmented_datagrams(scene):
    size = scene.in_turn(8300, 2000, 32000)
    reply = scene.rng.choice([None, lambda data: data[:120]])
    stream(scene, scene.port(2049), 1, 300_000 / size, lambda _: bytes(size), 12, reply)


@scenario()
def fragmented_dns(scene):
    servers.dnsmasq(scene)
    lookups = (
        clients.ask(source, scene.server_ip, 53, clients.dns_query(scene.rng, "keys.example.net", 16))
        for source in scene.clients(scene.between(5, 150)) * 2
    )
    assert max(len(reply or b"") for reply in scene.perform(lookups, 15)) > 1500
