"""xDSL's lexer, with a short cut for the tokens that make up most of a file."""

from __future__ import annotations

import re
from contextlib import suppress

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRLexer,
    MLIRToken,
    MLIRTokenKind,
    StringLiteral,
)

MAX_DIGITS = 1024

_NAME = r"(?:[0-9]+|[a-zA-Z$._-][a-zA-Z0-9$._-]*)"
_COMMON = re.compile(
    r"\s*+(?:(?P<PUNCTUATION>[:,()}\[\]<>=?])|(?P<BARE_IDENT>[a-zA-Z_][a-zA-Z0-9_$.]*)"
    rf"|(?P<PERCENT_IDENT>%{_NAME})|(?P<EXCLAMATION_IDENT>!{_NAME})"
    r"|(?P<INTEGER_LIT>(?!0x)[0-9]{1,20}+(?![0-9.])))",
    re.ASCII,
)
_KINDS: dict[str | None, MLIRTokenKind] = {kind.name: kind for kind in MLIRTokenKind}


def _as_text(token: MLIRToken) -> MLIRToken:
    """xDSL takes a string with escaped UTF-8, which is how all printers write it, for bytes."""
    if token.kind is MLIRTokenKind.BYTES_LIT:
        with suppress(UnicodeDecodeError):
            StringLiteral.from_span(token.span).bytes_contents.decode()
            return Token(MLIRTokenKind.STRING_LIT, token.span)
    return token


class Lexer(MLIRLexer):
    # These never backtrack. xDSL's own take exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')
    _whitespace_regex = re.compile(r"(?://[^\n]*+|\s++)*+", re.ASCII)

    def _lex_number(self, start_pos: Position) -> MLIRToken:
        token = super()._lex_number(start_pos)
        if self.pos - start_pos > MAX_DIGITS:
            raise ParseError(token.span, f"a number has at most {MAX_DIGITS} digits")
        return token

    def lex(self) -> MLIRToken:
        if (match := _COMMON.match(self.input.content, self.pos)) is None:
            return _as_text(super().lex())
        group = match.lastindex or 0
        start, self.pos = match.span(group)
        kind = _KINDS.get(match.lastgroup) or KIND_BY_PUNCTUATION_SPELLING[match[group]]
        return Token(kind, Span(start, self.pos, self.input))
