"""The bytes of a capture: from a file or a pipe, compressed or not. Content decides, never the name."""

import contextlib
import fcntl
import io
import os
import select
import stat
from typing import Any

from config.errors import WeirError

STDIN = "-"
MAGIC_SIZE = 8
PIPE_SIZE = 1 << 20
_LZ4 = b"\x04\x22\x4d\x18"
_COMPRESSIONS = {b"\x1f\x8b": "gz", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zst", _LZ4: "lz4"}


class _Peeked(io.RawIOBase):
    """A stream whose first bytes can be looked at, even if it is a pipe that delivers them one by one."""

    def __init__(self, read_into: Any) -> None:
        self.count = 0
        self._read_into, self._unread = read_into, b""

    def magic(self) -> bytes:
        buffer = bytearray(MAGIC_SIZE)
        while len(self._unread) < MAGIC_SIZE and (size := self._read_into(buffer)):
            self._unread += buffer[:size]
        return self._unread

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := min(len(buffer), len(self._unread)):
            buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        else:
            size = self._read_into(buffer)
        self.count += size
        return size


class Stream(contextlib.ExitStack):
    """An open capture. A fault in the middle ends it early, and is kept in `fault`."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.name = "standard input" if path == STDIN else path
        self.fault = ""
        try:
            self._file = self.enter_context(io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path))
        except OSError as error:
            raise WeirError(f"cannot read {self.name}: {error.strerror}; name a capture that you can read") from None
        if self._file.isatty():
            raise WeirError(f"{self.name} is a terminal; pipe a capture in, or name a file")
        if stat.S_ISFIFO(os.fstat(self._file.fileno()).st_mode):
            with contextlib.suppress(OSError):  # only for speed
                fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self._poll = select.poll()
        self._poll.register(self._file, select.POLLIN)
        self._raw = self._plain = _Peeked(self._guarded(self._file.readinto))
        for magic, compression in _COMPRESSIONS.items():
            if self._raw.magic().startswith(magic):
                self._plain = _Peeked(self._guarded(self.enter_context(_decompress(self._raw, compression)).readinto1))
        self.magic = self._plain.magic()

    @property
    def bytes_read(self) -> int:
        """Before decompression."""
        return self._raw.count

    def fill(self, buffer: memoryview) -> int:
        """Read until the buffer is full or a pipe runs dry, so that a slow writer's packets are not held up."""
        filled = 0
        while filled < len(buffer) and (size := self._plain.readinto(buffer[filled:])):
            filled += size
            if not self._poll.poll(1):
                break
        return filled

    def _guarded(self, read_into: Any) -> Any:
        def read(buffer: Any) -> int:
            try:
                return 0 if self.fault else read_into(buffer)
            except Exception as error:  # Each decompressor has errors of its own.
                self.fault = str(error)
                return 0

        return read


def _decompress(raw: io.RawIOBase, compression: Any) -> Any:
    """Imports wait until here, as most captures are not compressed."""
    if compression == "lz4":
        import lz4.frame

        return lz4.frame.open(raw)
    from xopen import xopen

    return xopen(io.BufferedReader(raw), "rb", threads=0, format=compression)
