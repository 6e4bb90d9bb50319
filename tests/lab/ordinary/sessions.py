"""Logins by people and scripts that have every right to them."""

import ftplib
import time

from tests.lab.actors import accounts, clients, logins, servers
from tests.lab.actors.terminal import telnet
from tests.lab.captures import edits
from tests.lab.catalogue import scenario
from tests.lab.sandbox import WORK

SCRIPTED = {"resident": "all", "slow": edits.stretched(900, 3 * 3600, 23 * 3600)}


def sign_up(scene, service, **options):
    port, passwords = logins.start(scene, service, **options)
    user = scene.rng.choice(accounts.USERS)
    return port, user, passwords[user]


def user_key(scene):
    scene.client.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "user_key")
    return "-i", WORK / "user_key"


@scenario(cases={"scripted-ssh-key": {"key": True}, "scripted-ssh-password": {"key": False}}, **SCRIPTED)
def scripted_ssh(scene, key):
    port, user, password = sign_up(scene, "ssh")
    options, command = user_key(scene) if key else (), scene.in_turn("true", "uptime", "ls -l /usr/lib")
    for _ in range(scene.between(12, 30)):
        assert logins.ssh(scene, port, user, [password], command, *options)
        time.sleep(scene.rng.uniform(0, 0.4))


@scenario(resident="all")
def configuration_push(scene):
    """One short SSH command on each host of a fleet."""
    port, user, password = sign_up(scene, "ssh")
    key = user_key(scene)
    for host in scene.give(scene.server, scene.neighbours(scene.between(12, 30))):
        script = "#" * scene.between(10, 9000) + "\nuname"
        assert logins.ssh(scene, port, user, [password], "sh", *key, f"-oHostName={host}", input=script)


POLLED = ["ftp", "imap", "imaps", "pop3", "pop3s", "smtp", "https"]


@scenario(cases={f"scripted-{name}": {"service": name} for name in POLLED}, **SCRIPTED)
def scripted_login(scene, service):
    port, user, password = sign_up(scene, service)
    for _ in range(scene.between(15, 50)):
        assert logins.curl(scene, service, port, user, password)
        time.sleep(scene.rng.uniform(0, 0.4))


MISTYPED = ["ftp", "imap", "imaps", "smtp", "http"]


@scenario(cases={f"mistyped-{name}": {"service": name} for name in MISTYPED})
def mistyped_password(scene, service):
    port, user, password = sign_up(scene, service, failure_delay=True)
    for word in [password.upper(), password[1:], password][scene.in_turn(1, 0) :]:
        assert logins.curl(scene, service, port, user, word) == (word == password)
        time.sleep(scene.rng.uniform(1, 4))


@scenario()
def mistyped_ssh(scene):
    port, user, password = sign_up(scene, "ssh", failure_delay=True)
    if scene.in_turn(False, False, True):
        assert not logins.ssh(scene, port, user + "x", [password], "true")
    words = ["oops"] * scene.in_turn(1, 2, 0) + [password]
    assert logins.ssh(scene, port, user, words, "for n in 1 2 3; do ls -l /usr; sleep 2; done", "-tt")


@scenario(cases={f"forgotten-password-{name}": {"service": name} for name in ("ssh", "ftp", "imap", "http")})
def forgotten_password(scene, service):
    """Someone tries every password that they can think of, which is about half a dozen."""
    port, user, password = sign_up(scene, service)
    words = [accounts.password(scene.rng) for _ in range(scene.in_turn(6, 4, 5))] + [password] * (scene.variant > 0)
    step = 3 if service == "ssh" and scene.variant < 2 else 1
    for at in range(0, len(words), step):
        tried = words[at : at + step]
        if service == "ssh":
            assert logins.ssh(scene, port, user, tried, "true") == (password in tried)
        else:
            assert logins.curl(scene, service, port, user, *tried) == (password in tried)
        time.sleep(scene.rng.uniform(1, 4))


@scenario()
def mail_clients(scene):
    """Many people check their mail, and a few of them mistype."""
    port, passwords = logins.start(scene, "imap")

    def check(source):
        user = scene.rng.choice(accounts.USERS)
        words = ["oops"] * (scene.rng.random() < 0.1) + [passwords[user]]
        commands = [*(f"LOGIN {user} {word}" for word in words), "SELECT INBOX", "LOGOUT"]
        lines = [f"a{number} {command}\r\n".encode() for number, command in enumerate(commands)]
        return clients.knock(source, scene.server_ip, port, lines, listen=True, patience=20)

    assert all(scene.perform(map(check, scene.clients(scene.between(20, 50)) * 2), 20))


@scenario(cases={"ftp-passive": {"passive": True}, "ftp-active": {"passive": False}}, resident="all")
def ftp_many_files(scene, passive):
    """Every file takes a new connection to a new port."""
    port, user, password = sign_up(scene, "ftp")
    pause = scene.rng.choice([0, 0.01, 0.05])
    with scene.client.entered(), ftplib.FTP(timeout=30) as ftp:
        ftp.connect(scene.server_ip, port)
        ftp.login(user, password)
        ftp.set_pasv(passive)
        for _ in range(scene.between(40, 250)):
            ftp.retrbinary(f"RETR {scene.rng.choice(['notes.txt'] * 3 + ['data.bin'])}", len)
            time.sleep(pause)


TELNET_ERRANDS = {
    "telnet-user": {"also": ["id"]},
    "telnet-user-sees-root": {"also": ["grep root /etc/passwd", "ls -l /etc/ssh", "ps -fu root"]},
    "telnet-user-reads-notes": {"also": ["cat notes.txt", "head /etc/services"]},
}


@scenario(cases=TELNET_ERRANDS)
def telnet_user(scene, also):
    (port, user, password), slips = sign_up(scene, "telnet"), scene.in_turn(0, 1, 0)
    terminal = telnet(scene, port)
    terminal.log_in(user, *["oops"] * slips, password)
    terminal.look_around(*also)
    terminal.leave()


@scenario()
def telnet_su_refused(scene):
    port, user, password = sign_up(scene, "telnet", failure_delay=True)
    terminal = telnet(scene, port)
    terminal.log_in(user, password)
    terminal.command("su", "assword: ")
    assert "failure" in terminal.command(password)
    terminal.look_around("id")
    terminal.leave()


@scenario(resident="all")
def cache_clients(scene):
    """An application opens a connection, with AUTH, for every request it serves."""
    port, word = scene.port(6379), accounts.password(scene.rng)
    servers.launch(scene, port, "redis-server", "--port", port, "--requirepass", word, "--save", "")
    lines = [f"AUTH {word}\r\n".encode(), b"INCR visits\r\n", b"GET page\r\n"]
    count = scene.between(300, 2000)
    visits = (clients.knock(scene.client_ip, scene.server_ip, port, lines) for _ in range(count))
    assert all(scene.perform(visits, 25, bursts=3))
