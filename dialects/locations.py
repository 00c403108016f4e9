"""Reads locations as upstream MLIR prints them, which is more than xDSL does."""

from __future__ import annotations

import re
from functools import cached_property

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.parser import Parser
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from tileopt.dialects.diagnostics import file_location

_DEFINITION = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//.*|(#[\w$.-]++)\s*+=\s*+(?=loc\b)')
"""A location alias's definition, or else a string or a comment, in which there is none."""
_FILE_AND_LINE = re.compile(r'"(?:[^"\\\n]|\\.)*+"\s*+:')
_MAX_PARTS = 256
"""A larger location is cut down to its first place, since aliases can double one on each line."""


def _parts(attr: Attribute) -> int:
    if isa(attr, ArrayAttr[Attribute]):
        return sum(map(_parts, attr.data))
    if isinstance(attr, FileLineColLoc) or not isinstance(attr, ParametrizedAttribute):
        return 1
    return 1 + sum(map(_parts, attr.parameters))


class LocationParser(Parser):
    """Adds aliases that are defined after their use, ranges, and the metadata of `fused`."""

    @cached_property
    def _definitions(self) -> dict[str, int | LocationAttr | None]:
        """Where each alias is defined, then None while it is being read, and then its value."""
        matches = _DEFINITION.finditer(self.lexer.input.content)
        return {match[1]: match.end() for match in matches if match[1]}

    def _parse_location(self) -> LocationAttr:
        token = self._current_token
        if token.kind is MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            return self._parse_later_alias()
        if _FILE_AND_LINE.match(self.lexer.input.content, self.pos):
            return self._parse_range()
        fused = self.parse_optional_keyword("fused")
        location = self._parse_fused() if fused else super()._parse_location()
        if _parts(location) <= _MAX_PARTS:
            return location
        if (at := file_location(location)) is None:
            return UnknownLoc()
        return FileLineColLoc(StringAttr(at.file), IntAttr(at.line), IntAttr(at.column))

    def _parse_later_alias(self) -> LocationAttr:
        alias = self._consume_token().span
        if alias.text not in self._definitions:
            self.raise_error(f"the location {alias.text} is never defined", alias)
        if isinstance(found := self._definitions[alias.text], int):
            back, self._definitions[alias.text] = self.pos, None
            self._resume_from(found)
            found = self._definitions[alias.text] = self.parse_optional_location()
            self._resume_from(back)
        if found is None:
            self.raise_error(f"the location {alias.text} is defined by itself", alias)
        return found

    def _parse_range(self) -> LocationAttr:
        """`"file":line`, then perhaps `:column`, then perhaps `to line:column`. The start stays."""
        literal = StringLiteral.from_span(self._consume_token().span)
        file = literal.bytes_contents.decode(errors="replace")
        self.parse_punctuation(":")
        line = self.parse_integer(False, False)
        column = self.parse_integer(False, False) if self.parse_optional_punctuation(":") else 1
        if self.parse_optional_keyword("to"):
            self.parse_optional_integer(False, False)
            self.parse_punctuation(":")
            self.parse_integer(False, False)
        return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))

    def _parse_fused(self) -> LocationAttr:
        """Its metadata is dropped: it says why places were fused, and nothing reads that."""
        if self.parse_optional_punctuation("<"):
            self.parse_attribute()
            self.parse_punctuation(">")
        parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
        return FusedLoc(tuple(parts), NoneAttr())
