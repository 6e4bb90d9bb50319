"""The alert database: private, of the current version, and in WAL mode so that readers never hold up writers."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from config.errors import WeirError
from config.places import open_private
from storage.schema import APPLICATION_ID, MIGRATIONS

Database = sqlite3.Connection

_REMEDIES = {
    sqlite3.SQLITE_BUSY: "end the program that is writing to it, and try again",
    sqlite3.SQLITE_FULL: "free some space",
    sqlite3.SQLITE_NOTADB: "name Weir's own database with --db",
    sqlite3.SQLITE_CORRUPT: "move it away, or restore it from a copy",
}


@contextmanager
def open_database(path: str | Path, create: bool = False) -> Iterator[Database]:
    """A connection in autocommit mode, for one thread at a time. SQLite's errors leave the block as WeirError."""
    path = Path(path).absolute()
    try:
        if not path.exists():
            if not create:
                raise WeirError(f"there is no database at {path}; run `weir demo` or `weir replay`, or give --db FILE")
            os.close(open_private(path, os.O_RDONLY))
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)) as database:
            if _version(database, path) < len(MIGRATIONS):
                _migrate(database, path)
            database.execute("PRAGMA foreign_keys = ON")
            database.execute(f"PRAGMA journal_size_limit = {8 << 20}")
            yield database
    except sqlite3.Error as error:
        raise WeirError(explain(error, path)) from error


def explain(error: sqlite3.Error, path: str | Path) -> str:
    code = (getattr(error, "sqlite_errorcode", None) or 0) & 0xFF
    return f"cannot use {path}: {error}; {_REMEDIES.get(code, 'check its disk, and your rights to it and its folder')}"


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    """All of the block's writes, or none."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def fact(database: Database, name: str) -> Any:
    row = database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_fact(database: Database, name: str, value: str | float) -> None:
    database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, value))


def used_bytes(database: Database) -> int:
    pages, free, size = database.execute(
        "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return int((pages - free) * size)


def _version(database: Database, path: Path) -> int:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (tables or version):
        raise WeirError(f"{path} is another program's database; name Weir's own with --db")
    if version > len(MIGRATIONS):
        raise WeirError(f"{path} has schema version {version}, and this Weir knows up to {len(MIGRATIONS)}; upgrade it")
    return int(version)


def _migrate(database: Database, path: Path) -> None:
    """Step by step, each step whole or not at all, and one process at a time."""
    folder = os.open(path.parent, os.O_RDONLY)  # closing the file itself would drop SQLite's locks on it
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        version = _version(database, path)
        if version == 0:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL")  # nothing to lose yet
            database.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            database.executescript(f"BEGIN IMMEDIATE; {script}; {stamp}; COMMIT")
        database.execute("PRAGMA synchronous = FULL")
    finally:
        os.close(folder)
