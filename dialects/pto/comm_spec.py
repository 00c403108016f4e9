"""What the communication ops share: `pto.name(%a, %b : types) {options} -> type`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self, TypeVar

from xdsl.dialects import func
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Access, Mode
from tileopt.dialects.parsing import parse_value
from tileopt.dialects.pto.attributes import word_of
from tileopt.dialects.pto.comm_types import ParallelGroupType
from tileopt.dialects.pto.spec import parse_types_of
from tileopt.dialects.pto.types import TileType
from tileopt.dialects.pto.views import MAX_AXES, ViewGlobalOp, ViewTileOp
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import Buffer, buffer_of, constant_of, is_buffer
from tileopt.pto_isa.comm import MAX_RANKS, SIGNAL_TYPE, Word
from tileopt.pto_isa.machine import Memory, Pipe

WordT = TypeVar("WordT", bound=Word)


class CommOp:
    """Any op of the communication layer, which only the PTO target has."""


class CommCallOp(Operation, CommOp):
    """Base of the ops that are calls of `pto::comm`."""

    OPERANDS: ClassVar[Sequence[str]]
    """Each overload, as the names of its operands."""
    OPTIONS: ClassVar[Mapping[str, type[Attribute]]] = {}
    REQUIRED: ClassVar[Sequence[str]] = ()
    RESULT: ClassVar[Attribute | None] = None
    traits = traits_def()

    @classmethod
    def of(cls, *operands: SSAValue, **options: Attribute) -> Self:
        results = [] if cls.RESULT is None else [cls.RESULT]
        return cls.create(operands=operands, result_types=results, properties=options)

    def word(self, option: str, default: WordT) -> WordT:
        return type(default)(word_of(self.properties.get(option), default))

    def check(self) -> None:
        """Raises `VerifyException` unless the operands and options fit one another."""

    def verify_(self) -> None:
        require(
            any(len(form.split(",")) == len(self.operands) for form in self.OPERANDS),
            f"{self.name} takes {listing([f'({form})' for form in self.OPERANDS])}",
        )
        require(
            list(self.result_types) == ([] if self.RESULT is None else [self.RESULT]),
            f"{self.name} gives {self.RESULT or 'no result'}",
        )
        for name, attr in self.properties.items():
            require(name in self.OPTIONS, f"{self.name} has no option '{name}'")
            kind = self.OPTIONS[name]
            require(isinstance(attr, kind), f"{name} must be a {kind.name}, found {attr}")
        for name in self.REQUIRED:
            require(name in self.properties, f"{self.name} needs the option '{name}'")
        self.check()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            values = [parse_value(parser)]
            while parser.parse_optional_punctuation(","):
                values.append(parse_value(parser))
            parser.parse_punctuation(":")
            parse_types_of(parser, values)
        attributes = parser.parse_optional_attr_dict()
        return cls.create(
            operands=values,
            result_types=[parser.parse_type()] if parser.parse_optional_punctuation("->") else [],
            properties={k: v for k, v in attributes.items() if "." not in k},
            attributes={k: v for k, v in attributes.items() if "." in k},
        )

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            printer.print_list(self.operands, printer.print_ssa_value)
            printer.print_string(" : ")
            printer.print_list(self.operand_types, printer.print_attribute)
        printer.print_op_attributes(self.properties | self.attributes)
        for result in self.results:
            printer.print_string(" -> ")
            printer.print_attribute(result.type)


def tensor_of(value: SSAValue, role: str) -> Buffer:
    """The type of an operand that must be a view of GM."""
    fits = is_buffer(value) and not isinstance(value.type, ParallelGroupType)
    require(
        fits and buffer_of(value).memory is Memory.GM,
        f"{role} must be a tensor in gm, found {value.type}",
    )
    buffer = buffer_of(value)
    require(0 < buffer.rank <= MAX_AXES, f"{role} must have 1 to {MAX_AXES} axes, found {buffer}")
    require(buffer.dtype.bits >= 8, f"{role} must have elements of whole bytes, found {buffer}")
    return buffer


def signals_of(value: SSAValue) -> Buffer:
    buffer = tensor_of(value, "a signal")
    require(buffer.dtype is SIGNAL_TYPE, f"a signal is an {SIGNAL_TYPE}, found {buffer.dtype}")
    return buffer


def is_argument(value: SSAValue) -> bool:
    return isinstance(block := value.owner, Block) and isinstance(block.parent_op(), func.FuncOp)


def require_rank(value: SSAValue, role: str, size: int | None = None) -> None:
    rank, size = constant_of(value), size or MAX_RANKS
    require(rank is None or 0 <= rank < size, f"{role} must be from 0 to {size - 1}, found {rank}")


def require_vec_tile(value: SSAValue, role: str) -> None:
    require(
        isinstance(value.type, TileType) and value.type.data.loc == "vec",
        f"{role} must be a !pto.tile_buf in vec, found {value.type}",
    )


def touch(value: SSAValue, mode: Mode, pipe: Pipe | None) -> Access:
    if isinstance(view := value.owner, ViewGlobalOp):
        return Access(view.source, mode, pipe, view.offset)
    return Access(view.source if isinstance(view, ViewTileOp) else value, mode, pipe)
