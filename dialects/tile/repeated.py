"""Arithmetic with an operand that repeats, which the vector unit reads through a zero stride."""

from __future__ import annotations

from tileopt.dialects.tile.spec import ComputeOp, Input, Option, Spec, require, same_dtypes
from tileopt.dialects.types import buffer_of
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I16, I32

OPERATIONS = ("add", "sub", "mul", "div", "max", "min")
TYPES = (*HALF_AND_FLOAT, I16, I32)


def repeats_a_row(op: ComputeOp) -> bool:
    """Whether `y` is one row for all of `x`, rather than a block for each row."""
    return buffer_of(op.ins[1]).shape[-1] == buffer_of(op.out).shape[-1]


def _check(op: ComputeOp) -> None:
    same_dtypes(op)
    x, y, out = map(buffer_of, (*op.ins, op.out))
    block = op.dtype.block
    require(
        out.rank == 2 and out.is_static and x.shape == out.shape,
        f"x and the output of {op.name} must be static matrices of one shape, found {x} and {out}",
    )
    rows, cols = out.static_shape
    require(
        y.shape in ((cols,), (1, cols)) or (y.shape == (rows, block) and cols > block),
        f"y of {op.name} must be one row of {out}, or {block} columns where that has more, "
        f"found {y}",
    )
    require(
        not (op.options["swapped"] and repeats_a_row(op)), f"{op.name} cannot take a row swapped"
    )
    require(
        op.options["op"] != "div" or op.dtype.is_float,
        f"{op.name} divides only floats, found {op.dtype}",
    )


SPECS = (
    Spec(
        "with_repeated",
        "`op` of `x` and `y`, where `y` repeats to the shape of the matrix `x`. It is one row, or "
        "32 bytes for each row, as `tile.brcb` makes them. Those come first if `swapped`.",
        (Input("x"), Input("y")),
        TYPES,
        _check,
        (Option("op", OPERATIONS), Option("swapped")),
        example="16x64xT, 64xT -> 16x64xT op = sub",
        in_place=True,
    ),
)
