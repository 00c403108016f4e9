"""Memory spaces in quotes, as in `memref<8xf32, "#tile.space<ub>">`.

Released versions of upstream MLIR take a string as a memory space, but no attribute of a dialect
that they do not know. So the generic form quotes it, and both spellings read as one type.
"""

from __future__ import annotations

import re
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, StringAttr
from xdsl.ir import Attribute, BuiltinAttribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

_SPACE = re.compile(r"#\w+\.\w+<[\w, ]{,64}>")


def _in_space(memref: MemRefType, space: Attribute) -> MemRefType:
    return MemRefType(memref.element_type, memref.shape, memref.layout, space)


class QuotingPrinter(Printer):
    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, MemRefType):
            attribute = cast(MemRefType, attribute)
            space = attribute.memory_space
            if not isinstance(space, BuiltinAttribute) and _SPACE.fullmatch(text := str(space)):
                attribute = _in_space(attribute, StringAttr(text))
        super().print_attribute(attribute)


class UnquotingParser(Parser):
    def _parse_memref_attrs(self) -> Any:
        start, found = self.pos, super()._parse_memref_attrs()
        space = found.memory_space
        if not (type(found) is MemRefType and isinstance(space, StringAttr)):
            return found
        if not _SPACE.fullmatch(space.data):
            return found
        try:
            return _in_space(found, Parser(self.ctx, space.data).parse_attribute())
        except ParseError as error:
            self.raise_error(error.msg, start)
