from itertools import combinations

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from detector.learners.anomaly import KMeansDetector
from detector.learners.cluster_rules import ClusterRuleClassifier
from detector.learners.cost_trees import CSCRT, CSMC4
from detector.learners.cost_trees.growth import Grower
from detector.learners.cost_trees.pruning import _collapse_prices
from detector.learners.dense import _pairwise_weights, learn_knn
from detector.learners.ensembles import Ranked, learn_adaboost, plain_tree
from detector.learners.pipeline import Recipe, prepare
from detector.learners.selection import BiLayerSelector
from tests.detector.made_up import made_up

REPETITION = "check_sample_weight_equivalence_on_dense_data"
HOLDS_OUT = {REPETITION: "a repeated row can fall on both sides of the held-out split, and a weighted one cannot"}


@pytest.mark.parametrize(
    ("estimator", "exempt"),
    [
        (CSMC4(), {}),
        (CSCRT(), HOLDS_OUT),
        (BiLayerSelector(), HOLDS_OUT),
        (KMeansDetector(), {}),
        (ClusterRuleClassifier(n_features=3), {REPETITION: "the method drops repeated rows"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learns_checks(estimator, exempt):
    check_estimator(estimator, expected_failed_checks=exempt, on_skip=None)


def noisy(rows=400, labels=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4)).astype("f4")
    return X, np.digitize(X[:, 0] + X[:, 1] ** 2 + random.normal(size=rows), np.linspace(0, 2, labels - 1))


def test_costs_decide_the_verdict_and_what_is_pruned():
    X, y = np.repeat([[0], [1]], 100, axis=0), np.r_[np.zeros(170), np.ones(30)]
    blind, sensitive = CSMC4().fit(X, y), CSMC4(costs=[[0, 1], [4, 0]], m=10).fit(X, y)
    assert len(blind.tree_.values) == 1
    assert sensitive.predict([[0], [1]]).tolist() == [0, 1]
    assert sensitive.predict_proba([[1]])[0, 1] == pytest.approx((30 + 10 * 0.15) / 110)


def test_mc4_branches_on_each_category_and_is_unsure_of_a_new_one():
    X = np.repeat([[0], [1], [2]], 20, axis=0)
    tree = CSMC4(categories=[5]).fit(X, X[:, 0])
    assert len(tree.tree_.feature) == 1
    assert tree.predict([[0], [1], [2]]).tolist() == [0, 1, 2]
    assert tree.predict_proba([[4]])[0] == pytest.approx([1 / 3] * 3)


def test_mc4_prefers_the_gain_ratio_to_the_gain():
    y = np.repeat([0, 1], 100)
    many_ways, nearly_right, weak = np.arange(200) // 10, np.roll(y, 2), np.roll(y, 40)
    tree = CSMC4(categories=[20, 2, 2]).fit(np.column_stack([many_ways, nearly_right, weak]), y)
    assert tree.tree_.feature[0] == 1


@pytest.mark.parametrize("seed", range(5))
def test_crt_finds_the_best_subset_of_categories(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 6, (300, 1))
    y = (random.random(300) < random.random(6)[X[:, 0]]).astype(int)

    def gini(side):
        return sum(len(part) * part.var() for part in (y[side], y[~side]))

    best = min(gini(np.isin(X[:, 0], subset)) for size in (1, 2, 3) for subset in combinations(range(6), size))
    root = Grower(X, y, np.ones(300), 2, np.array([6]), True, 1).grow()[0]
    assert gini(root.branches[X[:, 0]] == 1) == pytest.approx(best)


def test_crt_grows_and_prunes_as_scikit_learns_cart_does():
    X, y = noisy()
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    nodes = Grower(X, y, weights, 3, np.zeros(4), True, 15).grow()
    impurities = np.array([node.support - (node.value**2).sum() / node.support for node in nodes])
    cart = DecisionTreeClassifier(min_weight_fraction_leaf=15 / weights.sum())
    theirs = cart.cost_complexity_pruning_path(X, y, weights).ccp_alphas * weights.sum()
    assert np.unique(_collapse_prices(nodes, impurities)[0]) == pytest.approx(np.unique(theirs.round(9)), abs=1e-6)


def test_more_standard_errors_give_a_smaller_tree():
    sizes = [len(CSCRT(standard_errors=errors).fit(*noisy(2000)).tree_.values) for errors in (0, 3, 1000)]
    assert sizes[0] > sizes[1] > sizes[2] == 1


@pytest.fixture(params=[("normal", "sweep"), ("normal", "sweep", "port-scan", "syn-flood")], ids=len)
def training(request):
    """With a third of the labels shuffled, so that probabilities are not all 0 or 1."""
    data = made_up(300, labels=request.param)
    data.labels[:100] = data.labels[100:200]
    return prepare(data, Recipe(""))


@pytest.mark.parametrize("intervals", [0, 20])
def test_compiled_trees_give_scikit_learns_probabilities(training, intervals):
    ranked, X = Ranked(training, intervals), made_up(seed=1).X
    forest, boosting = ranked.fit(RandomForestClassifier(5)), ranked.fit(HistGradientBoostingClassifier(max_iter=10))
    for ours, theirs in ((ranked.averaged(forest), forest), (ranked.boosted(boosting), boosting)):
        np.testing.assert_allclose(ours.probabilities(X), theirs.predict_proba(ranked.table(X)), atol=1e-5)


def test_adaboost_gives_scikit_learns_verdicts(training):
    ranked, X = Ranked(training), made_up(seed=1).X
    adaboost = ranked.fit(AdaBoostClassifier(plain_tree(max_depth=6, max_features=0.33), n_estimators=30))
    assert (learn_adaboost(training).probabilities(X).argmax(axis=1) == adaboost.predict(ranked.table(X))).all()


def test_neighbours_are_scikit_learns(training):
    training.weights[:] = 1
    ours, X = learn_knn(training), made_up(seed=1).X
    theirs = KNeighborsClassifier().fit(ours.points, training.y).predict_proba(ours.encoder.encode(X))
    assert np.isclose(ours.probabilities(X), theirs).all(axis=1).mean() > 0.99


@pytest.mark.parametrize("labels", [2, 4])
def test_margins_are_libsvms(labels):
    X, y = noisy(100, labels)
    svm = SVC(gamma=0.5, decision_function_shape="ovo").fit(X, y)
    kernel = np.exp(-0.5 * ((X[:, None] - svm.support_vectors_) ** 2).sum(axis=2))
    margins = kernel @ _pairwise_weights(svm) + svm.intercept_
    np.testing.assert_allclose(margins.squeeze(), svm.decision_function(X), atol=1e-6)
