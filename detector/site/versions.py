"""The site file: the last few versions of what has been learned, which one is in force, and a study under way."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from config.errors import WeirError
from config.places import make_folder, open_private
from detector.models.scorers import demand
from detector.site.baseline import Amount, Baseline
from detector.site.lessons import Lesson

FORMAT = 1
KEPT_VERSIONS = 10
MAX_LESSONS = 250
MAX_BYTES = 1 << 24

Time = Annotated[float, Meta(ge=0, le=1e11)]


class Version(Struct, frozen=True):
    """Number 0 is the bundled model alone."""

    number: Annotated[int, Meta(ge=0)] = 0
    parent: int = 0
    """What was in force before it."""
    made: Time = 0
    change: str = "The bundled model"
    lessons: Annotated[tuple[Lesson, ...], Meta(max_length=MAX_LESSONS)] = ()
    baseline: Baseline | None = None


class Assignment(Struct, frozen=True):
    """A request that the running detector learn a baseline, and how far it has come."""

    asked: Time
    seconds: Amount
    so_far: Baseline = Baseline()


class Line(Struct, frozen=True):
    """How many cases of one sort are alerts."""

    name: str
    cases: int
    old: int
    new: int


class Comparison(Struct, frozen=True):
    lines: list[Line]
    old_cost: float
    new_cost: float
    unlearned: dict[int, str]
    """Marked alerts that the new model is still wrong about, and why."""

    @property
    def is_better(self) -> bool:
        return self.new_cost < self.old_cost


class Retraining(Struct, frozen=True):
    time: Time
    old: int
    comparison: Comparison
    promoted: int | None = None


class Site(Struct):
    format: int
    in_force: int = 0
    versions: tuple[Version, ...] = (Version(),)
    assignment: Assignment | None = None
    last_retraining: Retraining | None = None

    def __post_init__(self) -> None:
        demand(self.format <= FORMAT, "a newer Weir wrote it")
        demand(any(version.number == self.in_force for version in self.versions), "no version is in force")

    @property
    def current(self) -> Version:
        return next(version for version in self.versions if version.number == self.in_force)

    def promote(self, change: str, **parts: Any) -> Version:
        """Put in force a new version, which is the current one with other `lessons` or another `baseline`."""
        number = self.versions[-1].number + 1
        new = replace(self.current, number=number, parent=self.in_force, made=time.time(), change=change, **parts)
        learned = sorted(self.versions[1:], key=lambda version: version.number == self.in_force)[1 - KEPT_VERSIONS :]
        self.versions = (Version(), *sorted(learned, key=lambda version: version.number), new)
        self.in_force = number
        return new

    def roll_back(self, number: int | None = None) -> Version:
        """To any version that is kept; by default, to the one that was in force before. None is deleted."""
        if number is None and self.in_force == 0:
            raise WeirError("the bundled model is in force, so there is nothing to roll back")
        number = self.current.parent if number is None else number
        if number not in (kept := [version.number for version in self.versions]):
            raise WeirError(f"version {number} is not kept; name one of {', '.join(map(str, kept))}")
        self.in_force = number
        return self.current


def read_site(path: str) -> Site:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(MAX_BYTES), type=Site)
    except FileNotFoundError:
        return Site(FORMAT)
    except OSError as error:
        raise WeirError(f"cannot read {path}: {error.strerror}; check detector.site, and your rights to it") from None
    except (ValueError, RecursionError) as error:
        raise WeirError(
            f"cannot use {path} ({str(error)[:200]}); restore it, or move it away and learn again"
        ) from None


@contextmanager
def editing(path: str) -> Iterator[Site]:
    """One editor at a time. The file is replaced in one step, so a reader needs no lock."""
    place, draft = Path(path), Path(f"{path}.part")
    make_folder(place.parent)
    folder = os.open(place.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        site = read_site(path)
        yield site
        draft.unlink(missing_ok=True)
        with open(open_private(draft, os.O_WRONLY), "wb") as file:
            file.write(msgspec.json.encode(site))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(place)
    except OSError as error:
        raise WeirError(f"cannot write {path}: {error.strerror}; check its disk, and your rights to it") from None
    finally:
        os.close(folder)
