"""The shipped units, installed from a wheel, under real systemd on a lab's router."""

import json
import re
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from config.errors import WeirError
from console.commands.install import check_reachable
from tests.lab.network import Network, wait_until
from tests.responder.site import Site, build_site, connects, gets_through, require_lab, ruleset
from tests.systemd.container import Container, booted

CAPABILITIES = {"sensor": 1 << 13, "detector": 0, "storage": 0, "responder": 1 << 12, "web": 0}
"""CAP_NET_RAW and CAP_NET_ADMIN."""
UNITS = [f"weir-{stage}.service" for stage in CAPABILITIES]
CONFIG = "/etc/weir/weir.toml"


class Installation(NamedTuple):
    site: Site
    box: Container

    def pids(self):
        return [self.box.show(unit, "MainPID") for unit in UNITS]

    def status(self):
        return json.loads(self.box.run("weir status --json", check=False).stdout)

    def wait_for_health(self):
        wait_until(lambda: self.status()["healthy"], "the service to be healthy")


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    require_lab("debootstrap", "systemd-nspawn", "nsenter", "nmap")
    folder = tmp_path_factory.mktemp("systemd")
    with Network() as network:
        site = build_site(network)
        with booted(site.guard, folder) as box:
            box.install_wheel(folder)
            box.run("umask 077; weir install -i eth0; systemctl enable --now weir.target")
            box.run(f"for unit in {' '.join(UNITS)}; do systemctl is-active $unit; done")
            yield Installation(site, box)


@pytest.mark.parametrize("stage", CAPABILITIES)
def test_each_stage_is_confined(installation, stage):
    box, unit = installation.box, f"weir-{stage}.service"
    status = dict(re.findall(r"(\w+):\t(\S+)", box.run(f"cat /proc/{box.show(unit, 'MainPID')}/status").stdout))
    assert status["Uid"] != "0"
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == CAPABILITIES[stage]
    verdict = box.run(f"systemd-analyze security {unit}").stdout.splitlines()[-1]
    print(verdict)
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 2.5
    assert box.run(f"systemd-analyze verify {unit}").stdout == ""


def test_a_reload_turns_enforcement_on_and_a_scan_is_then_blocked(installation):
    site, box = installation
    pids = installation.pids()
    box.run(f"sed -i 's/^# enforce = false/enforce = true/' {CONFIG}; systemctl reload weir.target")
    wait_until(lambda: "Enforcing blocks" in box.journal(), "the responder to reload")
    site.attacker.host.start("nmap", "-n", "-Pn", "--host-timeout", "10s", site.server.ip[4])
    wait_until(lambda: site.attacker.ip[4] in ruleset(site.guard), "the block")
    assert not connects(site.attacker, site.server)
    assert gets_through(site.client, site.server)
    wait_until(lambda: '"action":"blocked"' in box.run("weir alerts list --json").stdout, "the alert to say so")
    assert installation.pids() == pids


def test_a_bad_reload_fails_and_changes_nothing(installation):
    box, pids = installation.box, installation.pids()
    box.run(f"cp {CONFIG} /root/good; echo 'nonsense = 1' >> {CONFIG}")
    try:
        for unit in ("weir-detector", "weir-responder"):
            assert box.run(f"systemctl reload {unit}", check=False).returncode != 0
    finally:
        box.run(f"cat /root/good > {CONFIG}")
    assert "nonsense" in box.journal()
    assert installation.pids() == pids
    installation.wait_for_health()


def test_operators_need_the_group_and_no_more(installation):
    box = installation.box
    box.run("useradd -m -G weir operator1; useradd -m stranger")
    link = box.run("runuser -u operator1 -- weir web --link").stdout.strip()
    opener = "u.build_opener(u.HTTPCookieProcessor())"
    assert "Weir" in box.run(f"python3 -c 'import urllib.request as u; print({opener}.open(\"{link}\").read())'").stdout
    assert "blocked" in box.run("runuser -u operator1 -- weir blocks add 10.0.1.99 2>&1", check=False).stdout
    box.run("runuser -u operator1 -- weir status")
    assert box.run("runuser -u stranger -- ls /var/lib/weir", check=False).returncode != 0
    box.run("weir keys /etc/weir/keys; runuser -u weir-storage -- test -r /etc/weir/keys/host.key_secret")


def test_the_sandboxed_console_retrains_and_the_detector_follows(installation):
    box = installation.box
    box.run("useradd -m -G weir operator2")

    def weir(words):
        return box.run(f"runuser -u operator2 -- weir {words}").stdout

    def await_model(name):
        wait_until(lambda: installation.status()["sensors"][0]["model"] == name, f"the model {name}")

    installation.site.client.host.run("nmap", "-n", "-Pn", "--host-timeout", "10s", installation.site.server.ip[4])
    wait_until(lambda: weir(f"alerts list --json {installation.site.client.ip[4]}"), "an alert")
    weir(f"alerts mark {json.loads(weir('alerts list --json').splitlines()[0])['weir']['id']} false")
    token = box.run("cat /var/lib/weir/web.token").stdout.strip()
    request = f'u.Request("http://127.0.0.1:8642/api/learning/retrain", b"", {{"Authorization": "Bearer {token}"}})'
    assert (
        "promoted as" in box.run(f"python3 -c 'import urllib.request as u; print(u.urlopen({request}).read())'").stdout
    )
    await_model("modern+site1")
    weir("site rollback")
    await_model("modern")


def test_installing_again_keeps_the_configuration(installation):
    box = installation.box
    before = box.run(f"cat {CONFIG}").stdout
    assert 'interfaces = ["eth0"]' in before and "## " in before
    assert "changes no existing configuration" in box.run("weir install -i eth7").stdout
    assert box.run(f"cat {CONFIG}").stdout == before


def test_the_watchdog_replaces_stages_that_hang_and_leaves_the_rest(installation):
    box, stages = installation.box, UNITS[:4]
    box.run(f"""
        for unit in {" ".join(stages)}; do
            mkdir -p /run/systemd/system/$unit.d
            printf '[Service]\\nWatchdogSec=4\\nTimeoutAbortSec=1\\n' > /run/systemd/system/$unit.d/quick.conf
        done
        systemctl daemon-reload; systemctl restart weir.target
    """)
    pids = installation.pids()
    time.sleep(5)
    assert installation.pids() == pids
    box.run(f"kill -STOP {' '.join(pids[:4])}")
    wait_until(lambda: not {"0", *pids[:4]} & set(installation.pids()), "new processes", 60)
    wait_until(lambda: all(box.show(unit, "ActiveState") == "active" for unit in stages), "them to be ready", 60)
    assert installation.pids()[4] == pids[4]
    installation.wait_for_health()
    box.run("rm -r /run/systemd/system/weir-*.d; systemctl daemon-reload")


def test_the_target_stops_cleanly(installation):
    box = installation.box
    box.run(f"systemctl stop weir.target {' '.join(UNITS)}")
    assert [(box.show(unit, "Result"), box.show(unit, "ActiveState")) for unit in UNITS] == [
        ("success", "inactive")
    ] * 5


@pytest.mark.parametrize("path", ["/root/weir/bin/weir", "/home/me/.venv/bin/weir", "/opt/my weir/bin/weir"])
def test_it_refuses_a_program_that_the_units_could_not_start(path):
    with pytest.raises(WeirError, match="/opt/weir"):
        check_reachable(Path(path))
