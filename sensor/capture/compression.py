"""Drives the libraries' decompressors, since their file objects lose the end of a stream that is cut off."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

ReadInto = Callable[[memoryview], int]

INPUT_SIZE, OUTPUT_SIZE = 1 << 16, 1 << 18
GZIP_FRAMING = 1

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: import_module("isal.igzip_lib").IgzipDecompressor(flag=GZIP_FRAMING),
    b"BZh": lambda: import_module("bz2").BZ2Decompressor(),
    b"\xfd7zXZ": lambda: import_module("lzma").LZMADecompressor(),
    b"\x04\x22\x4d\x18": lambda: import_module("lz4.frame").LZ4FrameDecompressor(),
    b"\x28\xb5\x2f\xfd": lambda: import_module(_ZSTD).ZstdDecompressor(),
    b"\x50\x2a\x4d\x18": lambda: import_module(_ZSTD).ZstdDecompressor(),  # as pzstd writes it
}


def decompressor_for(start: bytes) -> Callable[[], Any] | None:
    return next((new for magic, new in _DECOMPRESSORS.items() if start.startswith(magic)), None)


class Decompressed:
    """Any number of compressed members, one after another, in bounded memory."""

    def __init__(self, read_into: ReadInto, new_decompressor: Callable[[], Any]) -> None:
        self._read_into, self._new = read_into, new_decompressor
        self._decompressor = new_decompressor()
        self._input = memoryview(bytearray(INPUT_SIZE))

    def readinto(self, buffer: memoryview) -> int:
        while True:
            data, starved = b"", False
            if self._decompressor.eof:
                if not (data := self._decompressor.unused_data or self._read()):
                    return 0
                self._decompressor = self._new()
            elif self._decompressor.needs_input:
                starved = not (data := self._read())
            if output := self._decompressor.decompress(data, min(len(buffer), OUTPUT_SIZE)):
                buffer[: len(output)] = output
                return len(output)
            if starved and not self._decompressor.eof:
                raise EOFError("the compressed data ends early")

    def _read(self) -> bytes:
        return self._input[: self._read_into(self._input)].tobytes()
