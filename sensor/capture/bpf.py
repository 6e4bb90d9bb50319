"""Capture filters. libpcap compiles them and, for files, runs them, so an expression means what it does in tcpdump."""

import contextlib
import ctypes
import ctypes.util
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types

from config.errors import WeirError
from sensor.capture.interface import ETHERNET
from sensor.decode.frame import Frames
from sensor.jit import Array, entry

SNAP_LENGTH = 262144
UNKNOWN_NETMASK = 0xFFFF_FFFF
INSTRUCTION_SIZE = 8

_SIGNATURE = types.uint32(types.uintp, types.uintp, types.uint32, types.uint32)
_bpf_filter: Any = types.ExternalFunction("bpf_filter", _SIGNATURE)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_uint), ("instructions", ctypes.c_void_p))


class FileFilter:
    """Takes out the frames that do not match, and counts them."""

    def __init__(self, expression: str, counts: Array) -> None:
        self._expression, self._counts = expression, counts
        self._programs: dict[int, Array] = {}
        _libpcap()

    def apply(self, frames: Frames) -> Frames:
        matches = np.zeros(len(frames.rows), np.bool_)
        for link_type in np.flatnonzero(np.bincount(frames.rows["link_type"])).tolist():
            if link_type not in self._programs:
                self._programs[link_type] = np.frombuffer(compile_for_file(self._expression, link_type), np.uint8)
            _match(self._programs[link_type], link_type, frames.data, frames.rows, matches)
        rejected = frames.rows["length"][~matches]
        self._counts["skipped_filter"] += len(rejected)
        self._counts["packets"] += len(rejected)
        self._counts["bytes"] += int(rejected.sum())
        return Frames(frames.data, frames.rows.compress(matches))


@entry
def _match(program: Array, link_type: int, data: Array, rows: Array, matches: Array) -> None:
    for index, row in enumerate(rows):
        if row.link_type == link_type:
            frame = data.ctypes.data + np.uint64(row.start)
            matches[index] = _bpf_filter(program.ctypes.data, frame, row.length, row.captured) != 0


def compile_for_file(expression: str, link_type: int) -> bytes:
    """libpcap is shown an empty capture, since it treats some link types differently in files."""
    header = struct.pack("=IHH8xII", 0xA1B2C3D4, 2, 4, SNAP_LENGTH, link_type)
    libpcap = _libpcap()
    file = libpcap.fmemopen(header, ctypes.c_size_t(len(header)), b"r")
    with _closing(libpcap.pcap_fopen_offline(ctypes.c_void_p(file), ctypes.create_string_buffer(256))) as handle:
        return _compile(handle, expression)


def compile_for_interface(expression: str, name: str, link_type: int) -> bytes:
    """The kernel keeps VLAN tags beside a frame. libpcap allows for that only on an interface that it has opened."""
    if link_type == ETHERNET:
        opened = _libpcap().pcap_open_live(name.encode(), SNAP_LENGTH, 0, 0, ctypes.create_string_buffer(256))
        if opened:  # It is not while the link is down.
            with _closing(opened) as handle:
                return _compile(handle, expression)
    return compile_for_file(expression, link_type)


def _compile(handle: ctypes.c_void_p, expression: str) -> bytes:
    libpcap, program = _libpcap(), _Program()
    if libpcap.pcap_compile(handle, ctypes.byref(program), expression.encode(), 1, ctypes.c_uint(UNKNOWN_NETMASK)):
        reason = libpcap.pcap_geterr(handle).decode(errors="replace")
        raise WeirError(f"the filter {expression!r} is not valid: {reason}; see man pcap-filter")
    instructions = ctypes.string_at(program.instructions, program.length * INSTRUCTION_SIZE)
    libpcap.pcap_freecode(ctypes.byref(program))
    return instructions


@contextlib.contextmanager
def _closing(address: int) -> Iterator[ctypes.c_void_p]:
    try:
        yield ctypes.c_void_p(address)
    finally:
        _libpcap().pcap_close(ctypes.c_void_p(address))


@cache
def _libpcap() -> ctypes.CDLL:
    if not (name := ctypes.util.find_library("pcap")):
        raise WeirError("a filter needs libpcap; install it (on Debian: apt install libpcap0.8)")
    llvmlite.binding.load_library_permanently(name)
    library = ctypes.CDLL(name)
    library.fmemopen.restype = library.pcap_fopen_offline.restype = library.pcap_open_live.restype = ctypes.c_void_p
    library.pcap_geterr.restype = ctypes.c_char_p
    return library
