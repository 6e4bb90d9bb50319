"""What both experiments share."""

from config.settings import load_settings
from detector.captures.rows import as_dataset, sense
from detector.learners.pipeline import Recipe, train

SETTINGS = load_settings(overrides={"detector.anomaly_budget": 10**6})
"""Without the budget, which would hide how many anomalies there are."""


def batches_of(path):
    return sense(path, SETTINGS.sensor)


def fit(rows, seed):
    """A model like the default, from a table of captures and their rows."""
    return train(as_dataset(list(rows), list(rows.values()), "the lab"), Recipe("modern", seed=seed), name="modern")


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)
