"""`weir responder` as a process on a guard host, with real storage and `weir blocks`."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack

import msgspec
import pytest

from bus.links import Links
from bus.messages import Finding, Health
from bus.outbox import Outbox
from bus.subscription import Subscription
from config.settings import load_settings
from console.main import run
from storage.blocks import list_blocks, list_responders
from storage.database import open_database
from tests.console.running import WEIR
from tests.lab.network import wait_until
from tests.responder.site import (
    Conversation,
    add_central_host,
    build_site,
    connects,
    gets_through,
    ruleset,
    stop,
    write_settings,
)
from tests.samples import incident
from tests.wiring import collect, deliver, running_storage

ATTACKER, CLIENT, SERVER = "10.0.1.66", "10.0.1.20", "10.0.2.10"


class Service:
    """Storage runs in this process, outside the guard's namespace, and so does `weir blocks`."""

    def __init__(self, network, folder, capsys):
        self.site, self.folder, self._capsys = build_site(network), folder, capsys
        self.settings = load_settings(self.configure())
        self.storage = network.enter_context(ExitStack())
        self.storage.enter_context(running_storage(self.settings))
        self.database = network.enter_context(open_database(self.settings.storage.database))
        self.began = time.time()

    def configure(self, **responder):
        return write_settings(self.folder / "weir.toml", responder=responder)

    def start(self, *options, wrapper=(), **popen):
        self.database.execute("UPDATE responders SET stored = 0")
        config = ("--config", self.folder / "weir.toml")
        self.process = self.site.guard.start(*wrapper, WEIR, "responder", *config, *options, **popen)
        self.wait_for_status("")

    def wait_for_status(self, words):
        def is_so():
            return any(it.alive and words in it.summary() for it in list_responders(self.database, time.time()))

        wait_until(is_so, f"a responder that is {words!r}")

    def alert(self, source=ATTACKER, replayed=False, age=0, **changes):
        fields = {"key": source, "src_ip": source, "dest_ip": SERVER, "source_proven": True} | changes
        made = incident(time=time.time(), first_seen=self.began, last_seen=time.time() - age, **fields)
        deliver(self.settings, [Finding(made, "run", replayed)])

    def health(self, loss):
        with Links() as links:
            outbox = Outbox(links, self.settings.bus.storage)
            outbox.set_health(Health(sensor="edge-1", run="run", loss=loss))
            wait_until(lambda: outbox.wait() or outbox.rules is not None, "a receipt")

    def records(self, count):
        """Oldest first, once there are so many."""
        wait_until(lambda: len(list_blocks(self.database)) >= count, f"{count} records")
        return list_blocks(self.database)[::-1]

    def blocks(self, *words):
        return self.weir("blocks", *words)

    def weir(self, *words):
        status = run(list(words))
        return status, "".join(self._capsys.readouterr())

    def kernel(self):
        return ruleset(self.site.guard)

    def seconds_left(self):
        listing = json.loads(self.site.guard.run("nft", "-j", "list", "set", "inet", "weir", "sources4_32").stdout)
        return listing["nftables"][1]["set"]["elem"][0]["elem"]["expires"]


@pytest.fixture
def service(network, tmp_path, capsys):
    return Service(network, tmp_path, capsys)


def test_by_default_it_only_records(service):
    service.start()
    service.alert()
    (record,) = service.records(1)
    assert (record.outcome, record.source, record.alert) == ("would-block", ATTACKER, 1)
    assert "recording only" in service.blocks("list")[1]
    status, said = service.blocks("add", CLIENT)
    assert status == 1 and "responder.enforce" in said
    assert service.kernel() == ""


def test_an_alert_becomes_a_block_which_subscribers_hear_of(service):
    service.start("--enforce")
    site = service.site
    with Conversation(site.attacker, site.server) as open_connection, Links() as links:
        service.alert(source_proven=False)
        assert service.records(1)[0].victim == SERVER
        assert open_connection.carries() and not connects(site.attacker, site.server)
        service.alert(revision=2)
        assert service.records(2)[1].victim is None
        assert not open_connection.carries() and gets_through(site.client, site.server)
        events = collect(Subscription(links, service.settings.bus.publish, since=0), 3)
    assert [event["alert"]["action"] for event in events] == ["allowed", "blocked", "blocked"]
    listed = [json.loads(line) for line in service.blocks("list", "--json")[1].splitlines()]
    assert [(it["status"], it["victim"], it["alert"]) for it in listed] == [
        ("blocked", None, 1),
        ("blocked", SERVER, 1),
    ]


def test_stale_replayed_and_anomaly_alerts_block_nothing(service):
    service.alert("10.0.1.3", age=3600)
    service.start("--enforce")
    service.alert("10.0.1.4", replayed=True)
    service.alert("10.0.1.5", attack_class="anomaly")
    service.alert(key="flood", src_ip=None)
    service.alert("10.0.1.6", age=90)
    assert [(it.source, it.outcome) for it in service.records(2)] == [("10.0.1.3", "skipped"), ("10.0.1.6", "skipped")]
    assert service.kernel() == ""


def test_own_addresses_gateways_resolvers_and_the_allow_list_are_never_blocked(service):
    guard, resolvers = service.site.guard, service.folder / "resolv.conf"
    resolvers.write_text("search example.org\nnameserver 10.0.1.53\n")
    guard.ip("route add 10.7.0.0/16 nexthop via 10.0.1.2 nexthop via 10.0.1.3", "route add default via fd00:1::2")
    service.configure(enforce=True, allow=["10.0.1.128/25"])
    own_resolvers = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"', resolvers)
    service.start(wrapper=own_resolvers)
    spared = {"10.0.1.1": "this host", "10.0.1.3": "gateway", "fd00:1::2": "gateway", "10.0.1.53": "resolver"}
    spared["10.0.1.200"] = "allow-list"
    for source in spared:
        service.alert(source)
    assert all(spared[record.source] in record.reason for record in service.records(5))
    status, said = service.blocks("add", "10.0.1.0/25")
    assert status == 1 and "protected" in said
    assert service.kernel() == ""

    for source in ("10.0.1.4", "10.0.1.5", ATTACKER):
        service.alert(source)
    assert [record.outcome for record in service.records(9)[-3:]] == ["blocked"] * 3
    guard.ip("route add default via 10.0.1.4")
    resolvers.write_text("nameserver 10.0.1.5\n")
    service.configure(enforce=True, allow=[ATTACKER])
    service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: service.kernel() == "", "those that became protected to be freed")


def test_blocks_return_with_their_remaining_time_after_a_flush_or_a_restart(service):
    service.start("--enforce")
    service.alert()
    expires = service.records(1)[0].expires
    service.site.guard.firewall("flush ruleset")
    wait_until(lambda: ATTACKER in service.kernel(), "the block to return")
    service.process.kill()
    service.process.wait()
    assert not connects(service.site.attacker, service.site.server)
    service.site.guard.firewall("flush ruleset")
    time.sleep(1.5)
    service.alert(CLIENT, source_proven=False)
    service.start("--enforce")
    assert [record.source for record in service.records(2)] == [ATTACKER, CLIENT]
    assert service.seconds_left() <= min(598, expires - time.time() + 3)
    assert not connects(service.site.attacker, service.site.server)


def test_a_restart_without_storage_leaves_the_kernel_alone(service):
    service.start("--enforce")
    service.alert()
    service.records(1)
    service.storage.close()
    assert stop(service.process) == 0
    process = service.site.guard.start(WEIR, "responder", "--enforce", stderr=subprocess.PIPE, text=True)
    assert "Enforcing" in process.stderr.readline()
    time.sleep(1)
    assert ATTACKER in service.kernel()


def test_offences_and_the_cap_outlast_a_restart(service):
    service.configure(enforce=True, block_seconds=1, max_per_minute=2)
    service.start()
    service.alert()
    expires = service.records(1)[0].expires
    stop(service.process)
    wait_until(lambda: time.time() > expires and "expires" not in service.kernel(), "the kernel to end the block")
    service.start()
    service.alert(revision=2)
    service.alert(CLIENT)
    _, second, capped = service.records(3)
    assert (second.offence, round(second.expires - second.started)) == (2, 2)
    assert "cap" in capped.reason


def test_blocking_pauses_while_the_sensor_loses_packets(service):
    service.health(loss=0.4)
    service.start("--enforce")
    service.alert()
    assert "losing packets" in service.records(1)[0].reason
    service.wait_for_status("paused for edge-1")
    service.health(loss=0)
    wait_until(lambda: not list_responders(service.database, 0)[0].trouble, "the pause to end")
    assert service.kernel() == ""
    service.alert(revision=2)
    assert service.records(2)[1].outcome == "blocked"


def test_a_removal_is_not_undone_by_the_same_incident_even_after_a_restart(service):
    service.start("--enforce")
    service.alert()
    service.records(1)
    status, said = service.blocks("remove", ATTACKER)
    assert status == 0 and "lifted" in said and service.kernel() == ""
    stop(service.process)
    service.start("--enforce")
    service.alert(revision=2)
    assert "by hand" in service.records(2)[1].reason
    assert gets_through(service.site.attacker, service.site.server)


def test_marking_an_alert_false_lifts_its_block_now_or_when_the_responder_is_back(service):
    service.start("--enforce")
    service.alert(), service.alert(CLIENT)
    service.records(2)
    assert service.weir("alerts", "mark", "1", "true")[0] == 0 and ATTACKER in service.kernel()
    status, said = service.weir("alerts", "mark", "1", "false")
    assert status == 0 and "Lifted 1 block." in said
    assert gets_through(service.site.attacker, service.site.server) and CLIENT in service.kernel()
    stop(service.process)
    service.database.execute("UPDATE responders SET stored = 0")
    status, said = service.weir("alerts", "mark", "2", "false")
    assert status == 1 and "is marked false, but its block is not lifted yet" in said
    service.start("--enforce")
    wait_until(lambda: service.kernel() == "", "the block to be lifted")


def test_blocks_by_hand(service):
    assert "no responder" in service.blocks("add", ATTACKER)[1]
    service.start("--enforce")
    assert service.blocks("add", "10.0.1.64/26", "--for", "2H", "--reason", "\x1b[2Jticket")[0] == 0
    assert 7190 < service.records(1)[0].expires - time.time() <= 7200
    assert not connects(service.site.attacker, service.site.server)
    assert service.blocks("add", " FD00:1:0:66::1 ")[0] == 0
    listing = service.blocks()[1]
    assert "\\x1b[2Jticket" in listing and "fd00:1:0:66::1" in listing
    for words, complaint in (
        (("add", "10.0.1.66/24"), "could mean"),
        (("add", "1.2.3.4 }; flush ruleset"), "no address"),
        (("add", ATTACKER, "--for", "0"), "from 1 second"),
        (("add", ATTACKER, "--alert", "9"), "no alert 9"),
        (("remove", CLIENT), "not blocked"),
    ):
        status, said = service.blocks(*words)
        assert status == 1 and complaint in said
    assert service.blocks("remove", "--all")[1].count("lifted") == 2
    assert service.kernel() == "" and service.blocks()[1] == "No blocks.\n"


def test_an_order_waits_for_a_responder_that_is_away(service):
    service.start("--enforce")
    stop(service.process)
    service.database.execute("UPDATE responders SET stored = 0")
    status, said = service.blocks("add", ATTACKER)
    assert status == 1 and "order is kept" in said
    service.start("--enforce")
    assert service.records(1)[0].outcome == "blocked"


def test_what_the_kernel_refused_is_not_recorded_as_a_block(service):
    service.start("--enforce")
    squatter = service.site.guard.start("nft", "-i", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    squatter.stdin.write("add table bridge weir { flags owner; }\n")  # only that process may change it
    squatter.stdin.flush()
    wait_until(lambda: "owner" in service.kernel(), "the table to be taken")
    service.alert()
    assert [record.outcome for record in service.records(1)] == ["failed"]
    service.wait_for_status("nft failed")
    assert "inet weir" not in service.kernel()
    assert service.database.execute("SELECT blocked FROM alerts").fetchall() == [(0,)]
    stop(squatter)
    assert service.records(2)[1].outcome == "blocked"
    assert ATTACKER in service.kernel()


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_switching_enforcement_off_lifts_the_blocks(service, how):
    service.configure(enforce=True)
    service.start()
    service.alert()
    service.records(1)
    service.configure(enforce=False)
    if how == "reload":
        service.process.send_signal(signal.SIGHUP)
    else:
        stop(service.process)
        service.start()
        assert service.records(2)[1].outcome == "would-block"  # its alert is still fresh
    wait_until(lambda: service.records(1)[0].status(time.time()) == "lifted", "the record to say so")
    assert service.kernel() == ""


def test_it_says_what_it_lacks_and_leaves_nothing_behind(service):
    guard = service.site.guard
    powerless = guard.run("setpriv", "--bounding-set=-net_admin", WEIR, "responder", "--enforce", check=False)
    assert powerless.returncode == 1 and "CAP_NET_ADMIN" in powerless.stderr and service.kernel() == ""
    service.start("--enforce")
    assert "another responder" in guard.run(WEIR, "responder", check=False).stderr
    elsewhere = write_settings(service.folder / "other/weir.toml", storage={"database": "alerts.db"})
    assert (
        "enforces on this host" in guard.run(WEIR, "responder", "--enforce", "--config", elsewhere, check=False).stderr
    )


def test_a_gateway_takes_alerts_and_orders_over_curve(network, tmp_path, capsys):
    site = build_site(network)
    sensor, central_config, gateway_config = add_central_host(network, site, tmp_path)
    sensor.start(WEIR, "storage", "--config", central_config)
    site.guard.start(WEIR, "responder", "--enforce", "--config", gateway_config)
    sensor.wait_for_port(5557)

    now = time.time()
    fresh = incident(src_ip=ATTACKER, source_proven=True, time=now, first_seen=now, last_seen=now)
    own = msgspec.structs.replace(fresh, key="own", src_ip="10.0.9.2")
    with sensor.entered():
        deliver(load_settings(central_config), [Finding(own, "run"), Finding(fresh, "run")])
    wait_until(lambda: ATTACKER in ruleset(site.guard), "the block")
    assert "10.0.9.2" not in ruleset(site.guard)
    assert not connects(site.attacker, site.server) and gets_through(site.client, site.server)

    for words in (["add", CLIENT], ["remove", ATTACKER]):
        assert run(["blocks", *words, "--config", str(central_config)]) == 0, capsys.readouterr()
    assert gets_through(site.attacker, site.server) and not connects(site.client, site.server)
    assert not (tmp_path / "gateway/alerts.db").exists()
