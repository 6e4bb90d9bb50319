"""Marks, from packets to packets."""

import numpy as np
import pytest
from msgspec.structs import replace

from config.settings import load_settings
from detector.models import load_model
from detector.site.bench import ask_experts
from detector.site.model import SiteModel
from detector.stage import Detector
from sensor.record import COLUMN
from tests.detector.site.traffic import failed_logins, office, port_checks, port_tour
from tests.sensor.dialogues import CLIENT, in_order


def test_a_stale_password_stays_silent_for_longer_than_was_marked(pupil):
    comparison = pupil.retrain(false=pupil.alerts(failed_logins(24, gap=300)))
    assert comparison.is_better and not comparison.unlearned
    assert pupil.kinds(failed_logins(600, gap=300)) == []


@pytest.mark.parametrize(
    "attack", [failed_logins(60, gap=1), failed_logins(24, gap=300, port=2121)], ids=["faster", "port"]
)
def test_the_same_host_is_found_when_it_really_guesses(pupil, attack):
    pupil.retrain(false=pupil.alerts(failed_logins(24, gap=300)))
    assert pupil.kinds(attack) == ["password-guessing"]


def test_a_lesson_that_would_hide_known_attacks_holds_for_its_own_hosts_and_size(pupil):
    comparison = pupil.retrain(false=pupil.alerts(port_checks(40, rounds=3)))
    (known,) = (line for line in comparison.lines if line.name == "Known attacks")
    assert known.new == known.old > 0.9 * known.cases
    assert pupil.kinds(port_checks(40, rounds=30)) == []
    for attack in (port_checks(200), port_checks(40, client="10.3.3.3"), port_checks(40, server="10.3.3.3")):
        assert pupil.kinds(attack) == ["port-scan"]


def test_a_lesson_that_no_known_attack_is_within_holds_for_every_host(pupil):
    dead = COLUMN["dead_ports_1d"]
    pupil.known = [each for each in pupil.known if each.label == "port-scan" and each.X[:, dead].max() > 500]
    pupil.retrain(false=pupil.alerts(port_checks(40)))
    assert pupil.kinds(port_checks(40, client="10.3.3.3")) == []
    assert pupil.kinds(port_checks(200, client="10.3.3.3")) == ["port-scan"]


def test_a_true_mark_overrules_false_ones_and_takes_their_lesson_back(pupil):
    harmless, attack = pupil.alerts(port_checks(40)), pupil.alerts(port_checks(50))
    assert pupil.retrain(false=harmless).is_better
    comparison = pupil.retrain(false=harmless * 5, true=attack)
    assert comparison.is_better and "too like alert 6" in comparison.unlearned[1]
    assert pupil.kinds(port_checks(50)) == ["port-scan"]


def test_a_true_mark_of_another_host_only_keeps_a_lesson_to_its_own(pupil):
    attack = port_checks(40, client="10.3.3.3")
    comparison = pupil.retrain(false=pupil.alerts(port_checks(40)), true=pupil.alerts(attack))
    assert comparison.is_better and not comparison.unlearned
    assert (pupil.kinds(port_checks(40)), pupil.kinds(attack)) == ([], ["port-scan"])


def test_an_open_incident_goes_on_when_a_site_comes_or_goes(pupil):
    pupil.study(office())
    settings, taught = load_settings(), SiteModel.over(pupil.base, pupil.version)
    records = pupil.records(in_order(port_checks(40, rounds=4), port_tour(start=700)))
    rounds = (records["time"] - records["time"][0]) // (550 * 10**9)
    detector, reports = Detector(pupil.base, settings), []
    for turn, model in enumerate((taught, pupil.base, load_model("nsl-kdd"))):
        reports += detector.process(records[rounds == turn], 0)
        detector.reconfigure(model, settings)
    reports += detector.finish()
    closed = [(each.kind, each.connections > 100) for each in reports if each.state == "closed"]
    assert closed == [("anomaly", False), ("port-scan", True)]


def test_a_lesson_ends_its_incident_so_that_a_real_attack_is_a_new_one(pupil):
    detector = Detector(SiteModel.over(pupil.base, pupil.version), load_settings())
    records = pupil.records(in_order(port_checks(40), port_checks(1000, start=300)))
    is_chore = records["time"] - records["time"][0] < 200 * 10**9
    chore = detector.process(records[is_chore], 0)[0]
    pupil.retrain(false=pupil.alerts(port_checks(40)))
    detector.reconfigure(SiteModel.over(pupil.base, pupil.version), load_settings())
    reports = detector.process(records[~is_chore], 0) + detector.finish()
    assert [each.key == chore.key for each in reports if each.state == "closed"] == [True, False]


def test_lessons_outlive_their_marks_and_learning_twice_gains_nothing(pupil):
    marked = pupil.alerts(port_checks(40))
    pupil.retrain(false=marked)
    assert not pupil.retrain(false=marked).is_better
    pupil.retrain(false=pupil.alerts(failed_logins(24, gap=300)))
    assert pupil.kinds(in_order(port_checks(40), failed_logins(24, gap=300))) == []


def test_an_anomaly_marked_true_is_raised_even_if_a_new_baseline_holds_it(pupil):
    pupil.study(office())
    (anomaly,) = pupil.alerts(port_tour(300))
    pupil.study(in_order(office(), port_tour(300)))
    assert pupil.kinds(port_tour(300)) == []
    assert pupil.retrain(true=[anomaly]).is_better
    assert pupil.kinds(in_order(office(), port_tour(300))) == ["anomaly"]


def test_an_anomaly_marked_false_is_excused_for_that_host_alone(pupil):
    pupil.study(office())
    assert pupil.retrain(false=pupil.alerts(port_tour())).is_better
    assert pupil.kinds(port_tour()) == []
    assert pupil.kinds(port_tour(client=CLIENT)) == pupil.kinds(port_tour(400)) == ["anomaly"]


def test_what_was_marked_false_does_not_come_back_as_an_anomaly(pupil):
    pupil.retrain(false=pupil.alerts(port_checks(100)))
    pupil.study(office())
    assert pupil.kinds(port_checks(100, rounds=3)) == []


def test_incidents_with_nothing_to_learn_from_are_passed_over(pupil):
    (incident,) = pupil.alerts(port_checks(40))
    odd = [replace(incident, examples=[]), replace(incident, kind="new"), replace(incident, src_ip=None, dest_ip=None)]
    comparison = pupil.retrain(false=odd)
    assert not comparison.is_better and comparison.unlearned == {3: "it is too like known attacks"}


def test_the_bench_hears_the_same_from_the_experts_as_the_detector(pupil):
    model, X = SiteModel.over(pupil.base, pupil.version), np.concatenate([each.X for each in pupil.known])
    assert ask_experts(model, X) == pytest.approx(model.probabilities(X), abs=1e-4)
