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
from tileopt.pto_isa.machine import ceil_div
from tileopt.sim.faults import Fault, Undefined
from tileopt.sim.numerics import NUMPY, convert


def from_number(number: Any, type: Attribute) -> Any:
    """A number as a scalar of an MLIR type. An integer keeps its low bits."""
    dtype = dtype_of(type) or I64
    if dtype.is_float:
        return NUMPY[dtype].type(number)
    return int(number) & 1 if type == i1 else dtype.wrap(int(number))


def truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _floor_divide(a: int, b: int) -> int:
    return a // b


def truncated_remainder(a: int, b: int) -> int:
    return a - b * truncated_quotient(a, b)


def _same(x: Any) -> Any:
    return x


def _maximum(a: Any, b: Any) -> Any:
    """`arith` puts -0 below +0, where NumPy may give either."""
    return np.maximum(a, b) if a != b else a if np.signbit(b) else b


def _minimum(a: Any, b: Any) -> Any:
    return -_maximum(-a, -b)


def _select(condition: Any, a: Any, b: Any) -> Any:
    return condition if isinstance(condition, Undefined) else a if condition else b


def _shift(shift: Callable[[int, int], int]) -> Callable[[int, int, int], int]:
    def checked(a: int, b: int, bits: int) -> int:
        if not 0 <= b < bits:
            raise Fault(f"a shift of {bits} bits by {b} is undefined")
        return shift(a, b)

    return checked


_BITWISE: dict[str, Callable[[int, int], int]] = {
    "andi": lambda a, b: a & b,
    "ori": lambda a, b: a | b,
    "xori": lambda a, b: a ^ b,
}
_SIGNED: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": truncated_quotient,
    "remsi": truncated_remainder,
    "floordivsi": _floor_divide,
    "ceildivsi": ceil_div,
    "minsi": min,
    "maxsi": max,
    **_BITWISE,
    "index_cast": int,
    "extsi": int,
    "trunci": int,
}
_UNSIGNED: dict[str, Callable[..., Any]] = {
    "divui": _floor_divide,
    "remui": operator.mod,
    "ceildivui": ceil_div,
    "minui": min,
    "maxui": max,
    "extui": int,
}
_ANY_SIGN = ("addi", "subi", "muli", "minsi", "maxsi", *_BITWISE)
_PYTHON: dict[str, Callable[..., Any]] = {
    **_SIGNED,
    **dict.fromkeys(("divsi", "divui", "floordivsi"), _floor_divide),
    **dict.fromkeys(("remsi", "remui"), operator.mod),
}
_SHIFTS: dict[str, Callable[[int, int], int]] = {
    "shli": lambda a, b: a << b,
    "shrsi": lambda a, b: a >> b,
    "shrui": lambda a, b: a >> b,
}
_FLOAT: dict[str, Callable[..., Any]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": np.divide,
    "negf": operator.neg,
    "maximumf": _maximum,
    "minimumf": _minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "extf": _same,
    "truncf": _same,
}
_F32 = {name: _FLOAT[name] for name in ("addf", "subf", "mulf", "divf")}
"""Those that take two `np.float32` to a third."""
_ORDER: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "always": lambda a, b: True,
    "never": lambda a, b: False,
}


def _to_integer(x: Any, dtype: DType) -> int:
    if not math.isfinite(value := float(x)) or dtype.wrap(int(value)) != int(value):
        raise Fault(f"{value} does not fit {dtype}")
    return int(value)


def _unary(function: Callable[[Any], Any]) -> Callable[..., Any]:
    """Tells the type checker how many operands a lambda takes, as `_binary` does."""
    return function


def _binary(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return function


def _function(op: Operation) -> Callable[..., Any]:
    name, source, result = op.name.removeprefix("arith."), op.operands[0].type, op.results[0].type
    bits = width_of(source)

    def signed(x: int) -> int:
        return -x if bits == 1 else x

    def unsigned(x: int) -> int:
        return x & ((1 << bits) - 1)

    if isinstance(op, arith.CmpiOp | arith.CmpfOp):
        kind, relation = comparison_of(op)
        holds = _ORDER[relation]
        if isinstance(op, arith.CmpiOp):
            read = unsigned if kind == "u" else signed
            return _binary(lambda a, b: holds(read(a), read(b)))
        return _binary(lambda a, b: kind == "u" if a != a or b != b else holds(float(a), float(b)))
    if name in _SIGNED:
        return lambda *xs: _SIGNED[name](*map(signed, xs))
    if name in _UNSIGNED:
        return lambda *xs: _UNSIGNED[name](*map(unsigned, xs))
    if name in _SHIFTS:
        read = unsigned if name == "shrui" else signed
        return _binary(lambda a, b: _shift(_SHIFTS[name])(read(a), b, bits))
    if name in _FLOAT:
        return lambda *xs: _FLOAT[name](*map(np.float32, xs))
    if name in ("sitofp", "uitofp"):
        wide, read = (I64, signed) if name == "sitofp" else (U64, unsigned)
        return _unary(lambda x: convert(np.array(read(x), NUMPY[wide]), wide, F32))
    to = dtype_of(result) or I64
    if name in ("fptosi", "fptoui"):
        return _unary(lambda x: _to_integer(x, to if name == "fptosi" else UNSIGNED[to.bits]))
    if isinstance(op, UnrealizedConversionCastOp):
        return int
    assert name == "bitcast"
    return _unary(lambda x: np.array(x, NUMPY[dtype_of(source) or I64]).view(NUMPY[to]))


def evaluator(op: Operation) -> Callable[..., Any]:
    """What a scalar op computes from its operands."""
    if isinstance(op, arith.SelectOp):
        return _select
    function, result = _function(op), op.results[0].type

    def evaluate(*operands: Any) -> Any:
        for operand in operands:
            if isinstance(operand, Undefined):
                return operand
        try:
            return from_number(function(*operands), result)
        except ZeroDivisionError:
            raise Fault("division by zero") from None

    if dtype_of(result) is F32 and (arithmetic := _F32.get(op.name.removeprefix("arith."))):
        return _binary(
            lambda a, b: arithmetic(a, b) if type(a) is type(b) is np.float32 else evaluate(a, b)
        )
    if (shortcut := _shortcut(op)) is None:
        return evaluate
    low, high = _range(result)
    # Division and the unsigned ops are Python's own for operands that are not negative.
    least = -math.inf if op.name.removeprefix("arith.") in _ANY_SIGN else 0

    def one(a: Any) -> Any:
        return a if type(a) is int and low <= a <= high else evaluate(a)

    def two(a: Any, b: Any) -> Any:
        if type(a) is int and type(b) is int and a >= least and b > least:
            return n if low <= (n := shortcut(a, b)) <= high else evaluate(a, b)
        return evaluate(a, b)

    def test(a: Any, b: Any) -> Any:
        if type(a) is int and type(b) is int and a >= 0 and b >= 0:
            return 1 if shortcut(a, b) else 0
        return evaluate(a, b)

    return one if len(op.operands) == 1 else test if isinstance(op, arith.CmpiOp) else two


def _range(type: Attribute) -> tuple[int, int]:
    """The integers that `from_number` leaves as they are."""
    return (0, 1) if type == i1 else (dtype_of(type) or I64).limits


def _shortcut(op: Operation) -> Callable[..., Any] | None:
    """Python's own function for an integer op, which is right unless a value is unusual."""
    if op.operands[0].type == i1:
        return _BITWISE.get(op.name.removeprefix("arith."))
    if isinstance(op, arith.CmpiOp):
        return _ORDER[comparison_of(op)[1]]
    return _PYTHON.get(op.name.removeprefix("arith."))
