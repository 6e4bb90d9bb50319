"""Web servers and their visitors."""

import asyncio
import base64

from tests.lab.actors import accounts, clients, logins, servers, standins
from tests.lab.captures import edits
from tests.lab.catalogue import scenario
from tests.lab.sandbox import WORK


def web_server(scene, tls=False, **options):
    port = servers.nginx(scene, scene.port(*([443] if tls else [80, 8080])), tls, **options)
    standins.web_application(scene)
    return port


def all_answered(results):
    assert {status for statuses in results for status in statuses} - {404} == {200}


FLASH_CROWD = {"flash-crowd": {"tls": False, "visitors": (700, 1200), "over": 12, "bursts": 1}}
CROWDS = {
    "busy-web": {"tls": False, "visitors": (500, 1200), "over": 20, "bursts": 3},
    "busy-https": {"tls": True, "visitors": (200, 500), "over": 20, "bursts": 3},
    "quiet-https": {"tls": True, "visitors": (10, 60), "over": 20, "bursts": 0},
}


@scenario(cases=CROWDS, pace=edits.stretched(12, 20, 30))
@scenario(cases=FLASH_CROWD, pace=edits.stretched(3, 5, 8))
def browsers(scene, tls, visitors, over, bursts):
    """Each opens a few connections at once. Some go unused, some idle, some end in a reset."""
    port, rng = web_server(scene, tls, keepalive=scene.rng.choice([5, 60])), scene.rng

    def visit(source):
        requests = clients.page_requests(rng) if rng.random() < 0.9 else []
        manner = {"linger": rng.choice([0, 0, 1, 8]), "reset": rng.random() < 0.1, "tls": tls}
        return clients.unless_dropped(clients.fetch(source, scene.server_ip, port, requests, rng.random(), **manner))

    async def browse(source):
        visits = await asyncio.gather(*(visit(source) for _ in range(rng.choice([1, 1, 1, 2, 6]))))
        return [status for statuses in visits for status in statuses]

    all_answered(scene.perform(map(browse, scene.clients(scene.between(*visitors))), over, bursts))


@scenario(pace=edits.stretched(5, 10, 20))
def beacon_endpoint(scene):
    """Thousands of clients that each make one tiny request, all alike."""
    port, request = web_server(scene), [clients.request("/health")]
    sources = scene.clients(scene.between(1500, 4000))
    visits = (clients.fetch(source, scene.server_ip, port, request) for source in sources)
    all_answered(scene.perform(visits, 20, bursts=2))


def shared_addresses(scene, count):
    """Clients, a fifth of whom sit behind two offices' gateways."""
    sources = scene.clients(count)
    return [source if scene.rng.random() < 0.8 else scene.rng.choice(sources[:2]) for source in sources]


@scenario()
def idle_keep_alive(scene):
    tls = scene.in_turn(False, True)
    port, rng = web_server(scene, tls), scene.rng
    visits = (
        clients.fetch(source, scene.server_ip, port, clients.page_requests(rng, 2), 15, rng.uniform(15, 25), tls=tls)
        for source in shared_addresses(scene, scene.between(150, 600))
    )
    all_answered(scene.perform(visits, 6))


@scenario()
def long_polling(scene):
    tls, wait = scene.in_turn(False, True, False), scene.rng.choice([10, 20, 35])
    port, polls = web_server(scene, tls), [clients.request(f"/app/poll?{wait}")] * (40 // wait)
    sources = shared_addresses(scene, scene.between(100, 500))
    visits = (clients.fetch(source, scene.server_ip, port, polls, tls=tls) for source in sources)
    all_answered(scene.perform(visits, 6))


@scenario()
def websockets(scene):
    tls, heartbeat = scene.in_turn(True, False, False), scene.rng.choice([5, 10, 15])
    port, rng = web_server(scene, tls), scene.rng

    async def chat(source):
        async with clients.connection(source, scene.server_ip, port, tls) as (reader, writer):
            writer.write(clients.request("/app/socket", "Upgrade: websocket\r\n"))
            assert await clients.status(reader) == 101
            for _ in range(35 // heartbeat):
                await asyncio.sleep(heartbeat)
                size = rng.choice([0, 0, 40])
                writer.write(bytes([0x89, 0x80 | size]) + rng.randbytes(4 + size))
                await reader.read(200)

    scene.perform(map(chat, shared_addresses(scene, scene.between(100, 500))), 6, bursts=1)


@scenario()
def slow_uploads(scene):
    tls = scene.in_turn(False, True)
    port, rng = web_server(scene, tls), scene.rng

    async def upload(source):
        pieces, size = rng.randint(8, 30), scene.between(200, 4000)
        async with clients.connection(source, scene.server_ip, port, tls) as (reader, writer):
            writer.write(clients.request("/app/photo", length=pieces * size))
            for _ in range(pieces):
                await asyncio.sleep(rng.uniform(0.2, 1.6))
                writer.write(rng.randbytes(size))
            return [await clients.status(reader)]

    all_answered(scene.perform(map(upload, scene.clients(scene.between(20, 120))), 8))


@scenario(resident="all", slow=edits.stretched(600, 3600))
def api_client(scene):
    """One program that posts look-alike requests, each on a new connection."""
    tls, rng = scene.in_turn(False, True), scene.rng
    port, token = web_server(scene, tls), f"Authorization: Bearer {rng.randbytes(16).hex()}\r\n"

    def call():
        body = b'{"metric": "load", "value": %d}' % rng.randrange(10_000)
        requests = [clients.request("/app/metrics", token, body)]
        return clients.fetch(scene.client_ip, scene.server_ip, port, requests, tls=tls)

    all_answered(scene.perform((call() for _ in range(scene.between(60, 400))), 20))


@scenario()
def crawler(scene):
    port, count = web_server(scene), scene.between(80, 400)
    links = "".join(f'<a href="p{number}.html">page</a>' for number in range(count))
    (WORK / "site/index.html").write_text(links)
    for number in scene.rng.sample(range(count), count * 4 // 5):
        (WORK / f"site/p{number}.html").write_text("<p>text</p>" * scene.between(20, 1000))
    manner = ["--wait", 15 / count, "--random-wait", *scene.in_turn(["--no-http-keep-alive"], [])]
    url = f"http://{scene.netloc}:{port}/"
    scene.client.run("wget", "-qr", "-P", "mirror", *manner, url, check=False, timeout=120)
    assert len(list((WORK / "mirror").rglob("p*.html"))) == count * 4 // 5


@scenario(slow=edits.stretched(900, 7200))
def challenge_then_success(scene):
    """Clients that wait for a 401 before they send their correct password, every time."""
    port, passwords = logins.start(scene, "http")

    async def visit(source, user):
        token = base64.b64encode(f"{user}:{passwords[user]}".encode()).decode()
        both = [clients.request("/private/", h) for h in ("", f"Authorization: Basic {token}\r\n")]
        groups = scene.in_turn([both], [both[:1], both[1:]])
        statuses = [await clients.fetch(source, scene.server_ip, port, group) for group in groups]
        assert statuses in ([[401, 200]], [[401], [200]])

    people = list(zip(scene.clients(scene.rng.randint(1, 6)), accounts.USERS, strict=False))
    scene.perform((visit(*scene.rng.choice(people)) for _ in range(scene.between(20, 150))), 15)


@scenario()
def morning_logins(scene):
    """Many people use a login form. One in five gets it wrong at first."""
    tls, rng = scene.in_turn(False, True), scene.rng
    port, passwords = logins.start(scene, "https" if tls else "http")

    async def log_in(source):
        user, slips = rng.choice(accounts.USERS), rng.choice([0] * 8 + [1, 2])
        words = ["oops"] * slips + [passwords[user]]
        posts = [clients.request("/app/login", body=f"user={user}&password={w}".encode()) for w in words]
        requests = [clients.request("/app/login"), *posts, clients.request("/index.html")]
        statuses = await clients.fetch(source, scene.server_ip, port, requests, 2, tls=tls)
        assert statuses[-2] == 302

    scene.perform(map(log_in, shared_addresses(scene, scene.between(30, 200))), 15)


@scenario()
def page_about_root(scene):
    port = web_server(scene)
    for page in scene.rng.sample(["guide.html", "index.html", "guide.html"], 3):
        body = scene.client.run("curl", "-f", f"http://{scene.netloc}:{port}/{page}").stdout
        assert ("uid=0(root)" in body) == (page == "guide.html")
    ticket = ["--data-binary", accounts.NOTES, f"http://{scene.netloc}:{port}/app/ticket"]
    scene.client.run("curl", "-f", *ticket)
