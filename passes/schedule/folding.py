"""Reduces the valid part of a matrix in UB along one axis."""

from __future__ import annotations

from xdsl.ir import SSAValue

from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, equal
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.terms import Kind, identity

COMBINE: dict[Kind, str] = {"sum": "add", "product": "mul", "max": "max", "min": "min"}


def fold_tile(b: TileBuilder, kind: Kind, tile: SSAValue, axis: int, valid: Index) -> SSAValue:
    """Only the first `valid` along `axis` count, which is at least one. The axis stays, as 1."""
    dtype, shape = buffer_of(tile).dtype, list(buffer_of(tile).static_shape)
    size, shape[axis] = shape[axis], 1
    if size == 1:
        return tile
    if kind == "product" or not dtype.is_float:
        return _by_halves(b, kind, tile, axis, valid)
    out = b.temp(dtype, shape, kind)
    # Rows with a gap between them take more calls, so whole ones have a path of their own.
    for whole in b.branch(axis == 1 and shape[0] > 1 and equal(valid, size)):
        part = tile if whole else b.narrow(tile, axis, 0, valid)
        b.compute(f"reduce_{kind}", part, out=out, dim=axis)
    return out


def _by_halves(b: TileBuilder, kind: Kind, tile: SSAValue, axis: int, valid: Index) -> SSAValue:
    """For what has no instruction. The identity fills the axis up to a power of two."""
    dtype, shape = buffer_of(tile).dtype, list(buffer_of(tile).static_shape)
    size = 1 << (shape[axis] - 1).bit_length()
    if valid != size:
        shape[axis] = size
        padded = b.compute("fill", identity(kind, dtype), out=b.temp(dtype, shape, "padded"))
        b.copy(b.narrow(tile, axis, 0, valid), b.narrow(padded, axis, 0, valid))
        tile = padded
    while size := size // 2:
        halves = (b.narrow(tile, axis, start, size) for start in (0, size))
        tile = b.compute(COMBINE[kind], *halves)
    return tile
