"""Attacks that need forged addresses or malformed packets. They are written, never sent."""

import struct

from tests.lab.actors.clients import dns_answer, dns_query
from tests.lab.captures import edits
from tests.lab.captures.frames import ACK, MSS_OPTION, RST, SYN, SYN_OPTIONS, Route
from tests.lab.captures.headers import UDP
from tests.lab.catalogue import scenario

WRITTEN = {"written": True, "damage": (edits.lossy, edits.short_snaplen)}


def arrivals(cast, count, slowest=300):
    rate, time = cast.between(slowest, 50_000), 0.0
    for _ in range(count):
        time += cast.rng.expovariate(rate)
        yield time


def from_many(cast, sources):
    cast.attackers = ["*"]
    return [Route(source, cast.server_ip, cast.rng) for source in cast.strangers(sources)]


SYN_FLOODS = {
    "forged-syn-bare": {"sources": (3000, 9000), "options": b""},
    "forged-syn-lifelike": {"sources": (3000, 9000), "options": SYN_OPTIONS},
    "forged-syn-few-sources": {"sources": (30, 300), "options": MSS_OPTION},
}


@scenario("syn-flood", SYN_FLOODS, **WRITTEN)
def forged_syn(cast, sources, options):
    rng, port = cast.rng, cast.port(80, 443, 22, 25)
    routes = from_many(cast, cast.between(*sources))
    reply, answered = cast.in_turn((SYN | ACK, 1), (0, 0), (SYN | ACK, 0.2), (RST | ACK, 1))
    for time in arrivals(cast, cast.between(3000, 15000), slowest=150):
        route, seq, own = rng.choice(routes), rng.getrandbits(32), rng.randrange(1024, 65536)
        yield time, route.frame(route.tcp((own, port), SYN, seq, options=options))
        if rng.random() < answered:
            back = route.back()
            yield time + 1e-4, back.frame(back.tcp((port, own), reply, seq * 7, seq + 1))


BURSTS = {"syn-burst": {"sources": (1, 1)}, "forged-syn-burst": {"sources": (300, 900)}}


@scenario("syn-flood", BURSTS, **WRITTEN)
def syn_burst(cast, sources):
    """A flood that is over, or whose capture is, within a second or two."""
    rng, port = cast.rng, cast.port(80, 443, 22)
    routes = from_many(cast, cast.between(*sources))
    for time in arrivals(cast, cast.between(250, 900)):
        route = rng.choice(routes)
        yield time, route.frame(route.tcp((rng.randrange(1024, 65536), port), SYN, rng.getrandbits(32)))


FORGED_FLOODS = {f"forged-{kind}-flood": {"kind": kind} for kind in ("udp", "icmp", "ack")}


@scenario("packet-flood", FORGED_FLOODS, **WRITTEN)
def forged_packets(cast, kind):
    rng, port = cast.rng, cast.port(80, 443, 53)
    routes, payload = from_many(cast, cast.between(50, 8000)), rng.randbytes(cast.between(8, 1200))
    scatter = cast.in_turn(False, True, False)
    for time in arrivals(cast, cast.between(4000, 15000), slowest=500):
        route = rng.choice(routes)
        ports = (rng.randrange(1024, 65536), rng.randrange(1, 65536) if scatter else port)
        if kind == "ack":
            message = route.tcp(ports, ACK, rng.getrandbits(32), rng.getrandbits(32))
        else:
            message = route.udp(ports, payload) if kind == "udp" else route.echo(payload)
        yield time, route.frame(message)


NOISY_FLOODS = {"forged-udp-noise": {"sources": (500, 8000)}, "udp-noise": {"sources": (1, 1)}}


@scenario("packet-flood", NOISY_FLOODS, **WRITTEN)
def udp_noise(cast, sources):
    """No two packets are alike, so only the rate tells it from a service whose answers the sensor cannot see."""
    rng, port, routes = cast.rng, cast.port(80, 443, 27015), from_many(cast, cast.between(*sources))
    for time in arrivals(cast, cast.between(10_000, 25_000), slowest=5000):
        route = rng.choice(routes)
        yield time, route.frame(route.udp((rng.randrange(1024, 65536), port), rng.randbytes(rng.randint(16, 200))))


SPRAYS = {
    "udp-to-random-ports": {"sources": (1, 1)},
    "udp-to-random-ports-few": {"sources": (1, 4)},
    "botnet-udp-to-random-ports": {"sources": (30, 400)},
    "botnet-ack-to-random-ports": {"sources": (30, 400), "flags": ACK},
}


@scenario("packet-flood", SPRAYS, **WRITTEN)
@scenario("syn-flood", {"botnet-syn-to-random-ports": {"sources": (30, 400), "flags": SYN}}, **WRITTEN)
def random_ports(cast, sources, flags=None):
    """Each source tries as many ports as a scanner does, but is after the victim's bandwidth."""
    rng, routes = cast.rng, from_many(cast, cast.between(*sources))
    payload = rng.randbytes(cast.between(300, 1400))
    for time in arrivals(cast, cast.between(4000, 12000), slowest=1000):
        route, ports = rng.choice(routes), (rng.randrange(1024, 65536), rng.randrange(1, 65536))
        yield time, route.frame(route.tcp(ports, flags, rng.getrandbits(32)) if flags else route.udp(ports, payload))


def dns_any(rng):
    return [dns_answer(dns_query(rng, "example.org", 255), rng.choice([60, 85, 180, 240]))]


def ntp_monlist(rng):
    head = struct.pack("!4BHH", 0xD7, 0, 3, 42, 6, 72)
    return [head + rng.randbytes(432)] * rng.randint(2, 10)


def snmp_bulk(rng):
    def field(tag, value):
        return struct.pack("!BBH", tag, 0x82, len(value)) + value

    binding = field(0x30, b"\x06\x08\x2b\x06\x01\x02\x01\x01\x01\x00" + field(4, b"router " * 9))
    bindings = field(0x30, binding * rng.randint(8, 45))
    response = field(0xA2, b"\x02\x01\x07\x02\x01\x00\x02\x01\x00" + bindings)
    return [field(0x30, b"\x02\x01\x01\x04\x06public" + response)]


def memcached_value(rng):
    count = rng.randint(3, 10)
    text = (b"VALUE a 0 14000\r\n" + b"z" * 1400)[:1392]
    return [struct.pack("!4H", 1, number, count, 0) + text for number in range(count)]


def ssdp_devices(rng):
    text = "HTTP/1.1 200 OK\r\nCACHE-CONTROL: max-age=1800\r\nST: upnp:rootdevice\r\nEXT:\r\n"
    text += f"USN: uuid:{rng.randbytes(16).hex()}\r\nSERVER: Linux UPnP/1.0\r\n\r\n"
    return [text.encode()] * rng.randint(3, 10)


REFLECTORS = {
    "dns-reflection": {"port": 53, "answer": dns_any},
    "ntp-reflection": {"port": 123, "answer": ntp_monlist},
    "snmp-reflection": {"port": 161, "answer": snmp_bulk},
    "memcached-reflection": {"port": 11211, "answer": memcached_value},
    "ssdp-reflection": {"port": 1900, "answer": ssdp_devices},
}


def reflectors(cast):
    return from_many(cast, cast.in_turn(cast.between(30, 80), 3000, cast.between(100, 1000)))


@scenario("reflection", REFLECTORS, **WRITTEN)
def reflection(cast, port, answer):
    rng, routes = cast.rng, reflectors(cast)
    fixed_port = rng.choice([None, cast.port(80, 443)])
    refusals, budget = rng.choice([0, 0.05, 0.5]), cast.between(2_000_000, 10_000_000)
    for time in arrivals(cast, 6000, slowest=100):
        route, ports = rng.choice(routes), (port, fixed_port or rng.randrange(1024, 65536))
        frames = [f for payload in answer(rng) for f in route.frames(route.udp(ports, payload))]
        yield from ((time + number * 2e-5, frame) for number, frame in enumerate(frames))
        if rng.random() < refusals:
            back = route.back()
            yield time + 3e-4, back.frame(back.port_unreachable(frames[0]))
        if (budget := budget - sum(map(len, frames))) < 0:
            return


@scenario("reflection", **WRITTEN)
def syn_ack_reflection(cast):
    rng, routes, resets = cast.rng, reflectors(cast), cast.in_turn(False, True)
    for time in arrivals(cast, cast.between(2000, 6000)):
        route, ports = rng.choice(routes), (rng.choice([80, 443]), rng.randrange(1024, 65536))
        ack, back = rng.getrandbits(32), route.back()
        frame = route.frame(route.tcp(ports, SYN | ACK, ack * 7, ack, options=MSS_OPTION))
        yield time, frame
        if resets:
            yield time + 1e-4, back.frame(back.tcp(ports[::-1], RST, ack, window=0))
        else:
            yield from ((time + retry, frame) for retry in (1, 3))


def teardrop(route, ident, rng):
    """The second fragment ends inside the first."""
    size = rng.choice([40, 64, 256])
    first = route.udp((rng.randrange(1024, 65536), rng.choice([53, 139, 7])), bytes(size - 8))
    yield route.frame(first, (ident, 0, True))
    yield route.frame((UDP, rng.randbytes(4)), (ident, 24, False))


def ping_of_death(route, ident, rng):
    """The fragments add up to more than an IP packet can hold."""
    protocol, payload = route.echo(rng.randbytes(1) * 66400)
    for at in range(0, 65536, 1448):
        yield route.frame((protocol, payload[at : at + 1448]), (ident, at, at + 1448 < 65536))


def overlapping(route, ident, rng):
    size = 8 * rng.randint(8, 60)
    yield route.frame(route.udp((ident | 1024, 4500), bytes(size - 8)), (ident, 0, True))
    for number in range(1, 5):
        yield route.frame((UDP, rng.randbytes(size)), (ident, number * 16, number < 4))


def never_completed(route, ident, rng):
    if rng.random() < 0.5:
        yield route.frame(route.udp((ident | 1024, 80), bytes(504)), (ident, 0, True))
    yield route.frame((UDP, bytes(512)), (ident, 8 * rng.randrange(100, 8000), True))


BAD_FRAGMENTS = {
    "teardrop": {"pieces": teardrop, "counts": (1, 20, 500)},
    "ping-of-death": {"pieces": ping_of_death, "counts": (1, 5, 60)},
    "overlapping-fragments": {"pieces": overlapping, "counts": (10, 200, 2000)},
    "unfinished-fragments": {"pieces": never_completed, "counts": (1500, 4000, 10000)},
}


@scenario("bad-fragments", BAD_FRAGMENTS, written=True, damage=(edits.short_snaplen,))
def bad_fragments(cast, pieces, counts):
    route, count = Route(cast.client_ip, cast.server_ip, cast.rng), cast.in_turn(*counts)
    gap, first = cast.rng.uniform(1, 10) / count, cast.rng.getrandbits(15)
    for number in range(count):
        for index, frame in enumerate(pieces(route, first + number, cast.rng)):
            yield number * gap + index * 2e-5, frame
