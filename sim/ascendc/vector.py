"""What the elementwise vector instructions do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tileopt.dialects.ascendc.availability import flushes_subnormals
from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.dtypes import I16, U8
from tileopt.pto_isa.machine import BLOCK
from tileopt.sim.calls import Semantics, require_apart, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data, Span, Tensor, merged_taint
from tileopt.sim.numerics import FUNCTIONS, Array, apply, convert, whole

Lanes = Callable[[Arguments, Sequence[Array]], Array]
"""The result for some lanes, from the sources' values in them."""
Compute = Callable[[Core, Arguments, Span, Sequence[Span]], None]
"""Reads sources and writes a result."""


def lane_groups(a: Arguments, names: Sequence[str]) -> list[list[Span]]:
    """The lanes that a call covers, in groups. Each group has a span for each named tensor."""
    tensors: list[Tensor] = [getattr(a, name) for name in names]
    if hasattr(a, "count"):
        return [[tensor.span((a.count,)) for tensor in tensors]]
    strides = [(getattr(a, f"{n}_rep") * BLOCK, getattr(a, f"{n}_blk") * BLOCK) for n in names]
    if strides[0][1] == 0 and a.mask > tensors[0].dtype.block:
        raise Fault("a block stride of 0 is undefined for the result")
    dense = all(block == BLOCK for _, block in strides)
    step = max(1, a.mask) if dense else min(tensor.dtype.block for tensor in tensors)

    def span(tensor: Tensor, repeat: int, block: int, lane: int) -> Span:
        index, within = divmod(lane, tensor.dtype.block)
        shape, size = (a.repeat, min(step, a.mask - lane)), tensor.dtype.size
        return tensor.span(shape, (repeat, size), offset=index * block + within * size)

    return [
        [span(tensor, *stride, lane) for tensor, stride in zip(tensors, strides, strict=True)]
        for lane in range(0, a.mask, step)
    ]


def compute(core: Core, a: Arguments, lanes: Lanes, dst: Span, sources: Sequence[Span]) -> None:
    inputs = [core.read(span) for span in sources]
    values = lanes(a, [data.values for data in inputs])
    core.write(dst, Data(values, merged_taint(*(data.taint for data in inputs))))


def bitwise(name: str) -> Compute:
    """A logical op, on bytes: an undefined byte does not spoil the other byte of its lane."""

    def as_bytes(span: Span) -> Span:
        shape = (*span.shape[:-1], span.shape[-1] * span.dtype.size)
        return Span(span.tensor, span.address, U8, shape, (*span.strides[:-1], 1))

    def run(core: Core, a: Arguments, dst: Span, sources: Sequence[Span]) -> None:
        logic = FUNCTIONS[f"bitwise_{name}"]
        compute(core, a, lambda _, x: logic(*x), as_bytes(dst), list(map(as_bytes, sources)))

    return run


def arithmetic(lanes: Lanes) -> Compute:
    return lambda core, a, dst, sources: compute(core, a, lanes, dst, sources)


def lanewise(lanes: Lanes, reads_dst: bool = False, accumulates: bool = False) -> Semantics:
    return over_lanes(arithmetic(lanes), reads_dst, accumulates)


def over_lanes(operation: Compute, reads_dst: bool = False, accumulates: bool = False) -> Semantics:
    """A repeat may not read what an earlier one wrote, unless the call `accumulates` in `src1`."""

    def run(core: Core, a: Arguments) -> None:
        names = [name for name in ("dst", "src", "src0", "src1") if hasattr(a, name)]
        groups = lane_groups(a, names)
        for dst, *sources in groups:
            require_same_or_apart(dst, *sources)
            for other in (span for group in groups if group[0] is not dst for span in group[1:]):
                require_apart(dst, other)
        for dst, *sources in groups:
            sources += [dst] * reads_dst
            feeding = [src for src in sources if src.coincides(dst)] if _revisits(dst) else []
            if not feeding:
                operation(core, a, dst, sources)
                continue
            if not accumulates or feeding != sources[1:] or dst.strides[0] or a.T is I16:
                raise Fault("a repeat reads what an earlier one wrote")
            for repeat in range(a.repeat):
                operation(core, a, _one(dst, repeat), [_one(src, repeat) for src in sources])

    return run


def _revisits(span: Span) -> bool:
    """Whether two repeats share bytes."""
    if len(span.shape) < 2 or span.shape[0] < 2:
        return False
    return span.strides[0] < span.shape[1] * span.dtype.size


def _one(span: Span, repeat: int) -> Span:
    address = span.address + repeat * span.strides[0]
    return Span(span.tensor, address, span.dtype, span.shape[1:], span.strides[1:])


def function(name: str) -> Lanes:
    """The lanes of a tile op's function. A scalar comes after the first source."""

    def lanes(a: Arguments, inputs: Sequence[Array]) -> Array:
        scalars = [a.scalar] if hasattr(a, "scalar") else []
        return apply(FUNCTIONS[name], a.T, *inputs[:1], *scalars, *inputs[1:])

    return lanes


def _shift_left(a: Arguments, inputs: Sequence[Array]) -> Array:
    shifted = function("bitwise_lshift")(a, inputs)
    if a.T.kind == "unsigned":
        return shifted
    sign = np.array(np.iinfo(shifted.dtype).min, shifted.dtype)
    return (shifted & ~sign) | (inputs[0] & sign)


def _cast(a: Arguments, inputs: Sequence[Array]) -> Array:
    if a.T is a.U:
        # Adding zero turns -0 into +0, as the instruction does.
        return whole(inputs[0], Rounding(a.mode)) + 0.0
    return convert(inputs[0], a.U, a.T, Rounding(a.mode))


def _root(name: str) -> Semantics:
    """Sqrt or Rsqrt, which some chips compute with a subnormal input taken as zero."""

    def flushed(a: Arguments, inputs: Sequence[Array]) -> Array:
        [x] = inputs
        subnormal = np.abs(x) < np.finfo(np.float32).smallest_normal
        return function(name)(a, [np.where(subnormal, np.copysign(np.float32(0), x), x)])

    exact, flushing = lanewise(function(name)), lanewise(flushed)

    def run(core: Core, a: Arguments) -> None:
        flushes = flushes_subnormals(core.launch.chip.family, name.title(), a.T)
        (flushing if flushes else exact)(core, a)

    return run


_SAME_NAME = ("div", "exp", "ln", "abs", "reciprocal", "relu", "leaky_relu")

SEMANTICS: dict[str, Semantics] = {
    **{name: lanewise(function(name)) for name in _SAME_NAME},
    **{f"{name}s": lanewise(function(name)) for name in ("add", "mul", "max", "min")},
    **{n: lanewise(function(n), accumulates=True) for n in ("add", "sub", "mul", "max", "min")},
    **{name: over_lanes(bitwise(name)) for name in ("and", "or", "not")},
    **{name: _root(name) for name in ("sqrt", "rsqrt")},
    "axpy": lanewise(function("axpy"), reads_dst=True),
    "shift_left": lanewise(_shift_left),
    "shift_right": lanewise(function("bitwise_rshift")),
    "duplicate": lanewise(function("fill")),
    "cast": lanewise(_cast),
}
