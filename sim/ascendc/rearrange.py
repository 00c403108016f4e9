"""What the instructions that move or number lanes do."""

from __future__ import annotations

import numpy as np

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.machine import BLOCK, Pipe, round_up
from tileopt.sim.ascendc.pipe import borrow_flag
from tileopt.sim.calls import Semantics, require_apart, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault, UndefinedUse
from tileopt.sim.memory import Data, Span, Tensor
from tileopt.sim.numerics import Array, apply
from tileopt.sim.tile.shaping import transposed


def whole_blocks(a: Arguments) -> Span:
    """The eight blocks of `dst` that each repeat writes."""
    return a.dst.span((a.repeat, 8, a.T.block), (a.dst_rep * BLOCK, a.dst_blk * BLOCK, a.T.size))


def _brcb(core: Core, a: Arguments) -> None:
    dst, src = whole_blocks(a), a.src.span((a.repeat, 8, 1))
    require_apart(dst, src)
    core.write(dst, core.read(src))


def _transpose(core: Core, a: Arguments) -> None:
    dst, src = a.dst.span((16, 16)), a.src.span((16, 16))
    require_same_or_apart(dst, src)
    core.write(dst, transposed(core.read(src)))


def addresses(core: Core, span: Span) -> Array:
    """Offsets read from memory. An undefined one would steer the access."""
    offsets = core.read(span)
    if offsets.taint is not None and offsets.taint.any():
        raise UndefinedUse("an undefined offset steers this access", int(offsets.taint.max()))
    return offsets.values.astype(np.int64)


def gathered(core: Core, src: Tensor, offsets: Array, unit: int, dst: Span) -> Data:
    """The runs of `unit` bytes at these byte offsets into `src`, with an axis for a run."""
    if (crooked := offsets[offsets % unit != 0]).size:
        raise Fault(f"misaligned: an offset must be a multiple of {unit} bytes, found {crooked[0]}")
    first = int(offsets.min())
    step = int(np.gcd.reduce((offsets - first).ravel())) or unit
    shape = (int(offsets.max() - first) // step + 1, unit // src.dtype.size)
    span = src.span(shape, (step, src.dtype.size), offset=first)
    require_apart(dst, span)
    return core.read(span).moved(lambda runs: runs[(offsets - first) // step])


def _gather(core: Core, a: Arguments) -> None:
    if a.count:
        dst, offsets = a.dst.span((a.count, 1)), a.offsets.span((a.count,))
        require_apart(dst, offsets)
        core.write(dst, gathered(core, a.src, addresses(core, offsets) + a.base, a.T.size, dst))


def progression(core: Core, a: Arguments, step: Array, count: int) -> None:
    """As the vendor builds one: a block by scalar stores, then by adding to blocks and repeats."""
    dtype = a.T

    def block(first: Array, by: Array) -> Array:
        lanes: Array = np.array(range(dtype.block)).astype(by.dtype)
        return first + by * lanes

    def extended(seed: Array, copies: int) -> Array:
        def over_seed(by: Array) -> Array:
            return by * len(seed)

        stride = apply(over_seed, dtype, step)
        rows = np.concatenate([seed[None], np.broadcast_to(stride, (copies - 1, len(seed)))])
        return np.add.accumulate(rows, dtype=seed.dtype).ravel()

    head = apply(block, dtype, a.first, step)
    values = extended(extended(head, 8), max(1, -(-count // dtype.lanes)))[:count]
    core.pipe = Pipe.S
    core.write(a.dst.span((min(count, dtype.block),)), Data(values[: dtype.block]))
    borrow_flag(core, (Pipe.S, Pipe.V))
    core.pipe = Pipe.V
    core.write(a.dst.span((count,)), Data(values))


def _arith_progression(core: Core, a: Arguments) -> None:
    if a.count > a.T.block:
        progression(core, a, a.step, round_up(a.count, a.T.block))
        return
    borrow_flag(core, (Pipe.V, Pipe.S))
    progression(core, a, a.step, a.count)


SEMANTICS: dict[str, Semantics] = {
    "brcb": _brcb,
    "transpose": _transpose,
    "gather": _gather,
    "arith_progression": _arith_progression,
    "create_vec_index": lambda core, a: progression(core, a, np.ones_like(a.first), a.count),
}
