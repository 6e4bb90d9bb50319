"""Anomalies, from packets to packets."""

from dataclasses import replace

import pytest

from tests.detector.site.traffic import office, port_checks, port_tour
from tests.sensor.dialogues import SERVER, in_order, tcp


def syn_flood(count=5000):
    return [tcp(100 + number / 1000, "S", f"10.{number >> 8}.{number & 255}.9") for number in range(count)]


def test_what_no_expert_knows_is_an_anomaly_once_there_is_a_baseline(pupil):
    traffic = in_order(office(), port_tour(start=100))
    assert pupil.alerts(traffic) == []
    pupil.study(office())
    (anomaly,) = pupil.alerts(traffic)
    assert (anomaly.attack_class, anomaly.severity, anomaly.src_ip) == ("anomaly", 4, "10.1.0.200")
    assert (anomaly.reasons[0].feature, anomaly.reasons[0].ordinary) == ("ports_1m", "up to 1")


def test_what_the_baseline_held_is_ordinary_and_so_is_a_longer_day(pupil):
    pupil.study(in_order(office(), port_tour()))
    assert pupil.alerts(in_order(office(5000, 86400), port_tour(120))) == []


def test_an_unknown_flood_is_one_anomaly_that_blames_no_client(pupil):
    scorer = pupil.base.scorer
    others = tuple(expert for expert in scorer.experts if "flood" not in pupil.base.labels[expert.label])
    pupil.base = replace(pupil.base, scorer=replace(scorer, experts=others))
    pupil.study(office())
    found = pupil.alerts(in_order(office(), syn_flood()))
    assert [(each.kind, each.src_ip, each.dest_ip) for each in found] == [("target-anomaly", None, SERVER)]


def test_a_named_attack_is_no_anomaly_as_well(pupil):
    pupil.study(office())
    assert pupil.kinds(in_order(office(3000), syn_flood(), port_checks(1000, start=300))) == ["port-scan", "syn-flood"]


def test_known_attacks_do_not_become_ordinary(pupil):
    pupil.study(in_order(office(3000), syn_flood(), port_checks(1000, start=300)))
    assert pupil.baseline.seconds == pytest.approx(600, abs=10)
    assert max(pupil.baseline.peaks[name] for name in ("ports_1m", "target_attempts_10s")) < 100


def test_the_budget_is_for_a_day(pupil):
    pupil.study(office())
    starts = [*range(0, 5000, 1000), 90_000]
    tours = in_order(*(port_tour(client=f"10.2.0.{number}", start=at) for number, at in enumerate(starts)))
    assert sorted(each.src_ip for each in pupil.alerts(tours, anomaly_budget=2)) == ["10.2.0.0", "10.2.0.1", "10.2.0.5"]
