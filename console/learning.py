"""Options that the commands which train and evaluate share."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from pathlib import Path

from config.errors import WeirError
from console.options import whole_number
from detector.learners import SELECTIONS


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="KDD files, or manifests of captures")


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="the same seed gives the same result")


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with charts")


def selection(text: str) -> str:
    if not re.fullmatch(SELECTIONS, text):
        raise ArgumentTypeError(f"{text!r} is not all, bi-layer, gain:COUNT (gain:30) or gain:BITS (gain:0.011)")
    return text


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Fail now, not after the training."""
    if path.is_dir() or not os.access(path.parent, os.W_OK) or (path.exists() and not path.is_file()):
        raise WeirError(f"cannot write {path}; name a file in a folder that exists and that you may write to")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise WeirError(f"{path} is also an input; choose another name")


def _seed(text: str) -> int:
    return whole_number(text) % 2**32
