"""Builds the AscendC calls that the C API lacks, and that no tile op is expanded to avoid."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32, i32
from xdsl.ir import SSAValue

from tileopt.dialects.instruction import Arguments
from tileopt.dialects.types import buffer_of, scalar_type
from tileopt.passes.algorithms.expr import Index, assume, ceil_div, highest, less, minimum
from tileopt.passes.ascendc.lowering import Lowering, ScalarValue
from tileopt.passes.ascendc.view import View
from tileopt.passes.c_api.rewriting import Rewriting
from tileopt.passes.c_api.vector import Convert, advanced, brcb, cast, gatherb, masked, on_views
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.dtypes import F16, F32, DType
from tileopt.pto_isa.machine import MAX_REPEAT

_WIDENED = 2048
"""How many halves are computed in f32 at a time, which bounds the temporary."""


def _computable(b: Lowering, scalar: ScalarValue, dtype: DType) -> SSAValue:
    """A scalar of `dtype` as a value to compute with, which for f16 is an f32."""
    if not isinstance(scalar, SSAValue):
        scalar = b.constant(scalar, scalar_type(dtype))
    return b.result(arith.ExtFOp(scalar, f32)) if dtype is F16 else b.signless(scalar, dtype)


def _steps(b: Lowering, count: Index, step: SSAValue) -> SSAValue:
    """`count` times `step`."""
    if isinstance(count, int):
        factor = b.constant(count, step.type)
    elif step.type == f32:
        factor = b.result(arith.SIToFPOp(b.result(arith.IndexCastOp(b.value(count), i32)), f32))
    else:
        factor = b.result(arith.IndexCastOp(b.value(count), step.type))
    return b.result((arith.MulfOp if step.type == f32 else arith.MuliOp)(factor, step))


def _term(b: Lowering, first: SSAValue, step: SSAValue, position: Index) -> SSAValue:
    if position == 0:
        return first
    add = arith.AddfOp if step.type == f32 else arith.AddiOp
    return b.result(add(first, _steps(b, position, step)))


def _doubling(b: Lowering, dst: View, first: SSAValue, step: SSAValue, count: Index) -> None:
    """The scalar unit writes one block, and each sum then doubles what there is."""
    done = dst.dtype.block
    for i in b.loop(minimum(count, done), name="lane"):
        b.store(_term(b, first, step, i), advanced(dst, i))
    while done < min(highest(count), buffer_of(dst.buffer).bytes // dst.dtype.size):
        for _ in b.when(less(done, count)):
            shift, more = _steps(b, done, step), minimum(count - done, done)
            b.call("asc_add_scalar", advanced(dst, done), dst, scalar=shift, count=more)
        done *= 2


def _progression(
    b: Lowering, dst: View, first: ScalarValue, count: Index, step: ScalarValue = 1
) -> None:
    """f16 is counted in f32, since the distance between two of its values may overflow it."""
    start, stride = _computable(b, first, dst.dtype), _computable(b, step, dst.dtype)
    if dst.dtype is not F16:
        _doubling(b, dst, start, stride, count)
        return
    for at, size in b.spans(count, _WIDENED):
        wide = b.temp(F32, [size], "wide")
        _doubling(b, wide, _term(b, start, stride, at), stride, size)
        cast(b, advanced(dst, at), wide, Rounding.NONE, count=size)


def _round(b: Lowering, dst: View, src: View, _tmp: View, count: Index) -> None:
    """Only f32 has a cast to whole numbers of its own type. Each of those is exact in f16."""
    if dst.dtype is F32:
        cast(b, dst, src, Rounding.RINT, count=count)
        return
    for start, size in b.spans(count, _WIDENED):
        wide = b.temp(F32, [size], "wide")
        cast(b, wide, advanced(src, start), Rounding.NONE, count=size)
        cast(b, wide, wide, Rounding.RINT, count=size)
        cast(b, advanced(dst, start), wide, Rounding.NONE, count=size)


def _clamp(callee: str) -> Convert:
    def convert(b: Lowering, dst: View, src: View, _tmp: View, **settings: Any) -> None:
        b.call(callee, dst, src, **settings)

    return convert


def _interpolate(b: Lowering, a: Arguments, per_block: bool) -> None:
    """Gathers the blocks of every term, scales them, and adds up the terms of each row."""
    dst, rows, terms, mask = a.dst, a.v_repeat, a.h_repeat, a.mask
    total = rows * terms
    if not isinstance(total, int):
        total = assume(total, 1, min(highest(total), MAX_REPEAT))
    blocks = b.temp(F16, [total * F16.lanes], "blocks")
    gatherb(b, blocks, a.src0, a.offsets, repeat=total)
    repeats = total if per_block else ceil_div(total, 8)
    spread = b.temp(F16, [repeats * F16.lanes], "weights")
    brcb(b, spread, a.src1, repeat=repeats)
    by_weight = {"src1_blk": int(per_block), "src1_rep": 8 if per_block else 1}
    dense = {"mask": mask, "repeat": total, "dst_rep": 8, "src0_rep": 8}
    masked(b, "asc_mul", blocks, blocks, spread, **dense, **by_weight)
    block, pitch = a.dst_blk, a.v_r_offset // F16.block
    b.require(less(block, 256), "the C API adds with a dst_blk of at most 255")
    out = {"mask": mask, "repeat": rows, "dst_blk": block, "dst_rep": pitch}
    masked(b, "asc_duplicate", dst, scalar=0, **out)
    # Only a single row has more terms than a repeat stride can pass over.
    inputs = {"src0_blk": block, "src0_rep": pitch, "src1_rep": minimum(8 * terms, MAX_REPEAT)}
    for term in b.loop(terms, name="term"):
        masked(b, "asc_add", dst, dst, advanced(blocks, term * F16.lanes), **out, **inputs)


def _bilinear(b: Rewriting, a: Arguments) -> None:
    for per_block in b.either(a.repeat_mode):
        _interpolate(b, a, per_block)


REWRITES = {
    "create_vec_index": on_views(_progression),
    "arith_progression": on_views(_progression),
    "round": on_views(_round),
    "clamp_min": on_views(_clamp("asc_max_scalar")),
    "clamp_max": on_views(_clamp("asc_min_scalar")),
    "bilinear_interpolation": _bilinear,
}
