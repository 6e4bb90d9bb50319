"""The site file, and a detector that follows it."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from config.errors import WeirError
from detector.site.baseline import Baseline
from detector.site.following import Follower
from detector.site.lessons import Lesson
from detector.site.versions import KEPT_VERSIONS, Assignment, editing, read_site
from tests.detector.site.traffic import office

LESSON = Lesson(alert=1, harmless=True, kinds=("port-scan",), sizes={"dead_ports_1d": 9}, src="10.0.0.1")


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "site.json")


def promote(path, **parts):
    with editing(path) as site:
        return site.promote("A test", **parts)


def test_rolling_back_retraces_what_was_in_force_and_deletes_nothing(path):
    for _ in range(3):
        promote(path)
    with editing(path) as site:
        site.roll_back(1)
        site.promote("Another way")
        assert [site.roll_back().number for _ in range(2)] == [1, 0]
        with pytest.raises(WeirError, match="nothing to roll back"):
            site.roll_back()
        assert site.roll_back(3).number == 3


def test_old_versions_go_but_never_the_one_to_roll_back_to(path):
    with editing(path) as site:
        for _ in range(3 * KEPT_VERSIONS):
            site.promote("Soon taken back")
            assert site.roll_back().number == 0
        site.roll_back(oldest := site.versions[1].number)
        site.promote("On the oldest")
        assert len(site.versions) == KEPT_VERSIONS + 1 and site.roll_back().number == oldest


def test_editors_at_once_lose_nothing(path):
    changes = [{"lessons": (LESSON,)}, {"baseline": Baseline()}, *[{}] * 6]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda parts: promote(path, **parts), changes))
    version = read_site(path).current
    assert (version.number, version.lessons, version.baseline) == (8, (LESSON,), Baseline())


@pytest.mark.parametrize(("folder_mode", "mode"), [(0o700, 0o600), (0o2770, 0o660)])
def test_it_is_as_private_as_its_folder(path, tmp_path, folder_mode, mode):
    tmp_path.chmod(folder_mode)
    promote(path)
    assert stat.S_IMODE(os.stat(path).st_mode) == mode


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("}", ""),
        ("10.0.0.1", "x"),
        ("port-scan", "x"),
        ("dead_ports_1d", "x"),
        ("9.0", "-9"),
        ('"format":1', '"format":2'),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(path, tmp_path, old, new):
    promote(path, lessons=(LESSON,))
    promote(path)
    file = tmp_path / "site.json"
    file.write_text(damaged := file.read_text().replace(old, new))
    with pytest.raises(WeirError, match=r"site\.json"):
        promote(path)
    assert file.read_text() == damaged


def test_a_follower_hears_of_each_version_once_and_survives_a_bad_file(path, tmp_path):
    follower = Follower(path)
    assert follower.look(0).number == 0
    promote(path)
    assert (follower.look(1).number, follower.look(2)) == (1, None)
    (tmp_path / "site.json").write_text("{")
    assert follower.look(3) is None
    os.remove(path)
    assert follower.look(4).number == 0


def test_a_study_goes_on_after_a_restart_and_keeps_what_was_promoted_meanwhile(path, pupil):
    with editing(path) as site:
        site.assignment = Assignment(1, seconds=1000)
    for visits in (300, 200):
        assert read_site(path).current.baseline is None
        follower = Follower(path)
        follower.look(0)
        follower.add(pupil.records(office(visits)))
        promote(path, lessons=(LESSON,))
        follower.close()
    site = read_site(path)
    assert (site.assignment, site.current.lessons, site.current.baseline.connections) == (None, (LESSON,), 500)


def test_a_cancelled_study_promotes_nothing(path, pupil):
    with editing(path) as site:
        site.assignment = Assignment(1, seconds=10)
    follower = Follower(path)
    follower.look(0)
    follower.add(pupil.records(office()))
    with editing(path) as site:
        site.assignment = None
    follower.close()
    assert read_site(path).in_force == 0
