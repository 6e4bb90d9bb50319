"""Libraries that come with one of Weir's extras."""

from importlib import import_module
from typing import Any

from config.errors import WeirError


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        remedy = f"in Weir's folder, run pip install '.[{extra}]'"
        raise WeirError(f"this needs {error.name}, which is not installed; {remedy}") from None
