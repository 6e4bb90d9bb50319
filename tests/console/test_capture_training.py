"""`weir train` and `weir evaluate` on a user's own labelled captures."""

import json

from tests.console.running import events, weir
from tests.sensor.dialogues import CLIENT, SERVER, Talk, in_order, write


def visits():
    talks = (Talk(n / 4, f"10.0.0.{1 + n % 40}", sport=30000 + n) for n in range(200))
    return in_order(*(talk.open().client("PA", b"x" * 90).server("PA", b"y" * 900).close().packets for talk in talks))


def scan(ports, client=CLIENT):
    return in_order(*(Talk(port / 20, client, dport=1000 + port).client("S").server("RA").packets for port in ports))


def manifest(folder, **captures):
    folder.mkdir()
    rows = ["file,class,attacker_ips,victim_ips"]
    for name, (attack_class, packets) in captures.items():
        rows.append(f"{write(folder / f'{name}.pcap', packets).name},{attack_class},{CLIENT},{SERVER}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def test_a_model_of_ones_own_captures_is_scored_from_capture_to_alert(tmp_path):
    training = manifest(tmp_path / "old", web=("normal", visits()), scan=("probe", in_order(visits(), scan(range(60)))))
    weir("train", training, "--learner", "modern", "-o", model := tmp_path / "own.weir")
    unseen = manifest(
        tmp_path / "new",
        web=("normal", visits()[:500]),
        scan=("probe", scan(range(400))),
        by_another=("probe", scan(range(400), "203.0.113.9")),
    )
    scores = json.loads(weir("evaluate", model, unseen, "--json").stdout)["captures"]
    assert scores["normal"]["with_alerts"] == 0
    assert (scores["probe"]["with_alerts"], scores["probe"]["found"]) == (2, 1)
    (alert,) = events(weir("replay", tmp_path / "new/scan.pcap", "--model", model, "--json").stdout)
    assert (alert["src_ip"], alert["weir"]["class"]) == (CLIENT, "probe")
