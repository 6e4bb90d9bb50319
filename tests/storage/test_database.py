import sqlite3
from contextlib import closing

import pytest

from config.errors import WeirError
from storage.database import open_database
from storage.schema import MIGRATIONS


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o755, 0o600), (0o1777, 0o600), (0o770, 0o660)])
def test_files_are_private(tmp_path, folder_mode, file_mode):
    tmp_path.chmod(folder_mode)
    with open_database(tmp_path / "a.db", create=True):
        assert {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == dict.fromkeys(
            ("a.db", "a.db-wal", "a.db-shm"), file_mode
        )


def test_migration_goes_step_by_step_and_a_newer_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.db"
    with open_database(path, create=True):
        pass
    later = [*MIGRATIONS, "CREATE TABLE next (a)", "DROP TABLE next; SELECT no_such_column"]
    with monkeypatch.context() as patch:
        patch.setattr("storage.database.MIGRATIONS", later)
        with pytest.raises(WeirError, match="no_such_column"), open_database(path):
            pass
        assert version(path) == len(MIGRATIONS) + 1
        later[-1] = "INSERT INTO next VALUES (1)"
        with open_database(path) as database:
            assert database.execute("SELECT * FROM next").fetchall() == [(1,)]
    with pytest.raises(WeirError, match="upgrade"), open_database(path):
        pass


def test_other_files_are_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (a)")
    (tmp_path / "scan.pcap").write_bytes(b"\xd4\xc3\xb2\xa1" * 100)
    for name, message in (("other.db", "another program's"), ("scan.pcap", "not a database")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(WeirError, match=message), open_database(tmp_path / name, create=True):
            pass
        assert (tmp_path / name).read_bytes() == before


def test_reading_creates_nothing(tmp_path):
    with pytest.raises(WeirError, match="no database"), open_database(tmp_path / "a.db"):
        pass
    assert not list(tmp_path.iterdir())
