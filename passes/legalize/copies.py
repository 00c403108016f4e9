"""Splits each copy into steps that one data path can do."""

from __future__ import annotations

from math import inf, prod

from xdsl.ir import Operation, SSAValue

from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, highest
from tileopt.passes.analysis.windows import fit_rank, may_overlap
from tileopt.passes.legalize.compute import LARGE, STRIP
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import I64
from tileopt.pto_isa.machine import Memory

GM, UB = Memory.GM, Memory.UB


def window_shapes(b: TileBuilder, op: CopyOp) -> tuple[tuple[Index, ...], tuple[Index, ...]]:
    """The shape of the window in the source, and in the destination."""
    shape = b.shape(op.src if op.shaped_by_source else op.dst)
    other = shape if op.transpose is None else (*shape[:-2], shape[-1], shape[-2])
    return (shape, other) if op.shaped_by_source else (other, shape)


def offsets_to_views(b: TileBuilder, op: Operation) -> bool:
    """Only GM clips a window, so on chip a window is a subview."""
    if not isinstance(op, CopyOp):
        return False
    side, offsets = (op.src, op.src_offsets) if op.src_offsets else (op.dst, op.dst_offsets)
    if not offsets or buffer_of(side).memory is GM:
        return False
    shape = window_shapes(b, op)[0 if op.src_offsets else 1]
    view = b.slice(side, [b.symbols.of(v) for v in offsets], fit_rank(shape, len(offsets)))
    other, switches = op.dst if op.src_offsets else op.src, op.switches
    if op.transpose is not None and len(offsets) == 1 and buffer_of(other).memory is GM:
        # The tile's shape will rule, and a vector has no two axes to swap.
        other, switches = _as_vector(b, other), switches - {"transpose"}
    src, dst = (view, other) if op.src_offsets else (other, view)
    b.insert(CopyOp(src, dst, pad=op.pad, switches=switches))
    return True


def route(b: TileBuilder, op: Operation) -> bool:
    """Route the copies between GM and UB. Their paths neither convert nor transpose."""
    if not isinstance(op, CopyOp):
        return False
    src, dst = buffer_of(op.src), buffer_of(op.dst)
    if not {src.memory, dst.memory} <= {GM, UB}:
        return False
    if op.relu is not None and dst.dtype is I64:
        raise b.refuse("relu on a copy to i64 is not supported")
    if op.relu is not None and dst.dtype.kind == "unsigned":
        offsets = op.src_offsets, op.dst_offsets
        b.insert(CopyOp(op.src, op.dst, *offsets, op.pad, op.switches - {"relu"}))
        return True
    if src.memory is dst.memory is UB:
        return _within_ub(b, op)
    changes = op.switches - {"atomic_add"}
    if src.memory is not dst.memory and src.dtype is dst.dtype and not changes:
        return False
    if _split_if_large(b, op):
        return True
    src_shape, dst_shape = window_shapes(b, op)
    value = op.src
    if src.memory is GM:
        value = b.temp(src.dtype, src_shape, "loaded")
        b.insert(CopyOp(op.src, value, op.src_offsets, pad=op.pad))
    if src.dtype is not dst.dtype or changes:
        changed = op.dst if dst.memory is UB else b.temp(dst.dtype, dst_shape, "stored")
        value = b.insert(CopyOp(value, changed, switches=changes)).dst
    if dst.memory is GM:
        b.insert(CopyOp(value, op.dst, (), op.dst_offsets, switches=op.switches - changes))
    return True


def _split_if_large(b: TileBuilder, op: CopyOp) -> bool:
    """Loop over strips of a copy to or from GM, so that what it stages stays small."""
    whole, tensor = (op.src, op.dst) if op.shaped_by_source else (op.dst, op.src)
    shape = b.shape(whole)
    if inf in map(highest, shape) or may_overlap(b.window(op.src), b.window(op.dst)):
        return False
    largest = b.largest(shape)
    if buffer_of(tensor).dtype.bytes(prod(largest)) <= LARGE:
        return False
    transposes = op.transpose is not None
    long_axes = [axis - len(shape) for axis, extent in enumerate(largest) if extent > 1]
    axis = max(long_axes, key=largest.__getitem__) if transposes else long_axes[0]
    step = max(1, STRIP * largest[axis] // prod(largest))
    if transposes or axis == long_axes[-1]:
        step = max(1, step // 32) * 32
    if step >= largest[axis]:
        return False
    across = -3 - axis if transposes and axis >= -2 else axis
    origin = [b.symbols.of(v) for v in (*op.src_offsets, *op.dst_offsets)]
    for start, size in b.spans(shape[axis], step):
        at: list[Index] = [*origin] or [0] * buffer_of(tensor).rank
        at[across] += start
        part, offsets = b.narrow(whole, axis, start, size), [b.value(x) for x in at]
        sides = (part, tensor, (), offsets) if op.shaped_by_source else (tensor, part, offsets, ())
        b.insert(CopyOp(*sides, pad=op.pad, switches=op.switches))
    return True


def _last_axes(b: TileBuilder, tile: SSAValue, rank: int) -> SSAValue:
    """The axes before them have size 1, which may show only at run time."""
    own = len(shape := b.shape(tile))
    return b.slice(tile, [0] * own, fit_rank(shape[own - rank :], own), range(own - rank, own))


def _within_ub(b: TileBuilder, op: CopyOp) -> bool:
    source, result = buffer_of(op.src), buffer_of(op.dst)
    steps = ["transpose"] * (op.transpose is not None)
    steps += ["cast"] * (source.dtype is not result.dtype) + ["relu"] * (op.relu is not None)
    if not steps:
        if not may_overlap(b.window(op.src), b.window(op.dst)):
            return False
        if b.window(op.src) != b.window(op.dst):
            b.copy(b.copy(op.src), op.dst)
        return True
    if steps[0] == "transpose" and min(source.rank, result.rank) < 2:
        # One side is a vector, and a single row or column needs no transposing.
        src, dst = (_as_vector(b, tile) for tile in (op.src, op.dst))
        b.insert(CopyOp(src, dst, switches=op.switches - {"transpose"}))
        return True
    value, out = (_last_axes(b, t, min(source.rank, result.rank)) for t in (op.src, op.dst))
    for name in steps:
        keeps_type = name == "transpose" and source.dtype is not result.dtype
        value = b.compute(
            name, value, out=b.temp(source.dtype, b.shape(out)) if keeps_type else out
        )
    return True


def _as_vector(b: TileBuilder, tile: SSAValue) -> SSAValue:
    shape = b.shape(tile)
    long_axes = [axis for axis, extent in enumerate(shape) if extent != 1]
    return b.slice(tile, [0] * len(shape), shape, long_axes[-1:] or range(len(shape))[-1:])
