"""Expands sigmoid, sin, cos and xor, and holds what all elementwise expansions share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import frexp, pi

from xdsl.ir import SSAValue

from tileopt.dialects.tile import ComputeOp
from tileopt.dialects.types import buffer_of, is_buffer
from tileopt.passes.legalize.compute import split_into_strips
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import F32
from tileopt.pto_isa.machine import round_up

Formula = Callable[..., object]
"""Takes the builder, the output and the inputs. The output may be an input, so is set last."""


def in_strips(formula: Formula, limit: int) -> Callable[[TileBuilder, ComputeOp], None]:
    """Apply `formula` to tiles that have an axis and at most `limit` elements, floats in f32."""

    def expand(b: TileBuilder, op: ComputeOp) -> None:
        dtype, shape = op.dtype, b.shape(op.out)
        if not shape:
            ins = [b.copy(v, b.temp(dtype, [1])) if is_buffer(v) else v for v in op.ins]
            b.copy(b.compute(op.spec.name, *ins), op.out)
            return
        # A short row takes a whole block in a temporary.
        *outer, cols = [extent for extent in b.largest(shape) if extent > 1] or [1]
        padded = round_up(cols, dtype.block) if outer else cols
        if split_into_strips(b, op, limit * cols // padded):
            return
        if not dtype.is_float or dtype is F32:
            formula(b, op.out, *op.ins)
            return
        ins = [
            b.compute("cast", v, out=F32) if is_buffer(v) else b.widened(v, dtype, F32)
            for v in op.ins
        ]
        formula(b, ins[0], *ins)
        b.compute("cast", ins[0], out=op.out)

    return expand


def filled(b: TileBuilder, like: SSAValue, value: SSAValue | float) -> SSAValue:
    return b.compute("fill", value, out=b.temp(buffer_of(like).dtype, b.shape(like)))


def xor(b: TileBuilder, out: SSAValue, x: SSAValue, y: SSAValue) -> None:
    y = y if is_buffer(y) else filled(b, x, y)
    not_both = b.compute("bitwise_not", b.compute("bitwise_and", x, y))
    b.compute("bitwise_and", b.compute("bitwise_or", x, y), not_both, out=out)


def sigmoid(b: TileBuilder, out: SSAValue, x: SSAValue) -> None:
    """Where the exponential overflows, the quotient is zero."""
    divisor = b.compute("add", b.compute("exp", b.compute("mul", x, -1)), 1)
    b.compute("div", filled(b, x, 1), divisor, out=out)


def _terms_of_pi() -> Iterator[float]:
    """Five terms of 8 bits, and the rest. Such a term times a count of 16 bits is exact in f32."""
    rest = Fraction("3.14159265358979323846264338328")
    for _ in range(5):
        unit = Fraction(2) ** (frexp(rest)[1] - 8)
        yield float(term := rest // unit * unit)
        rest -= term
    yield float(rest)


_PI = tuple(_terms_of_pi())
_SINE = (-0.166666657, 8.33323132e-3, -1.98213442e-4, 2.63031802e-6)
"""The cubic in `s = r * r` that meets `(sin(r) / r - 1) / s` at the Chebyshev points of [0, 2.56].

In f32 it gives exactly 1 for the sine of pi / 2, and so for the cosine of 0.
"""
_ROUNDER = 1.5 * 2**23
"""A sum with this has no bits left for a fraction."""


def _nearest_whole(b: TileBuilder, x: SSAValue) -> SSAValue:
    return b.compute("add", b.compute("add", x, _ROUNDER), -_ROUNDER)


def sine(b: TileBuilder, out: SSAValue, x: SSAValue, *, phase: float) -> None:
    """`sin(x + phase * pi)`, as `(-1) ** k * sin(r)` with `r = x - (k - phase) * pi`."""

    def shifted(tile: SSAValue, by: float) -> SSAValue:
        return b.compute("add", tile, by) if by else tile

    k = _nearest_whole(b, shifted(b.compute("mul", x, 1 / pi), phase))
    count, r = shifted(k, -phase), b.copy(x)
    for term in _PI:
        b.compute("axpy", count, -term, out=r)
    half = b.compute("mul", k, 0.5)
    half_if_odd = b.compute("abs", b.compute("sub", half, _nearest_whole(b, half)))
    b.compute("mul", r, b.compute("add", b.compute("mul", half_if_odd, -4), 1), out=r)
    square = b.compute("mul", r, r)
    series = b.compute("mul", square, _SINE[-1])
    for coefficient in _SINE[-2::-1]:
        b.compute("mul", b.compute("add", series, coefficient, out=series), square, out=series)
    # Adding zero makes the correction at zero positive, so that minus zero keeps its sign.
    b.compute("mul", b.compute("add", series, 0, out=series), r, out=series)
    b.compute("add", series, r, out=series)
    # Rounding can carry a result just past 1.
    b.compute("max", b.compute("min", series, 1, out=series), -1, out=out)
