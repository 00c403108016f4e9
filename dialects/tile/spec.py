"""How a compute op is stated, and the op class that derives from the statement.

tile.reduce_sum ins(%x : !tile) outs(%sum : !column) dim = 1
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from tileopt.dialects.call import parse_types_of
from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Access, HasEffects, Mode, UpperBound
from tileopt.dialects.parsing import parse_value
from tileopt.dialects.types import (
    Buffer,
    OpFamily,
    buffer_of,
    constant_of,
    is_buffer,
    is_scalar_for,
    operands_of,
)
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Memory

OptionValue = int | str | bool


@dataclass(frozen=True)
class Input:
    """One operand in `ins`. A scalar has the op's element type."""

    name: str
    kind: Literal["tile", "scalar", "either"] = "tile"
    optional: bool = False


@dataclass(frozen=True)
class Option:
    """A constant after `outs`: `name = 3`, `name = word`, or a bare `name` for a switch."""

    name: str
    values: range | Sequence[str] | None = None
    """None for a switch."""
    default: OptionValue | None = None


@dataclass(frozen=True)
class Spec:
    name: str
    summary: str
    """What the op computes, in terms of its inputs' names."""
    inputs: Sequence[Input]
    types: Collection[DType]
    """The element types of the op: of its first tile input, or without one of its output."""
    check: Callable[[ComputeOp], None]
    """Raises `VerifyException` unless the shapes and the other operands' types fit."""
    options: Sequence[Option] = field(default_factory=tuple[Option, ...])
    elementwise: bool = False
    """Each element of the output depends on that element of each tile input alone."""
    in_place: bool = False
    """An input may be exactly the output, as it may for any elementwise op."""
    output: Literal["overwritten", "updated"] = "overwritten"
    """Whether the output's earlier contents can affect what it holds afterwards."""
    example: str = ""
    """Operands and options for the reference, as in `16x64xT, T -> 16x1xT dim = 1`. `T` is the op's
    type, `A` its accumulator's, and `@l1` names a memory. An elementwise op needs none."""
    in_ub: bool = True
    observes_layout: bool = False
    """The result depends on where elements lie in the first input's buffer, so that stays dense."""
    typed_by: int = 0
    """The tile input that has the op's type, where that is not the first."""
    has_init: bool = False
    """Takes `init %c`, which makes an updated output overwritten where `%c` is true."""


class ComputeOp(Operation, HasEffects, metaclass=OpFamily):
    """Base of the ops made by `define_compute`. Operands are the inputs, the output and `init`."""

    spec: ClassVar[Spec]
    traits = traits_def()

    @classmethod
    def of(
        cls,
        ins: Sequence[SSAValue],
        out: SSAValue,
        init: SSAValue | None = None,
        **options: OptionValue,
    ) -> Self:
        properties: dict[str, Attribute] = {}
        for name, value in options.items():
            if value is True:
                properties[name] = UnitAttr()
            elif isinstance(value, str):
                properties[name] = StringAttr(str(value))
            elif value is not False:
                properties[name] = IntegerAttr(value, i64)
        operands = [*ins, out] if init is None else [*ins, out, init]
        return cls.create(operands=operands, properties=properties)

    @property
    def init(self) -> SSAValue | None:
        return last if self.spec.has_init and not is_buffer(last := self.operands[-1]) else None

    @property
    def ins(self) -> Sequence[SSAValue]:
        return operands_of(self)[: -1 if self.init is None else -2]

    @property
    def out(self) -> SSAValue:
        return operands_of(self)[-1 if self.init is None else -2]

    @property
    def tiles(self) -> list[SSAValue]:
        """The inputs that are not scalars."""
        return [value for value in self.ins if is_buffer(value)]

    @property
    def dtype(self) -> DType:
        return buffer_of([*self.tiles, self.out][self.spec.typed_by]).dtype

    @property
    def options(self) -> dict[str, Any]:
        """Each option's value, defaults included."""
        found: dict[str, Any] = {}
        for option in self.spec.options:
            attr = self.properties.get(option.name)
            if option.values is None:
                found[option.name] = attr is not None
            elif isa(attr, IntegerAttr):
                found[option.name] = attr.value.data
            else:
                found[option.name] = attr.data if isinstance(attr, StringAttr) else option.default
        return found

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        for value in self.tiles:
            yield Access(value, Mode.READ)
        starts_afresh = self.init is not None and bool(constant_of(self.init))
        if self.spec.output == "overwritten" or starts_afresh:
            yield Access(self.out, Mode.WRITE, overwrites=True)
        else:
            yield Access(self.out, Mode.UPDATE)

    def verify_(self) -> None:
        spec = self.spec
        require(not self.results and not self.regions, f"{self.name} has no results or regions")
        require(any(map(is_buffer, self.operands[-2:])), f"{self.name} needs a tile in outs")
        needed = sum(not operand.optional for operand in spec.inputs)
        names = ", ".join(operand.name for operand in spec.inputs)
        require(
            needed <= len(self.ins) <= len(spec.inputs),
            f"{self.name} takes ins({names}), found {len(self.ins)} inputs",
        )
        if self.init is not None:
            require(self.init.type == i1, f"init must be an i1, found {self.init.type}")
        for value in [*self.tiles, self.out]:
            memory = buffer_of(value).memory
            if spec.in_ub and memory is not Memory.UB:
                raise VerifyException(f"{self.name} works on tiles in ub, found one in {memory}")
        for operand, value in zip(spec.inputs, self.ins, strict=False):
            if operand.kind == ("scalar" if is_buffer(value) else "tile"):
                raise VerifyException(
                    f"{operand.name} of {self.name} must be a {operand.kind}, found {value.type}"
                )
        if (dtype := self.dtype) not in spec.types:
            raise VerifyException(f"{self.name} takes {listing(spec.types)}, found {dtype}")
        for operand, value in zip(spec.inputs, self.ins, strict=False):
            if not is_buffer(value) and not is_scalar_for(value.type, dtype):
                raise VerifyException(
                    f"{operand.name} of {self.name} must be of type {dtype}, found {value.type}"
                )
        self._verify_options()
        spec.check(self)

    def _verify_options(self) -> None:
        found = self.options
        for name in self.properties.keys() - found.keys():
            raise VerifyException(f"{self.name} has no option '{name}'")
        for option in self.spec.options:
            if option.values is None or (value := found[option.name]) in option.values:
                continue
            values = option.values
            span = f"from {values[0]} to {values[-1]}" if isinstance(values, range) else None
            given = "none" if value is None else value
            raise VerifyException(
                f"{option.name} of {self.name} must be {span or listing(values)}, found {given}"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        ins = _parse_group(parser, "ins") if cls.spec.inputs else []
        start = parser.pos
        if len(outs := _parse_group(parser, "outs")) != 1:
            parser.raise_error(f"{cls.name} takes one output, found {len(outs)}", start)
        init: SSAValue | None = None
        options: dict[str, OptionValue] = {}
        pending = {option.name: option for option in cls.spec.options}
        while True:
            if cls.spec.has_init and init is None and parser.parse_optional_keyword("init"):
                init = parse_value(parser)
            elif (name := next(filter(parser.parse_optional_keyword, pending), None)) is not None:
                options[name] = _parse_option(parser, pending.pop(name))
            else:
                break
        op = cls.of(ins, outs[0], init, **options)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        for keyword, values in (("ins", self.ins), ("outs", [self.out])):
            if values:
                printer.print_string(f" {keyword}")
                with printer.in_parens():
                    printer.print_list(values, printer.print_ssa_value)
                    printer.print_string(" : ")
                    printer.print_list([value.type for value in values], printer.print_attribute)
        if self.init is not None:
            printer.print_string(" init ")
            printer.print_ssa_value(self.init)
        for name, value in self.options.items():
            if name in self.properties:
                printer.print_string(f" {name}" if value is True else f" {name} = {value}")
        printer.print_op_attributes(self.attributes)


def _parse_group(parser: Parser, keyword: str) -> list[SSAValue]:
    parser.parse_keyword(keyword)
    with parser.in_parens():
        values = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, lambda: parse_value(parser)
        )
        parser.parse_punctuation(":")
        parse_types_of(parser, values)
    return values


def _parse_option(parser: Parser, option: Option) -> OptionValue:
    if option.values is None:
        return True
    parser.parse_punctuation("=")
    if isinstance(option.values, range):
        return parser.parse_integer(allow_boolean=False)
    return parser.parse_identifier_or_str_literal()


def define_compute(specs: Sequence[Spec]) -> Mapping[str, type[ComputeOp]]:
    """The op class for each statement, by its name within the dialect."""
    return {
        spec.name: type(
            spec.name.title().replace("_", "") + "Op",
            (ComputeOp,),
            {"name": f"tile.{spec.name}", "spec": spec, "__doc__": spec.summary},
        )
        for spec in specs
    }


def require(condition: bool, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def compatible(a: Sequence[int | None], b: Sequence[int | None]) -> bool:
    """Whether two shapes can be equal at run time."""
    return len(a) == len(b) and all(None in (m, n) or m == n for m, n in zip(a, b, strict=True))


def same_shapes(op: ComputeOp) -> None:
    out = buffer_of(op.out)
    for tile in map(buffer_of, op.tiles):
        if not compatible(tile.shape, out.shape):
            raise VerifyException(f"{op.name} needs tiles of one shape, found {tile} and {out}")


def same_dtypes(op: ComputeOp) -> None:
    out: Buffer = buffer_of(op.out)
    for tile in map(buffer_of, op.tiles):
        if tile.dtype is not out.dtype:
            raise VerifyException(
                f"{op.name} needs tiles of one element type, found {tile.dtype} and {out.dtype}"
            )
