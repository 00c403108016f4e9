"""Lowers compare and select. A call's mask starts on a block, so each row takes its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from tileopt.dialects.call import Setting
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import is_buffer
from tileopt.passes.algorithms.expr import divides, less, round_up
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.rows import grouped_rows
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import F16, F32, U8, U16


def _scalar_of(b: Lowering, op: ComputeOp) -> dict[str, Setting]:
    return {} if is_buffer(op.ins[-1]) else {"scalar": b.scalar(op.ins[-1], op.dtype)}


def _compare(b: Lowering, op: ComputeOp) -> None:
    *tiles, mask = grouped_rows([b.view(v) for v in op.tiles], b.view(op.out).retyped(U8), 8)
    *outer, cols = tiles[0].shape
    mode, scalar = op.options["mode"], _scalar_of(b, op)
    whole = divides(op.dtype.lanes, cols)
    for _ in b.when(less(0, cols)):
        stages = [] if whole else _padded_rows(b, op, tiles)
        for point in b.loops(outer):
            sources = [tile.at(point) for tile in tiles]
            if whole:
                sources = [readable(b, source) for source in sources]
            for stage, source in zip(stages, sources, strict=False):
                move(b, replace(stage, shape=(cols,), slack=False), source)
            fits = mask.whole_blocks or (whole and mask.aligned)
            with writable(b, mask.at(point), fits) as bits:
                _compare_row(b, bits, stages or sources, mode, scalar)


def _padded_rows(b: Lowering, op: ComputeOp, tiles: Sequence[View]) -> list[View]:
    """A row of whole repeats for each source, filled so that spare lanes give a zero bit.

    A NaN does that for all but `ne`. Otherwise it takes a lane on both sides, so a scalar that
    shares a byte with spare lanes becomes a row too.
    """
    dtype, cols, negated = op.dtype, tiles[0].cols, op.options["mode"] == "ne"
    by_nan = dtype.is_float and not negated
    pads = (nan, 0) if by_nan else (0, 0 if negated else 1)
    count = len(tiles) if by_nan or divides(8, cols) else 2
    rows = [b.temp(dtype, [round_up(cols, dtype.lanes)], "padded") for _ in range(count)]
    for row, pad in zip(rows, pads, strict=False):
        fill(b, row, pad)
    if count > len(tiles):
        fill(b, replace(rows[1], shape=(cols,), slack=False), b.scalar(op.ins[1], dtype))
    return rows


def _compare_row(
    b: Lowering, bits: View, sources: Sequence[View], mode: str, scalar: dict[str, Setting]
) -> None:
    """The instruction's `ne` is false for a NaN and lacks i32, so that is `eq` inverted."""
    count, direct = sources[0].cols, "eq" if mode == "ne" else mode
    if len(sources) == 2:
        b.call("compare", bits, *sources, mode=direct, count=count)
    else:
        b.call("compare_scalar", bits, *sources, **scalar, mode=direct, count=count)
    if mode == "ne":
        b.call("not", bits.retyped(U16), bits.retyped(U16), count=count // 16)


def _select(b: Lowering, op: ComputeOp) -> None:
    dtype, scalar = F16 if op.dtype.bits == 16 else F32, _scalar_of(b, op)
    bits, *values = map(b.view, (*op.tiles, op.out))
    *sources, dst, mask = grouped_rows([v.retyped(dtype) for v in values], bits.retyped(U8), 8)
    for _ in b.when(less(0, dst.cols)):
        for point in b.loops(dst.shape[:-1]):
            inputs = [readable(b, view.at(point)) for view in (mask, *sources)]
            with writable(b, dst.at(point), dst.aligned) as out:
                b.call("select", out, *inputs, **scalar, count=dst.cols)


LOWERINGS: dict[str, Lower] = {"compare": _compare, "select": _select}
