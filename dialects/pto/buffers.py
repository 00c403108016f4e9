"""PTOAS's ops that make tiles and views of GM. `--normalize-pto` replaces them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from tileopt.dialects.parsing import parse_value
from tileopt.dialects.pto.attributes import LayoutAttr, TileConfigAttr
from tileopt.dialects.pto.spec import parse_types_of
from tileopt.dialects.pto.types import (
    PartitionViewType,
    PointerType,
    TensorViewType,
    Tile,
    TileType,
    tile_of,
)
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import INDEX, buffer_of, constant_of
from tileopt.pto_isa.machine import Memory


class SourceOp(IRDLOperation):
    """Base of the ops that a `.pto` file may hold and normal form may not."""


def _parse_values(parser: Parser) -> list[SSAValue]:
    return parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_value(parser))


def _print_values(printer: Printer, values: Sequence[SSAValue]) -> None:
    with printer.in_square_brackets():
        printer.print_list(values, printer.print_ssa_value)


@irdl_op_definition
class AllocTileOp(SourceOp):
    """A tile, at the byte address `addr` or wherever placement puts it."""

    name = "pto.alloc_tile"

    addr = opt_operand_def(i64)
    valid_row = opt_operand_def(INDEX)
    valid_col = opt_operand_def(INDEX)
    result = result_def(TileType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "(`addr` `=` $addr^)? (`valid_row` `=` $valid_row^)? (`valid_col` `=` $valid_col^)? "
        "attr-dict `:` type($result)"
    )

    def verify_(self) -> None:
        given = {"valid_row": self.valid_row, "valid_col": self.valid_col}
        for (name, value), static in zip(given.items(), tile_of(self.result).valid, strict=True):
            if value is None:
                require(static is not None, f"the type leaves an extent open, so give {name}")
            else:
                agrees = static in (None, constant_of(value))
                require(agrees, f"{name} differs from the {static} that the type states")


@irdl_op_definition
class SetValidShapeOp(SourceOp):
    """Changes a tile's valid region for the instructions that follow."""

    name = "pto.set_validshape"

    source = operand_def(TileType)
    valid_row = operand_def(INDEX)
    valid_col = operand_def(INDEX)
    assembly_format = "$source `,` $valid_row `,` $valid_col attr-dict `:` type($source)"

    def verify_(self) -> None:
        is_open = tile_of(self.source).valid == (None, None)
        require(is_open, f"{self.name} needs a tile whose type leaves both valid extents open")


@irdl_op_definition
class ReshapeOp(SourceOp):
    """The bytes of a tile as another tile."""

    name = "pto.treshape"

    source = operand_def(TileType)
    result = result_def(TileType)
    assembly_format = "$source attr-dict `:` type($source) `->` type($result)"

    def verify_(self) -> None:
        old, new = tile_of(self.source), tile_of(self.result)
        require(
            (old.loc, old.bytes) == (new.loc, new.bytes),
            f"{self.name} keeps the location and the size in bytes, found {old} and {new}",
        )
        require(
            (old.slayout == "none_box") == (new.slayout == "none_box"),
            f"{self.name} needs boxes in both tiles or in neither",
        )


def _subset_of(tile: Tile, offsets: Sequence[SSAValue], sizes: Sequence[int]) -> Tile:
    """The source's valid region counts as repeating, so that each half of a ping-pong has one."""
    require(len(offsets) == len(sizes) == 2, "pto.subset takes two offsets and two sizes")
    v_row, v_col = (
        None if valid is None or at is None else valid and min(size, valid - int(at) % valid)
        for valid, at, size in zip(tile.valid, map(constant_of, offsets), sizes, strict=True)
    )
    return replace(tile, rows=sizes[0], cols=sizes[1], v_row=v_row, v_col=v_col)


@irdl_op_definition
class SubsetOp(SourceOp):
    """A window of a tile: `%t[%row, %col] sizes [16, 16] : !tile`."""

    name = "pto.subset"

    source = operand_def(TileType)
    offsets = var_operand_def(INDEX)
    sizes = prop_def(DenseArrayBase.constr(i64))
    result = result_def(TileType)

    def verify_(self) -> None:
        wanted = _subset_of(tile_of(self.source), self.offsets, self.sizes.get_values())
        require(tile_of(self.result) == wanted, f"this subset is a {TileType(wanted)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, offsets = parse_value(parser), _parse_values(parser)
        parser.parse_keyword("sizes")
        sizes = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        parse_types_of(parser, [source])
        return cls.create(
            operands=[source, *offsets],
            result_types=[TileType(_subset_of(tile_of(source), offsets, sizes))],
            properties={"sizes": DenseArrayBase.from_list(i64, sizes)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        _print_values(printer, self.offsets)
        printer.print_string(f" sizes {list(self.sizes.get_values())}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.source.type}")


@irdl_op_definition
class BindTileOp(SourceOp):
    """A memref on chip as a tile with this layout and, if given, these valid rows and columns."""

    name = "pto.bind_tile"

    source = operand_def()
    valid = var_operand_def(INDEX)
    config = prop_def(TileConfigAttr)
    result = result_def()
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$source (`,` $valid^)? attr-dict `:` type($source) `->` type($result)"

    def verify_(self) -> None:
        require(buffer_of(self.source).memory is not Memory.GM, f"{self.name} works on chip")
        require(self.source.type == self.result.type, f"{self.name} keeps its source's type")
        require(len(self.valid) in (0, 2), f"{self.name} takes both valid extents or neither")


@irdl_op_definition
class AddPointerOp(SourceOp):
    """A pointer, some elements further on."""

    name = "pto.addptr"

    source = operand_def(PointerType)
    offset = operand_def(INDEX)
    result = result_def(PointerType)

    def verify_(self) -> None:
        require(self.source.type == self.result.type, f"{self.name} keeps its pointer's type")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parse_value(parser)
        parser.parse_punctuation(",")
        offset, attributes = parse_value(parser), parser.parse_optional_attr_dict()
        for mark in (":", "->"):
            parser.parse_punctuation(mark)
            parse_types_of(parser, [source])
        return cls.create(
            operands=[source, offset], result_types=[source.type], attributes=attributes
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.source.type} -> {self.result.type}")


def _require_view(source: SSAValue, result: SSAValue, sizes: Sequence[SSAValue]) -> None:
    old, new = buffer_of(source), buffer_of(result)
    require(
        old.memory is Memory.GM and old.dtype is new.dtype,
        f"a view of {new.dtype} needs such elements in gm, found {source.type}",
    )
    require(len(sizes) == new.rank, f"{result.type} has {new.rank} axes, found {len(sizes)} sizes")
    for static, size in zip(new.shape, map(constant_of, sizes), strict=True):
        require(size is None or size >= 0, f"a size cannot be negative, found {size}")
        require(None in (static, size) or static == size, f"{result.type} has no extent of {size}")


@irdl_op_definition
class MakeTensorViewOp(SourceOp):
    """The elements behind a pointer as a tensor. Strides count elements."""

    name = "pto.make_tensor_view"

    source = operand_def()
    shape = var_operand_def(INDEX)
    strides = var_operand_def(INDEX)
    layout = opt_prop_def(LayoutAttr)
    result = result_def(TensorViewType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_(self) -> None:
        _require_view(self.source, self.result, self.shape)
        require(len(self.shape) == len(self.strides), "each axis needs an extent and a stride")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, lists = parse_value(parser), list[list[SSAValue]]()
        for word in ("shape", "strides"):
            parser.parse_punctuation(",")
            parser.parse_keyword(word)
            parser.parse_punctuation("=")
            lists.append(_parse_values(parser))
        attributes: dict[str, Attribute] = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls.build(
            operands=[source, *lists],
            result_types=[parser.parse_type()],
            properties={"layout": attributes.pop("layout", None)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.source)
        for word, values in (("shape", self.shape), ("strides", self.strides)):
            printer.print_string(f", {word} = ")
            _print_values(printer, values)
        layout = {} if self.layout is None else {"layout": self.layout}
        printer.print_op_attributes(layout | self.attributes)
        printer.print_string(f" : {self.result.type}")


@irdl_op_definition
class PartitionViewOp(SourceOp):
    """A box within a tensor view."""

    name = "pto.partition_view"

    source = operand_def(TensorViewType)
    offsets = var_operand_def(INDEX)
    sizes = var_operand_def(INDEX)
    result = result_def(PartitionViewType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "$source `,` `offsets` `=` `[` $offsets `]` `,` `sizes` `=` `[` $sizes `]` attr-dict "
        "`:` type($source) `->` type($result)"
    )

    def verify_(self) -> None:
        rank = buffer_of(self.source).rank
        require(
            len(self.offsets) == len(self.sizes) == rank,
            f"{self.source.type} needs {rank} offsets and {rank} sizes",
        )
        # The result's type may leave out leading axes.
        kept = self.sizes[max(0, rank - buffer_of(self.result).rank) :]
        if all(constant_of(size) == 1 for size in self.sizes[: rank - len(kept)]):
            _require_view(self.source, self.result, kept)
        else:
            _require_view(self.source, self.result, self.sizes)


OPS = (
    AllocTileOp,
    SetValidShapeOp,
    ReshapeOp,
    SubsetOp,
    BindTileOp,
    AddPointerOp,
    MakeTensorViewOp,
    PartitionViewOp,
)
