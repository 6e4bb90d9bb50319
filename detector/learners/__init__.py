"""The table of learners. Each is a function from a `Training` to a `Scorer`, imported when it is used."""

from typing import Literal, NamedTuple


class Learner(NamedTuple):
    place: str
    """The function, as module:name within this package."""
    summary: str
    labels: Literal["given", "anomaly", "both"] = "given"
    """Whether it tells the data's labels apart, tells normal from anomaly, or adds anomaly to the data's labels."""
    holds_out: bool = False
    """It holds rows out, so it does its own resampling, of the other rows only."""
    published: bool = True
    """It comes from the papers, and can learn from KDD's files as well as from captures."""


LEARNERS = {
    "modern": Learner(
        "experts:learn_experts", "monotone boosted trees for each kind; needs captures", holds_out=True, published=False
    ),
    "cs-mc4": Learner("cost_trees:learn_mc4", "C4.5 with m-estimates, pruned by expected cost"),
    "cs-crt": Learner("cost_trees:learn_crt", "CART, pruned by cost on a held-out third", holds_out=True),
    "tree": Learner("ensembles:learn_tree", "an ordinary entropy tree"),
    "knn": Learner("dense:learn_knn", "five nearest neighbours"),
    "svm": Learner("dense:learn_svm", "a support vector machine with a Gaussian kernel", holds_out=True),
    "mlp": Learner("dense:learn_mlp", "a neural network with two hidden layers"),
    "bagging": Learner("ensembles:learn_bagging", "10 bagged trees"),
    "forest": Learner("ensembles:learn_forest", "a random forest of 50 trees"),
    "adaboost": Learner("ensembles:learn_adaboost", "AdaBoost over 30 trees"),
    "boosting": Learner("ensembles:learn_boosting", "gradient-boosted trees"),
    "stacking": Learner("stacking:learn_stacking", "a linear model over a tree, a forest and knn", holds_out=True),
    "kmeans": Learner("anomaly:learn_kmeans", "distance from clusters of normal rows", "anomaly", holds_out=True),
    "kmeans-fpgrowth": Learner("cluster_rules:learn_cluster_rules", "class rules, mined within four clusters"),
    "hybrid": Learner("hybrid:learn_hybrid", "a misuse model joined with kmeans", "both", holds_out=True),
}
PUBLISHED = tuple(name for name, learner in LEARNERS.items() if learner.published)

SAMPLERS = ("none", "under", "over", "smote")
SELECTIONS = r"all|bi-layer|gain:([1-9]\d{0,5}|\d*\.\d+)"
