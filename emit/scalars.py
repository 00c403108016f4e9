"""Scalars in C++: types, literals and the `arith` ops."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, Operation

from tileopt.dialects.pto.comm_types import AsyncEventType
from tileopt.dialects.scalars import comparison_of, width_of
from tileopt.dialects.types import Number, constant_of, dtype_of
from tileopt.emit.code import PRIMARY, UNARY, Code, binary, call, choice, integer, unary
from tileopt.pto_isa.dtypes import BF16, F16, F32, I64, UNSIGNED, DType


def cpp_type(type: Attribute) -> str:
    if isinstance(type, AsyncEventType):
        return "comm::AsyncEvent"
    return "bool" if type == i1 else (dtype_of(type) or I64).cpp


def _as_f32(value: float) -> float:
    try:
        return struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def _float_literal(value: float) -> Code:
    if not math.isfinite(value := _as_f32(value)):
        bits = 0x7FC00000 if value != value else 0x7F800000 + (value < 0) * 0x80000000
        return Code(f"tile::bit_cast<float>(0x{bits:08X}u)")
    shortest = next(
        x for digits in range(1, 10) if _as_f32(x := float(f"{value:.{digits}g}")) == value
    )
    return Code(f"{shortest!r}f", UNARY if repr(shortest).startswith("-") else PRIMARY)


def _from_float(code: Code, dtype: DType | None) -> Code:
    return code if dtype is F32 else call("half" if dtype is F16 else "tile::to_bf16", code)


def _to_float(code: Code, dtype: DType | None) -> Code:
    return code if dtype is F32 else call("tile::from_bf16" if dtype is BF16 else "float", code)


def typed_literal(value: Number, dtype: DType) -> Code:
    """A literal of exactly this type, as template arguments are deduced from."""
    if dtype.is_float:
        return _from_float(_float_literal(value), dtype)
    code = integer(wrapped := dtype.wrap(int(value)))
    return code if dtype.name == "i32" and wrapped > -(2**31) else call(dtype.cpp, code)


def literal(value: Number, type: Attribute) -> Code:
    if type == i1:
        return Code("true" if value else "false")
    dtype = dtype_of(type)
    return integer(int(value)) if dtype is None else typed_literal(value, dtype)


_SYMBOLS = {
    "addi": "+",
    "subi": "-",
    "muli": "*",
    "divsi": "/",
    "remsi": "%",
    "divui": "/",
    "remui": "%",
    "andi": "&",
    "ori": "|",
    "xori": "^",
    "shli": "<<",
    "shrsi": ">>",
    "shrui": ">>",
    "addf": "+",
    "subf": "-",
    "mulf": "*",
    "divf": "/",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_LOGIC = {"andi": "&&", "ori": "||", "xori": "!="}
_HELPERS = {
    "minsi": "min",
    "maxsi": "max",
    "floordivsi": "floor_div",
    "ceildivsi": "ceil_div",
    "maximumf": "maximum",
    "minimumf": "minimum",
    "maxnumf": "maxnum",
    "minnumf": "minnum",
}
_READS_UNSIGNED = ("divui", "remui", "ceildivui", "minui", "maxui", "shrui", "extui", "uitofp")
_WRAPS = ("addi", "subi", "muli", "shli")


def _float_op(op: Operation, name: str, operands: Sequence[Code]) -> Code:
    a, *rest = (_to_float(x, dtype_of(op.operands[0].type)) for x in operands)
    result = op.results[0].type
    if isinstance(op, arith.CmpfOp):
        kind, relation = comparison_of(op)
        unordered = binary(binary(a, "!=", a), "||", binary(rest[0], "!=", rest[0]))
        holds = (
            binary(a, _SYMBOLS[relation], rest[0])
            if relation in _SYMBOLS
            else literal(relation == "always", i1)
        )
        if (kind, relation) in (("u", "ne"), *(("o", r) for r in ("eq", "lt", "le", "gt", "ge"))):
            return holds
        return (
            binary(unordered, "||", holds)
            if kind == "u"
            else binary(unary("!", unordered), "&&", holds)
        )
    if name in ("fptosi", "fptoui"):
        # The device's compiler refuses a cast between a float and an unsigned integer or a bool.
        if name == "fptoui" and width_of(result) == 64:
            return call(cpp_type(result), call("tile::to_u64", a))
        whole = call("int64_t", a)
        return whole if cpp_type(result) == "int64_t" else call(cpp_type(result), whole)
    if name in _HELPERS:
        a = call(f"tile::{_HELPERS[name]}", a, *rest)
    elif rest:
        a = binary(a, _SYMBOLS[name], rest[0])
    return _from_float(unary("-", a) if name == "negf" else a, dtype_of(result))


def _integer_op(op: Operation, name: str, operands: Sequence[Code]) -> Code:
    source, result = op.operands[0].type, op.results[0].type
    bits = width_of(source)
    kind, relation = comparison_of(op) if isinstance(op, arith.CmpiOp) else ("", "")
    if bits == 1 and name in _LOGIC:
        return binary(operands[0], _LOGIC[name], operands[1])
    # An i64 wraps, but the overflow of a signed integer is undefined in C++.
    unsigned = kind == "u" or name in _READS_UNSIGNED or (source == i64 and name in _WRAPS)
    if unsigned and bits > 1:
        operands = [call(UNSIGNED[bits].cpp, x) for x in operands]
    elif not unsigned and bits == 1:
        operands = [unary("-", call("int64_t", x)) for x in operands]
    a, *rest = operands
    if name == "index_cast" and bits == width_of(result) and not a.is_int:
        return a
    if relation:
        return binary(a, _SYMBOLS[relation], rest[0])
    if name == "uitofp":
        a = call("tile::from_u64", a) if bits == 64 else call("float", call("int64_t", a))
        return _from_float(a, dtype_of(result))
    if name == "sitofp":
        return _from_float(call("float", a), dtype_of(result))
    if name in _HELPERS:
        a = call(f"tile::{_HELPERS[name]}", a, *rest)
    elif name in ("minui", "maxui"):
        a = choice(binary(a, "<" if name == "minui" else ">", rest[0]), a, rest[0])
    elif name == "ceildivui":
        a = binary(binary(a, "/", rest[0]), "+", binary(binary(a, "%", rest[0]), "!=", integer(0)))
    elif rest:
        # Narrow integers wrap, and literals are ints, so both are widened first.
        widen = bits < 64 or (a.is_int and (rest[0].is_int or name.startswith("sh")))
        a = binary(call("int64_t", a) if widen and not unsigned else a, _SYMBOLS[name], rest[0])
    if result == i1:
        return call("bool", binary(a, "&", integer(1)))
    return (
        a if bits == width_of(result) == 64 and not unsigned and rest else call(cpp_type(result), a)
    )


def expression(op: Operation, operands: Sequence[Code]) -> Code:
    """What a scalar op computes, as an expression of its result's type."""
    name = op.name.removeprefix("arith.")
    if name == "select":
        test, yes, no = operands
        if op.results[0].type == i1 and constant_of(op.operands[2]) == 0:
            return binary(test, "&&", yes)
        if op.results[0].type == i1 and constant_of(op.operands[1]):
            return binary(test, "||", no)
        return choice(test, yes, no)
    if name == "bitcast":
        return call(f"tile::bit_cast<{cpp_type(op.results[0].type)}>", *operands)
    source = dtype_of(op.operands[0].type)
    return (_float_op if source and source.is_float else _integer_op)(op, name, operands)
