"""Parsers for the custom forms of memref ops that xDSL has in generic form only."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import memref
from xdsl.ir import Operation
from xdsl.parser import Parser


class _Form(Operation):
    """Stands in for an op's class while it is parsed: `%operands attr-dict : type to type`."""

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        start = parser.pos
        names = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.parse_type()
        parser.parse_keyword("to")
        types = [source, parser.parse_type()]
        kind, count = (memref.CopyOp, 2) if cls is _Copy else (memref.CastOp, 1)
        operands = parser.resolve_operands(names, types[:count], start)
        return kind.create(operands=operands, result_types=types[count:], attributes=attributes)


class _Copy(_Form):
    name = memref.CopyOp.name


class _Cast(_Form):
    name = memref.CastOp.name


MEMREF_FORMS: dict[str, type[Operation]] = {form.name: form for form in (_Copy, _Cast)}
