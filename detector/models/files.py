"""Model files: a signature, a version, and zlib-compressed MessagePack. They hold data and never code."""

import dataclasses
import os
import zlib
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec
import numpy as np

from config.errors import WeirError
from detector.kinds import class_of
from detector.models.model import Model
from detector.models.scorers import SCORERS, Scorer, demand
from sensor.record import COLUMN, FEATURES

BUNDLED = Path(__file__).parent / "bundled"
SIGNATURE = b"WEIRMODEL"
VERSION = 1
MAX_BYTES = 1 << 28
"""Unpacked: room for some six million tree nodes."""

_ARRAY_TYPES = ("<f4", "<f8", "<i4", "|u1")


class _OtherFeatures(Exception):
    pass


def load_model(name_or_path: str | Path) -> Model:
    """Read a bundled model by its name, or a model file."""
    bundled = {path.stem: path for path in BUNDLED.glob("*.weir")}
    try:
        with open(bundled.get(str(name_or_path), name_or_path), "rb") as file:
            signature, version = file.read(len(SIGNATURE)), int.from_bytes(file.read(2))
            if signature != SIGNATURE:
                raise WeirError(f"{name_or_path} is not a Weir model; make one with weir train")
            if version > VERSION:
                raise WeirError(
                    f"{name_or_path} has model format {version} and this Weir reads {VERSION}; upgrade Weir"
                )
            return _decode(_unpack(file.read(MAX_BYTES)))
    except OSError as error:
        choices = ", ".join(sorted(bundled))
        raise WeirError(
            f"cannot read model {name_or_path}: {error.strerror}; give a file or one of {choices}"
        ) from None
    except _OtherFeatures as error:
        raise WeirError(f"{name_or_path} was made for other features ({error}); train it again") from None
    except (ValueError, TypeError, KeyError, RecursionError, zlib.error, msgspec.DecodeError) as error:
        cause = ascii(str(error)[:100])[1:-1]
        raise WeirError(f"model {name_or_path} is damaged ({cause}); copy or train it again") from None


def save_model(model: Model, path: str | Path) -> None:
    """Write a model. An earlier file is replaced in one step, so a running sensor never reads half of one."""
    categories = {name: FEATURES[COLUMN[name]].categories for name in model.features}
    body = msgspec.msgpack.encode({**_plain(model), "categories": categories})
    if len(body) > MAX_BYTES:
        raise WeirError(f"the model is over {MAX_BYTES >> 20} MB; train it on fewer rows")
    draft = Path(f"{path}.{os.getpid()}.part")
    try:
        draft.write_bytes(SIGNATURE + VERSION.to_bytes(2) + zlib.compress(body))
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise WeirError(f"cannot write {path}: {error.strerror}; choose another place") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"type": value.dtype.str, "shape": value.shape, "bytes": value.tobytes()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not dataclasses.is_dataclass(value):
        return value
    fields = {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if "columns" in fields:
        fields["columns"] = [FEATURES[column].name for column in value.columns]  # type: ignore[union-attr]
    if isinstance(value, Scorer):
        names = {place: name for name, place in SCORERS.items()}
        fields["kind"] = names[f"{type(value).__module__}:{type(value).__name__}"]
    return fields


def _unpack(packed: bytes) -> bytes:
    stream = zlib.decompressobj()
    body = stream.decompress(packed, MAX_BYTES + 1)
    demand(len(body) <= MAX_BYTES, f"it unpacks to over {MAX_BYTES >> 20} MB")
    demand(stream.eof and not stream.unused_data, "it has the wrong length")
    return body


def _decode(body: bytes) -> Model:
    fields = msgspec.msgpack.decode(body, type=dict[str, Any])
    features = msgspec.convert(fields["features"], tuple[str, ...])
    _check_features(features, msgspec.convert(fields["categories"], dict[str, tuple[str, ...]]))

    def build(wanted: type, value: Any) -> Any:
        if wanted is Scorer:
            return msgspec.convert(value, resolve_name(SCORERS[value["kind"]]), dec_hook=build)
        if isinstance(value, list):
            return np.array([COLUMN[name] for name in value], "i4")
        demand(value["type"] in _ARRAY_TYPES, "an array has an unknown type")
        return np.frombuffer(value["bytes"], value["type"]).reshape(value["shape"])

    model = msgspec.convert(fields, Model, dec_hook=build)
    for label in model.labels:
        class_of(label)
    return model


def _check_features(features: tuple[str, ...], categories: dict[str, tuple[str, ...]]) -> None:
    for name in features:
        if name not in COLUMN:
            raise _OtherFeatures(f"this Weir does not measure {name[:60]!a}")
        if FEATURES[COLUMN[name]].categories[: len(categories[name])] != categories[name]:
            raise _OtherFeatures(f"{name} has other categories")
