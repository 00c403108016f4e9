"""Lowers arithmetic with an operand that repeats, by giving that operand a zero stride."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager

from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.tile.repeated import repeats_a_row
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, ceil_div, highest
from tileopt.passes.ascendc.lanes import lanewise
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import readable, staged, writable
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.machine import MAX_REPEAT

_MAX_STRIDE = 255
_DENSE = 8
"""The blocks of a repeat."""


@contextmanager
def repeated_operands(b: Lowering, op: ComputeOp) -> Generator[tuple[View, View, View]]:
    """Aligned matrices for the output, `x` and `y`. The rows of `y` follow each other."""
    dst, x, y = b.view(op.out), readable(b, b.view(op.ins[0])), b.view(op.ins[1]).with_rank(2)
    if not y.aligned or not (repeats_a_row(op) or y.strides[0] == y.dtype.block):
        y = staged(b, y)
    with writable(b, dst, dst.aligned) as out:
        yield out, x, y


def _lower(b: Lowering, op: ComputeOp) -> None:
    with repeated_operands(b, op) as (dst, x, y):
        if repeats_a_row(op):
            lanewise(b, op.options["op"], dst, x, y.permuted([None, 1], dst.shape))
        else:
            _with_blocks(b, op, dst, x, y)


def _with_blocks(b: Lowering, op: ComputeOp, dst: View, x: View, blocks: View) -> None:
    """Repeats run along each row or down the rows, whichever takes fewer calls."""
    (rows, cols), lanes = buffer_of(op.out).static_shape, op.dtype.lanes
    wide, narrow = ("src1", "src0") if op.options["swapped"] else ("src0", "src1")
    pitches = [int(highest(view.strides[0])) // op.dtype.block for view in (dst, x)]

    def call(row: Index, col: Index, mask: Index, repeat: Index, *steps: int) -> None:
        sources = {wide: x.at((row, col)), narrow: blocks.at((row, 0))}
        fields = dict(zip(("dst_rep", f"{wide}_rep", f"{narrow}_rep"), steps, strict=True))
        fields[f"{narrow}_blk"] = 0
        tensors = dst.at((row, col)), sources["src0"], sources["src1"]
        b.call(op.options["op"], *tensors, mask=mask, repeat=repeat, **fields)

    can_step = max(pitches) <= _MAX_STRIDE
    repeats = cols // lanes
    if can_step and repeats * highest(ceil_div(rows, MAX_REPEAT)) < rows:
        repeats = 0
    for row in b.loop(rows if repeats else 0, name="row"):
        for first, count in b.spans(repeats, MAX_REPEAT):
            call(row, first * lanes, lanes, count, _DENSE, _DENSE, 0)
    done, steps = repeats * lanes, (*pitches, 1) if can_step else (0, 0, 0)
    for row, count in b.spans(rows if done < cols else 0, MAX_REPEAT if can_step else 1, "row"):
        for col, width in b.spans(cols - done, lanes, "col"):
            call(row, done + col, width, count, *steps)


LOWERINGS: dict[str, Lower] = {"with_repeated": _lower}
