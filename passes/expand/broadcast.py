"""Expands broadcast: `x` is placed once in the output, and copies then double what is there."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.tile.shaping import broadcast_axes
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, all_of, highest, less, maximum, minimum
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import F16

_ROWS = 256
"""How many elements become blocks at a time, which bounds the temporary."""


def broadcast(b: TileBuilder, op: ComputeOp) -> None:
    x, out = op.ins[0], op.out
    shape, axes = b.shape(out), broadcast_axes(buffer_of(x).shape, buffer_of(out).shape)
    long_axes = [axis for axis, extent in enumerate(shape) if extent != 1]
    followed = {axis: own for axis in long_axes if (own := axes[axis]) is not None}
    repeated = [axis for axis in long_axes if axis not in followed]
    filled = [1 if axis in repeated else extent for axis, extent in enumerate(shape)]
    for _ in b.when(all_of(*(less(0, extent) for extent in shape))):
        source = _corner(b, x, b.shape(x), list(followed.values()))
        if repeated and repeated[-1] == long_axes[-1] and op.dtype.bits < 64:
            inner, placed = repeated[-1], op.dtype.block
            filled[inner] = minimum(shape[inner], placed)
            _spread_over_blocks(b, source, _corner(b, out, filled, [*followed, inner]))
        else:
            placed = 1
            b.copy(source, _corner(b, out, filled, list(followed)))
        for axis in reversed(repeated):
            filled[axis] = shape[axis]
            _double(b, _corner(b, out, filled), axis, placed)
            placed = 1


def _corner(
    b: TileBuilder, tile: SSAValue, sizes: Sequence[Index], kept: Sequence[int] | None = None
) -> SSAValue:
    return b.slice(tile, [0] * len(sizes), sizes, kept)


def _double(b: TileBuilder, tile: SSAValue, axis: int, placed: int) -> None:
    """Repeat the first `placed` steps along `axis` to its end."""
    extent = b.shape(tile)[axis]
    while placed < highest(extent):
        for _ in b.when(less(placed, extent)):
            size = minimum(maximum(extent - placed, 0), placed)
            b.copy(b.narrow(tile, axis, 0, size), b.narrow(tile, axis, placed, size))
        placed *= 2


def _spread_over_blocks(b: TileBuilder, x: SSAValue, out: SSAValue) -> None:
    """Fill each row of `out`, which is at most a block, with its element of `x`."""
    *shape, cols = b.shape(out)
    if not shape:
        b.copy(_corner(b, _blocks(b, x, 1), (1, cols), [1]), out)
        return
    axis, ones = len(shape) - 1, [1] * (len(shape) - 1)
    for point in b.loops(shape[:-1]):
        for row, rows in b.spans(shape[-1], _ROWS, "row"):
            blocks = _blocks(b, b.slice(x, (*point, row), (*ones, rows), [axis]), rows)
            part = b.slice(out, (*point, row, 0), (*ones, rows, cols), [axis, axis + 1])
            b.copy(b.narrow(blocks, 1, 0, cols), part)


def _blocks(b: TileBuilder, x: SSAValue, count: Index) -> SSAValue:
    """A block for each of the `count` elements of `x`. Bytes go through f16, which holds them."""
    dtype = buffer_of(x).dtype
    if dtype.bits > 8:
        return b.compute("brcb", x, out=b.temp(dtype, (count, dtype.block), "blocks"))
    wide = b.temp(F16, (count, dtype.block), "blocks")
    b.copy(_blocks(b, b.compute("cast", x, out=F16), count), b.narrow(wide, 1, 0, F16.block))
    _double(b, wide, 1, F16.block)
    return b.compute("cast", wide, out=dtype)
