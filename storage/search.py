"""What a person types to find alerts."""

import re
from ipaddress import ip_address
from typing import Any

from config.errors import WeirError
from storage.alerts import AlertFilter

MAX_TERMS = 20

_FIELDS = {"src": "src_ip", "dest": "dest_ip", "dst": "dest_ip", "host": "host", "port": "port"}
_WITH_PORT = re.compile(r"(?:(\d+(?:\.\d+){3})|\[(.*)\]):(\d+)")


def parse_search(text: str) -> AlertFilter:
    """Addresses, `src:` `dest:` `port:` terms and words, in any order. Two bare addresses are source and target."""
    terms = [term for term in re.split(r"[\s,]+", re.sub(r"(?i)\b(src|de?st|host|port):\s+", r"\1:", text)) if term]
    if len(terms) > MAX_TERMS:
        raise WeirError(f"a search takes at most {MAX_TERMS} terms")
    found: dict[str, list[Any]] = {name: [] for name in (*_FIELDS.values(), "words")}
    for term in terms:
        for name, value in _meanings(term):
            if value not in found[name]:
                found[name].append(value)
    words = tuple(found.pop("words"))
    if len(found["host"]) == 2:
        found["src_ip"].append(found["host"].pop(0))
        found["dest_ip"].append(found["host"].pop())
    if any(len(values) > 1 for values in found.values()):
        raise WeirError("a search takes one source, one target and one port")
    return AlertFilter(words=words, **{name: values[0] for name, values in found.items() if values})


def _meanings(term: str) -> list[tuple[str, Any]]:
    prefix, colon, rest = term.partition(":")
    field = _FIELDS.get(prefix.lower()) if colon else None
    value = rest if field else term
    if field == "port" or (not field and value.isdecimal() and len(value) <= 5):
        return [("port", parse_port(value))]
    if field in (None, "dest_ip") and (both := _WITH_PORT.fullmatch(value)):
        return [("dest_ip", _address(both[1] or both[2])), ("port", parse_port(both[3]))]
    if field or re.fullmatch(r"\d+\.[\d./*]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:./]*", value):
        return [(field or "host", _address(value))]
    return [] if term in ("->", "→") else [("words", term)]


def parse_port(text: str) -> int:
    if not text.isdecimal() or len(text) > 5 or int(text) > 65535:
        raise WeirError(f"{text!r} is not a port; give a number from 0 to 65535")
    return int(text)


def _address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise WeirError(f"{text!r} is not one whole address; search for one such as 192.0.2.10") from None
