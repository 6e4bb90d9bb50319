from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from config.costs import CLASSES, KDD_COSTS
from config.errors import WeirError
from detector.evaluation.metrics import evaluate
from detector.kinds import class_of
from detector.models.verdicts import least_cost, likeliest
from tests.detector.made_up import made_up, model_of


@pytest.fixture
def data():
    """Some labels are wrong, so that every kind of mistake occurs."""
    data = made_up(seed=2)
    data.labels[:150] = np.random.default_rng(0).choice(["normal", "sweep", "dos", "root-shell", "r2l"], 150)
    return data


def test_the_verdict_is_the_class_of_least_expected_cost():
    labels = ("normal", "port-scan", "sweep", "password-guessing", "anomaly")
    probabilities = np.array([[0.6, 0, 0, 0.4, 0], [0.4, 0.3, 0.3, 0, 0], [0.3, 0, 0, 0, 0.7], [0.9, 0, 0, 0, 0.1]])
    assert least_cost(probabilities[1:], labels, KDD_COSTS).tolist() == [1, 1, 0]
    assert least_cost(probabilities[:1], labels, KDD_COSTS)[0] == CLASSES.index("r2l")
    assert likeliest(probabilities, labels).tolist() == [0, 1, 1, 0]


def test_scores_agree_with_scikit_learn(data):
    model = model_of("forest")
    truth = np.array([CLASSES.index(class_of(label)) for label in data.labels])
    probabilities = model.probabilities(data.X)
    verdicts, scores = least_cost(probabilities, model.labels, KDD_COSTS), evaluate(model, data).least_cost
    assert scores.confusion == metrics.confusion_matrix(truth, verdicts).tolist()
    assert scores.cost == pytest.approx(np.array(KDD_COSTS)[truth, verdicts].mean())
    assert scores.accuracy == pytest.approx(1 - scores.error_rate) == metrics.accuracy_score(truth, verdicts)
    assert scores.false_positive_rate == pytest.approx(np.mean(verdicts[truth == 0] > 0))
    ours = [[one.precision or 0, one.recall, one.f_measure, one.rows] for one in scores.per_class.values()]
    np.testing.assert_allclose(
        np.transpose(ours), metrics.precision_recall_fscore_support(truth, verdicts, zero_division=0)
    )
    assert scores.attack.f_measure == pytest.approx(metrics.f1_score(truth > 0, verdicts > 0))
    assert scores.per_class["normal"].auc == pytest.approx(metrics.roc_auc_score(truth == 0, probabilities[:, 0]))


def test_the_trade_off_runs_from_silence_through_the_verdicts(data):
    evaluation = evaluate(model_of("cs-mc4"), data)
    silence = np.mean([KDD_COSTS[CLASSES.index(class_of(label))][0] for label in data.labels])
    assert evaluation.trade_off[0] == pytest.approx((0, silence))
    assert evaluation.trade_off[-1][0] == 1
    assert (
        pytest.approx((evaluation.least_cost.false_positive_rate, evaluation.least_cost.cost)) in evaluation.trade_off
    )


def test_another_matrix_needs_no_retraining(data):
    wary = (*KDD_COSTS[:4], (1e6, 1e6, 1e6, 1e6, 0))
    usual, changed = (evaluate(model_of("cs-mc4"), data, matrix) for matrix in (KDD_COSTS, wary))
    assert changed.least_cost.per_class["r2l"].recall == 1 > usual.least_cost.per_class["r2l"].recall
    assert changed.cost_blind.confusion == usual.cost_blind.confusion


def test_attacks_of_unknown_class_are_judged_as_attack_or_normal(data):
    vague = replace(data, labels=np.where(data.labels == "normal", "normal", "anomaly"))
    evaluation = evaluate(model_of("tree"), vague)
    assert evaluation.unclassed == np.sum(data.labels != "normal")
    assert evaluation.least_cost.accuracy == evaluate(model_of("tree"), data).least_cost.attack.accuracy


def test_data_without_the_models_features_is_refused(data):
    with pytest.raises(WeirError, match=r"made for other features.* duration"):
        evaluate(model_of("tree"), replace(data, features=data.features[1:]))
