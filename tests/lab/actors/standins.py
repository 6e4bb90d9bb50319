"""Small servers for what Debian's cannot cheaply be: a web application, or hundreds of hosts."""

import asyncio
import base64
import contextlib
import re
import socket
import threading
from urllib.parse import parse_qs

from tests.lab.actors.servers import APP_PORT


def _in_background(coroutine):
    threading.Thread(target=asyncio.run, args=(coroutine,), daemon=True).start()


def serve_tcp(scene, handler, *ports):
    """Answer on every address of the server host."""
    options = {"family": socket.AF_INET6, "dualstack_ipv6": True, "backlog": 2048}
    with scene.server.entered():
        listeners = [socket.create_server(("", port), **options) for port in set(ports)]

    async def converse(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            await handler(reader, writer)

    async def serve():
        servers = [await asyncio.start_server(converse, sock=s, backlog=2048) for s in listeners]
        await asyncio.gather(*(server.serve_forever() for server in servers))

    _in_background(serve())


def serve_udp(scene, answer, endpoints):
    """Reply with `answer(datagram)`, unless that is None, at each (address, port)."""
    with scene.server.entered():
        family = socket.AF_INET6 if scene.v6 else socket.AF_INET
        sockets = {each: socket.socket(family, socket.SOCK_DGRAM) for each in set(endpoints)}
    for endpoint, sock in sockets.items():
        sock.bind(endpoint)

    def reply(sock):
        datagram, sender = sock.recvfrom(65535)
        if (response := answer(datagram)) is not None:
            sock.sendto(response, sender)

    async def serve():
        for sock in sockets.values():
            asyncio.get_running_loop().add_reader(sock, reply, sock)
        await asyncio.Event().wait()

    _in_background(serve())


def greeter(banner=b""):
    """Says `banner`, then echoes."""

    async def handler(reader, writer):
        writer.write(banner)
        while data := await reader.read(65536):
            writer.write(data)

    return handler


async def read_message(reader):
    """The head and body of one HTTP request or response."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
    length = re.search(r"content-length: *(\d+)", head, re.IGNORECASE)
    return head, await reader.readexactly(int(length[1]) if length else 0)


def _response(status, body="", headers=""):
    return f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def web_application(scene, passwords=None):
    """Behind nginx: /app/login, /app/poll?SECONDS, /app/socket, and JSON for anything else."""
    form = "<form method=post><input name=user><input name=password></form>"
    form += "<!-- layout -->" * scene.between(1, 200)
    refusal = scene.rng.choice(["200 OK", "200 OK", "403 Forbidden"])

    def log_in(body):
        fields = {name: values[0] for name, values in parse_qs(body.decode()).items()}
        if not fields:
            return _response("200 OK", form)
        if passwords.get(fields.get("user")) == fields.get("password", ""):
            return _response("302 Found", "Welcome", "Location: /\r\nSet-Cookie: session=1f3a\r\n")
        return _response(refusal, "<p>Wrong name or password</p>" + form)

    async def handler(reader, writer):
        head, body = await read_message(reader)
        path, _, query = head.split()[1].partition("?")
        if path == "/app/login":
            writer.write(log_in(body))
        elif path == "/app/socket":
            upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
            await greeter(f"HTTP/1.1 101 Switching Protocols\r\n{upgrade}".encode())(reader, writer)
        else:
            await asyncio.sleep(float(query) if path == "/app/poll" else 0)
            writer.write(_response("200 OK", f'{{"items": {list(range(len(head) % 50))}}}'))

    serve_tcp(scene, handler, APP_PORT)


def mail_exchanger(passwords=None):
    """SMTP with AUTH LOGIN and PLAIN. Greylists any recipient called `new`."""

    async def handler(reader, writer):
        async def ask(challenge, given=""):
            if not given:
                writer.write(b"334 " + base64.b64encode(challenge) + b"\r\n")
            return base64.b64decode(given or await reader.readline()).decode("latin-1")

        async def authenticate(mechanism, given=""):
            if mechanism.upper() == "PLAIN":
                user, word = (await ask(b"", given)).split("\0")[-2:]
            else:
                user, word = await ask(b"Username:", given), await ask(b"Password:")
            if passwords.get(user) == word:
                return "235 2.7.0 Authentication successful"
            return "535 5.7.8 Authentication failed"

        writer.write(b"220 mx.example.org ESMTP\r\n")
        while words := (await reader.readline()).decode("latin-1").split():
            match words[0].upper():
                case "EHLO":
                    reply = "250-mx.example.org\r\n250-AUTH PLAIN LOGIN\r\n250 8BITMIME"
                case "AUTH":
                    reply = await authenticate(*words[1:])
                case "RCPT" if "<new@" in words[1]:
                    reply = "450 4.2.0 Greylisted, try again later"
                case "RCPT" if "<gone@" in words[1]:
                    reply = "550 5.1.1 User unknown"
                case "DATA":
                    writer.write(b"354 End data with <CR><LF>.<CR><LF>\r\n")
                    await reader.readuntil(b"\r\n.\r\n")
                    reply = "250 2.0.0 Ok: queued"
                case "QUIT":
                    writer.write(b"221 2.0.0 Bye\r\n")
                    return
                case _:
                    reply = "250 2.1.0 Ok"
            writer.write(reply.encode() + b"\r\n")

    return handler
