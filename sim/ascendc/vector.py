"""What the elementwise vector instructions do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.casts import Rounding
from tileopt.pto_isa.machine import BLOCK
from tileopt.sim.calls import Semantics, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data, Span, Tensor, merged_taint
from tileopt.sim.numerics import FUNCTIONS, Array, apply, convert, whole

Lanes = Callable[[Arguments, Sequence[Array]], Array]
"""The result for some lanes, from the sources' values in them."""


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


def lanewise(lanes: Lanes, reads_dst: bool = False) -> Semantics:
    def run(core: Core, a: Arguments) -> None:
        names = [name for name in ("dst", "src", "src0", "src1") if hasattr(a, name)]
        for dst, *sources in lane_groups(a, names):
            require_same_or_apart(dst, *sources)
            inputs = [core.read(span) for span in (*sources, *[dst] * reads_dst)]
            values = lanes(a, [data.values for data in inputs])
            core.write(dst, Data(values, merged_taint(*(data.taint for data in inputs))))

    return run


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


_SAME_NAME = ("sub", "div", "exp", "ln", "abs", "reciprocal", "sqrt", "rsqrt", "relu", "leaky_relu")

SEMANTICS: dict[str, Semantics] = {
    **{name: lanewise(function(name)) for name in _SAME_NAME},
    **{n + s: lanewise(function(n)) for n in ("add", "mul", "max", "min") for s in ("", "s")},
    **{name: lanewise(function(f"bitwise_{name}")) for name in ("and", "or", "not")},
    "axpy": lanewise(function("axpy"), reads_dst=True),
    "shift_left": lanewise(_shift_left),
    "shift_right": lanewise(function("bitwise_rshift")),
    "duplicate": lanewise(function("fill")),
    "cast": lanewise(_cast),
}
