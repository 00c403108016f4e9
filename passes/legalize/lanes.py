"""Rewrites the ops on masks, progressions and groups of lanes into what the vector unit has."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.tile import ComputeOp, ReinterpretOp
from tileopt.dialects.tile.lanes import GROUP_REDUCTIONS, PROGRESSIONS, group_of
from tileopt.dialects.types import buffer_of, constant_of, is_buffer, scalar_type
from tileopt.passes.algorithms.expr import Index, ceil_div
from tileopt.passes.analysis.windows import may_overlap
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import BF16, F16, F32, HALF_AND_FLOAT, I8, I16, I32, SIGNED, U8, DType
from tileopt.pto_isa.machine import round_up

STRIP = 4096
"""These ops work on at most this many elements at a time, which bounds their temporaries."""

_COMPARED_AS = {BF16: F32, I16: F32, I8: F16, U8: F16}
_BY_EQUALITY = {"le": ("min", "eq"), "gt": ("min", "ne"), "ge": ("max", "eq"), "lt": ("max", "ne")}
"""An ordering of `x` and `y`, as a test of one of their extremes against `x`."""


def _groups(op: ComputeOp) -> list[int] | None:
    """For each operand, how many of the op's lanes one of its columns stands for."""
    name = op.spec.name
    if name in GROUP_REDUCTIONS:
        return [1, group_of(op)]
    if name in PROGRESSIONS:
        return [1] * len(op.operands)
    return {"compare": [1, 1, 8], "select": [8, 1, 1, 1]}.get(name)


def split(b: TileBuilder, op: Operation) -> bool:
    """Loop over a large op in strips, unless one strip could overwrite the input of another."""
    if not isinstance(op, ComputeOp) or (groups := _groups(op)) is None:
        return False
    out = b.window(op.out)
    if any(may_overlap(w, out) and w != out for w in map(b.window, op.tiles)):
        return False
    shape = b.shape([*op.tiles, op.out][op.spec.typed_by])
    if not shape:
        return False
    *outer, cols = b.largest(shape)
    # A short row takes a whole block in a temporary.
    padded = (*outer, round_up(cols, 16))
    if prod(padded) <= STRIP:
        return False
    axis = next(axis for axis, extent in enumerate(padded) if extent > 1)
    for start, size in b.chunks(shape[axis], max(1, STRIP // prod(padded[axis + 1 :]))):
        scales = groups if axis == len(outer) else [1] * len(groups)
        *ins, part = (
            b.narrow(v, axis, start // scale, ceil_div(size, scale)) if is_buffer(v) else v
            for v, scale in zip(op.operands, scales, strict=True)
        )
        if op.spec.name in PROGRESSIONS:
            _count(b, op, part, start * prod(shape[axis + 1 :]))
        else:
            b.compute(op.spec.name, *ins, out=part, **op.options)
    return True


def simplify(b: TileBuilder, op: Operation) -> bool:
    if not isinstance(op, ComputeOp):
        return False
    name = op.spec.name
    if name == "compare":
        return _compare(b, op)
    if name in PROGRESSIONS:
        return _progression(b, op)
    if op.dtype in HALF_AND_FLOAT:
        return False
    if name in GROUP_REDUCTIONS:
        _reduce_each_group(b, op)
        return True
    if name == "select" and not is_buffer(op.ins[2]):
        # Select sees these types as floats, and a scalar could lose the bits that make it a NaN.
        mask, x, y = op.ins
        b.compute(name, mask, x, b.compute("fill", y, out=b.temp(op.dtype, b.shape(x))), out=op.out)
        return True
    return False


def _compare(b: TileBuilder, op: ComputeOp) -> bool:
    dtype, mode = op.dtype, op.options["mode"]
    if (wide := _COMPARED_AS.get(dtype)) is not None:
        ins = [
            b.compute("cast", v, out=wide) if is_buffer(v) else b.widened(v, dtype, wide)
            for v in op.ins
        ]
    elif dtype.kind == "unsigned":
        ins = [_signed(b, v, dtype) for v in op.ins]
    elif dtype is I32 and mode in _BY_EQUALITY:
        extreme, mode = _BY_EQUALITY[mode]
        ins = [b.compute(extreme, *op.ins), op.ins[0]]
    else:
        return False
    b.compute("compare", *ins, out=op.out, mode=mode)
    return True


def _signed(b: TileBuilder, value: SSAValue, dtype: DType) -> SSAValue:
    """An unsigned tile or scalar moved into the signed range, which keeps its order."""
    signed, half = SIGNED[dtype.bits], -(1 << dtype.bits - 1)
    if not is_buffer(value):
        if (number := constant_of(value)) is not None:
            return b.scalar(signed.wrap(int(number) + half), signed)
        return b.result(arith.AddiOp(b.signless(value, dtype), b.scalar(half, signed)))
    shape = b.shape(value)
    *outer, cols = b.largest(shape)
    moved = b.temp(dtype, (*outer, round_up(cols, dtype.block)))
    origin = [0] * len(shape)
    b.compute("add", value, half, out=b.slice(moved, origin, shape))
    retyped = ReinterpretOp(moved, replace(buffer_of(moved), dtype=signed).type)
    return b.slice(b.result(retyped), origin, shape)


def _progression(b: TileBuilder, op: ComputeOp) -> bool:
    if op.dtype in (F16, BF16):
        _count(b, op, op.out, 0)
        return True
    if op.spec.name == "createvecindex":
        return False
    first, step = op.ins
    number = constant_of(step)
    if number is not None and (number if op.dtype.is_float else op.dtype.wrap(int(number))) >= 0:
        return False
    # The library call only counts up.
    b.compute("arith_progression", 0, 1, out=op.out)
    b.compute("add", b.compute("mul", op.out, step, out=op.out), first, out=op.out)
    return True


def _count(b: TileBuilder, op: ComputeOp, out: SSAValue, skipped: Index) -> None:
    """Write the progression of `op` to `out`, from its element `skipped` on."""
    dtype = op.dtype
    wide = F32 if dtype.is_float else dtype
    first, *steps = (
        b.signless(v, dtype) if wide is dtype else b.widened(v, dtype, wide) for v in op.ins
    )
    if skipped != 0:
        whole = i32 if wide is F32 else scalar_type(wide)
        distance = b.result(arith.IndexCastOp(b.value(skipped), whole))
        add, mul = (arith.AddfOp, arith.MulfOp) if wide is F32 else (arith.AddiOp, arith.MuliOp)
        if wide is F32:
            distance = b.result(
                arith.SIToFPOp.create(operands=[distance], result_types=[first.type])
            )
        first = b.result(add(first, b.result(mul(distance, steps[0])) if steps else distance))
    counted = out if wide is dtype else b.temp(wide, b.shape(out))
    b.compute(op.spec.name, first, *steps, out=counted)
    if counted is not out:
        b.compute("cast", counted, out=out)


def _reduce_each_group(b: TileBuilder, op: ComputeOp) -> None:
    """A wider type has other groups, so each group is an ordinary reduction."""
    x, group, (_, kind) = op.ins[0], group_of(op), GROUP_REDUCTIONS[op.spec.name]
    for start, size in b.spans(b.shape(x)[-1], group, "col"):
        out = b.narrow(op.out, -1, start // group, 1)
        b.compute(f"reduce_{kind}", b.narrow(x, -1, start, size), out=out, dim=-1)
