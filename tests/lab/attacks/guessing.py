"""Password guessing. About half the recordings end with the right password."""

import base64

from tests.lab.actors import accounts, clients, logins
from tests.lab.actors.terminal import telnet
from tests.lab.captures import edits
from tests.lab.catalogue import scenario
from tests.lab.sandbox import WORK

GUESSING = {"damage": (edits.lossy, edits.short_snaplen), "slow": edits.spaced(20, 60, 120, 240)}
#: Attempts that fit in about half a minute, given each service's cost and delay after a failure.
MOST_ATTEMPTS = {"ssh": 120, "telnet": 40, "ftp": 120, "smtp": 500, "http": 600, "https": 250}
FORM = "/app/login:user=^USER^&password=^PASS^:F=Wrong"


def prepare(scene, service, attempts=None):
    """Start the service, and return its port, a user, the guesses and whether the last is right."""
    most = MOST_ATTEMPTS.get(service, 70)
    attempts = attempts or scene.in_turn(scene.between(10, 20), most, scene.between(25, most))
    port, passwords = logins.start(scene, service, attempts < 25 and scene.rng.random() < 0.5)
    user = scene.rng.choice(accounts.USERS + ["root"] * 8 * (service == "ssh"))
    guesses = {}
    while len(guesses) < attempts:
        guesses[accounts.password(scene.rng)] = None
    succeeds = scene.rng.random() < 0.5
    guesses = [*guesses, *[passwords[user]] * succeeds]
    (WORK / "guesses").write_text("\n".join(guesses) + "\n")
    return port, user, guesses, succeeds


def tasks(scene, guesses):
    return min(16, max(len(guesses) // 8, scene.rng.choice([1, 2, 4])))


def _cases(tool, services):
    return {f"{tool}-{service}": {"service": service} for service in services.split()}


HYDRA = _cases("hydra", "ssh ftp imap pop3 imaps pop3s smtp http https") | {
    "hydra-http-form": {"service": "http", "form": True},
    "hydra-https-form": {"service": "https", "form": True},
}


@scenario("password-guessing", HYDRA, **GUESSING)
def hydra(scene, service, form=False):
    port, user, guesses, succeeds = prepare(scene, service)
    module = [service, "-w", 5] if service == "ssh" else [service]  # -w: its pause on a hang-up
    if service.startswith("http"):
        module = [f"{service}-post-form", FORM] if form else [f"{service}-get", "/private/"]
    options = ["-I", "-l", user, "-P", "guesses", "-t", tasks(scene, guesses), "-s", port]
    done = scene.client.run("hydra", *options, scene.family, scene.server_ip, *module, check=False, timeout=180)
    assert f"{int(succeeds)} valid password" in done.stdout, done.stdout[-500:] + done.stderr[-300:]


@scenario("password-guessing", _cases("medusa", "ssh ftp smtp http"), ipv6=False, **GUESSING)
def medusa(scene, service):
    port, user, guesses, succeeds = prepare(scene, service)
    options = ["-u", user, "-P", "guesses", "-t", tasks(scene, guesses), "-n", port, "-M", service]
    options += ["-m", "DIR:private/"] * (service == "http")
    done = scene.client.run("medusa", "-h", scene.server_ip, *options, timeout=180)
    assert done.stdout.count("ACCOUNT CHECK") >= 10, done.stdout[-300:] + done.stderr[-300:]
    assert ("[SUCCESS]" in done.stdout) == succeeds, done.stdout[-300:]


@scenario("password-guessing", _cases("ncrack", "ftp telnet"), ipv6=False, **GUESSING)
def ncrack(scene, service):
    port, user, guesses, succeeds = prepare(scene, service)
    target = f"{service}://{scene.server_ip}:{port},CL={tasks(scene, guesses) + 2}"
    done = scene.client.run("ncrack", "--user", user, "-P", "guesses", target, timeout=180)
    assert ("Discovered credentials" in done.stdout) == succeeds, done.stdout[-500:]


@scenario("password-guessing", **GUESSING)
def openssh_loop(scene):
    per_connection = scene.in_turn(1, 3, 1)
    port, user, guesses, succeeds = prepare(scene, "ssh", scene.between(10, 20))
    batches = [guesses[at : at + per_connection] for at in range(0, len(guesses), per_connection)]
    results = [logins.ssh(scene, port, user, batch, "uname") for batch in batches]
    assert results == [False] * (len(batches) - 1) + [succeeds]


@scenario("password-guessing", _cases("curl-loop", "ftp imaps smtp"), **GUESSING)
def curl_loop(scene, service):
    port, user, guesses, succeeds = prepare(scene, service, scene.between(10, 16))
    results = [logins.curl(scene, service, port, user, guess) for guess in guesses]
    assert results == [False] * (len(guesses) - 1) + [succeeds]


@scenario("password-guessing", **GUESSING)
def telnet_loop(scene):
    port, user, guesses, _ = prepare(scene, "telnet", 10)
    for at in range(0, 10, 2):
        terminal = telnet(scene, port)
        terminal.keystrokes = False
        terminal.expect("login: $")
        for guess in guesses[at : at + 2]:
            terminal.command(user, "assword: ")
            terminal.command(guess, r"(?s)Login incorrect.*login: $")
        terminal.hang_up()


@scenario("password-guessing", damage=GUESSING["damage"])
def basic_auth_one_connection(scene):
    port, user, guesses, succeeds = prepare(scene, "http")
    tokens = (base64.b64encode(f"{user}:{guess}".encode()).decode() for guess in guesses)
    requests = [clients.request("/private/", f"Authorization: Basic {t}\r\n") for t in tokens]
    pause = scene.rng.uniform(1, 10) / len(requests)
    (statuses,) = scene.perform([clients.fetch(scene.client_ip, scene.server_ip, port, requests, pause)])
    assert statuses == [401] * (len(guesses) - 1) + [200 if succeeds else 401]


@scenario("password-guessing", _cases("scripted-guessing", "imaps pop3s"), **GUESSING)
def scripted_guessing(scene, service):
    """A connection for every guess, so that the server's limit on tries is never reached."""
    port, user, guesses, succeeds = prepare(scene, service, scene.between(100, 300))
    dialogue = {"imaps": "a LOGIN {} {}", "pop3s": "USER {}\nPASS {}"}[service]

    async def attempt(guess):
        async with clients.connection(scene.client_ip, scene.server_ip, port, tls=True) as (reader, writer):
            await reader.readline()
            for line in dialogue.format(user, guess).splitlines():
                writer.write(f"{line}\r\n".encode())
                answer = await reader.readline()
            return b"OK" in answer[:5] or b"CAPABILITY" in answer

    gap = 25 / len(guesses)
    assert sum(scene.perform(clients.after(n * gap, attempt(guess)) for n, guess in enumerate(guesses))) == succeeds


@scenario("password-guessing", _cases("spray-hosts", "ssh ftp http"), **GUESSING)
def spray_hosts(scene, service):
    """A password or two on each of many hosts."""
    port, user, guesses, succeeds = prepare(scene, service, scene.rng.randint(1, 2))
    scene.victims = scene.give(scene.server, scene.neighbours(scene.between(12, 25)))
    hosts = [f"[{host}]" if scene.v6 else host for host in scene.victims]
    (WORK / "hosts").write_text("\n".join(hosts) + "\n")
    (WORK / "guesses").write_text("\n".join(guesses[: len(guesses) - succeeds]) + "\n")
    module = ["http-get", "/private/"] if service == "http" else [service]
    options = ["-I", "-l", user, "-P", "guesses", "-M", "hosts", "-t", 1, "-T", 8, "-s", port]
    done = scene.client.run("hydra", *options, scene.family, *module, check=False, timeout=180)
    assert "0 valid password" in done.stdout, done.stdout[-500:] + done.stderr[-300:]


@scenario("password-guessing", _cases("spray-users", "ssh imap"), **GUESSING)
def spray_users(scene, service):
    """One password for each of many users."""
    port, _ = logins.start(scene, service)
    users = accounts.USERS + [f"user{number}" for number in range(scene.between(5, 30))]
    (WORK / "names").write_text("\n".join(users) + "\n")
    options = ["-I", "-L", "names", "-p", "Winter2026", "-t", 4, "-s", port, scene.family]
    done = scene.client.run("hydra", *options, scene.server_ip, service, check=False, timeout=180)
    assert "0 valid password" in done.stdout, done.stdout[-500:] + done.stderr[-300:]
