"""From packets to firewall, with the default model. benchmarks/latency.py times the same trials."""

import subprocess

import pytest
from msgspec.structs import replace
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

from config.detector import DetectorSettings
from config.responder import ResponderSettings
from console.main import run
from responder.alert import Alert
from responder.policy import Policy, Sentence
from storage.alerts import get_alert
from storage.blocks import list_blocks
from tests.console.running import WEIR
from tests.lab.network import Network, wait_until
from tests.responder.site import build_site, connects, gets_through, require_lab, ruleset, stop
from tests.responder.span import ATTACKS, Span


@pytest.fixture(scope="module")
def span(tmp_path_factory):
    require_lab("tc", "nmap", "hping3")
    with Network() as network:
        yield Span(network, tmp_path_factory.mktemp("span"))


@pytest.mark.parametrize(("attack", "attack_class"), [("nmap scan", "probe"), ("SYN flood", "dos")])
def test_an_attack_on_the_span_is_published_and_stopped_at_the_gateway(span, attack, attack_class):
    trial = span.attack(attack)
    assert (trial.alert["weir"]["class"], trial.alert["dest_ip"]) == (attack_class, trial.victim.ip[4])
    assert not connects(trial.attacker, trial.victim)
    assert gets_through(span.site.client, trial.victim)
    alert_id = trial.alert["weir"]["id"]
    wait_until(lambda: get_alert(span.database, alert_id).blocked, "the stored alert to say so")
    assert list_blocks(span.database, alert=alert_id, outcome="blocked")[0].victim == trial.victim.ip[4]
    assert gets_through(trial.attacker, span.site.server), "no handshake proved its address"


def test_one_command_guards_the_host_that_it_runs_on(network):
    require_lab("nmap")
    site = build_site(network, "local")
    weir = site.server.host.start(WEIR, "run", "-i", "eth0", "--enforce", stderr=subprocess.PIPE, text=True)
    assert any("Capturing" in line for line in weir.stderr)
    site.attacker.host.start(*ATTACKS["nmap scan"], site.server.ip[4])
    wait_until(lambda: site.attacker.ip[4] in ruleset(site.guard), "the block")
    assert not connects(site.attacker, site.server)
    assert gets_through(site.client, site.server)
    assert stop(weir) == 0


@pytest.mark.parametrize("flags", ["SA", "R", "RA"])
@pytest.mark.parametrize("model", [DetectorSettings().model, "nsl-kdd"])
def test_backscatter_never_blocks_its_sender(tmp_path, capsys, flags, model):
    """A server that is flooded in our name answers on all our ports. A model may call that an attack."""
    capture, packets = str(tmp_path / "backscatter.pcap"), []
    carrier = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(src="203.0.113.80", dst="10.0.0.1")
    for number in range(300):
        packets.append(carrier / TCP(sport=443, dport=1024 + number * 37, flags=flags, seq=number * 7919, ack=number))
        packets[-1].time = 1_800_000_000 + number / 500
    wrpcap(capture, packets)
    assert run(["replay", capture, "--json", "--model", model]) == 0
    for line in capsys.readouterr().out.splitlines():
        as_if_live = replace(Alert.decode(line.encode()), replayed=False)
        assert not isinstance(Policy(ResponderSettings()).decide(as_if_live, as_if_live.last_seen), Sentence)
