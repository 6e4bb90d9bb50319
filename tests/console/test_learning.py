import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from config.errors import WeirError
from console.main import run
from console.pipeline import DEMO_CAPTURE
from detector.evaluation.comparison import by_groups
from detector.learners import PUBLISHED
from detector.models import save_model
from tests.detector.made_up import made_up, model_of, write_kdd


@pytest.fixture
def weir(capsys):
    def weir(*words, status=0):
        assert run(list(map(str, words))) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return weir


@pytest.fixture
def rows(tmp_path):
    return write_kdd(tmp_path / "train.csv"), write_kdd(tmp_path / "test.csv", 200, seed=1)


def test_train_evaluate_and_read(weir, rows, tmp_path):
    model = tmp_path / "mine.weir"
    assert "5 features" in weir("train", rows[0], "--learner", "cs-crt", "--select", "gain:5", "-o", model)
    scores = json.loads(weir("evaluate", model, rows[1], "--json"))
    assert (scores["accuracy"], scores["false_positive_rate"], scores["cost"]) == (1, 0, 0)
    assert [sum(row) for row in scores["confusion"]] == [one["rows"] for one in scores["per_class"].values()]
    assert "trained on train.csv (300 rows), tested on test.csv" in weir("evaluate", model, rows[1])
    assert re.search(r"num_failed_logins > \S+: r2l", weir("rules", model))


def test_mined_rules_are_printed_and_a_forest_is_not(weir, tmp_path):
    for learner in ("kmeans-fpgrowth", "forest"):
        save_model(model_of(learner), tmp_path / learner)
    assert "service is eco_i: sweep" in weir("rules", tmp_path / "kmeans-fpgrowth")
    assert "no single tree" in weir("rules", tmp_path / "forest", status=1)


def test_the_configured_matrix_is_used(weir, rows, tmp_path):
    (config := tmp_path / "weir.toml").write_text("[costs.r2l]\nnormal = 1e9\nprobe = 1e9\ndos = 1e9\nu2r = 1e9\n")
    scores = json.loads(weir("evaluate", "nsl-kdd", rows[1], "--json", "--config", config))
    assert scores["per_class"]["r2l"]["recall"] == 1 > scores["cost_blind"]["per_class"]["r2l"]["recall"]


def test_a_bad_output_is_refused_before_training(weir, rows, tmp_path):
    before = Path(rows[0]).read_bytes()
    assert "also an input" in weir("train", rows[0], "--learner", "tree", "-o", rows[0], status=1)
    assert "cannot write" in weir("train", rows[0], "--learner", "tree", "-o", tmp_path / "no" / "model", status=1)
    assert Path(rows[0]).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "protocol"),
    [
        (["--test", 1], "trained on train.csv, tested on test.csv"),
        (["--test", 1, "--pooled"], "pooled: train.csv and test.csv shuffled, 200 rows held out"),
        ([], "train.csv, with a third of its attack types or sources held out"),
    ],
)
def test_compare_names_its_protocol(weir, rows, options, protocol):
    options = [rows[1] if word == 1 else word for word in options]
    printed = weir(
        "compare", rows[0], *options, "--learner", "tree,knn", "--sample", "none,over", "--jobs", 1, "--json"
    )
    trials = [json.loads(line) for line in printed.splitlines()]
    assert [(trial["learner"], trial["sample"], trial["protocol"]) for trial in trials] == [
        (learner, sample, protocol) for learner in ("tree", "knn") for sample in ("none", "over")
    ]


def test_compare_refuses_a_split_that_could_show_no_false_alarm():
    data = made_up()
    with pytest.raises(WeirError, match="too few attack types or sources"):
        by_groups(replace(data, groups=np.where(data.labels == "normal", "office", data.groups)))


def test_the_report_holds_its_charts_and_keeps_names_as_text(weir, tmp_path):
    data, report = write_kdd(tmp_path / "<script>.csv"), tmp_path / "report.html"
    weir(
        "compare", data, "--pooled", "--learner", "cs-mc4", "--select", "all,bi-layer", "--jobs", 1, "--report", report
    )
    page = report.read_text()
    assert "&lt;script&gt;.csv" in page and "<script" not in page
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/svg"] * 5
    assert page.count('class="confusion"') == 4


@pytest.mark.parametrize("learner", PUBLISHED)
def test_every_model_raises_alerts_with_reasons_in_a_replay(weir, learner, tmp_path):
    save_model(model_of(learner), model := tmp_path / "model")
    (config := tmp_path / "weir.toml").write_text("[detector]\nbase_rate = 1")  # models of made-up rows are unsure here
    printed = weir("replay", DEMO_CAPTURE, "--model", model, "--json", "--config", config)
    alerts = [json.loads(line)["weir"] for line in printed.splitlines()]
    assert alerts and all(alert["model"] == learner and alert["reasons"] for alert in alerts)


def test_the_bundled_tree_is_what_training_gives(weir, data, tmp_path):
    weir("train", data / "kdd/KDDTrain+.txt.gz", "--learner", "cs-mc4", "-o", tmp_path / "nsl-kdd.weir")
    assert weir("rules", tmp_path / "nsl-kdd.weir") == weir("rules", "nsl-kdd")
