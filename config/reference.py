"""What follows from the declarations of the settings: their names, and a commented file with every default."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from config.costs import CLASSES, KDD_COSTS, CostSettings


class Key(NamedTuple):
    name: str
    default: str
    """As TOML writes it, or empty if there is none."""
    meaning: str


class Section(NamedTuple):
    name: str
    meaning: str
    keys: list[Key]
    repeated: bool = False


def sections(declaration: Any, name: str = "", repeated: bool = False) -> Iterator[Section]:
    """A struct's own keys, and then the tables inside it."""
    if declaration is CostSettings:
        yield from _cost_sections(name)
        return
    keys: list[Key] = []
    inner: list[Section] = []
    for field in inspect.type_info(declaration).fields:  # type: ignore[attr-defined]
        kind = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        item = getattr(kind, "item_type", kind)
        if isinstance(item, inspect.StructType):
            inner += sections(item.cls, f"{name}.{field.encode_name}".lstrip("."), repeated=item is not kind)
        else:
            default = "" if field.default in (None, msgspec.NODEFAULT) else msgspec.json.encode(field.default).decode()
            keys.append(Key(field.encode_name, default, field.type.extra_json_schema["description"]))
    yield Section(name, declaration.__doc__, keys, repeated)
    yield from inner


def _cost_sections(name: str) -> Iterator[Section]:
    for truth, row in zip(CLASSES, KDD_COSTS, strict=True):
        keys = [Key(verdict, str(cost), "") for verdict, cost in zip(CLASSES, row, strict=True)]
        yield Section(f"{name}.{truth}", f"What each verdict costs when the truth is {truth}.", keys)


def setting_names(declaration: Any) -> list[str]:
    """Every table and key, with dots."""
    names = []
    for section in sections(declaration):
        names += [section.name, *(f"{section.name}.{key.name}".lstrip(".") for key in section.keys)]
    return names


def commented_file(declaration: Any) -> str:
    """A configuration that changes nothing, in which any line can be switched on by removing its `#`."""
    lines = ["## Weir's settings, each with its default. To change one, remove the # before it."]
    for section in sections(declaration):
        if section.name:
            header = f"# [[{section.name}]]" if section.repeated else f"[{section.name}]"
            lines += ["", f"## {section.meaning}", header]
        for key in section.keys:
            lines += [f"## {key.meaning}"] if key.meaning else []
            lines.append(f"# {key.name} = {key.default}".rstrip())
    return "\n".join(lines) + "\n"
