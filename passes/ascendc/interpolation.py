"""Lowers bilinear interpolation."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from tileopt.dialects.ascendc.interpolation import MAX_ROW_OFFSET, interpolation_scratch
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import ceil_div, highest, less
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lanes import lanewise
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move, writable
from tileopt.passes.ascendc.rows import dense_temp
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import F16, U16, U32
from tileopt.pto_isa.machine import MAX_REPEAT

_TERMS = 31
"""How many terms the rows of one call have together, which bounds its scratch."""
_SMALL_TABLE = 2048
"""The call asks for 32 bytes of scratch for each element of its table, so it gets no larger one."""


def _capacity(view: View) -> int:
    return buffer_of(view.buffer).bytes // view.dtype.size


def _dense_table(b: Lowering, table: View) -> View:
    """The table in one run. A small one is all of a buffer, whose size the call goes by."""
    [flat], size = squeeze(table), highest(prod(table.shape))
    is_alone = flat.offset == 0 and _capacity(table) - size < F16.block
    if len(flat.shape) == 1 and flat.aligned and (is_alone or size > _SMALL_TABLE):
        return flat
    dense = dense_temp(b, F16, flat.shape, "table")
    move(b, dense, flat)
    return dense


def _whole_terms(b: Lowering, view: View, name: str) -> View:
    """A dense copy of offsets or weights, with eight blocks in every term that has blocks."""
    if len(view.shape) == 2:
        move(b, dense := dense_temp(b, view.dtype, view.shape, name), view)
        return dense
    dense = dense_temp(b, view.dtype, (*view.shape[:2], 8), name)
    if view.cols != 8:
        fill(b, dense, 0)
    move(b, dense.narrow(2, 0, view.cols), view)
    return dense


def _interpolate(b: Lowering, op: ComputeOp) -> None:
    table, offsets, weights, dst = map(b.view, (*op.ins, op.out))
    height, terms, width = offsets.shape
    if highest(terms) > MAX_REPEAT:
        raise b.refuse(f"{op.name} takes at most {MAX_REPEAT} terms, found {highest(terms)}")
    b.require(less(0, terms), f"{op.name} needs at least one term")
    build = _call if highest(prod(table.shape)) <= _SMALL_TABLE else _step_by_step
    table, per_block = _dense_table(b, table), op.options["per_block"]
    for row, rows in b.spans(height, max(1, _TERMS // max(1, int(highest(terms)))), "row"):
        for block, blocks in b.spans(width, 8, "block"):
            starts = offsets.retyped(U32).narrow(0, row, rows).narrow(2, block, blocks)
            factors = weights.narrow(0, row, rows).narrow(1, 0, terms)
            factors = factors.narrow(2, block, blocks) if per_block else factors
            part = dst.narrow(0, row, rows).narrow(1, block * F16.block, blocks * F16.block)
            inputs = _whole_terms(b, starts, "offsets"), _whole_terms(b, factors, "weights")
            build(b, part, table, *inputs)


def _call(b: Lowering, dst: View, table: View, offsets: View, weights: View) -> None:
    rows, terms, _ = offsets.shape
    fits = dst.aligned and F16.lanes <= highest(dst.strides[0]) <= MAX_ROW_OFFSET
    out = dst if fits else replace(b.temp(F16, (rows, F16.lanes), "staged"), shape=dst.shape)
    size = interpolation_scratch(_capacity(table), _capacity(weights), int(highest(rows * terms)))
    b.call(
        "bilinear_interpolation",
        *(out, table, offsets, weights, b.scratch(size, "interpolation_tmp")),
        mask=dst.cols,
        h_repeat=terms,
        repeat_mode=len(weights.shape) == 3,
        v_r_offset=out.strides[0],
        v_repeat=rows,
    )
    if not fits:
        move(b, dst, out)


def _step_by_step(b: Lowering, dst: View, table: View, offsets: View, weights: View) -> None:
    """The instructions that the call is made of, which round as it does."""
    rows, terms, _ = offsets.shape
    blocks = dense_temp(b, F16, (rows, terms, F16.lanes), "blocks")
    b.call("gatherb", blocks.retyped(U16), table.retyped(U16), offsets, repeat=rows * terms)
    repeats = ceil_div(prod(weights.shape), 8)
    spread = b.temp(F16, [repeats * F16.lanes], "weights")
    b.call("brcb", spread, weights, repeat=repeats)
    per_block = len(weights.shape) == 3
    b.call(
        "mul",
        *(blocks, blocks, spread),
        mask=dst.cols,
        repeat=rows * terms,
        src1_blk=int(per_block),
        dst_rep=8,
        src0_rep=8,
        src1_rep=8 if per_block else 1,
    )
    with writable(b, dst, dst.aligned) as out:
        fill(b, out, 0)
        for term in b.loop(terms, name="term"):
            lanewise(
                b, "add", out, out, blocks.permuted([1, 0, 2]).at([term]).narrow(1, 0, dst.cols)
            )


LOWERINGS: dict[str, Lower] = {"bilinear_interpolation": _interpolate}
