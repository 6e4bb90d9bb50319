import copy
import pickle
import random
import subprocess
import sys
import zlib

import msgspec
import numpy as np
import pytest

from config.errors import WeirError
from detector.learners import PUBLISHED
from detector.models import files, load_model, save_model
from detector.models.files import SIGNATURE
from detector.models.verdicts import likeliest
from sensor.record import COLUMN
from tests.detector.made_up import made_up, model_of
from tests.fuzzing import EFFORT

HEAD = len(SIGNATURE) + 2
X = made_up(20, seed=1).X


@pytest.fixture
def path(tmp_path):
    save_model(model_of("cs-mc4"), tmp_path / "model.weir")
    return tmp_path / "model.weir"


def unpack(path):
    return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()[HEAD:]))


def repack(path, fields):
    """With a right checksum, as someone hostile would."""
    path.write_bytes(path.read_bytes()[:HEAD] + zlib.compress(msgspec.msgpack.encode(fields), 0))


@pytest.mark.parametrize("learner", PUBLISHED)
def test_a_model_survives_its_file(learner, path):
    save_model(model_of(learner), path)
    np.testing.assert_array_equal(load_model(path).probabilities(X), model_of(learner).probabilities(X))


def test_a_tree_is_scored_without_scikit_learn():
    program = (
        "import sys, numpy; from detector.models import load_model; from sensor.record import FEATURES;"
        "model = load_model('nsl-kdd'); assert 'numba' not in sys.modules;"
        "model.probabilities(numpy.zeros((1, len(FEATURES)), 'f4')); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole[:-9], "damaged"),
        (lambda whole: whole + b"x", "damaged"),
        (lambda whole: whole[:200] + bytes([whole[200] ^ 1]) + whole[201:], "damaged"),
        (lambda whole: SIGNATURE + b"\0\x02" + whole[HEAD:], "format 2 .* upgrade"),
        (lambda whole: pickle.dumps(whole), "not a Weir model"),
        (lambda whole: b"", "not a Weir model"),
    ],
)
def test_a_bad_file_is_refused_plainly(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(WeirError, match=message):
        load_model(path)


def test_a_bomb_is_not_unpacked(path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 20)
    path.write_bytes(path.read_bytes()[:HEAD] + zlib.compress(bytes(1 << 22)))
    with pytest.raises(WeirError, match="unpacks to over"):
        load_model(path)


def test_a_model_made_for_other_features_is_refused(path):
    fields = unpack(path)
    repack(path, {**fields, "features": ["Flow IAT Mean", *fields["features"]]})
    with pytest.raises(WeirError, match=r"other features .*Flow IAT Mean"):
        load_model(path)
    repack(path, {**fields, "categories": {**fields["categories"], "protocol_type": ["icmp", "tcp", "udp"]}})
    with pytest.raises(WeirError, match="protocol_type has other categories"):
        load_model(path)


def test_a_file_names_its_features_so_that_they_may_move(path, monkeypatch):
    expected, moved = load_model(path).probabilities(X), X.copy()
    first, second = COLUMN["count"], COLUMN["hot"]
    moved[:, [first, second]] = X[:, [second, first]]
    monkeypatch.setitem(COLUMN, "count", second)
    monkeypatch.setitem(COLUMN, "hot", first)
    np.testing.assert_array_equal(load_model(path).probabilities(moved), expected)


def places(tree):
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 3)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def mutate(fields, chance):
    holder, key = chance.choice([*places(fields["scorer"])] * 5 + [(fields, key) for key in fields])
    value = holder[key]
    if isinstance(value, dict) and value.get("bytes") and chance.random() < 0.8:
        array = np.frombuffer(value["bytes"], value["type"]).reshape(value["shape"]).copy()
        if chance.random() < 0.3:
            array = chance.choice([array[1:], array[:0], array[..., :0], array[..., 1:], array[::-1], array[None]])
        else:
            extremes = [np.nan, np.inf, 1e29, -1e29, 1e-40] if array.dtype.kind == "f" else [2**31 - 1, -(2**31), 9]
            array.flat[chance.randrange(array.size)] = chance.choice([0, 1, -1, array.size, array.max(), *extremes])
        value.update(shape=array.shape, bytes=array.tobytes())
    else:
        holder[key] = chance.choice(
            [None, -1, 0, 2**62, 1e300, "", "os:system", "trees", "|O", [], {}, [[]], b"", True]
        )


@pytest.mark.parametrize(
    ("learner", "sample"), [*((name, "none") for name in (*PUBLISHED, "modern")), ("tree", "under")]
)
def test_a_fuzzed_file_is_refused_or_harmless(learner, sample, path):
    save_model(load_model(learner) if learner == "modern" else model_of(learner, sample), path)
    original, chance, refused = unpack(path), random.Random(learner), 0
    for _ in range(60 * EFFORT):
        mutate(fields := copy.deepcopy(original), chance)
        repack(path, fields)
        try:
            model = load_model(path)
        except WeirError as error:
            assert str(error).isprintable()
            refused += 1
            continue
        probabilities = model.probabilities(X)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
        model.explain(X[0], 1)
        list(model.scorer.rules(model.labels, lambda shares: likeliest(shares, model.labels).astype(str)))  # noqa: B023
    assert 20 < refused / EFFORT < 60
