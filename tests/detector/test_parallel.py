import os
import signal
import socket
from functools import partial
from importlib.util import find_spec

import pytest
from msgspec.structs import replace

from config.costs import KDD_COSTS
from config.errors import WeirError
from detector.evaluation.comparison import by_groups, compare
from detector.learners.pipeline import Recipe
from detector.parallel import run_jobs
from tests.conftest import require
from tests.detector.made_up import made_up


@pytest.fixture(scope="module")
def scheduler():
    require(find_spec("distributed"), "install the extra [cluster]")
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_a_grid_gives_the_same_results_wherever_it_runs(scheduler):
    split, recipes = by_groups(made_up()), [Recipe("forest"), Recipe("knn", "gain:3"), Recipe("kmeans")]
    alone, processes, cluster = (
        [replace(trial, training_seconds=0) for trial in compare(split, recipes, KDD_COSTS, *where)]
        for where in ((1,), (2,), (None, scheduler))
    )
    assert [trial.name for trial in alone] == ["forest", "knn, gain:3", "kmeans"]
    assert alone == processes == cluster


def test_a_killed_worker_loses_nothing(scheduler, tmp_path):
    def square(marker, number):
        if number == 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    results = run_jobs(partial(square, tmp_path / "killed"), range(8), scheduler=scheduler)
    assert list(results) == [number**2 for number in range(8)]
    assert (tmp_path / "killed").exists()


def test_a_killed_local_worker_is_named():
    with pytest.raises(WeirError, match="a worker process was killed"):
        list(run_jobs(signal.raise_signal, [signal.SIGKILL] * 2, workers=2))


def test_a_jobs_error_reaches_the_user(scheduler):
    with pytest.raises(WeirError, match="the data has 41"):
        list(compare(by_groups(made_up()), [Recipe("tree", "gain:99")], KDD_COSTS, scheduler=scheduler))


def test_an_absent_scheduler_is_named(scheduler, monkeypatch):
    monkeypatch.setattr("detector.parallel.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed, pytest.raises(WeirError, match="no Dask scheduler"):
        closed.bind(("127.0.0.1", 0))
        list(run_jobs(abs, [1], scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}"))
