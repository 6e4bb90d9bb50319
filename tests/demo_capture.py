"""Writes the capture that `weir demo` replays. Every byte is made up, and nothing is sent.

python -m tests.demo_capture
"""

import gzip
import random
import struct

from console.pipeline import DEMO_CAPTURE
from tests.lab.captures.capture import FILE_HEADER, Capture
from tests.lab.captures.frames import ACK, MSS_OPTION, RST, SYN, SYN_OPTIONS, Route

FIN, PSH = 0x01, 0x08
START = 1_767_348_000  # 2026-01-02 10:00 UTC
SECONDS = 300
TIMESTAMPS = bytes.fromhex("0101080a0001e2400001e240")

WEB, FILES, RESOLVER = "192.0.2.10", "192.0.2.21", "192.0.2.53"
DESKS = [f"192.0.2.{number}" for number in range(100, 112)]
SITES = {f"{name}.example.net": f"198.18.{place}.7" for place, name in enumerate(("mail", "docs", "chat", "cdn"), 1)}
SCANNER, GUESSER = "198.51.100.7", "203.0.113.66"
OPEN_PORTS = (22, 80, 443)


class Office:
    def __init__(self):
        self.rng = random.Random(1)
        self.frames = []

    def send(self, time, route, message):
        self.frames.append((START + time, route.frame(message)))

    def ports(self, service):
        return self.rng.randrange(32768, 61000), service

    def talk(self, time, client, server, port, dialogue, delay=0.02):
        """A whole TCP connection. A turn of the dialogue is (seconds of thought, from the client?, bytes)."""
        out, ports = Route(client, server, self.rng), self.ports(port)
        ends = {True: (out, ports), False: (out.back(), ports[::-1])}
        seq = {side: self.rng.getrandbits(32) for side in ends}

        def segment(side, flags, payload=b"", options=TIMESTAMPS):
            nonlocal time
            route, its_ports = ends[side]
            ack = seq[not side] if flags & ACK else 0
            self.send(time, route, route.tcp(its_ports, flags, seq[side], ack, options=options, payload=payload))
            seq[side] += len(payload) + bool(flags & (SYN | FIN))
            time += 0.0001 if payload else delay / 2

        segment(True, SYN, options=SYN_OPTIONS)
        segment(False, SYN | ACK, options=SYN_OPTIONS)
        segment(True, ACK)
        for thought, side, payload in dialogue:
            time += thought
            for at in range(0, len(payload), 1448):
                segment(side, PSH | ACK, payload[at : at + 1448])
            time += delay / 2
            segment(not side, ACK)
        segment(True, FIN | ACK)
        segment(False, FIN | ACK)
        segment(True, ACK)
        return time

    def look_up(self, time, desk, name):
        route, ports, number = Route(desk, RESOLVER, self.rng), self.ports(53), self.rng.getrandbits(16)
        question = b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"
        answer = bytes.fromhex("c00c000100010000012c0004") + bytes(map(int, SITES[name].split(".")))
        self.send(time, route, route.udp(ports, struct.pack("!6H", number, 0x0100, 1, 0, 0, 0) + question))
        reply = struct.pack("!6H", number, 0x8180, 1, 1, 0, 0) + question + answer
        self.send(time + 0.002, route.back(), route.back().udp(ports[::-1], reply))

    def browse(self, time):
        """TLS records of likely sizes. They are filled with zeros, which compress."""
        desk, name = self.rng.choice(DESKS), self.rng.choice(list(SITES))
        self.look_up(time, desk, name)

        def record(kind, size):
            return struct.pack("!BHH", kind, 0x0303, size) + bytes(size)

        dialogue = [(0, True, record(22, 512)), (0.002, False, record(22, 122) + record(23, 2900))]
        for _ in range(self.rng.randint(1, 3)):
            dialogue.append((self.rng.uniform(0, 2), True, record(23, self.rng.randint(200, 900))))
            dialogue.append((self.rng.uniform(0.01, 0.1), False, record(23, self.rng.randint(300, 9000))))
        self.talk(time + 0.004, desk, SITES[name], 443, dialogue, delay=0.025)

    def visit(self, time):
        page = self.rng.choice(["/", "/prices", "/contact", "/style.css"])
        request = f"GET {page} HTTP/1.1\r\nHost: www.example.com\r\nUser-Agent: Mozilla/5.0\r\nAccept: */*\r\n\r\n"
        body = "<p>Example and Company</p>\n" * self.rng.randint(20, 200)
        reply = f"HTTP/1.1 200 OK\r\nServer: nginx\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        visitor = f"198.19.{self.rng.randrange(256)}.{self.rng.randrange(1, 255)}"
        self.talk(time, visitor, WEB, 80, [(0, True, request.encode()), (0.003, False, reply.encode())], delay=0.04)

    def log_in(self, time, client, user, passwords, right=None):
        lines = [(0.003, False, "220 (vsFTPd 3.0.3)")]
        for password in passwords:
            lines += [(0, True, f"USER {user}"), (0, False, "331 Please specify the password.")]
            verdict = (
                (0.02, False, "230 Login successful.") if password == right else (1, False, "530 Login incorrect.")
            )
            lines += [(0, True, f"PASS {password}"), verdict]
        if right:
            lines += [(1, True, "PWD"), (0, False, '257 "/"'), (2, True, "QUIT"), (0, False, "221 Goodbye.")]
        return self.talk(time, client, FILES, 21, [(wait, side, f"{text}\r\n".encode()) for wait, side, text in lines])

    def scan(self, time):
        """As `nmap -sS` does it: a thousand ports from one, and a reset for each that is open."""
        out = Route(SCANNER, WEB, self.rng)
        back, source, seq = out.back(), self.rng.randrange(33000, 65000), self.rng.getrandbits(32)
        for port in self.rng.sample(range(1, 1001), 1000):
            time += self.rng.expovariate(500)
            self.send(time, out, out.tcp((source, port), SYN, seq, window=1024, options=MSS_OPTION))
            if port in OPEN_PORTS:
                reply = back.tcp((port, source), SYN | ACK, self.rng.getrandbits(32), seq + 1, options=MSS_OPTION)
                self.send(time + 0.0002, back, reply)
                self.send(time + 0.02, out, out.tcp((source, port), RST, seq + 1, window=0))
            else:
                self.send(time + 0.0002, back, back.tcp((port, source), RST | ACK, 0, seq + 1, window=0))

    def guess(self, time):
        """Four at a time, three guesses to a connection."""
        words = ("summer", "admin", "welcome", "letmein", "dragon", "office")
        guesses = [f"{word}{year}" for word in words for year in range(2007, 2027)]
        workers = [time + place / 20 for place in range(4)]
        for turn, at in enumerate(range(0, len(guesses), 3)):
            workers[turn % 4] = self.log_in(workers[turn % 4], GUESSER, "admin", guesses[at : at + 3]) + 0.1

    def flood(self, time):
        """Forged sources. The server answers until its backlog is full."""
        for number in range(4000):
            time += self.rng.expovariate(1000)
            forged = f"100.{self.rng.randrange(64, 128)}.{self.rng.randrange(256)}.{self.rng.randrange(1, 255)}"
            out, ports, seq = Route(forged, WEB, self.rng), (1024 + number, 443), self.rng.getrandbits(32)
            self.send(time, out, out.tcp(ports, SYN, seq, window=512))
            if number < 512:
                reply = out.back().tcp(ports[::-1], SYN | ACK, self.rng.getrandbits(32), seq + 1, options=MSS_OPTION)
                self.send(time + 0.0001, out.back(), reply)

    def work(self):
        for act, count in ((self.browse, 150), (self.visit, 100)):
            for _ in range(count):
                act(self.rng.uniform(0, SECONDS))
        self.log_in(20, DESKS[0], "accounts", ["example-only"], right="example-only")
        self.log_in(110, DESKS[3], "sales", ["exmaple-only", "example-only"], right="example-only")

    def pcap(self):
        return FILE_HEADER + Capture.from_frames(self.frames).records()


def demo_pcap():
    office = Office()
    office.work()
    office.scan(60)
    office.guess(140)
    office.flood(240)
    return office.pcap()


if __name__ == "__main__":
    DEMO_CAPTURE.write_bytes(gzip.compress(demo_pcap(), mtime=0))
