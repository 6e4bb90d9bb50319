"""What a scenario plays on: two hosts, one cable, and seeded addresses that are never public."""

import asyncio
import math
from ipaddress import ip_network

RANGES = {
    4: [ip_network(each) for each in ("10.0.0.0/9", "172.16.0.0/12", "192.168.0.0/16")],
    6: [ip_network(each) for each in ("2001:db8::/33", "fd10::/16")],
}


class Cast:
    """The addresses of one recording, and its label: by default the client attacks the server."""

    def __init__(self, rng, version, variant):
        self.rng, self.version, self.variant = rng, version, variant
        self.v6 = version == 6
        self._subnets = set()
        self.client_ip, self.server_ip = self.strangers(2)
        self.attackers, self.victims = [self.client_ip], [self.server_ip]

    def subnet(self):
        """256 addresses that nothing else in this recording has."""
        while True:
            block = self.rng.choice(RANGES[self.version])
            first = block[self.rng.randrange(block.num_addresses) & ~255]
            if first not in self._subnets:
                self._subnets.add(first)
                return ip_network((first, block.max_prefixlen - 8))

    def strangers(self, count):
        return [str(self.subnet()[self.rng.randrange(1, 255)]) for _ in range(count)]

    def neighbours(self, count):
        subnet = self.subnet()
        return [str(subnet[n]) for n in sorted(self.rng.sample(range(1, 255), count))]

    def in_turn(self, *choices):
        """Successive recordings take successive choices, so that each is sure to be recorded."""
        return choices[self.variant % len(choices)]

    def between(self, low, high):
        """A whole number, as likely to be in the tens as in the hundreds."""
        return round(math.exp(self.rng.uniform(math.log(low), math.log(high))))

    def port(self, *usual):
        return self.rng.choice(usual) if self.rng.random() < 0.7 else self.odd_port()

    def odd_port(self):
        return self.rng.randrange(1025, 32768)


class Scene(Cast):
    """A client host and a server host. Any address that neither owns is a dead host."""

    def __init__(self, rng, version, variant, network):
        super().__init__(rng, version, variant)
        self.network = network
        self.client, self.server = network.host("client"), network.host("server")
        for host in (self.client, self.server):
            host.sysctl("ipv4.ip_forward", 0)  # New namespaces inherit these two from the machine.
            host.sysctl("ipv4.conf.all.rp_filter", 0)
            host.sysctl("ipv6.ip_nonlocal_bind", 1)
        self.join(self.client, self.client_ip, self.server, self.server_ip)
        self.route(self.client, self.server_ip)
        self.route(self.server, self.client_ip)
        self.family = f"-{version}"
        self.netloc = f"[{self.server_ip}]" if self.v6 else self.server_ip

    def join(self, one, one_ip, other, other_ip, names=("eth0", "eth0")):
        self.network.link(one, other, names)
        ends = ((one, one_ip, other_ip, names[0]), (other, other_ip, one_ip, names[1]))
        for host, own, peer, name in ends:
            host.ip(f"address add {own} dev {name}", f"route add {peer} dev {name}")

    def route(self, host, gateway):
        host.ip(*(f"route add {block} via {gateway}" for block in RANGES[self.version]))

    def give(self, host, addresses):
        """Let one host stand for many, by owning their addresses."""
        host.ip(*(f"route add local {address} dev lo" for address in addresses))
        return addresses

    def clients(self, count):
        return self.give(self.client, self.strangers(count))

    def servers(self, count):
        return self.give(self.server, self.strangers(count))

    def filter_input(self, *rules):
        body = "\n".join(("icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept", *rules))
        chain = f"type filter hook input priority 0\niif lo accept\n{body}"
        self.server.firewall(f"table inet lab {{\nchain input {{\n{chain}\n}}\n}}\n")

    def perform(self, jobs, over=0.0, bursts=0):
        """Run coroutines on the client, starting them over some seconds, evenly or in bursts."""
        peaks = [self.rng.uniform(0, over) for _ in range(bursts)]

        async def later(job):
            if peaks and self.rng.random() < 0.6:
                await asyncio.sleep(self.rng.choice(peaks) + self.rng.expovariate(5))
            else:
                await asyncio.sleep(self.rng.uniform(0, over))
            return await job

        async def everything():
            return await asyncio.gather(*map(later, jobs))

        with self.client.entered():
            return asyncio.run(everything())
