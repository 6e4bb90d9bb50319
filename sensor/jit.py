"""How Weir's kernels are compiled and cached.

`@kernel` marks a function that other kernels call, `@checked_kernel` one that reads packet bytes, and `@entry` one
that Python calls. None may allocate: reference counting is off, because it would cost more than the work itself.
"""

import hashlib
import logging
import os
import re
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event
from numba.extending import intrinsic, overload, register_jitable

from config.errors import WeirError

Row = Any
"""One element of a structured array. Kernels read and write its fields as attributes."""

Array = np.ndarray[Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(rb"^from ((?:sensor|detector|config)[\w.]*) import (\w*)", re.MULTILINE)
_cache_choice = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function when another kernel calls it."""
    return cast(Function, register_jitable(boundscheck=False, forceinline=True, **_OPTIONS)(function))


def checked_kernel(function: Function) -> Function:
    """A kernel whose every index is checked, for bytes that come from the wire."""
    return cast(Function, register_jitable(boundscheck=True, forceinline=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is kept on disk for the next run."""
    with _cache_choice:
        numba.config.CACHE_DIR = str(_cache_folder(function.__module__))
        compiled = numba.njit(nogil=True, **_OPTIONS)(function)
        compiled._cache = _QuickCache(function)  # type: ignore[attr-defined]
    return cast(Function, compiled)


def zeros(length: int, dtype: np.dtype[Any]) -> Array:
    """A table of rows. Its fields read as attributes with the compiler off too (NUMBA_DISABLE_JIT=1)."""
    return np.zeros(length, np.dtype((np.record, dtype)))


def clear(row: Row) -> None:
    """Set every field of a row to zero."""
    for name in row.dtype.names:
        row[name] = 0


@overload(clear, jit_options=_OPTIONS)
def _compiled_clear(row):  # type: ignore[no-untyped-def]
    return lambda row: _clear_row(row)


@intrinsic
def _clear_row(_context: Any, row: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], cgutils.intp_t(row.size), 0)

    return numba.void(row), generate


def prefetch(table: Array, index: int) -> None:
    """Start to load a row that is needed soon, so that cache misses overlap."""


@overload(prefetch, jit_options=_OPTIONS)
def _compiled_prefetch(table, index):  # type: ignore[no-untyped-def]
    return lambda table, index: _prefetch_address(table.ctypes.data + np.uint64(index * table.itemsize))


@intrinsic
def _prefetch_address(_context: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, word = cgutils.voidptr_t, cgutils.int32_t
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return numba.void(address), generate


class _QuickCache(caching.FunctionCache):
    """Numba's own readies the whole compiler before it loads anything, which takes a third of our start-up."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return self._load_overload(sig, target_context)


@cache
def _cache_folder(module: str) -> Path:
    """Numba misses a change to a callee in another file, so the folder is named after every source involved."""
    sources: set[Path] = set()
    pending = [Path(str(sys.modules[module].__file__))]
    while pending:
        if (path := pending.pop()) not in sources:
            sources.add(path)
            pending += _read_source(path)[1]
    digest = hashlib.sha256(b"".join(sorted(_read_source(path)[0] for path in sources)))
    return _private_cache() / f"{module}-{digest.hexdigest()[:16]}"


@cache
def _read_source(path: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the files of ours that it imports."""
    text = path.read_bytes()
    imported = []
    for module, name in _IMPORT.findall(text):
        base = _ROOT.joinpath(*module.decode().split("."))
        imported += [file for file in (base.with_suffix(".py"), base / f"{name.decode()}.py") if file.is_file()]
    return hashlib.sha256(text).digest(), imported


@cache
def _private_cache() -> Path:
    """The cache is code, so nobody else may be able to write to it."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("CACHE_DIRECTORY") or home / "weir") / "kernels"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise WeirError(f"cannot create {folder}: {error.strerror}; set XDG_CACHE_HOME to a folder of yours") from None
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise WeirError(f"other users can write to {folder}; remove it, or set XDG_CACHE_HOME to a folder of yours")
    return folder


class _CompileNotice(event.Listener):
    """Tells the user, once, why the first run is slow."""

    told = False

    def on_start(self, _event: Any) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("weir").info("Compiling the fast path for this machine: about a minute, once.")

    def on_end(self, _event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
