"""Short cuts through xDSL's op definitions, for the ops that long kernels are made of."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, TypeVar, cast

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, IntegerType, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from tileopt.dialects.types import operands_of

SEGMENTS = "operandSegmentSizes"
OpT = TypeVar("OpT", bound=IRDLOperation)


@lru_cache(maxsize=1024)
def integer(number: int) -> IntegerAttr[IntegerType]:
    """xDSL verifies each attribute that it makes, so equal ones are shared."""
    return IntegerAttr(number, i64)


@lru_cache(maxsize=1024)
def integers(numbers: tuple[int, ...], wide: bool = True) -> Attribute:
    return DenseArrayBase.from_list(i64 if wide else i32, numbers)


def initialize(
    op: Operation,
    operands: Sequence[SSAValue],
    properties: dict[str, Attribute],
    result_types: Sequence[Attribute] = (),
) -> None:
    """For a constructor. IRDL's own takes three times as long, to check what verifying checks."""
    Operation.__init__(op, operands=operands, properties=properties, result_types=result_types)


def _bounds(sizes: Attribute) -> Sequence[tuple[int, int]]:
    if (known := sizes.__dict__.get("_tileopt_bounds")) is None:
        counts = cast("DenseArrayBase[IntegerType]", sizes).get_values()
        known = list(pairwise(accumulate(counts, initial=0)))
        object.__setattr__(sizes, "_tileopt_bounds", known)
    return known


def _accessor(position: int, definition: object) -> property:
    is_list = isinstance(definition, VariadicDef) and not isinstance(definition, OptionalDef)

    def get(op: Operation) -> Any:
        start, end = _bounds(op.properties[SEGMENTS])[position]
        if is_list:
            return operands_of(op)[start:end]
        return operands_of(op)[start] if start < end else None

    return property(get)


def with_quick_operands(kind: type[OpT]) -> type[OpT]:
    """For an op with operand segments, whose sizes xDSL unpacks anew at each use of an operand."""
    for position, (name, definition) in enumerate(kind.get_irdl_definition().operands):
        setattr(kind, name, _accessor(position, definition))
    return kind
