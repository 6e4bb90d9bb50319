import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.costs import KDD_COSTS
from config.errors import WeirError
from config.reference import commented_file, setting_names
from config.settings import MAX_FILE_BYTES, Settings, load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        (tmp_path / "weir.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "weir.toml", overrides)

    return load


def test_a_cost_replaces_one_cell_of_the_matrix(load):
    matrix = load("[costs.probe]\nnormal = 5").costs.matrix()
    assert matrix[1] == (5, 0, 2, 2, 2)
    assert matrix[:1] + matrix[2:] == KDD_COSTS[:1] + KDD_COSTS[2:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sensor]\ninterface = ['a']", "'sensor.interface'; did you mean sensor.interfaces?"),
        ("model = 'modern'", "'model'; did you mean detector.model?"),
        ("[Storage]", "'Storage'; did you mean storage?"),
        ("[costs.probe]\nnromal = 1", "did you mean costs.probe.normal?"),
        ("[costs.probe]\nnormal = -1", "bad setting costs.probe.normal"),
        ("[costs.probe]\nnormal = nan", "bad setting costs.probe.normal"),
        ("[sensor]\ntcp_timeout = '5'", "bad setting sensor.tcp_timeout"),
        ("[detector]\nupdate_interval = 1e-12", "bad setting detector.update_interval"),
        ("[[detector.suppress]]\nsrc = '10.0.0.300'", "detector.suppress[0]"),
        ("[bus]\npublish = 'localhost:5556'", "'localhost:5556' is no endpoint"),
        ("name = edge", "line 1"),
        ("name = 'é'".encode("utf-16"), "save it as UTF-8"),
        ("#" * (MAX_FILE_BYTES + 1), "over 1 MB"),
        ("a = " + "[" * 100_000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(WeirError, match=re.escape(message)):
        load(text)


def test_a_file_from_windows_reads_the_same(load):
    assert load("\ufeff[storage]\r\n\r\nmax_days = 7\r\n") == load("[storage]\nmax_days = 7")


def test_paths_are_relative_to_the_file_and_options_win(load, tmp_path):
    text = "[storage]\ndatabase = 'a.db'\neve_log = 'eve.json'\n[detector]\nmodel = 'site.weir'"
    loaded = load(text, **{"storage.database": "b.db"})
    assert loaded.storage.eve_log == str(tmp_path / "eve.json")
    assert loaded.detector.model == str(tmp_path / "site.weir")
    assert loaded.storage.database == "b.db"


def test_every_line_of_the_commented_file_is_a_default(load):
    commented = commented_file(Settings)
    without_rule = re.sub(r"# \[\[.*?\n\n", "", commented, flags=re.DOTALL)
    switched_on = re.sub(r"(?m)^# (\w+ = .)", r"\1", without_rule)
    assert tomllib.loads(switched_on)["storage"]["max_days"] == 90
    loaded, defaults = load(switched_on), load_settings()
    assert load(commented) == defaults
    assert (loaded.sensor, loaded.bus, loaded.costs.matrix()) == (defaults.sensor, defaults.bus, KDD_COSTS)


def test_the_manual_has_every_setting():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert commented_file(Settings) in page, "run `make docs`"


VALUES = st.sampled_from(["1", "-1", "1e400", "inf", "true", "''", "'x'", "[]", "[1]", "['x']", "{}", "2027-01-02"])


@given(st.dictionaries(st.sampled_from([name for name in setting_names(Settings) if name]), VALUES, max_size=3))
@settings(max_examples=300, derandomize=True, deadline=None)
def test_any_value_is_taken_or_refused_in_one_line(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text("\n".join(f"{name} = {value}" for name, value in values.items()))
    try:
        assert isinstance(load_settings(path), Settings)
    except WeirError as error:
        assert str(path) in str(error)
        assert "\n" not in str(error)
