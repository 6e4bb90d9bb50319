"""Light clients over the kernel's own TCP and UDP, so that one process can be a crowd."""

import asyncio
import contextlib
import functools
import socket
import ssl
import struct

from tests.lab.actors.servers import PAGES
from tests.lab.actors.standins import read_message

AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/131.0 Safari/537.36",
    "okhttp/4.12.0",
    "Go-http-client/1.1",
]


@functools.cache
def trusting_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@contextlib.asynccontextmanager
async def connection(source, destination, port, tls=False, patience=30, reset=False):
    context = trusting_context() if tls else None
    opening = asyncio.open_connection(destination, port, local_addr=(source, 0), ssl=context)
    reader, writer = await asyncio.wait_for(opening, patience)
    if reset:
        linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    try:
        yield reader, writer
    finally:
        writer.close()
        with contextlib.suppress(OSError):
            await writer.wait_closed()


def request(path, headers="", body=b"", agent=AGENTS[0], length=None):
    length = length or len(body)
    headers += f"Content-Length: {length}\r\n" if length else ""
    start = f"{'POST' if length else 'GET'} {path} HTTP/1.1\r\nHost: www.example.org\r\n"
    return f"{start}User-Agent: {agent}\r\nAccept: */*\r\n{headers}\r\n".encode() + body


async def status(reader):
    head, _ = await read_message(reader)
    return int(head.split()[1])


async def fetch(source, destination, port, requests, pause=0.0, linger=0.0, **options):
    """Send HTTP requests down one connection and return the status codes."""
    statuses = []
    async with connection(source, destination, port, **options) as (reader, writer):
        for each in requests:
            await asyncio.sleep(pause if statuses else 0)
            writer.write(each)
            statuses.append(await status(reader))
        await asyncio.sleep(linger)
    return statuses


def page_requests(rng, most=3):
    agent, paths = rng.choice(AGENTS), [*PAGES, *PAGES, "favicon.ico"]
    cookie = f"Cookie: id={rng.randbytes(rng.randrange(4, 100)).hex()}\r\n"
    chosen = rng.choices(paths, k=rng.randint(1, most))
    return [request(f"/{path}", cookie, agent=agent) for path in chosen]


async def knock(source, destination, port, messages=(), listen=False, patience=2.5, reset=False):
    """Connect, perhaps wait for a greeting, exchange messages and hang up. True if that worked."""
    opening = connection(source, destination, port, patience=patience, reset=reset)
    try:
        async with opening as (reader, writer):
            if listen:
                await reader.read(4096)
            for message in messages:
                writer.write(message)
                await reader.read(65536)
    except OSError:
        return False
    return True


def udp_socket(source, port=0):
    sock = socket.socket(socket.AF_INET6 if ":" in source else socket.AF_INET, socket.SOCK_DGRAM)
    sock.bind((source, port))
    sock.setblocking(False)
    return sock


async def ask(source, destination, port, *datagrams, tries=2, patience=1.5, source_port=0):
    """Send datagrams from one new socket and return the last reply, or None."""
    loop = asyncio.get_running_loop()
    with udp_socket(source, source_port) as sock:
        sock.connect((destination, port))
        for _ in range(tries):
            with contextlib.suppress(OSError):
                for datagram in datagrams:
                    sock.send(datagram)
                replies = [await asyncio.wait_for(loop.sock_recv(sock, 65535), patience) for _ in datagrams]
                return replies[-1]
    return None


def dns_query(rng, name=None, kind=1):
    host = rng.choice(["www", "mail", "api", f"cdn-{rng.randrange(999)}.static"])
    name = name or f"{host}.example.{rng.choice(['org'] * 6 + ['test'])}"
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    edns = struct.pack("!xHHIH", 41, 4096, 0, 0)
    header = struct.pack("!6H", rng.getrandbits(16), 0x0100, 1, 0, 0, 1)
    return header + labels + struct.pack("!xHH", kind, 1) + edns


def dns_answer(query, records=1):
    record = struct.pack("!HHHIH4B", 0xC00C, 1, 1, 300, 4, 192, 0, 2, 80)
    counts = struct.pack("!5H", 0x8400, 1, records, 0, 0)
    return query[:2] + counts + query[12:-11] + record * records


async def unless_dropped(fetching):
    """A busy server may close a connection or be too slow. Its visitor just gets no answers."""
    try:
        return await fetching
    except (OSError, EOFError):
        return []


async def after(seconds, job):
    await asyncio.sleep(seconds)
    return await job
