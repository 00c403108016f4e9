"""How a PTO instruction is stated, and the op class that derives from the statement.

pto.tadd ins(%a, %b : !tile, !tile) outs(%c : !tile) {options}
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Access, BorrowsFlags, HasEffects, Mode, UpperBound
from tileopt.dialects.parsing import parse_value
from tileopt.dialects.pto.types import (
    GlobalType,
    PartitionViewType,
    PointerType,
    Tile,
    TileType,
    tile_of,
)
from tileopt.dialects.pto.views import ViewGlobalOp, ViewTileOp
from tileopt.dialects.scalars import is_scalar_type
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import OpFamily, buffer_of, is_buffer, is_scalar_for
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Event, Memory, Pipe

Kind = Literal["tile", "global", "scalar", "integer"]
"""A scalar has the instruction's element type. An integer is an `index` or any other."""
_OUTS = "outs"
"""The property that counts the outputs, where that is not 1."""


@dataclass(frozen=True)
class Operand:
    name: str
    kind: Kind = "tile"
    mode: Mode = Mode.READ
    """Scratch is an input that is written."""

    def takes(self, value: SSAValue) -> bool:
        if not is_buffer(value):
            return self.kind in ("scalar", "integer")
        return self.kind == ("global" if buffer_of(value).memory is Memory.GM else "tile")


DST = Operand("dst", mode=Mode.WRITE)


@dataclass(frozen=True, eq=False)
class Form:
    """One overload of an instruction."""

    ins: Sequence[Operand]
    cpp: str | Callable[[InstructionOp], str]
    """The C++ text. `$x` is operand `x`, and `$T` the instruction's element type. Statements are
    separated by `; `, and `@x` is a fresh name for a local."""
    outs: Sequence[Operand] = (DST,)
    types: Collection[DType] | None = None
    """The element types of the first input that is not a number, or without one of the output."""
    pipe: Pipe | Callable[[InstructionOp], Pipe] = Pipe.V
    check: Callable[[InstructionOp], None] = lambda _: None
    """Raises `VerifyException` unless the operands and options fit one another."""
    uses_scalar_pipe: bool | Callable[[InstructionOp], bool] = False
    """The scalar unit touches its tiles too, and the call orders that against its own pipe."""
    scalar_events: Sequence[Event] = ((Pipe.V, Pipe.S), (Pipe.S, Pipe.V))
    """The events whose id 0 it may then use."""
    fetches: bool = False
    """The scalar unit then does all the reading and no writing, and each of its reads lies between
    a flag from V and a flag to V."""
    self_ordered: Callable[[InstructionOp], bool] = lambda _: False
    """Whether the pipe orders the accesses to L0C by itself."""
    in_place: bool = False
    """The output may be exactly any input of its type."""
    name: str = "plain"

    @property
    def operands(self) -> tuple[Operand, ...]:
        return *self.ins, *self.outs


@dataclass(frozen=True, eq=False)
class Instruction:
    name: str
    summary: str
    forms: Sequence[Form]
    options: Mapping[str, type[Attribute]] = field(default_factory=dict[str, type[Attribute]])
    """The attributes that it takes, in a dictionary after `outs` or within `ins`."""


class InstructionOp(Operation, HasEffects, BorrowsFlags, metaclass=OpFamily):
    """Base of the ops made by `define_instruction`. Operands are the inputs and then the outputs.

    As written, an operand may be any of PTOAS's tiles, views and memrefs. The rules that need to
    know layouts are checked once each is a `pto.view_tile` or a `pto.view_global`.
    """

    instruction: ClassVar[Instruction]
    traits = traits_def()

    @classmethod
    def of(cls, ins: Sequence[SSAValue], outs: Sequence[SSAValue], **options: Attribute) -> Self:
        count = {} if len(outs) == 1 else {_OUTS: IntegerAttr(len(outs), i64)}
        return cls.create(operands=[*ins, *outs], properties={**options, **count})

    @property
    def _split(self) -> int:
        count = self.properties.get(_OUTS)
        return len(self.operands) - (count.value.data if isa(count, IntegerAttr) else 1)

    @property
    def ins(self) -> Sequence[SSAValue]:
        return self.operands[: self._split]

    @property
    def outs(self) -> Sequence[SSAValue]:
        return self.operands[self._split :]

    @property
    def form(self) -> Form:
        for form in self.instruction.forms:
            fits = len(form.ins) == self._split and len(form.operands) == len(self.operands)
            if fits and all(map(Operand.takes, form.operands, self.operands)):
                return form
        wanted = (
            " ".join(
                f"{word}({', '.join(f'{o.name}: {o.kind}' for o in group)})"
                for word, group in (("ins", form.ins), ("outs", form.outs))
                if group
            )
            for form in self.instruction.forms
        )
        raise VerifyException(f"{self.name} takes {listing(wanted)}")

    @property
    def named(self) -> dict[str, SSAValue]:
        return {o.name: v for o, v in zip(self.form.operands, self.operands, strict=True)}

    def tile(self, name: str) -> Tile:
        return tile_of(self.named[name])

    @property
    def dtype(self) -> DType:
        return buffer_of(next(filter(is_buffer, self.operands))).dtype

    @property
    def pipe(self) -> Pipe:
        return pipe if isinstance(pipe := self.form.pipe, Pipe) else pipe(self)

    @property
    def uses_scalar_pipe(self) -> bool:
        return uses if isinstance(uses := self.form.uses_scalar_pipe, bool) else uses(self)

    @property
    def is_normal(self) -> bool:
        """Whether every operand is a tile, a partition whose layout is known, or a number."""
        return all(
            isinstance(value.type, TileType)
            or (
                isinstance(value.type, PartitionViewType)
                and isinstance(value.owner, ViewGlobalOp | Block)
            )
            for value in filter(is_buffer, self.operands)
        )

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        form, pipe = self.form, self.pipe if self.is_normal else None
        for operand, value in zip(form.operands, self.operands, strict=True):
            if not is_buffer(value):
                continue
            view, memory = value.owner, buffer_of(value).memory
            ordered = memory is Memory.L0C and pipe is not None and form.self_ordered(self)
            place = (value, 0, None)
            if isinstance(view, ViewGlobalOp):
                place = (view.source, view.offset, None)
            elif (
                isinstance(view, ViewTileOp)
                and buffer_of(view.source).dtype is buffer_of(value).dtype
            ):
                place = (view.source, view.offset, tile_of(value).bytes)
            access = Access(place[0], operand.mode, pipe, *place[1:], self_ordered=ordered)
            if pipe is None or memory is Memory.GM or not self.uses_scalar_pipe:
                yield access
            elif not form.fetches:
                yield from (access, access._replace(pipe=Pipe.S))
            elif operand.mode is Mode.READ:
                vector = frozenset([Pipe.V])
                yield access._replace(pipe=Pipe.S, before=vector, after=vector)
            else:
                yield access._replace(before=frozenset([Pipe.V, Pipe.S]))

    def borrowed_flags(self) -> Iterable[tuple[Event, int]]:
        form = self.form
        uses = form.uses_scalar_pipe and self.is_normal and self.uses_scalar_pipe
        return [(event, 0) for event in form.scalar_events] if uses else ()

    def in_place_pairs(self) -> Iterator[tuple[SSAValue, SSAValue]]:
        views = [value.owner for value in self.operands if is_buffer(value)]
        tiles = [view for view in views if isinstance(view, ViewTileOp)]
        if self.form.in_place and len(tiles) == len(views):
            *sources, dst = tiles
            for src in sources:
                mentions = (other for other in sources if other.source is src.source)
                if all(
                    (m.offset, m.result.type) == (dst.offset, dst.result.type) for m in mentions
                ):
                    yield dst.source, src.source

    def verify_(self) -> None:
        require(not self.results and not self.regions, f"{self.name} has no results or regions")
        form, options = self.form, self.instruction.options
        for name, attr in self.properties.items():
            if name != _OUTS:
                require(name in options, f"{self.name} has no option '{name}'")
                require(
                    isinstance(attr, options[name]),
                    f"{name} must be a {options[name].name}, found {attr}",
                )
        dtype = self.dtype
        if form.types is not None and dtype not in form.types:
            raise VerifyException(f"{self.name} takes {listing(form.types)}, found {dtype}")
        for operand, value in zip(form.operands, self.operands, strict=True):
            if operand.kind == "scalar" and not is_scalar_for(value.type, dtype):
                raise VerifyException(
                    f"{operand.name} of {self.name} must be of type {dtype}, found {value.type}"
                )
            if operand.kind == "integer" and (
                not is_scalar_type(value.type) or str(value.type)[0] in "fb"
            ):
                raise VerifyException(
                    f"{operand.name} of {self.name} must be an integer, found {value.type}"
                )
        if self.is_normal:
            form.check(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, Attribute] = {}
        ins, outs = (_parse_group(parser, word, attributes) for word in ("ins", "outs"))
        attributes |= parser.parse_optional_attr_dict()
        # What has a dialect's prefix is a remark. Anything else would change the meaning.
        op = cls.of(ins, outs, **{k: v for k, v in attributes.items() if "." not in k})
        op.attributes |= {k: v for k, v in attributes.items() if "." in k}
        return op

    def print(self, printer: Printer) -> None:
        for word, values in (("ins", self.ins), ("outs", self.outs)):
            if values:
                printer.print_string(f" {word}")
                with printer.in_parens():
                    printer.print_list(values, printer.print_ssa_value)
                    printer.print_string(" : ")
                    printer.print_list([value.type for value in values], printer.print_attribute)
        printer.print_op_attributes(self.properties | self.attributes, reserved_attr_names=[_OUTS])


def _parse_group(parser: Parser, word: str, attributes: dict[str, Attribute]) -> list[SSAValue]:
    """`word(%a, %b {options} : types)`. The values may come in several such runs."""
    values: list[SSAValue] = []
    if parser.parse_optional_keyword(word) is None:
        return values
    with parser.in_parens():
        typed = 0
        while True:
            if not (options := parser.parse_optional_attr_dict()):
                values.append(parse_value(parser))
            attributes |= options | parser.parse_optional_attr_dict()
            if parser.parse_optional_punctuation(":"):
                parse_types_of(parser, values[typed:])
                typed = len(values)
            if not parser.parse_optional_punctuation(","):
                return values


def parse_types_of(parser: Parser, values: Sequence[SSAValue]) -> None:
    """One type for each value, which for a PTO type may lack its prefix."""
    for position, value in enumerate(values):
        if position:
            parser.parse_punctuation(",")
        start, own = parser.pos, value.type
        stated = parser.parse_optional_type()
        if stated is None and isinstance(own, TileType | GlobalType | PointerType):
            stated = type(own)(own.parse_parameter(parser))  # pyright: ignore[reportArgumentType]
        if stated != own:
            parser.raise_error(f"%{value.name_hint or ''} has type {own}, not {stated}", start)


def define_instruction(instruction: Instruction) -> type[InstructionOp]:
    class_name = instruction.name.title().replace("_", "").replace(".", "") + "Op"
    members = {"name": f"pto.{instruction.name}", "instruction": instruction}
    return type(class_name, (InstructionOp,), members | {"__doc__": instruction.summary})
