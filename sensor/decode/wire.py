"""Reads numbers from untrusted bytes.

Every read is checked, and one that leaves the bytes gives 0. So no input can make a parser raise or overrun.
"""

from collections.abc import Callable
from typing import Any, Literal

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from sensor.jit import Array

_INT64 = ir.IntType(64)


def _reader(size: int, order: Literal["big", "little"]) -> Callable[[Array, int], int]:
    """A function that Numba turns into one comparison and one load. Weir runs on little-endian machines."""

    def read(data: Array, at: int) -> int:
        inside = 0 <= at <= len(data) - size
        return int.from_bytes(data[at : at + size].tobytes(), order, signed=size == 8) if inside else 0

    @type_callable(read)
    def _type(_context: Any) -> Any:
        return lambda data, at: types.int64

    @lower_builtin(read, types.Array, types.Integer)
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0])
        at = context.cast(builder, arguments[1], signature.args[1], types.int64)
        last = builder.sub(data.nitems, _INT64(size))
        inside = builder.and_(builder.icmp_signed(">=", at, _INT64(0)), builder.icmp_signed("<=", at, last))
        outside = builder.block
        with builder.if_then(inside, likely=True):
            pointer = builder.bitcast(builder.gep(data.data, [at]), ir.IntType(8 * size).as_pointer())
            value = builder.load(pointer, align=1)
            value = builder.zext(builder.bswap(value) if order == "big" else value, _INT64)
            loaded = builder.block
        result = builder.phi(_INT64)
        result.add_incoming(value, loaded)
        result.add_incoming(_INT64(0), outside)
        return result

    return read


byte = _reader(1, "little")
be16, be32, be64 = _reader(2, "big"), _reader(4, "big"), _reader(8, "big")
le16, le32 = _reader(2, "little"), _reader(4, "little")
