"""Reading IR from text with source locations, and writing it back."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from io import StringIO

from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, memref, scf
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.irdl import IRDLOperation, OpDef, traits_def
from xdsl.parser.core import ForwardDeclaredValue, UnresolvedOperand
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.mlir_lexer import MLIRTokenKind

from tileopt.dialects.ascendc import AscendC
from tileopt.dialects.diagnostics import CompileError, Location, TileError, file_location
from tileopt.dialects.limits import MAX_NESTING, LimitedParser
from tileopt.dialects.literals import LiteralParser
from tileopt.dialects.locations import LocationParser
from tileopt.dialects.memref_forms import MEMREF_FORMS
from tileopt.dialects.printer import Printer
from tileopt.dialects.pto.files import refusal
from tileopt.dialects.quoting import UnquotingParser
from tileopt.dialects.tile import Tile


def make_context(allow_unregistered: bool = False) -> Context:
    context = Context(allow_unregistered)
    for dialect in (
        builtin.Builtin,
        func.Func,
        arith.Arith,
        scf.Scf,
        memref.MemRef,
        Tile,
        AscendC,
    ):
        context.load_dialect(dialect)
    for name, (module, dialect) in _ON_DEMAND.items():
        context.register_dialect(name, partial(_import, module, dialect))
    return context


_ON_DEMAND = {
    "pto": ("tileopt.dialects.pto.dialect", "PTO"),
    "linalg": ("tileopt.dialects.linalg", "LINALG"),
    "math": ("xdsl.dialects.math", "Math"),
    "tensor": ("xdsl.dialects.tensor", "Tensor"),
}


def _import(module: str, dialect: str) -> Dialect:
    return getattr(import_module(module), dialect)


def decode(data: bytes, file: str) -> str:
    """The text of a file, as editors save it: UTF-8, UTF-16 with a byte-order mark, or GB18030."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if utf16 else ("utf-8", "gb18030"):
        try:
            return normalize(data.decode(encoding))
        except UnicodeDecodeError:
            continue
    raise CompileError(Location(file, 1, 1), "the file is not text in UTF-8, UTF-16 or GB18030")


def normalize(text: str) -> str:
    """`text` without a byte-order mark, and with line feeds alone."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


@cache
def _signature(kind: type[IRDLOperation]) -> OpDef:
    """An op's operands, results, regions and properties, without the traits that need a parent."""
    return replace(kind.get_irdl_definition(), traits=traits_def())


class _LocatingParser(LimitedParser, LiteralParser, LocationParser, UnquotingParser):
    """Stamps each op with where it was written, and reports errors where they are."""

    def __init__(self, context: Context, text: str, file: str, first_line: int):
        # A path need not be valid Unicode, but what is printed must be.
        self._file = StringAttr(file.encode(errors="replace").decode())
        self._first_line = first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._open: list[int] = []
        super().__init__(context, text, file)

    def location(self, position: int) -> Location:
        line = bisect_right(self._line_starts, position) - 1
        column = position - self._line_starts[line] + 1
        return Location(self._file.data, self._first_line + line, column)

    @property
    def innermost(self) -> Location:
        """Where the op that is being parsed starts."""
        return self.location(self._open[-1] if self._open else self.pos)

    @property
    def is_empty(self) -> bool:
        return self._current_token.kind is MLIRTokenKind.EOF

    def parse_operation(self) -> Operation:
        self._open.append(self.pos)
        if len(self._open) > MAX_NESTING:
            raise CompileError(self.innermost, f"ops nest more than {MAX_NESTING} deep")
        op = super().parse_operation()
        # Kernels are looked for before anything is verified.
        if type(op) is ModuleOp and len(op.body.blocks) > 1:
            raise CompileError(
                self.innermost, f"a module has one block, found {len(op.body.blocks)}"
            )
        if file_location(op.location) is None:
            at = self.innermost
            op.location = FileLineColLoc(self._file, IntAttr(at.line), IntAttr(at.column))
        self._open.pop()
        return op

    def _parse_generic_operation(self, op_type: type[Operation]) -> Operation:
        # The generic form can leave out what every reader of the op takes for granted.
        op = super()._parse_generic_operation(op_type)
        try:
            if issubclass(op_type, IRDLOperation):
                _signature(op_type).verify(op)
        except VerifyException as error:
            at = file_location(op.location) or self.innermost
            raise CompileError(at, message_of(error)) from None
        return op

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> SSAValue:
        value = super().resolve_operand(operand, type)
        # Kernels have no branches, so nothing in them may refer forward.
        if isinstance(value, ForwardDeclaredValue):
            self.raise_error(f"{operand.span.text} is used before it is defined", operand.span)
        return value

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if name in MEMREF_FORMS and self._current_token.kind is not MLIRTokenKind.L_PAREN:
            return MEMREF_FORMS[name]
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            raise CompileError(self.innermost, refusal(name)) from None


def parse(context: Context, text: str, file: str, first_line: int = 1) -> ModuleOp:
    """The module in `text`, which starts at `first_line` of `file`. It is not yet verified."""
    parser = _LocatingParser.__new__(_LocatingParser)
    try:
        parser.__init__(context, text, file, first_line)
        return ModuleOp([]) if parser.is_empty else parser.parse_module()
    except TileError:
        raise
    except ParseError as error:
        raise CompileError(parser.location(error.span.start), message_of(error)) from None
    except RecursionError:
        raise CompileError(parser.innermost, "types or attributes nest too deeply") from None
    except Exception as error:
        # xDSL's op parsers and attribute verifiers raise errors of many kinds, with no position.
        raise CompileError(parser.innermost, message_of(error)) from None


_REWORDINGS = {
    r"^SSA value used before assignment": "{token} is used before it is defined",
    r"^SSA value (?=%)": "",
    r"^operand is used with type (.*), but has been previously used or defined with type (.*)": (
        r"{token} has type \2, not \1"
    ),
    r"^Operation (\S+) terminates block .* is not a terminator": (
        r"the block ends with \1, but needs a terminator such as func.return or scf.yield"
    ),
    r"^in block definition": "expected an op, or '}}' to close the region",
    r"(?<=')function type signature expected": " and the op's types",
    r"^End of file reached before closing string literal": (
        "the string is not closed on its line, or has an unknown escape"
    ),
    r"[.!]$": "",
}
"""Those of xDSL's messages that omit the value at fault or the remedy, and its final stops."""


def message_of(error: Exception) -> str:
    """The message of an error from xDSL, on one line and in the style of the others."""
    text, token = (
        (error.msg, error.span.text) if isinstance(error, ParseError) else (str(error), "it")
    )
    text = " ".join(text.split())[:500]
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording.format(token=token.replace("\\", "")), text)
    text = re.sub(r"^[A-Z](?=[a-z ])", lambda capital: capital[0].lower(), text)
    return text or f"malformed op ({type(error).__name__})"


def to_text(module: ModuleOp, generic: bool = False, locations: bool = False) -> str:
    stream = StringIO()
    Printer(stream, generic, locations).print_op(module)
    return stream.getvalue() + "\n"
