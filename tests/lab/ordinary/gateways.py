"""Hosts that speak for many: proxies, NAT gateways, resolvers, mail servers and peers."""

import asyncio

from tests.lab.actors import accounts, clients, servers, standins
from tests.lab.captures import edits
from tests.lab.catalogue import scenario


def popular(rng, items):
    """Pick so that a few items get most of the visits."""
    return items[int(len(items) ** rng.random()) - 1]


def some_alive(scene, count, alive):
    addresses = scene.strangers(count)
    return addresses, scene.give(scene.server, [a for a in addresses if scene.rng.random() < alive])


PROXIES = {"reverse-proxy": {"keepalive": False}, "reverse-proxy-pooled": {"keepalive": True}}


@scenario(cases=PROXIES, pace=edits.hurried(15, 25), resident="all")
def reverse_proxy(scene, keepalive):
    backend = servers.nginx(scene, scene.port(8080, 8000, 3000, 80))
    servers.nginx_proxy(scene, 80, backend, keepalive)
    visits = (
        clients.fetch("127.0.0.1", "127.0.0.1", 80, clients.page_requests(scene.rng, 1))
        for _ in range(scene.between(600, 2000))
    )
    scene.perform(visits, 25, bursts=4)


BACK_ENDS = {
    "app-to-search-index": {"connections": (2000, 3500), "each": 1},
    "app-to-object-store": {"connections": (20, 200), "each": None},
}


@scenario(cases=BACK_ENDS, pace=edits.hurried(20), resident="all")
def application_back_end(scene, connections, each):
    """One application server speaks for all its users."""
    port, count = servers.nginx(scene, scene.port(9200, 9000, 80)), scene.between(*connections)
    requests = [clients.request("/health")] * (each or scene.between(3000, 7000) // count)
    visits = (clients.fetch(scene.client_ip, scene.server_ip, port, requests, 0.01) for _ in range(count))
    assert all(scene.perform(visits, 20, bursts=2))


@scenario(pace=edits.hurried(20), resident="all")
def app_to_database(scene):
    port = scene.port(5432, 3306, 11211)
    standins.serve_tcp(scene, standins.greeter(), port)
    queries = ([scene.rng.randbytes(scene.rng.randint(60, 90))] * 2 for _ in range(scene.between(1000, 3000)))
    assert all(scene.perform((clients.knock(scene.client_ip, scene.server_ip, port, q) for q in queries), 20, 2))


NATS = {
    "nat-office": {"sites": (60, 200), "visits": (300, 600)},
    "nat-campus": {"sites": (400, 1200), "visits": (1200, 2500)},
}


@scenario(cases=NATS, pace=edits.stretched(15, 30), resident="client")
def nat_gateway(scene, sites, visits):
    rng, inside = scene.rng, scene.clients(40)
    rewrite = f"oif eth0 ip{'6' * scene.v6} saddr {{ {', '.join(inside)} }} masquerade"
    chain = f"type nat hook postrouting priority 100; {rewrite} {scene.in_turn('', 'random')};"
    scene.client.firewall(f"table inet lab {{ chain out {{ {chain} }}; }}\n")
    hosts, alive = some_alive(scene, scene.between(*sites), 0.95)
    servers.nginx(scene, 443, tls=True)
    servers.dnsmasq(scene)
    other_ports = [80, 993, 5223, 5228, 8080, 22, scene.odd_port()]
    standins.serve_tcp(scene, standins.greeter(), *other_ports[:-1])
    standins.serve_udp(scene, lambda data: data, [(h, p) for h in alive[:40] for p in (123, 443)])

    async def visit():
        source, host, kind = rng.choice(inside), popular(rng, hosts), rng.random()
        if rng.random() < 0.4:
            await clients.ask(source, scene.server_ip, 53, clients.dns_query(rng))
        if kind < 0.3 and host in alive:
            await clients.unless_dropped(clients.fetch(source, host, 443, clients.page_requests(rng), 0.3, tls=True))
        elif kind < 0.8:
            await clients.knock(source, host, popular(rng, other_ports), clients.page_requests(rng))
        else:
            port, size = rng.choice([(123, 48), (443, 1200), (443, 1200), (3478, 20)])
            await clients.ask(source, host, port, rng.randbytes(size))

    scene.perform((visit() for _ in range(scene.between(*visits))), 25, bursts=5)


@scenario(resident="client")
def browsing_desktop(scene):
    """A news page pulls in dozens of other hosts within a second or two."""
    servers.nginx(scene, 443, tls=True)
    hosts = scene.servers(scene.between(15, 60)) + scene.give(scene.server, scene.neighbours(12))
    visits = [
        clients.fetch(scene.client_ip, host, 443, clients.page_requests(scene.rng), 0.1, 3, tls=True)
        for host in hosts * 2
    ]
    blocked = [clients.knock(scene.client_ip, host, 443) for host in scene.strangers(4)]
    scene.perform(visits + blocked, 5, bursts=2)


DNS_CROWDS = {
    "busy-dns": {"sources": (500, 3000), "over": 15},
    "office-dns": {"sources": (20, 100), "over": 25},
    "dns-behind-forwarders": {"sources": (1, 4), "over": 20},
}


@scenario(cases=DNS_CROWDS, pace=edits.stretched(5, 15, 30))
def dns_server(scene, sources, over):
    servers.dnsmasq(scene)
    rng, addresses = scene.rng, scene.clients(scene.between(*sources))

    def look_up():
        queries = [clients.dns_query(rng, kind=kind) for kind in rng.choice([[1], [1], [1, 28]])]
        return clients.ask(rng.choice(addresses), scene.server_ip, 53, *queries)

    replies = scene.perform((look_up() for _ in range(scene.between(2000, 6000))), over, bursts=3)
    assert sum(map(bool, replies)) > 0.9 * len(replies)


RESOLVERS = {
    "resolver": {"alive": 0.93, "records": [1, 1, 2, 4, 12]},
    "resolver-large-answers": {"alive": 0.8, "records": [1, 2, 8, 30, 70, 110]},
}


@scenario(cases=RESOLVERS, pace=edits.stretched(10, 30), resident="client")
def resolver(scene, alive, records):
    rng, (hosts, answering) = scene.rng, some_alive(scene, scene.between(300, 1500), alive)
    endpoints = [(host, 53) for host in answering[: len(answering) * 49 // 50]]
    standins.serve_udp(scene, lambda q: clients.dns_answer(q, records[q[0] % len(records)]), endpoints)
    lookups = (
        clients.ask(scene.client_ip, popular(rng, hosts), 53, clients.dns_query(rng))
        for _ in range(scene.between(1500, 5000))
    )
    scene.perform(lookups, 25, bursts=4)


@scenario()
def ntp_server(scene):
    standins.serve_udp(scene, lambda request: b"\x24\x02" + request[2:], [(scene.server_ip, 123)])
    rng = scene.rng
    requests = (
        clients.ask(
            source, scene.server_ip, 123, b"\x23" + bytes(39) + rng.randbytes(8), source_port=rng.choice([0, 123])
        )
        for source in scene.clients(scene.between(800, 4000))
    )
    scene.perform(requests, scene.between(4, 20), bursts=1)


def peers(scene, count):
    """Peers on ports of their own choosing. Half are gone, and some of the rest do not listen."""
    hosts, alive = some_alive(scene, count, scene.rng.uniform(0.35, 0.7))
    ports = {h: scene.rng.choice([6881, 51413, *scene.rng.sample(range(1025, 65535), 6)]) for h in hosts}
    return ports, [(host, ports[host]) for host in alive if scene.rng.random() < 0.75]


@scenario(resident="client")
def torrent_swarm(scene):
    rng, (ports, listening) = scene.rng, peers(scene, scene.between(100, 500))
    standins.serve_tcp(scene, standins.greeter(), *(port for _, port in listening))
    hello = b"\x13BitTorrent protocol" + bytes(8) + rng.randbytes(40)
    visits = (
        clients.knock(scene.client_ip, host, port, [hello, *[rng.randbytes(1400)] * rng.choice([0, 1, 20])])
        for host, port in ports.items()
    )
    scene.perform(visits, scene.between(5, 25), bursts=2)


@scenario(cases={"stale-peer-cache": {"usual": 0.5}, "peers-on-a-usual-port": {"usual": 0.3}}, resident="client")
def stale_peers(scene, usual):
    """A peer starts up with last month's list, in which many have the program's default port."""
    rng, port = scene.rng, scene.port(6346, 4662, 8333)
    hosts, alive = some_alive(scene, scene.between(50, 160), 0.2)
    ports = {host: port if rng.random() < usual else rng.randrange(1025, 65535) for host in hosts}
    standins.serve_tcp(scene, standins.greeter(), *{ports[host] for host in alive[::2]})
    scene.perform((clients.knock(scene.client_ip, host, ports[host], [rng.randbytes(90)]) for host in hosts), 15)


@scenario(resident="client")
def torrent_dht(scene):
    rng, (ports, listening) = scene.rng, peers(scene, scene.between(300, 1500))
    standins.serve_udp(scene, lambda query: b"d1:rd5:nodes208:" + query * 3, listening)

    async def search():
        with clients.udp_socket(scene.client_ip, scene.port(6881, 51413)) as sock:
            for peer in ports.items():
                sock.sendto(b"d1:ad2:id20:" + rng.randbytes(50) + b"e1:q9:get_peers1:y1:qe", peer)
                await asyncio.sleep(rng.expovariate(len(ports) / 15))

    scene.perform([search()])


@scenario()
def peer_gone_offline(scene):
    """A swarm still calls a port where a peer used to listen."""
    port, rng = scene.port(6881, 51413), scene.rng
    scene.filter_input(scene.in_turn("accept", "drop"))
    calls = (
        rng.choice([clients.knock, clients.ask])(source, scene.server_ip, port, rng.randbytes(20))
        for source in scene.clients(scene.between(40, 250))
    )
    scene.perform(calls, 25)


async def deliver(source, host, recipient, text):
    envelope = ["EHLO out.example.org", "MAIL FROM:<news@example.org>", f"RCPT TO:<{recipient}@a.test>"]
    message = ["DATA", f"Subject: News\r\n\r\n{text}\r\n."] * (recipient not in ("new", "gone"))
    lines = [f"{line}\r\n".encode() for line in [*envelope, *message, "QUIT"]]
    return await clients.knock(source, host, 25, lines, listen=True)


def some_mail(scene):
    text = scene.rng.choice([accounts.NOTES, "Hello\n" * scene.between(10, 1500)])
    return scene.rng.choice(["erin"] * 6 + ["new", "gone"]), text.replace("\n", "\r\n")


@scenario(resident="client", slow=edits.stretched(600, 3600))
def mail_going_out(scene):
    hosts, _ = some_alive(scene, scene.between(60, 400), 0.88)
    standins.serve_tcp(scene, standins.mail_exchanger(), 25)
    targets = hosts + [popular(scene.rng, hosts) for _ in hosts]
    assert any(scene.perform((deliver(scene.client_ip, h, *some_mail(scene)) for h in targets), 20, 2))


@scenario()
def mail_coming_in(scene):
    standins.serve_tcp(scene, standins.mail_exchanger(), 25)
    senders = scene.clients(scene.between(30, 200))
    mails = (deliver(popular(scene.rng, senders), scene.server_ip, *some_mail(scene)) for _ in senders * 2)
    assert all(scene.perform(mails, 20, bursts=2))
