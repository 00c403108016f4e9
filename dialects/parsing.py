"""Pieces of custom syntax that several ops and attributes share."""

from __future__ import annotations

from enum import StrEnum
from typing import TypeVar

from xdsl.ir import SSAValue
from xdsl.parser import AttrParser, Parser

WordT = TypeVar("WordT", bound=StrEnum)


def parse_optional_value(parser: Parser) -> SSAValue | None:
    """An operand that is already defined, so that its type need not come first."""
    if (operand := parser.parse_optional_unresolved_operand()) is None:
        return None
    if (values := parser.ssa_values.get(operand.operand_name)) is None:
        parser.raise_error("SSA value used before assignment", operand.span)
    if operand.index < len(values):
        return values[operand.index]
    # Resolving reports an index that is out of range before it looks at the type.
    return parser.resolve_operand(operand, values[-1].type)


def parse_value(parser: Parser) -> SSAValue:
    value = parse_optional_value(parser)
    return parser.raise_error("Expected an operand.") if value is None else value


def parse_word(parser: AttrParser, words: type[WordT]) -> WordT:
    """A member of `words`, bare or quoted."""
    start = parser.pos
    found = parser.parse_optional_identifier_or_str_literal()
    if found not in tuple(words):
        *others, last = words
        parser.raise_error(f"Expected `{'`, `'.join(others)}`, or `{last}`.", start)
    return words(found)
