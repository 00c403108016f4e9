"""Lowers brcb, and the reductions of each block and each repeat."""

from __future__ import annotations

from math import prod

from tileopt.dialects.call import Setting
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.tile.lanes import GROUP_REDUCTIONS, group_of
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Expr, Index, ceil_div, divides, highest, less, round_up
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.rows import grouped_rows
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.machine import MAX_REPEAT

_DIRECT_ROWS = 8 * (MAX_REPEAT - 1)
"""The rows of one Brcb: an even number of repeats, so that the next source starts on a block."""
_STAGED_ROWS = 256


def has_room_for_blocks(b: Lowering, op: ComputeOp, unit: int) -> bool:
    """Whether one instruction may do a brcb, by writing on to a multiple of `unit` rows."""
    [src], dst, block = squeeze(b.view(op.ins[0])), b.view(op.out), op.dtype.block
    if len(src.shape) > 1 or not isinstance(src.cols, int) or not 0 < src.cols <= _DIRECT_ROWS:
        return False
    end = highest(dst.offset + round_up(src.cols, unit) * block) * op.dtype.size
    is_dense = dst.aligned and dst.strides[0] == block
    return is_dense and b.holds_nothing(op.out) and end <= buffer_of(dst.buffer).bytes


def _brcb(b: Lowering, op: ComputeOp) -> None:
    [src], dst = squeeze(b.view(op.ins[0])), b.view(op.out)
    count, block = src.cols, op.dtype.block
    if has_room_for_blocks(b, op, 8):
        b.call("brcb", dst, readable(b, src), repeat=ceil_div(count, 8))
        return
    direct: Index = 0
    if dst.aligned and dst.strides[0] == block:
        direct = count if divides(8, count) else count // block * block
    rest = count % block if direct not in (0, count) else count - direct
    for point in b.loops(src.shape[:-1]):
        first = sum(i * prod(src.shape[axis + 1 :]) for axis, i in enumerate(point))
        line = readable(b, src.at(point))
        for row, rows in b.spans(direct, _DIRECT_ROWS, "row"):
            b.call("brcb", dst.at([first + row]), line.at([row]), repeat=rows // 8)
        # A repeat always writes eight rows.
        for row, rows in b.spans(rest, _STAGED_ROWS, "row"):
            blocks = b.temp(op.dtype, (round_up(rows, 8), block), "staged")
            b.call("brcb", blocks, line.at([direct + row]), repeat=ceil_div(rows, 8))
            move(b, dst.narrow(0, first + direct + row, rows), blocks.narrow(0, 0, rows))


def _reduce(b: Lowering, op: ComputeOp) -> None:
    src, dst = grouped_rows([b.view(op.ins[0])], b.view(op.out), group_of(op))
    unit = op.dtype.lanes // group_of(op)
    fits = dst.strides[-1] == 1 and all(divides(unit, n) for n in (dst.offset, *dst.strides[:-1]))
    src = readable(b, src)
    with writable(b, dst, fits) as out:
        _reduce_rows(b, op, out, src)


def _reduce_rows(b: Lowering, op: ComputeOp, dst: View, src: View) -> None:
    """Repeats run down the rows or along each of them, whichever takes fewer calls."""
    (scope, kind), group, lanes = GROUP_REDUCTIONS[op.spec.name], group_of(op), op.dtype.lanes
    order = {"order": "only_value"} if scope == "whole" and kind != "sum" else {}

    def call(point: tuple[Index, ...], col: Index, **fields: Setting | Expr) -> None:
        b.call(
            op.spec.name, dst.at((*point, col // group)), src.at((*point, col)), **fields, **order
        )

    *outer, cols = src.shape
    dst_rep = dst.strides[-2] // (lanes // group) if outer else 0
    steps_down = bool(outer) and highest(dst_rep) <= 65535
    done, rest = cols // lanes * lanes, cols % lanes
    if steps_down and highest(ceil_div(cols, lanes)) <= highest(outer[-1]):
        done, rest = 0, cols
    else:
        for point in b.loops(outer):
            for first, repeats in b.spans(cols // lanes, MAX_REPEAT):
                call(point, first * lanes, mask=lanes, repeat=repeats)
            for _ in b.when(not steps_down and less(0, rest)):
                call(point, done, mask=rest, repeat=1)
    if not steps_down or rest == 0:
        return
    strides = {"dst_rep": dst_rep, "src_rep": src.strides[-2] // op.dtype.block}
    for point in b.loops(outer[:-1]):
        for row, rows in b.chunks(outer[-1], MAX_REPEAT, "row"):
            for col, width in b.spans(rest, lanes, "col"):
                call((*point, row), done + col, mask=width, repeat=rows, **strides)


LOWERINGS: dict[str, Lower] = {"brcb": _brcb, **dict.fromkeys(GROUP_REDUCTIONS, _reduce)}
