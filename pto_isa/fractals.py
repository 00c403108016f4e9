"""The fractal layouts in which the cube core holds matrices."""

from __future__ import annotations

from enum import StrEnum

from tileopt.pto_isa.dtypes import I32, DType
from tileopt.pto_isa.machine import Memory, round_up


class Fractal(StrEnum):
    """The first letter is the order of the fractals, the second the order within one.

    `z` runs along rows and `n` down columns.
    """

    NZ = "nz"
    ZZ = "zz"
    ZN = "zn"


def square(dtype: DType) -> int:
    """The side of the square of elements that one step of a transposing load moves."""
    return max(16, dtype.block)


def padded_shape(memory: Memory, dtype: DType, rows: int, cols: int) -> tuple[int, int]:
    """The extents that a matrix occupies: whole squares, so that any load may transpose."""
    if memory is Memory.L0C:
        # An i32 accumulator is as wide as the padded 8-bit operand that makes it.
        return round_up(rows, 16), round_up(cols, 32 if dtype is I32 else 16)
    return round_up(rows, square(dtype)), round_up(cols, square(dtype))
