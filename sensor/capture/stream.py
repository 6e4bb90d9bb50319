"""The bytes of a capture: from a file or a pipe, compressed or not. Content decides, never the name."""

import contextlib
import fcntl
import io
import os
import select
import stat

from config.errors import WeirError
from sensor.capture.compression import Decompressed, ReadInto, decompressor_for

STDIN = "-"
MAGIC_SIZE = 8
PIPE_SIZE = 1 << 20


class _Peeked:
    """A stream whose first bytes can be looked at, even if it is a pipe that delivers them one by one."""

    def __init__(self, read_into: ReadInto) -> None:
        self.count = 0
        self._read_into, self._unread = read_into, b""

    def magic(self) -> bytes:
        buffer = memoryview(bytearray(MAGIC_SIZE))
        while len(self._unread) < MAGIC_SIZE and (size := self._read_into(buffer)):
            self._unread += buffer[:size]
        return self._unread

    def readinto(self, buffer: memoryview) -> int:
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
        if new_decompressor := decompressor_for(self._raw.magic()):
            self._plain = _Peeked(self._guarded(Decompressed(self._raw.readinto, new_decompressor).readinto))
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

    def _guarded(self, read_into: ReadInto) -> ReadInto:
        def read(buffer: memoryview) -> int:
            try:
                return 0 if self.fault else read_into(buffer)
            except Exception as error:  # Each decompressor has errors of its own.
                self.fault = str(error)
                return 0

        return read
