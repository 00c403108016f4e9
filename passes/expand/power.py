"""Expands pow, in f32 or i32."""

from __future__ import annotations

from math import nan

from xdsl.ir import SSAValue

from tileopt.dialects.types import buffer_of, constant_of, is_buffer
from tileopt.passes.algorithms.expr import ceil_div
from tileopt.passes.expand.elementwise import filled
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.dtypes import F32, I32, U8

_MOST_FLOAT_FACTORS = 4
"""Each product rounds, so only the smallest constant exponents of a float become products."""
_ALL_EVEN = 2.0**24
"""Every f32 from here on is an even number."""


def power(b: TileBuilder, out: SSAValue, x: SSAValue, y: SSAValue) -> None:
    is_float = buffer_of(x).dtype is F32
    exponent = None if is_buffer(y) else constant_of(y)
    most = _MOST_FLOAT_FACTORS if is_float else 2**31 - 1
    if exponent is not None and 1 <= exponent <= most and exponent % 1 == 0:
        _product(b, out, x, int(exponent))
        return
    general = _float_power if is_float else _integer_power
    general(b, out, x, y if is_buffer(y) else filled(b, x, y))


def _product(b: TileBuilder, out: SSAValue, x: SSAValue, exponent: int) -> None:
    """Square for each bit after the first, and multiply by `x` where that bit is set."""
    if exponent == 1:
        b.copy(x, out)
        return
    *steps, last = "".join("sx" if bit == "1" else "s" for bit in f"{exponent:b}"[1:])
    result = x
    for step in steps:
        result = b.compute("mul", result, result if step == "s" else x)
    b.compute("mul", result, result if last == "s" else x, out=out)


def _integer_power(b: TileBuilder, out: SSAValue, x: SSAValue, y: SSAValue) -> None:
    """Multiply the squares of `x` that the bits of `y` choose. Products wrap."""
    result, square, bits = filled(b, x, 1), b.copy(x), b.copy(y)
    for _ in b.loop(I32.bits - 1, name="bit"):
        minus_bit = b.compute("bitwise_rshift", b.compute("bitwise_lshift", bits, 31), 31)
        factor = b.compute("sub", minus_bit, b.compute("mul", minus_bit, square))
        b.compute("mul", result, b.compute("add", factor, 1), out=result)
        b.compute("mul", square, square, out=square)
        b.compute("bitwise_rshift", bits, 1, out=bits)
    # `bits` is now -1 for a negative exponent, which leaves only the powers of 1 and -1.
    small = b.compute("max", b.compute("min", x, 2), -2)
    distance = b.compute("add", b.compute("mul", small, small), -1)
    not_unit = b.compute("min", b.compute("mul", distance, distance), 1)
    b.compute("mul", result, b.compute("add", b.compute("mul", not_unit, bits), 1), out=out)


def _float_power(b: TileBuilder, out: SSAValue, x: SSAValue, y: SSAValue) -> None:
    """`exp(y * ln|x|)`, and then the sign, or NaN, that a negative base gives."""
    *outer, cols = b.shape(x)

    def where(
        test: tuple[SSAValue, str, float],
        then: SSAValue,
        otherwise: SSAValue | float,
        out: SSAValue | None = None,
    ) -> SSAValue:
        tile, mode, number = test
        mask = b.temp(U8, (*outer, ceil_div(cols, 8)), "mask")
        b.compute("compare", tile, number, out=mask, mode=mode)
        other = otherwise if isinstance(otherwise, SSAValue) else b.scalar(otherwise, F32)
        out = b.temp(F32, b.shape(x)) if out is None else out
        return b.compute("select", mask, then, other, out=out)

    magnitude = b.compute("abs", x)
    logarithm = b.compute("mul", b.compute("ln", magnitude), y)
    # A base of 1 or an exponent of 0 gives 1, even beside an infinity or a NaN.
    result = b.compute("exp", where((y, "ne", 0), where((magnitude, "ne", 1), logarithm, 0), 0))

    # `|y|` modulo 2, which is 0 or 1 for a whole number.
    parity = b.compute("min", b.compute("abs", y), _ALL_EVEN)
    pairs = b.compute("cast", b.compute("mul", parity, 0.5), out=I32, mode="floor")
    b.compute("axpy", b.compute("cast", pairs, out=F32), -2, out=parity)

    # `x + 1 / x` is negative for minus zero too.
    sign = b.compute("add", b.compute("div", filled(b, x, 1), x), x)
    signed = where((sign, "lt", 0), b.compute("mul", result, -1), result)
    result = where((parity, "eq", 1), signed, result)

    fraction = b.compute("mul", b.compute("add", parity, -1), parity)
    # `0 * x + x` is negative only where `x` is also finite.
    finite = b.compute("add", b.compute("mul", x, 0), x)
    where((finite, "lt", 0), where((fraction, "eq", 0), result, nan), result, out)
