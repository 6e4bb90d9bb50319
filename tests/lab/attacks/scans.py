"""Port scans and sweeps."""

from tests.lab.actors import clients, standins
from tests.lab.captures import edits
from tests.lab.catalogue import scenario

COMMON_PORTS = [21, 22, 23, 25, 53, 80, 110, 139, 143, 443, 445, 1433, 3306, 3389, 5900, 8080]
DAMAGE = (edits.requests_only, edits.lossy, edits.short_snaplen)
SLOW = edits.spaced(5, 15, 60, 60)


def open_some_ports(scene, ports=None):
    """Open a few ports. The rest are closed, silently filtered, or rejected by a firewall."""
    ports = ports or scene.rng.sample(COMMON_PORTS, scene.rng.randint(1, 6))
    standins.serve_tcp(scene, standins.greeter(b"SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n"), *ports)
    rest = scene.rng.choice(["accept", "accept", "drop", "drop", "reject"])
    scene.filter_input(f"tcp dport {{ {str(ports)[1:-1]} }} accept", f"meta l4proto {{ tcp, udp }} {rest}")


def nmap(scene, *arguments, probes):
    """Run at a rate that ends in seconds whether or not the target answers."""
    rate = max(probes // 8, scene.between(5, 3000))
    pace = ["--min-rate", rate, "--max-rate", rate * 2, "--max-rtt-timeout", "300ms"]
    pace += ["--max-retries", scene.rng.choice([0, 1]) if probes < 5000 else 0]
    plain = ["-n", "--send-ip", "--disable-arp-ping", *["-6"] * scene.v6]
    scene.client.run("nmap", *plain, *pace, *arguments, timeout=150)


def some_ports(scene, count):
    first = scene.rng.choice([1, 1, 20, scene.odd_port()])
    return scene.rng.choice([["--top-ports", count], ["-p", f"{first}-{first + count - 1}"]])


SCAN_TYPES = {
    "nmap-syn": ["-sS"],
    "nmap-connect": ["-sT"],
    "nmap-fin": ["-sF"],
    "nmap-null": ["-sN"],
    "nmap-xmas": ["-sX"],
    "nmap-ack": ["-sA"],
    "nmap-maimon": ["-sM"],
    "nmap-udp": ["-sU"],
    "nmap-in-order": ["-sS", "-r", "-T4"],
    "nmap-from-port-53": ["-sS", "-g", "53", "--data-length", "24"],
    "nmap-versions": ["-sS", "-sV", "--version-light"],
}


@scenario("port-scan", {name: {"flags": f} for name, f in SCAN_TYPES.items()}, slow=SLOW, damage=DAMAGE)
def nmap_ports(scene, flags):
    open_some_ports(scene)
    count = scene.in_turn(scene.between(12, 60), scene.between(60, 400), 1000)
    nmap(scene, "-Pn", *flags, *some_ports(scene, count), scene.server_ip, probes=count)


@scenario("port-scan", damage=DAMAGE)
def nmap_wide(scene):
    open_some_ports(scene)
    count = scene.in_turn(65535, 5000, 15000)
    nmap(scene, "-Pn", "-sS", "-p", f"1-{count}", scene.server_ip, probes=count)


@scenario("port-scan", damage=DAMAGE)
def nmap_timing_templates(scene):
    standins.serve_tcp(scene, standins.greeter(), 22, 80)
    options = scene.in_turn(["-T2", "--top-ports", 30], ["-T3", "-F", "-O"], ["-T5"])
    scene.client.run("nmap", "-n", "--send-ip", *["-6"] * scene.v6, *options, scene.server_ip)


FINGERPRINTS = {"nmap-os": {"flags": ["-Pn", "-O"]}, "nmap-icmp-queries": {"flags": ["-PP", "-PM", "-PA81", "-sF"]}}


@scenario("port-scan", FINGERPRINTS, damage=(edits.short_snaplen,), ipv6=False)
def nmap_fingerprint(scene, flags):
    """Few ports, but probes that no ordinary host sends."""
    standins.serve_tcp(scene, standins.greeter(), 22)
    ports = ",".join(map(str, [22, *scene.rng.sample(COMMON_PORTS[2:], scene.in_turn(2, 3, 4))]))
    nmap(scene, *flags, "--max-os-tries", 1, "-p", ports, scene.server_ip, probes=30)


@scenario("port-scan", slow=SLOW, damage=DAMAGE)
def nmap_several_hosts(scene):
    open_some_ports(scene)
    scene.victims = scene.give(scene.server, scene.neighbours(scene.rng.randint(2, 6)))
    count = scene.between(30, 200)
    kind = scene.rng.choice(["-sS", "-sT"])
    nmap(scene, "-Pn", kind, *some_ports(scene, count), *scene.victims, probes=count * 6)


@scenario("port-scan", slow=SLOW, damage=DAMAGE, ipv6=False)
def hping_scan(scene):
    open_some_ports(scene)
    ports, gap = f"1-{scene.between(30, 1000)}", f"u{scene.between(500, 5000)}"
    # It never gives up on filtered ports.
    scene.client.run("timeout", 12, "hping3", "-n", "--scan", ports, "-S", "-i", gap, scene.server_ip, check=False)


@scenario("port-scan", slow=SLOW, damage=DAMAGE)
def scripted_scan(scene):
    open_some_ports(scene)
    ports = scene.in_turn(COMMON_PORTS[:10], range(1, scene.between(30, 500)), scene.rng.sample(range(1, 65536), 150))
    gap = scene.rng.uniform(1, 8) / len(ports)
    knocks = (clients.knock(scene.client_ip, scene.server_ip, p, patience=0.5) for p in ports)
    scene.perform(clients.after(n * gap, knock) for n, knock in enumerate(knocks))


def populate(scene):
    """A network to sweep, in which a few or most hosts are alive."""
    subnet = scene.subnet()
    subnet = next(subnet.subnets(scene.in_turn(0, 3, 1, 2)))
    addresses = [str(address) for address in subnet.hosts()]
    alive = scene.rng.sample(addresses, int(len(addresses) * scene.rng.choice([0.04, 0.2, 0.6])))
    scene.give(scene.server, alive)
    scene.victims = [str(subnet)]
    return subnet, addresses


SWEEPS = {
    "nmap-ping-sweep": {"flags": "-sn -PE"},
    "nmap-discovery": {"flags": "-sn"},
    "nmap-ack-sweep": {"flags": "-sn -PA{port}"},
    "nmap-syn-sweep": {"flags": "-Pn -sS -p {port}"},
    "nmap-connect-sweep": {"flags": "-Pn -sT -p {port}"},
    "nmap-udp-sweep": {"flags": "-Pn -sU -p {udp}"},
    "nmap-few-ports-sweep": {"flags": "-Pn -sS -p {port},3390,8443"},
}


@scenario("sweep", SWEEPS, slow=SLOW, damage=DAMAGE)
def nmap_sweep(scene, flags):
    subnet, addresses = populate(scene)
    port, udp = scene.port(*COMMON_PORTS), scene.port(53, 123, 137, 161, 1900, 5060)
    open_some_ports(scene, [scene.rng.choice([port, 2222])])
    nmap(scene, *flags.format(port=port, udp=udp).split(), subnet, probes=len(addresses) * 3)


@scenario("sweep", slow=SLOW, damage=DAMAGE)
def fping_sweep(scene):
    _, addresses = populate(scene)
    pace = ["-i", scene.between(1, 40), "-r", scene.rng.choice([0, 1, 3])]
    scene.client.run("fping", *pace, *addresses, check=False)


@scenario("sweep", slow=SLOW, damage=DAMAGE)
def worm_sweep(scene):
    """One port on hosts picked at random, as a worm looks for its next victim."""
    port = scene.port(22, 23, 445, 3389, 5555)
    targets = scene.strangers(scene.between(200, 1500))
    scene.give(scene.server, targets[:: scene.rng.choice([5, 30])])
    open_some_ports(scene, [port])
    scene.victims = ["*"]
    patience = scene.rng.choice([0.5, 2.5])
    scene.perform((clients.knock(scene.client_ip, t, port, patience=patience) for t in targets), 8)


SCATTERED = {
    "scattered-syn-sweep": {"flags": "-Pn -sS -p {port}"},
    "scattered-udp-sweep": {"flags": "-Pn -sU -p {udp}"},
    "scattered-ping-sweep": {"flags": "-sn -PE"},
}


@scenario("sweep", SCATTERED, slow=SLOW, damage=DAMAGE)
def scattered_sweep(scene, flags):
    """Hosts all over the address space, as a survey takes them. Any fewer, and it is a peer starting up."""
    targets = scene.strangers(scene.in_turn(scene.between(200, 300), scene.between(300, 800), 1500))
    scene.give(scene.server, targets[:: scene.rng.choice([4, 10, 40])])
    port, udp = scene.port(*COMMON_PORTS), scene.port(123, 137, 161, 1900)
    open_some_ports(scene, [port])
    scene.victims = ["*"]
    nmap(scene, *flags.format(port=port, udp=udp).split(), *targets, probes=len(targets) * 3)
