"""Lowers the reductions, broadcast, brcb and transpose to PTO's own instructions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.tile.lanes import GROUP_REDUCTIONS, group_of
from tileopt.dialects.tile.repeated import repeats_a_row
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, ceil_div, divides, highest, less, round_up
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.groups import has_room_for_blocks
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.repeated import repeated_operands
from tileopt.passes.ascendc.shaping import IDENTITY, broadcast_views, reduced_matrices
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.passes.pto.lowering import (
    Lower,
    PtoLowering,
    has_pitch,
    pitch_of,
    run,
    steps_by_repeats,
)

_MOST_ROWS = 224
"""Rows in one instruction: within a repeat count, and whole blocks of any column."""
_SCRATCH = 32 * 1024
"""A row reduction takes scratch like its source, so it takes about this many bytes at a time."""


def _row_groups(b: PtoLowering, matrix: View, limit: int) -> Iterator[tuple[Index, Index]]:
    return b.spans(matrix.shape[0], limit if steps_by_repeats(matrix) else 1, "row")


def _reduce_rows(b: PtoLowering, kind: str, dst: View, matrix: View) -> None:
    if highest(matrix.cols) * matrix.dtype.size > _SCRATCH:
        _reduce_long_rows(b, kind, dst, matrix)
        return
    dtype, matrix = matrix.dtype, readable(b, matrix)
    limit = min(_MOST_ROWS, max(1, _SCRATCH // dtype.size // pitch_of(matrix)))
    limit = limit // dtype.block * dtype.block or limit
    for row, rows in _row_groups(b, matrix, limit):
        part, out = matrix.narrow(0, row, rows), dst.narrow(0, row, rows)
        tmp = b.temp(dtype, (rows, pitch_of(part)), "reduce_tmp").narrow(1, 0, part.cols)
        with writable(b, out, out.aligned) as column:
            # The CPU back end wants as many rows in the capacity of the source as in the result's.
            if highest(rows) == 1:
                b.emit(f"trow{kind}", [part, tmp], column)
            else:
                b.emit(f"trow{kind}", [b.tile(part, dtype.block), tmp], b.column(column))


def _reduce_long_rows(b: PtoLowering, kind: str, dst: View, matrix: View) -> None:
    """Each row goes in pieces, whose results are then reduced as a row."""
    # A piece may need both a staged copy and scratch.
    width = _SCRATCH // 2 // matrix.dtype.size
    for row in b.loop(matrix.shape[0], name="row"):
        partial = b.temp(matrix.dtype, [ceil_div(matrix.cols, width)], "partial")
        for col, cols in b.spans(matrix.cols, width, "col"):
            piece = matrix.narrow(0, row, 1).narrow(1, col, cols)
            _reduce_rows(b, kind, partial.narrow(0, col // width, 1), piece)
        _reduce_rows(b, kind, dst.narrow(0, row, 1), partial.with_rank(2))


def _reduce_columns(b: PtoLowering, kind: str, dst: View, matrix: View) -> None:
    matrix = readable(b, matrix)
    with writable(b, dst, dst.whole_blocks) as out:
        b.emit(f"tcol{kind}", [matrix], b.row(out, matrix))


def _reduce(b: PtoLowering, op: ComputeOp) -> None:
    kind = op.spec.name.removeprefix("reduce_")
    for dst, matrix, along_rows in reduced_matrices(b, op):
        for _ in b.when(less(0, dst.cols)):
            for has_elements in b.branch(less(0, matrix.shape[along_rows])):
                if has_elements:
                    (_reduce_rows if along_rows else _reduce_columns)(b, kind, dst, matrix)
                else:
                    fill(b, dst, IDENTITY[kind.title()])


def _reduce_groups(b: PtoLowering, op: ComputeOp) -> None:
    """Each group is a row of a matrix, and so is the partial one that ends each row."""
    (_, kind), group = GROUP_REDUCTIONS[op.spec.name], group_of(op)
    src, dst = readable(b, b.view(op.ins[0])), b.view(op.out)
    whole, rest = src.cols // group, src.cols % group
    starts = replace(src, shape=dst.shape, strides=(*src.strides[:-1], group))
    for first, count, width in ((0, whole, group), (whole, 1, rest)):
        for _ in b.when_filled((count, width)):
            out, lines = squeeze(*(view.narrow(-1, first, count) for view in (dst, starts)))
            step = lines.strides[-1] if lines.cols != 1 else group
            for point in b.loops(out.shape[:-1]):
                matrix = replace(lines.at(point), shape=(out.cols, width), strides=(step, 1))
                _reduce_rows(b, kind, out.at(point), matrix)


def _spread_column(b: PtoLowering, dst: View, column: View) -> None:
    column = readable(b, column)
    for row, rows in b.spans(dst.shape[0], _MOST_ROWS, "row"):
        source = b.column(column.narrow(0, row, rows))
        b.emit("trowexpand", [source], dst.narrow(0, row, rows))


def _broadcast(b: PtoLowering, op: ComputeOp) -> None:
    dst, src = broadcast_views(b, op)
    repeats = [stride == 0 for stride in src.strides[-2:]]
    suits = op.dtype.bits < 64 and dst.whole_blocks and has_pitch(dst)
    if not suits or repeats not in ([True, False], [False, True]):
        move(b, dst, src)
        return
    for _ in b.when_filled(dst.shape[-2:]):
        for point in b.loops(dst.shape[:-2]):
            if repeats[1]:
                _spread_column(b, dst.at(point), src.at(point).permuted([0]))
            else:
                line = readable(b, src.at(point).permuted([1]))
                b.emit("tcolexpand", [b.row(line, dst)], dst.at(point))


def _brcb(b: PtoLowering, op: ComputeOp) -> None:
    [src], dst = squeeze(b.view(op.ins[0])), b.view(op.out)
    if has_room_for_blocks(b, op, block := op.dtype.block):
        # TROWEXPAND leaves the scalar unit alone only if the column fills its blocks.
        rows = round_up(src.cols, block)
        _spread_column(b, replace(dst, shape=(rows, block)), run(readable(b, src), rows))
        return
    for point in b.loops(src.shape[:-1]):
        first = sum(i * prod(src.shape[axis + 1 :]) for axis, i in enumerate(point))
        for row, rows in b.spans(src.cols, _MOST_ROWS, "row"):
            part = dst.narrow(0, first + row, rows)
            with writable(b, part, part.aligned) as out:
                _spread_column(b, out, src.at(point).narrow(0, row, rows))


def _with_repeated(b: PtoLowering, op: ComputeOp) -> None:
    name = op.options["op"]
    with repeated_operands(b, op) as (dst, x, y):
        limit = _MOST_ROWS if steps_by_repeats(dst) and steps_by_repeats(x) else 1
        for row, rows in b.spans(dst.shape[0], limit, "row"):
            out, wide = (view.narrow(0, row, rows) for view in (dst, x))
            if repeats_a_row(op):
                b.emit(f"tcolexpand{name}", [wide, y], out)
                continue
            ins = [wide, y.narrow(0, row, rows)]
            b.emit(f"trowexpand{name}", ins[::-1] if op.options["swapped"] else ins, out)


def _transpose(b: PtoLowering, op: ComputeOp) -> None:
    """TTRANS works on squares, and writes all of those that it begins."""
    dst, src = b.view(op.out), b.view(op.ins[0])
    *outer, rows, cols = range(len(src.shape))
    side, shape = max(16, op.dtype.block), src.shape[-2:]
    in_squares = buffer_of(op.ins[0]).is_static and all(divides(side, n) and n != 0 for n in shape)
    suits = in_squares and all(view.aligned and steps_by_repeats(view) for view in (dst, src))
    if not suits or op.dtype.bits == 64 or highest(prod(shape)) * op.dtype.size > _SCRATCH:
        move(b, dst, src.permuted([*outer, cols, rows]))
        return
    for point in b.loops(dst.shape[:-2]):
        tmp = b.temp(op.dtype, shape[::-1], "transpose_tmp")
        b.emit("ttrans", [src.at(point), tmp], dst.at(point))


LOWERINGS: dict[str, Lower] = {
    **{f"reduce_{kind.lower()}": _reduce for kind in IDENTITY},
    **dict.fromkeys(GROUP_REDUCTIONS, _reduce_groups),
    "broadcast": _broadcast,
    "brcb": _brcb,
    "with_repeated": _with_repeated,
    "transpose": _transpose,
}
