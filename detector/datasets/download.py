"""Fetches the public KDD data sets, and checks them against their known hashes."""

import gzip
import hashlib
import zlib
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from urllib.request import urlopen

from config.errors import WeirError

_NSL_KDD = "https://raw.githubusercontent.com/defcom17/NSL_KDD/master"
_KDD_99 = "https://kdd.ics.uci.edu/databases/kddcup99"
MAX_BYTES = 1 << 27
"""The largest file unpacks to 75 MB."""


class PublicFile(NamedTuple):
    site: str
    name: str
    sha256: str
    """Of the uncompressed text."""


DATA_SETS = {
    "nsl-kdd": (
        PublicFile(_NSL_KDD, "KDDTrain+.txt", "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95"),
        PublicFile(_NSL_KDD, "KDDTest+.txt", "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84"),
        PublicFile(_NSL_KDD, "KDDTest-21.txt", "746993ac9e25868827cacf09eab450050a2a1056e1ce48a1ad39f5dc801d531d"),
    ),
    "kdd99": (
        PublicFile(
            _KDD_99, "kddcup.data_10_percent.gz", "f8c8267ebcd9c0ed1fd7d6277fe5bfff8732e9b7db8e61b873542b2a534b6f9a"
        ),
        PublicFile(_KDD_99, "corrected.gz", "547dfb9c0f0dc1d9944219ec79e851191faebaeb8acbfa1cd171c418397052a4"),
    ),
}


def download(file: PublicFile, folder: Path, mirror: str | None = None) -> Path:
    """Keep a file in the folder, gzipped. One that is already there is checked, and never replaced."""
    path = folder / f"{file.name.removesuffix('.gz')}.gz"
    if path.exists():
        if not _is_intact(path.read_bytes(), file):
            raise WeirError(f"{path} is not the published file; move it away and try again")
        return path
    url = f"{(mirror or file.site).rstrip('/')}/{quote(file.name)}"
    try:
        with urlopen(url, timeout=60) as response:
            body = response.read(MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        raise WeirError(f"cannot fetch {url}: {getattr(error, 'reason', error)}; try again, or give --mirror") from None
    packed = body if file.name.endswith(".gz") else gzip.compress(body, 6, mtime=0)
    if not _is_intact(packed, file):
        raise WeirError(f"{url} does not have the published SHA-256, so it was not kept; try again, or give --mirror")
    folder.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_bytes(packed)
    return draft.replace(path)


def _is_intact(packed: bytes, file: PublicFile) -> bool:
    try:
        with gzip.open(BytesIO(packed)) as text:
            return hashlib.sha256(text.read(MAX_BYTES)).hexdigest() == file.sha256
    except (OSError, EOFError, zlib.error):
        return False
