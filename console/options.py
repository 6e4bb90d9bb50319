"""Options that several commands share. One whose `dest` has a dot overrides the setting of that name."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError

from config.costs import CLASSES

CLASS_NAMES = (*CLASSES[1:], "anomaly")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def add_captures(parser: ArgumentParser) -> None:
    meaning = "a pcap or pcapng file, a folder, or - for stdin"
    parser.add_argument("captures", nargs="+", metavar="CAPTURE", help=meaning)


def add_database(parser: ArgumentParser) -> None:
    parser.add_argument("--db", dest="storage.database", default=SUPPRESS, metavar="FILE", help="the alert database")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", dest="detector.model", metavar="M", help="a model file, or modern or nsl-kdd")


def add_filter(parser: ArgumentParser) -> None:
    parser.add_argument("--filter", dest="sensor.filter", metavar="BPF", help="a packet filter, in tcpdump's syntax")


def add_interfaces(parser: ArgumentParser) -> None:
    meaning = "an interface to capture on; repeat it for the two directions of a tap"
    parser.add_argument("-i", "--interface", dest="sensor.interfaces", action="append", metavar="IFACE", help=meaning)


def add_keys(parser: ArgumentParser) -> None:
    parser.add_argument("--keys", dest="bus.keys", metavar="FOLDER", help="the CURVE keys that `weir keys` made")


def add_publish(parser: ArgumentParser) -> None:
    parser.add_argument("--publish", dest="bus.publish", metavar="ENDPOINT", help="where to publish alerts")


def add_enforce(parser: ArgumentParser) -> None:
    meaning = "block with nftables, instead of only recording what would be blocked"
    parser.add_argument("--enforce", dest="responder.enforce", action="store_true", default=None, help=meaning)


def add_json(parser: ArgumentParser, nested: bool = False) -> None:
    """A `nested` one leaves alone what the parser above it has read."""
    default = SUPPRESS if nested else False
    parser.add_argument("--json", action="store_true", default=default, help="print JSON, one object a line")


def add_class(parser: ArgumentParser) -> None:
    parser.add_argument("--class", dest="attack_class", type=str.lower, choices=CLASS_NAMES, help="only this class")


def whole_number(text: str) -> int:
    """An id, a count or a sequence number."""
    if not text.isdecimal() or len(text) > 18:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at most 18 digits")
    return int(text)


def duration(text: str) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([smhdw]?)", text.strip().lower())):
        raise ArgumentTypeError(f"{text!r} is no length of time; write it like 90s, 10m, 12h or 7d")
    return float(found[1]) * _UNITS[found[2]]
