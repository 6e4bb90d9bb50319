"""Made-up traffic for a site to learn from."""

from tests.sensor.dialogues import CLIENT, SERVER, Talk, in_order


def office(visits=300, seconds=600):
    """Web visits from many desks."""
    talks = (Talk(n * seconds / visits, f"10.1.0.{n % 50 + 1}", sport=30000 + n).open() for n in range(visits))
    asked = (talk.client("PA", b"GET / HTTP/1.1\r\n\r\n") for talk in talks)
    return in_order(*(talk.server("PA", b"HTTP/1.1 204 OK\r\n\r\n").close().packets for talk in asked))


def port_checks(ports, rounds=1, client=CLIENT, server=SERVER, start=0):
    """The same closed ports, every ten minutes."""
    return in_order(
        *(
            Talk(start + 600 * turn + port / 100, client, server, 40000 + turn, port).client("S").server("RA").packets
            for turn in range(rounds)
            for port in range(1, ports + 1)
        )
    )


def failed_logins(count, gap, port=21):
    packets = []
    for number in range(count):
        talk = Talk(gap * number, sport=30000 + number, dport=port).open().server("PA", b"220 FTP ready\r\n")
        talk.client("PA", b"USER backup\r\n").server("PA", b"331 Password required\r\n")
        packets += talk.client("PA", b"PASS stale\r\n").server("PA", b"530 Login incorrect\r\n").close().packets
    return in_order(packets)


def port_tour(ports=80, client="10.1.0.200", server=SERVER, start=0):
    """A short talk with each of many open ports: nothing fails, so no expert has a word for it."""
    talks = (Talk(start + port / 10, client, server, 30000 + port, 9000 + port).open() for port in range(ports))
    return in_order(*(talk.client("PA", b"?").server("PA", b"!").close().packets for talk in talks))
