"""The upstream scalar ops that a kernel may use."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnrealizedConversionCastOp, i1
from xdsl.ir import Attribute, Operation

from tileopt.dialects.types import INDEX, dtype_of
from tileopt.pto_isa.dtypes import I4

INTEGER_OPS = (
    *("addi", "subi", "muli", "divsi", "divui", "remsi", "remui"),
    *("floordivsi", "ceildivsi", "ceildivui", "minsi", "maxsi", "minui", "maxui"),
    *("andi", "ori", "xori", "shli", "shrsi", "shrui", "cmpi"),
)
FLOAT_OPS = (
    *("addf", "subf", "mulf", "divf", "negf", "cmpf"),
    *("maximumf", "minimumf", "maxnumf", "minnumf"),
)
CONVERSIONS = (
    *("index_cast", "extsi", "extui", "trunci", "extf", "truncf"),
    *("sitofp", "uitofp", "fptosi", "fptoui", "bitcast"),
)
_NAMES = {f"arith.{n}" for n in (*INTEGER_OPS, *FLOAT_OPS, *CONVERSIONS, "constant", "select")}


def is_scalar_type(type: Attribute) -> bool:
    return type in (INDEX, i1) or dtype_of(type) not in (None, I4)


def width_of(type: Attribute) -> int:
    dtype = dtype_of(type)
    return dtype.bits if dtype is not None else 1 if type == i1 else 64


def is_scalar_op(op: Operation) -> bool:
    """Whether `op` is scalar arithmetic that the simulator and the C++ printers have."""
    types = [*op.operand_types, *op.result_types]
    if not all(map(is_scalar_type, types)):
        return False
    if isinstance(op, UnrealizedConversionCastOp):
        # MLIR's only way between a signless integer and an unsigned one.
        dtypes = list(filter(None, map(dtype_of, types)))
        one_each = len(op.operands) == len(op.results) == 1 and len(dtypes) == 2
        return one_each and dtypes[0].bits == dtypes[1].bits and not any(d.is_float for d in dtypes)
    return op.name in _NAMES


_FLOAT_SPECIALS = {
    "false": ("o", "never"),
    "ord": ("o", "always"),
    "uno": ("u", "never"),
    "true": ("u", "always"),
}


def comparison_of(op: arith.CmpiOp | arith.CmpfOp) -> tuple[str, str]:
    """A predicate's kind (signed, unsigned, ordered or unordered) by initial, and its relation."""
    is_float = isinstance(op, arith.CmpfOp)
    names = arith.CMPF_COMPARISON_OPERATIONS if is_float else arith.CMPI_COMPARISON_OPERATIONS
    name = names[op.predicate.value.data]
    return _FLOAT_SPECIALS.get(name) or (name[:-2] or "s", name[-2:])
