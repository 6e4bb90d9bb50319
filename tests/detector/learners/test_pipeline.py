from dataclasses import replace

import numpy as np
import pytest

from config.errors import WeirError
from detector.learners import PUBLISHED, SAMPLERS
from detector.learners.pipeline import Recipe, load_learner, prepare, train
from detector.learners.sampling import resample
from detector.learners.selection import information_gain, layers
from sensor.jit import zeros
from sensor.record import COLUMN, FEATURES, RECORD, feature_matrix
from tests.detector.made_up import MARKS, made_up, model_of

FRESH = made_up(400, seed=1)
NAMING = [name for name in PUBLISHED if name != "kmeans"]


def verdicts(model, X):
    return np.array(model.labels)[model.probabilities(X).argmax(axis=1)]


@pytest.mark.parametrize("learner", NAMING)
def test_a_learner_names_kinds_in_the_sensors_records(learner):
    X = feature_matrix(zeros(len(FRESH), RECORD))
    X[:] = FRESH.X
    least = 0.9 if learner == "kmeans-fpgrowth" else 0.95  # broad normal rules can outvote a small class's rule
    assert np.mean(verdicts(model_of(learner), X) == FRESH.labels) > least


@pytest.mark.parametrize("learner", PUBLISHED)
@pytest.mark.parametrize("kind", MARKS)
def test_the_weightiest_reason_is_the_mark_of_the_attack(learner, kind):
    model = model_of(learner)
    label = model.labels.index(kind if kind in model.labels else "anomaly")
    reasons = [FEATURES[model.explain(row, label)[0]].name for row in FRESH.X[FRESH.labels == kind][:5]]
    assert reasons.count(MARKS[kind]) >= (1 if (learner, kind) == ("kmeans", "sweep") else 4)


@pytest.mark.parametrize("learner", NAMING)
def test_two_labels_and_a_label_with_one_row(learner):
    data = made_up(200, labels=("normal", "syn-flood"))
    data = replace(
        data, labels=np.where(data.labels == "normal", "normal", "anomaly"), groups=np.full(len(data), "all")
    )
    model = train(data, Recipe(learner, "gain:3"))
    assert model.labels == ("normal", "anomaly")
    assert np.mean(verdicts(model, data.X) == data.labels) > 0.95
    data.labels[0] = "u2r"
    assert train(data, Recipe(learner, "gain:3", "smote")).labels == ("normal", "u2r", "anomaly")


def alike_rows(labels):
    """Rows that no feature tells apart, so that a model can only learn the priors."""
    data = made_up(len(labels), labels=("normal",))
    X = np.zeros_like(data.X)
    X[:, 0] = np.arange(len(X)) % 2
    return replace(data, X=X, features=("duration",), labels=np.array(labels), groups=np.full(len(X), "all"))


@pytest.mark.parametrize("learner", sorted(set(NAMING) - {"knn", "kmeans-fpgrowth", "adaboost"}))
def test_weights_count(learner):
    data = alike_rows(["normal"] * 150 + ["dos"] * 150)
    scorer = load_learner(learner)(replace(prepare(data, Recipe(learner)), weights=np.repeat([0.2, 1.8], 150)))
    assert 1 - scorer.probabilities(data.X[:2])[:, 0].mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("sample", SAMPLERS)
@pytest.mark.parametrize("learner", ["cs-mc4", "cs-crt", "svm", "stacking"])
def test_resampling_leaves_the_priors_as_they_were(learner, sample):
    data = alike_rows(["normal"] * 540 + ["dos"] * 60)
    assert train(data, Recipe(learner, sample=sample)).probabilities(data.X)[:, 1].mean() == pytest.approx(
        0.1, abs=0.03
    )


def test_resampling_evens_the_labels_and_makes_up_no_category():
    training = prepare(made_up(), Recipe("tree"))
    sizes = np.bincount(training.y)
    assert np.bincount(resample(replace(training, sampler="under")).y).max() == np.median(sizes)
    for sampler in ("over", "smote"):
        sampled = resample(replace(training, sampler=sampler))
        assert np.bincount(sampled.y).min() == sizes.max() // 5 > sizes.min()
        assert set(sampled.X[:, COLUMN["service"]]) == set(training.X[:, COLUMN["service"]])
    assert len(np.unique(sampled.X, axis=0)) > len(np.unique(training.X, axis=0))


def test_groups_are_held_out_whole_and_thinning_keeps_the_priors():
    training = prepare(made_up(), Recipe("tree"))
    folds = training.group_folds(3)
    assert all(len(set(folds[training.groups == group])) == 1 for group in training.groups)
    assert all(set(training.y[folds == fold]) == set(training.y) for fold in range(3))
    thin = training.thinned(100)
    assert len(thin.y) <= 100
    np.testing.assert_allclose(thin.totals / thin.totals.sum(), training.totals / training.totals.sum())


@pytest.mark.parametrize("select", ["gain:4", "gain:0.3", "bi-layer"])
def test_selection_keeps_the_features_that_matter(select):
    assert set(train(made_up(), Recipe("cs-mc4", select)).features) == set(MARKS.values())


def test_gain_is_in_bits_and_layers_follow_the_curve():
    X, y = np.array([[0, 0, 7], [0, 1, 7], [1, 0, 7], [1, 1, 7]]), np.array([0, 0, 1, 1])
    assert information_gain(X, y) == pytest.approx([1, 0, 0])
    assert [kept.tolist() for kept in layers(np.array([0.5, 0.7, 0.6, 0.6, 0.9, 0.8]))] == [[0, 1, 2, 3, 4], [0, 1, 4]]


def test_a_baseline_from_normal_rows_alone_is_calibrated():
    model = train(made_up(6000, labels=("normal",)), Recipe("kmeans"))
    unusual = model.probabilities(made_up(6000, seed=1, labels=("normal",)).X)[:, 1]
    assert np.mean(unusual > 0.5) == pytest.approx(0.01, abs=0.006)
    assert np.mean(unusual > 1 / 11) == pytest.approx(0.1, abs=0.03)
    assert model.probabilities(FRESH.X[FRESH.labels == "syn-flood"])[:, 1].min() > 0.99


def test_a_baseline_of_identical_rows_finds_only_other_rows_unusual():
    data = made_up(30, labels=("normal",))
    model = train(data.take(np.zeros(30, int)), Recipe("kmeans"))
    assert verdicts(model, np.array([data.X[0], FRESH.X[FRESH.labels == "syn-flood"][0]])).tolist() == [
        "normal",
        "anomaly",
    ]


def test_the_hybrid_finds_an_attack_that_its_misuse_model_has_never_seen():
    data = made_up(labels=("normal", "port-scan", "sweep", "syn-flood"))
    data = replace(data, groups=np.where(data.labels == "normal", data.groups, data.labels))
    new = FRESH.X[FRESH.labels == "password-guessing"]
    assert set(verdicts(train(data, Recipe("boosting")), new)) == {"normal"}
    assert set(verdicts(train(data, Recipe("hybrid")), new)) == {"anomaly"}


@pytest.mark.parametrize(
    ("data", "recipe", "message"),
    [
        (made_up(labels=("normal",)), Recipe("forest"), "no attacks"),
        (FRESH.take(FRESH.labels != "normal"), Recipe("kmeans"), "normal rows"),
        (FRESH, Recipe("tree", "gain:42"), "the data has 41"),
        (FRESH, Recipe("tree", "gain:9.0"), "no feature has"),
    ],
)
def test_what_cannot_be_learned_is_refused(data, recipe, message):
    with pytest.raises(WeirError, match=message):
        train(data, recipe)
