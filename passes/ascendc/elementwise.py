"""Lowers elementwise ops."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects import arith
from xdsl.dialects.builtin import i16
from xdsl.ir import SSAValue

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.call import Setting
from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of, is_buffer, scalar_type
from tileopt.passes.algorithms.expr import divides, highest
from tileopt.passes.analysis.windows import may_overlap
from tileopt.passes.ascendc.lanes import lanewise, runs
from tileopt.passes.ascendc.lowering import Lower, Lowering, ScalarValue
from tileopt.passes.ascendc.moves import readable, staged, writable
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.casts import Rounding, cast_chain
from tileopt.pto_isa.dtypes import I16, I32, SIGNED, U16, UNSIGNED, DType
from tileopt.pto_isa.scratch import elementwise_scratch

MAX_SCRATCH = 16 * 1024
"""A library call with less scratch than it would like works in several passes."""


@contextmanager
def operands(
    b: Lowering, dtype: DType | None, dst: View, *sources: View, keep: bool = False
) -> Generator[list[View]]:
    """Aligned stand-ins for an output and its inputs, read as `dtype` if that is given."""
    dst, *inputs = squeeze(dst, *sources)
    aligned = {view: readable(b, view) for view in dict.fromkeys(inputs)}
    rounds_up = dtype is not None and not divides(dtype.bits, dst.cols * dst.dtype.bits)
    with writable(b, dst, dst.aligned and (dst.slack or not rounds_up), keep=keep) as out:
        views = [out, *(aligned[view] for view in inputs)]
        yield views if dtype is None else [view.retyped(dtype) for view in views]


def _working_type(op: ComputeOp) -> DType:
    """The type whose instruction gives the same bits."""
    name, dtype = op.spec.name, op.dtype
    if name == "bitwise_lshift":
        # The signed instruction keeps the sign bit, which C's shift does not.
        return UNSIGNED[dtype.bits]
    if name in ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"):
        return dtype if dtype.bits == 16 else U16
    return SIGNED[dtype.bits] if dtype.kind == "unsigned" and name != "bitwise_rshift" else dtype


def _scalar_of(b: Lowering, op: ComputeOp, dtype: DType) -> dict[str, Setting]:
    scalars = [b.scalar(v, dtype) for v in op.ins if not is_buffer(v)]
    return {"scalar": scalars[-1]} if scalars else {}


def basic(call: str, scalar_call: str | None = None) -> Lower:
    def lower(b: Lowering, op: ComputeOp) -> None:
        dtype = _working_type(op)
        scalar = _scalar_of(b, op, dtype)
        views = map(b.view, (op.out, *op.tiles))
        with operands(b, dtype, *views, keep=op.spec.output == "updated") as ready:
            lanewise(b, scalar_call if scalar and scalar_call else call, *ready, **scalar)

    return lower


def _library(call: str) -> Lower:
    callee = CALLS[call].instruction.forms[0].callee

    def lower(b: Lowering, op: ComputeOp) -> None:
        dtype = _working_type(op)
        scalar = _scalar_of(b, op, dtype)
        windows = [b.window(tile) for tile in op.tiles]
        in_place = any(may_overlap(window, b.window(op.out)) for window in windows)
        twins = len(windows) == 2 and may_overlap(*windows)
        with operands(b, dtype, *map(b.view, (op.out, *op.tiles))) as ready:
            for run in runs(b, *ready):
                # No two tensors of a library call may overlap, so some go through a buffer.
                limit = MAX_SCRATCH // dtype.size if in_place or twins else 2**30
                for start, count in b.spans(run[0].cols, limit):
                    dst, *sources = (view.narrow(0, start, count) for view in run)
                    if twins and b.may_share(*sources):
                        sources[1] = staged(b, sources[1])
                    wanted = elementwise_scratch(callee, dtype, int(highest(count)))
                    tmp = b.scratch(min(wanted, MAX_SCRATCH), f"{call}_tmp")
                    with writable(b, dst, not in_place) as out:
                        b.call(call, out, *sources, tmp, count=count, **scalar)

    return lower


def _cast(b: Lowering, op: ComputeOp) -> None:
    chain = cast_chain(op.dtype, buffer_of(op.out).dtype, Rounding(op.options["mode"]))
    assert chain is not None
    [(_, mode)] = chain
    with operands(b, None, b.view(op.out), b.view(op.ins[0])) as ready:
        lanewise(b, "cast", *ready, mode=mode)


def rounding(to_nearest: Lower) -> Lower:
    """The other modes are a cast from f32 to f32."""

    def lower(b: Lowering, op: ComputeOp) -> None:
        if (mode := op.options["mode"]) == Rounding.RINT:
            to_nearest(b, op)
            return
        with operands(b, None, b.view(op.out), b.view(op.ins[0])) as ready:
            lanewise(b, "cast", *ready, mode=mode)

    return lower


def fill(b: Lowering, view: View, value: ScalarValue) -> None:
    """Set every element of a view. Duplicate takes 16 and 32 bits only."""
    dtype = view.dtype
    if dtype.bits == 8:
        dtype, value = I16, _byte_twice(b, value, dtype)
    elif dtype.bits == 64:
        if not isinstance(value, int) or I32.wrap(value) != I32.wrap(value >> 32):
            scalar = value if isinstance(value, SSAValue) else b.constant(value, scalar_type(dtype))
            for point in b.loops(view.shape):
                b.store(scalar, view.at(point))
            return
        dtype, value = I32, I32.wrap(value)
    with operands(b, dtype, view) as ready:
        lanewise(b, "duplicate", *ready, scalar=value)


def _byte_twice(b: Lowering, value: ScalarValue, dtype: DType) -> ScalarValue:
    if not isinstance(value, SSAValue):
        return I16.wrap((int(value) & 0xFF) * 0x101)
    low = b.result(arith.ExtUIOp(b.signless(value, dtype), i16))
    return b.result(arith.MuliOp(low, b.constant(0x101, i16)))


_SAME_NAME = (
    "div",
    "exp",
    "ln",
    "abs",
    "reciprocal",
    "sqrt",
    "rsqrt",
    "relu",
    "leaky_relu",
    "axpy",
)

LOWERINGS: dict[str, Lower] = {
    **{name: basic(name, f"{name}s") for name in ("add", "mul", "max", "min")},
    **{name: basic(name) for name in ("sub", *_SAME_NAME)},
    **{f"bitwise_{name}": basic(name) for name in ("and", "or", "not")},
    **{name: _library(name) for name in ("sigmoid", "sin", "cos", "clamp_min", "clamp_max")},
    "bitwise_lshift": basic("shift_left"),
    "bitwise_rshift": basic("shift_right"),
    "bitwise_xor": _library("xor"),
    "pow": _library("power"),
    "round": rounding(_library("round")),
    "cast": _cast,
    "fill": lambda b, op: fill(b, b.view(op.out), b.scalar(op.ins[0], op.dtype)),
}
