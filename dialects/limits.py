"""Limits on what a file may hold, so that a short one cannot cost unbounded time or memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, LocationAttr
from xdsl.ir import Attribute, TypeAttribute
from xdsl.ir.affine import AffineBinaryOpExpr, AffineExpr, AffineMap, AffineSet
from xdsl.parser import Parser
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRTokenKind

from tileopt.dialects.lexer import Lexer

MAX_FILE_BYTES = 1 << 27
MAX_NESTING = 64
MAX_TYPE_NESTING = 32
"""How deep ops may nest, and within them types and attributes. Python's stack sets both."""
MAX_EXPANSION = 1 << 20
"""How many characters an alias may take from others."""
MAX_SPLAT_ELEMENTS = 1 << 22
MAX_RANK = 32
MAX_EXTENT = (1 << 63) - 1
MAX_INTEGER_BITS = 1024

T = TypeVar("T")
_COMMENT = re.compile(r"(?m)^[ \t]*+//.*")
"""Lines of comment, which are no part of the alias above them."""


@dataclass(frozen=True)
class _Alias:
    """The size of an alias when it is written out."""

    length: int
    depth: int


class LimitedParser(Parser):
    """Refuses types and attributes that would be too deep or too long to print or to compare."""

    def __init__(self, context: Context, text: str, file: str):
        # The stock lexer must not see the text, not even its first token.
        super().__init__(context, "", file)
        self._aliases: dict[str, _Alias] = {}
        self._depth = self._deepest = self._axes = self._expanded = self._splat_elements = 0
        self._dense_start = 0
        self._parser_state.lexer = Lexer(Input(text, file))
        self._resume_from(0)

    def _reach(self, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_TYPE_NESTING:
                self.raise_error(f"types and attributes nest more than {MAX_TYPE_NESTING} deep")

    def _nested(self, parse: Callable[[], T]) -> T:
        self._axes = 0
        self._depth += 1
        self._reach(self._depth)
        result = parse()
        self._depth -= 1
        return result

    def parse_optional_type(self) -> TypeAttribute | None:
        alias = self._type_alias()
        return self._nested(super().parse_optional_type) if alias is None else alias

    def parse_optional_attribute(self) -> Attribute | None:
        alias = self._type_alias()
        return self._nested(super().parse_optional_attribute) if alias is None else alias

    def _type_alias(self) -> TypeAttribute | None:
        """A short cut for what most types in a long file are."""
        token = self._current_token
        if token.kind is not MLIRTokenKind.EXCLAMATION_IDENT or "." in (name := token.text):
            return None
        found = self.attribute_aliases.get(name)
        if name not in self._aliases or not isinstance(found, TypeAttribute):
            return None
        self._consume_token()
        if self._current_token.kind is MLIRTokenKind.LESS:
            self._resume_from(token.span.start)
            return None
        self._axes = 0
        self._expand(self._aliases[name], self._depth)
        return found

    def _parse_alias_def(self) -> None:
        name, before, self._deepest = self._current_token.span, self._expanded, 0
        super()._parse_alias_def()
        if isinstance(self.attribute_aliases[name.text], LocationAttr):
            # Locations are cut down to size as they are read.
            return
        if (taken := self._expanded - before) > MAX_EXPANSION:
            message = f"{name.text} takes more than {MAX_EXPANSION} characters from other aliases"
            self.raise_error(message, name)
        written = len(_COMMENT.sub("", self.lexer.input.content[name.end : self.pos]))
        self._aliases[name.text] = _Alias(written + taken, self._deepest)

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        if alias := self._aliases.get("#!"[is_type] + attr_or_dialect_name):
            self._expand(alias, self._depth - 1)
        return super()._parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    def _expand(self, alias: _Alias, depth: int) -> None:
        self._reach(depth + alias.depth)
        self._expanded += alias.length
        if self._expanded > MAX_FILE_BYTES:
            self.raise_error(f"written out, the file's aliases are over {MAX_FILE_BYTES} bytes")

    def parse_shape_dimension(self, allow_dynamic: bool = True) -> int:
        at = self.pos
        self._axes += 1
        if self._axes > MAX_RANK:
            self.raise_error(f"a shape has at most {MAX_RANK} axes")
        if (extent := super().parse_shape_dimension(allow_dynamic)) > MAX_EXTENT:
            self.raise_error(f"an axis has at most {MAX_EXTENT} elements", at)
        return extent

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        at = self.pos
        found = super()._parse_optional_integer_or_float_type()
        if type(found) is IntegerType and found.bitwidth > MAX_INTEGER_BITS:
            self.raise_error(f"an integer type has at most {MAX_INTEGER_BITS} bits", at)
        return cast(TypeAttribute | None, found)

    def _parse_builtin_dense_attr(self) -> DenseIntOrFPElementsAttr:
        self._dense_start = self.pos
        return super()._parse_builtin_dense_attr()

    def _parse_dense_literal_type(self) -> Any:
        """xDSL stores each element of a splat: a literal with more elements than characters."""
        written = self.pos - self._dense_start
        found = super()._parse_dense_literal_type()
        self._splat_elements += max(0, prod(found.get_shape()) - written)
        if self._splat_elements > MAX_SPLAT_ELEMENTS:
            message = f"a file's splats have at most {MAX_SPLAT_ELEMENTS} elements in all"
            self.raise_error(message, self._dense_start)
        return found

    def _reach_affine(self, level: Iterable[AffineExpr]) -> None:
        """A long sum is a deep tree."""
        depth = self._depth
        while inner := [e for e in level if isinstance(e, AffineBinaryOpExpr)]:
            self._reach(depth := depth + 1)
            level = [side for e in inner for side in (e.lhs, e.rhs)]

    def parse_affine_map(self) -> AffineMap:
        self._reach_affine((found := super().parse_affine_map()).results)
        return found

    def parse_affine_set(self) -> AffineSet:
        found = super().parse_affine_set()
        self._reach_affine(side for c in found.constraints for side in (c.lhs, c.rhs))
        return found
