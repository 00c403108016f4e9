"""The `arith` dialect. Integers are Python's, kept signed and in range. Floats are NumPy's."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import UnrealizedConversionCastOp, i1
from xdsl.ir import Attribute, Operation

from tileopt.dialects.scalars import comparison_of, width_of
from tileopt.dialects.types import dtype_of
from tileopt.pto_isa.dtypes import F32, I64, U64, UNSIGNED, DType
from tileopt.sim.faults import Fault, Undefined
from tileopt.sim.numerics import NUMPY, convert


def from_number(number: Any, type: Attribute) -> Any:
    """A number as a scalar of an MLIR type. An integer keeps its low bits."""
    dtype = dtype_of(type) or I64
    if dtype.is_float:
        return NUMPY[dtype].type(number)
    return int(number) & 1 if type == i1 else dtype.wrap(int(number))


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift(shift: Callable[[int, int], int]) -> Callable[[int, int, int], int]:
    def checked(a: int, b: int, bits: int) -> int:
        if not 0 <= b < bits:
            raise Fault(f"a shift of {bits} bits by {b} is undefined")
        return shift(a, b)

    return checked


_SIGNED: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": _divide,
    "remsi": lambda a, b: a - b * _divide(a, b),
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
    "minsi": min,
    "maxsi": max,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "index_cast": int,
    "extsi": int,
    "trunci": int,
}
_UNSIGNED: dict[str, Callable[..., Any]] = {
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": lambda a, b: -(-a // b),
    "minui": min,
    "maxui": max,
    "extui": int,
}
_SHIFTS = {"shli": operator.lshift, "shrsi": operator.rshift, "shrui": operator.rshift}
_FLOAT: dict[str, Callable[..., Any]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "negf": operator.neg,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "extf": lambda x: x,
    "truncf": lambda x: x,
}
_ORDER = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le}
_ORDER |= {"gt": operator.gt, "ge": operator.ge}


def _to_integer(x: Any, dtype: DType) -> int:
    if not math.isfinite(value := float(x)) or dtype.wrap(int(value)) != int(value):
        raise Fault(f"{value} does not fit {dtype}")
    return int(value)


def _function(op: Operation) -> Callable[..., Any]:
    name, source, result = op.name.removeprefix("arith."), op.operands[0].type, op.results[0].type
    bits = width_of(source)

    def signed(x: int) -> int:
        return -x if bits == 1 else x

    def unsigned(x: int) -> int:
        return x & ((1 << bits) - 1)

    if isinstance(op, arith.CmpiOp | arith.CmpfOp):
        kind, relation = comparison_of(op)
        if isinstance(op, arith.CmpiOp):
            read = unsigned if kind == "u" else signed
            return lambda a, b: _ORDER[relation](read(a), read(b))
        holds = _ORDER.get(relation, lambda a, b: relation == "always")  # pyright: ignore
        return lambda a, b: kind == "u" if a != a or b != b else holds(float(a), float(b))
    if name in _SIGNED:
        return lambda *xs: _SIGNED[name](*map(signed, xs))
    if name in _UNSIGNED:
        return lambda *xs: _UNSIGNED[name](*map(unsigned, xs))
    if name in _SHIFTS:
        read = unsigned if name == "shrui" else signed
        return lambda a, b: _shift(_SHIFTS[name])(read(a), b, bits)
    if name in _FLOAT:
        return lambda *xs: _FLOAT[name](*map(np.float32, xs))
    if name in ("sitofp", "uitofp"):
        wide, read = (I64, signed) if name == "sitofp" else (U64, unsigned)
        return lambda x: convert(np.array(read(x), NUMPY[wide]), wide, F32)
    to = dtype_of(result) or I64
    if name in ("fptosi", "fptoui"):
        return lambda x: _to_integer(x, to if name == "fptosi" else UNSIGNED[to.bits])
    if isinstance(op, UnrealizedConversionCastOp):
        return int
    assert name == "bitcast"
    return lambda x: np.array(x, NUMPY[dtype_of(source) or I64]).view(NUMPY[to])


def evaluator(op: Operation) -> Callable[..., Any]:
    """What a scalar op computes from its operands."""
    if isinstance(op, arith.SelectOp):
        return lambda c, a, b: c if isinstance(c, Undefined) else a if c else b
    function, result = _function(op), op.results[0].type

    def evaluate(*operands: Any) -> Any:
        for operand in operands:
            if isinstance(operand, Undefined):
                return operand
        try:
            return from_number(function(*operands), result)
        except ZeroDivisionError:
            raise Fault("division by zero") from None

    return evaluate
