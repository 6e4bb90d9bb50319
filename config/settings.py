"""All settings, and how a TOML file and the command line's options become them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from config.bus import BusSettings
from config.costs import CostSettings
from config.detector import DetectorSettings
from config.errors import WeirError
from config.evidence import EvidenceSettings
from config.places import Places, user_places
from config.responder import ResponderSettings
from config.sensor import SensorSettings
from config.storage import StorageSettings
from config.web import WebSettings

MAX_FILE_BYTES = 1 << 20
STATE_FILES = {"storage.database": "alerts.db", "web.token_file": "web.token", "detector.site": "site.json"}

_PATH_SETTINGS = ("storage.database", "storage.eve_log", "bus.keys", "web.token_file", "detector.site")
_HINTS = {
    "datetime": "; write it as 2030-01-01T00:00:00Z",
    "Expected `array`, got `str`": '; write it in brackets, as ["a", "b"]',
    "Expected `array`, got `object`": "; write its heading in double brackets",
    "got `str`": "; write it without quotes",
    "enum value": "; write one of the choices, in lower case",
}


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """What every stage shares."""

    name: Annotated[str, Meta(max_length=255, description="This sensor's name in alerts; the host's if empty.")] = ""
    sensor: SensorSettings = SensorSettings()
    detector: DetectorSettings = DetectorSettings()
    costs: CostSettings = CostSettings()
    storage: StorageSettings = StorageSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    responder: ResponderSettings = ResponderSettings()
    bus: BusSettings = BusSettings()
    web: WebSettings = WebSettings()


def load_settings(
    path: Path | None = None, overrides: Mapping[str, Any] | None = None, places: Places | None = None
) -> Settings:
    """The defaults, then the file, then overrides such as {"storage.database": "x.db"}."""
    tables = _read(path) if path else {}
    if path:
        _check(tables, f"{path}: ")
        _anchor_paths(tables, path.absolute().parent)
    for name, value in (overrides or {}).items():
        table, key = _find(tables, name)
        table[key] = value
    for name, value in _local_defaults(places or user_places()).items():
        table, key = _find(tables, name)
        table[key] = table.get(key) or value
    return _check(tables, "")


def _local_defaults(places: Places) -> dict[str, str]:
    sockets = {f"bus.{link}": f"ipc://{places.runtime / link}.sock" for link in ("records", "storage", "publish")}
    files = {setting: str(places.state / name) for setting, name in STATE_FILES.items()}
    return {"name": os.uname().nodename, **files, **sockets}


def _find(tables: dict[str, Any], name: str) -> tuple[dict[str, Any], str]:
    section, _, key = name.rpartition(".")
    return tables.setdefault(section, {}) if section else tables, key


def _read(path: Path) -> dict[str, Any]:
    import tomllib  # most runs have no file, and start sooner without it

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise WeirError(f"{path} is over {MAX_FILE_BYTES >> 20} MB; --config takes a TOML file of settings")
        return tomllib.loads(text)
    except OSError as error:
        raise WeirError(f"cannot read the configuration {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise WeirError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise WeirError(f"{path} is not valid TOML: {error}") from None


def _anchor_paths(tables: dict[str, Any], folder: Path) -> None:
    """A path in the file means the same from whichever folder Weir is started."""
    for name in _PATH_SETTINGS:
        table, key = _find(tables, name)
        if table.get(key):
            table[key] = str(folder / os.path.expanduser(table[key]))
    detector = tables.get("detector", {})
    if {"/", "."} & set(detector.get("model", "")):  # a bare word is a bundled model
        detector["model"] = str(folder / os.path.expanduser(detector["model"]))


def _check(tables: dict[str, Any], origin: str) -> Settings:
    try:
        return msgspec.convert(tables, Settings)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        place = place.rstrip("`")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            raise WeirError(origin + _unknown_setting(f"{place}.{unknown[1]}".lstrip("."))) from None
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "")
        raise WeirError(f"{origin}bad setting {place}: {problem}{hint}") from None


def _unknown_setting(name: str) -> str:
    from difflib import get_close_matches

    from config.reference import setting_names

    known = setting_names(Settings)
    misplaced = [other for other in known if other.rpartition(".")[2] == name.rpartition(".")[2].lower()]
    close = get_close_matches(name.lower(), misplaced or known, n=1, cutoff=0 if misplaced else 0.75)
    return f"unknown setting {name!r}; " + (f"did you mean {close[0]}?" if close else "`weir config` lists them all")
