"""Lowers bilinear interpolation."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from tileopt.dialects.ascendc.interpolation import MAX_ROW_OFFSET, interpolation_scratch
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import highest, less
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move
from tileopt.passes.ascendc.rows import dense_temp
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import F16, U32
from tileopt.pto_isa.machine import MAX_REPEAT

_TERMS = 31
"""How many terms the rows of one call have together, which bounds its scratch."""


def _capacity(view: View) -> int:
    return buffer_of(view.buffer).bytes // view.dtype.size


def _dense_table(b: Lowering, table: View) -> View:
    """The table as all of a buffer, since the call's scratch grows with that buffer."""
    [flat] = squeeze(table)
    spare = _capacity(table) - highest(prod(table.shape))
    if flat.strides == (1,) and flat.offset == 0 and spare < F16.block:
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
    table, per_block = _dense_table(b, table), op.options["per_block"]
    for row, rows in b.spans(height, max(1, _TERMS // max(1, int(highest(terms)))), "row"):
        for block, blocks in b.spans(width, 8, "block"):
            starts = offsets.retyped(U32).narrow(0, row, rows).narrow(2, block, blocks)
            factors = weights.narrow(0, row, rows).narrow(1, 0, terms)
            factors = factors.narrow(2, block, blocks) if per_block else factors
            part = dst.narrow(0, row, rows).narrow(1, block * F16.block, blocks * F16.block)
            inputs = _whole_terms(b, starts, "offsets"), _whole_terms(b, factors, "weights")
            _call(b, part, table, *inputs)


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


LOWERINGS: dict[str, Lower] = {"bilinear_interpolation": _interpolate}
