"""Ops whose output has another shape than their input: broadcast, transpose, reduce and mma."""

from __future__ import annotations

from tileopt.dialects.tile.spec import (
    ComputeOp,
    Input,
    Option,
    Spec,
    compatible,
    require,
    same_dtypes,
)
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.dtypes import BF16, BITS_8, F16, F32, FLOATS, I8, I16, I32, WHOLE_BYTES
from tileopt.pto_isa.machine import Memory

Shape = tuple[int | None, ...]
_X = (Input("x"),)
_DIM = (Option("dim", range(-8, 8)),)
ACCUMULATORS = {F16: F32, BF16: F32, F32: F32, I8: I32}


def broadcast_axes(source: Shape, result: Shape) -> tuple[int | None, ...]:
    """For each axis of the result, the source's axis that it follows, or None if it repeats.

    Shapes align on their last axes, as in NumPy. A vector that fits only the rows of a matrix
    is taken as a column.
    """
    if len(source) == 1 and len(result) == 2 and source[0] == result[0] != result[1]:
        return (0, None)
    lead = len(result) - len(source)
    return tuple(
        None if axis < 0 or source[axis] == 1 else axis for axis in range(-lead, len(source))
    )


def _broadcast(op: ComputeOp) -> None:
    same_dtypes(op)
    x, out = buffer_of(op.ins[0]), buffer_of(op.out)
    fits = x.rank <= out.rank and all(
        axis is None or compatible([x.shape[axis]], [extent])
        for axis, extent in zip(broadcast_axes(x.shape, out.shape), out.shape, strict=True)
    )
    require(fits, f"{x} does not broadcast to {out}: each extent must be 1 or the output's")


def swap_last(shape: Shape) -> Shape:
    return (*shape[:-2], *shape[-2:][::-1])


def _transpose(op: ComputeOp) -> None:
    same_dtypes(op)
    x, out = buffer_of(op.ins[0]), buffer_of(op.out)
    require(
        x.rank >= 2 and compatible(swap_last(x.shape), out.shape),
        f"tile.transpose swaps the last two axes, so {x} does not give {out}",
    )


def _reduce(op: ComputeOp) -> None:
    same_dtypes(op)
    x, out, dim = buffer_of(op.ins[0]), buffer_of(op.out), op.options["dim"]
    require(-x.rank <= dim < x.rank, f"dim = {dim} is not an axis of {x}")
    before, after = x.shape[: dim % x.rank], x.shape[dim % x.rank + 1 :]
    require(
        compatible(out.shape, (*before, 1, *after)) or compatible(out.shape, (*before, *after)),
        f"reducing axis {dim} of {x} drops it or leaves it as 1, which does not give {out}",
    )


def _mma(op: ComputeOp) -> None:
    a, b, c = map(buffer_of, (*op.ins, op.out))
    memories = (a.memory, b.memory, c.memory)
    require(
        a.memory in (Memory.L0A, Memory.L1)
        and b.memory in (Memory.L0B, Memory.L1)
        and c.memory is Memory.L0C,
        "tile.mma takes a in l0a or l1, b in l0b or l1, and its output in l0c, "
        f"found {', '.join(memories)}",
    )
    require(a.rank == b.rank == c.rank == 2, f"tile.mma takes matrices, found {a}, {b} and {c}")
    require(
        b.dtype is a.dtype and c.dtype is ACCUMULATORS[a.dtype],
        f"tile.mma multiplies two {a.dtype} matrices into {ACCUMULATORS[a.dtype]}, "
        f"found {a.dtype}, {b.dtype} and {c.dtype}",
    )
    for name, operand in (("transpose_a", a), ("transpose_b", b)):
        require(
            not op.options[name] or operand.memory is Memory.L1,
            f"{name} needs that operand in l1; for one in l0, transpose the copy that loads it",
        )
    m, k = swap_last(a.shape) if op.options["transpose_a"] else a.shape
    depth, n = swap_last(b.shape) if op.options["transpose_b"] else b.shape
    require(compatible((m, k, n), (c.shape[0], depth, c.shape[1])), f"{a} times {b} is not {c}")


_ROWS = "16x64xT -> 16x1xT dim = 1"
_ORDERED = (*FLOATS, *BITS_8, I16)

SPECS = (
    Spec(
        "broadcast",
        "`x` repeated along each axis where it has extent 1 or is absent. Shapes align on their "
        "last axes, but a vector that fits only the rows of a matrix is a column.",
        _X,
        WHOLE_BYTES,
        _broadcast,
        example="16x1xT -> 16x64xT",
    ),
    Spec(
        "transpose",
        "`x` with its last two axes swapped.",
        _X,
        WHOLE_BYTES,
        _transpose,
        example="16x16xT -> 16x16xT",
    ),
    Spec(
        "reduce_sum",
        "The sums of `x` along `dim`, added in f32 in no promised order.",
        _X,
        FLOATS,
        _reduce,
        _DIM,
        example=_ROWS,
    ),
    Spec(
        "reduce_max", "The maxima of `x` along `dim`.", _X, _ORDERED, _reduce, _DIM, example=_ROWS
    ),
    Spec(
        "reduce_min", "The minima of `x` along `dim`.", _X, _ORDERED, _reduce, _DIM, example=_ROWS
    ),
    Spec(
        "mma",
        "`out + a @ b`, or `a @ b` alone where `init` is true. Floats accumulate in f32, and i8 "
        "in i32.",
        (Input("a"), Input("b")),
        tuple(ACCUMULATORS),
        _mma,
        (Option("transpose_a"), Option("transpose_b")),
        output="updated",
        example="32x64xT@l1, 64x32xT@l1 -> 32x32xA@l0c",
        in_ub=False,
        has_init=True,
    ),
)
