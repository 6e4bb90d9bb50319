"""What a scenario is, and the register that the modules of scenarios fill."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.lab.captures import edits

NORMAL = "-"
CLASSES = {
    NORMAL: "normal",
    "port-scan": "probe",
    "sweep": "probe",
    "syn-flood": "dos",
    "packet-flood": "dos",
    "reflection": "dos",
    "request-flood": "dos",
    "slow-http": "dos",
    "bad-fragments": "dos",
    "password-guessing": "r2l",
    "root-shell": "u2r",
}
_scenarios = {}


@dataclass(frozen=True)
class Scenario:
    name: str
    attack: str
    #: Makes the traffic on a `Scene`; if `written`, yields (seconds, frame) for a `Cast` instead.
    play: Callable
    written: bool = False
    #: One recording in three uses IPv6, unless a tool lacks it.
    ipv6: bool = True
    #: An edit that restores the rate, where that matters and a busy processor would lower it.
    pace: Callable | None = None
    #: An edit that gives every recording a slow twin.
    slow: Callable | None = None
    #: Sensor faults that leave the label true. Recordings take turns to get a twin with one.
    damage: tuple = edits.ANY_DAMAGE
    #: Who stays the same when a day repeats the recording: "server", "client" or "all".
    resident: str = "server"


def scenario(attack=NORMAL, cases=None, **options):
    """Register a function under its own name, or once for each name: arguments of `cases`."""

    def register(play):
        for name, arguments in (cases or {play.__name__.replace("_", "-"): {}}).items():
            assert name not in _scenarios, f"two scenarios are called {name}"
            _scenarios[name] = Scenario(name, attack, partial(play, **arguments), **options)
        return play

    return register


def scenarios():
    for package in map(importlib.import_module, ("tests.lab.attacks", "tests.lab.ordinary")):
        for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
            importlib.import_module(module.name)
    return dict(_scenarios)
