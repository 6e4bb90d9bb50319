"""Test hosts in network namespaces, wired to each other and to nothing else. Needs root.

with Network() as network:
    client, server = network.host("client"), network.host("server")
    network.link(client, server)
    client.address("10.0.0.1/24")
    server.address("10.0.0.2/24")
    server.start("python3", "-m", "http.server", 80)
    server.wait_for_port(80)
    client.run("curl", "http://10.0.0.2/")
"""

import contextlib
import ctypes
import os
import secrets
import signal
import subprocess
import time
from pathlib import Path

CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def system_call(name, *arguments):
    """Call a libc function that Python 3.11 does not wrap."""
    if getattr(_libc, name)(*arguments) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")


def wait_until(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.05)


class Host:
    """One network namespace. It shares the file system with the caller."""

    def __init__(self, name):
        self.name = name
        self.namespace = Path("/run/netns", name)
        self._processes = []
        subprocess.run(["ip", "netns", "add", name], check=True)

    @contextlib.contextmanager
    def entered(self):
        """Move this thread into the host. Sockets and processes made meanwhile stay there."""
        with open("/proc/thread-self/ns/net") as home, self.namespace.open() as away:
            system_call("setns", away.fileno(), CLONE_NEWNET)
            try:
                yield
            finally:
                system_call("setns", home.fileno(), CLONE_NEWNET)

    def start(self, *command, **options):
        """Start a process that lasts until the network closes. Options go to `Popen`."""
        with self.entered():
            process = subprocess.Popen(list(map(str, command)), process_group=0, **options)
        self._processes.append(process)
        return process

    def run(self, *command, check=True, timeout=60, input="", **options):
        """Run a command to its end and return the result, with its output as text."""
        with self.entered():
            done = subprocess.run(
                list(map(str, command)),
                input=input,
                capture_output=True,
                errors="replace",
                timeout=timeout,
                check=False,
                **options,
            )
        if check and done.returncode:
            output = (done.stdout + done.stderr)[-600:]
            raise RuntimeError(f"{command[0]} exited with {done.returncode}: {output}")
        return done

    def ip(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def address(self, cidr, interface="eth0"):
        self.ip(f"address add {cidr} dev {interface}")

    def sysctl(self, name, value):
        """Set one of the host's own `net.` settings, such as `ipv4.ip_forward`."""
        with self.entered():
            Path("/proc/sys/net", *name.split(".")).write_text(str(value))

    def firewall(self, ruleset):
        self.run("nft", "-f", "-", input=ruleset)

    def listens(self, port, protocol="tcp"):
        with self.entered():
            tables = [Path("/proc/thread-self/net", protocol + v).read_text() for v in ("", "6")]
        sockets = [line.split() for table in tables for line in table.splitlines()[1:]]
        unconnected = (local for _, local, remote, *_ in sockets if remote.endswith(":0000"))
        return any(local.endswith(f":{port:04X}") for local in unconnected)

    def wait_for_port(self, port, protocol="tcp"):
        """Wait for a listener without sending it a packet."""
        wait_until(lambda: self.listens(port, protocol), f"{protocol} port {port} on {self.name}")

    @contextlib.contextmanager
    def capture(self, path, interface="eth0"):
        """Write what crosses an interface to a pcap file; fail if a packet was missed."""
        options = ["-i", interface, "-n", "-Z", "root", "-B", 32768, "-w", path]
        tcpdump = self.start("tcpdump", *options, stderr=subprocess.PIPE, text=True)
        if "listening" not in (greeting := tcpdump.stderr.readline()):
            raise RuntimeError(greeting)
        yield
        time.sleep(2.1)  # The kernel hands over a part-filled block within two 1 s timeouts.
        tcpdump.terminate()
        if "\n0 packets dropped by kernel" not in (summary := tcpdump.communicate()[1]):
            raise RuntimeError(f"tcpdump fell behind: {summary}")

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:  # Closes its pipes and reaps it.
                pass
        subprocess.run(["ip", "netns", "delete", self.name], check=True)


class Network(contextlib.ExitStack):
    """Hosts and the cables between them, all removed on leaving the `with` block."""

    def host(self, name):
        host = Host(f"weir-{name}-{secrets.token_hex(3)}")
        self.callback(host.close)
        # Addresses are usable at once, and an idle link is quiet.
        host.sysctl("ipv6.conf.default.accept_dad", 0)
        host.sysctl("ipv6.conf.default.router_solicitations", 0)
        host.ip("link set lo up")
        return host

    def link(self, one, other, names=("eth0", "eth0")):
        """Join two hosts by a cable that carries wire-sized frames with real checksums."""
        one.ip(f"link add {names[0]} type veth peer name {names[1]} netns {other.name}")
        for host, name in zip((one, other), names, strict=True):
            host.run("ethtool", "-K", name, "tx", "off", "tso", "off", "gso", "off")
            host.ip(f"link set {name} up")

    def switch(self, *hosts):
        """Join each host's `eth0` to a new host, whose `br0` sees every frame like a span port."""
        switch = self.host("switch")
        switch.ip("link add br0 type bridge ageing_time 0", "link set br0 up promisc on")
        for number, host in enumerate(hosts):
            self.link(host, switch, ("eth0", f"port{number}"))
            switch.ip(f"link set port{number} master br0")
        return switch
