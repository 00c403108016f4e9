"""Expands the reductions along an axis. They arrive in f16 or f32."""

from __future__ import annotations

from math import inf, prod

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from tileopt.dialects.kernel import is_enabled
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, ceil_div, highest, less
from tileopt.passes.legalize.compute import STRIP, split_into_strips
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import F32
from tileopt.pto_isa.machine import round_up

_FOLDS = {"reduce_sum": ("add", 0.0), "reduce_max": ("max", -inf), "reduce_min": ("min", inf)}
"""The elementwise op of each reduction, and its identity."""
_TALL = 16
"""From this many rows on, the repeats that are saved outweigh a fill and another call."""


def reduce(b: TileBuilder, op: ComputeOp) -> None:
    shape = b.shape(op.ins[0])
    dim: int = op.options["dim"] % len(shape)
    if shape[dim] == 1:
        b.copy(_like_output(b, op, op.ins[0], dim), op.out)
        return
    along_rows = all(extent == 1 for extent in shape[dim + 1 :])
    # One step along `dim` takes this many elements of a temporary.
    *outer, cols = b.largest([*shape[:dim], 1, *shape[dim + 1 :]])
    layer = prod(outer) * round_up(cols, op.dtype.block)
    if layer > STRIP // 2 and split_into_strips(b, op):
        return
    if not along_rows:
        _reduce_columns(b, op, dim, max(1, STRIP // layer))
        return
    for has_elements in b.branch(less(0, shape[dim])):
        if has_elements:
            _reduce_rows(b, op, dim)
        else:
            b.compute("fill", _FOLDS[op.spec.name][1], out=op.out)


def _like_output(b: TileBuilder, op: ComputeOp, layer: SSAValue, dim: int) -> SSAValue:
    """A tile with extent 1 along `dim`, without that axis if the output drops it."""
    shape = b.shape(layer)
    if buffer_of(op.out).rank == len(shape):
        return layer
    return b.slice(layer, [0] * len(shape), shape, [a for a in range(len(shape)) if a != dim])


def _reduce_rows(b: TileBuilder, op: ComputeOp, dim: int) -> None:
    """Each round leaves one element for each block, or each 256 bytes, of a row.

    Both kinds of round add neighbours in pairs, so any mix of them gives the same sum.
    """

    def up_to_dim(tile: SSAValue) -> SSAValue:
        shape = b.shape(tile)
        return b.slice(tile, [0] * len(shape), shape, range(dim + 1))

    name, lanes, shape = f"whole_{op.spec.name}", op.dtype.lanes, b.shape(op.ins[0])
    rows, cols = up_to_dim(op.ins[0]), shape[dim]
    # Only in f32 is a round by blocks the faster, and then seven times.
    by_blocks = op.dtype is F32 and is_enabled(op, "reduce-by-blocks")
    each, group = (f"block_{op.spec.name}", op.dtype.block) if by_blocks else (name, lanes)
    while highest(cols) > lanes:
        cols = ceil_div(cols, group)
        rows = b.compute(each, rows, out=b.temp(op.dtype, (*shape[:dim], cols), "partial"))
    if buffer_of(op.out).rank == len(shape):
        if by_blocks and _ends_by_blocks(op, cols):
            name, rows = each, _one_block_a_row(b, op, rows)
        b.compute(name, rows, out=up_to_dim(op.out))
        return
    column = b.temp(op.dtype, (*shape[:dim], 1, *shape[dim + 1 :]), "reduced")
    b.compute(name, rows, out=up_to_dim(column))
    b.copy(_like_output(b, op, column, dim), op.out)


def _ends_by_blocks(op: ComputeOp, cols: Index) -> bool:
    """Whether two rounds by blocks beat a last whole one. They need a column with no gaps."""
    out, block = buffer_of(op.out), op.dtype.block
    is_packed = isinstance(op.out.owner, memref.AllocOp) and out.strides is None and out.rank == 2
    if not is_packed or not isinstance(cols, int) or cols <= block:
        return False
    return prod(out.static_shape) >= (block if cols == op.dtype.lanes else _TALL)


def _one_block_a_row(b: TileBuilder, op: ComputeOp, rows: SSAValue) -> SSAValue:
    """A round by blocks, with the identity in the rest of each row's block."""
    (*outer, cols), block = b.shape(rows), op.dtype.block
    partial, count = b.temp(op.dtype, (*outer, block), "partial"), ceil_div(cols, block)
    if count != block:
        # Adding a negative zero keeps the sign of any zero.
        b.compute("fill", _FOLDS[op.spec.name][1] or -0.0, out=partial)
    b.compute(f"block_{op.spec.name}", rows, out=b.narrow(partial, len(outer), 0, count))
    return partial


def _reduce_columns(b: TileBuilder, op: ComputeOp, dim: int, most_layers: int) -> None:
    """Fold the layers along `dim` into a temporary of at most `most_layers`, then halve that."""
    x, (fold, identity) = op.ins[0], _FOLDS[op.spec.name]
    shape = b.shape(x)
    depth = shape[dim]

    def layers(tile: SSAValue, start: Index, count: Index) -> SSAValue:
        return b.narrow(tile, dim, start, count)

    def fold_in(part: SSAValue, count: Index) -> None:
        head = layers(partial, 0, count)
        b.compute(fold, head, part, out=head)

    left = min(max(1, int(highest(depth)) // 2), most_layers)
    partial = b.temp(op.dtype, (*shape[:dim], left, *shape[dim + 1 :]), "partial")
    done = 2 * left if isinstance(depth, int) and depth else 0
    if done:
        b.compute(fold, layers(x, 0, left), layers(x, left, left), out=partial)
    else:
        b.compute("fill", identity, out=partial)
    for start, count in b.spans(depth - done, left):
        fold_in(layers(x, done + start, count), count)
    while left > 2:
        half = left // 2
        left -= half
        fold_in(layers(partial, left, half), half)
    last = [_like_output(b, op, layers(partial, i, 1), dim) for i in range(left)]
    if left == 2:
        b.compute(fold, *last, out=op.out)
    else:
        b.copy(last[0], op.out)
