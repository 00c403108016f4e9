"""The types that PTO's instructions work on: tiles on chip, and windows of GM."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.types import Buffer, BufferLike, dtype_of
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import Memory

Order = Literal["row_major", "col_major"]
Extents = tuple[int | None, ...]

LOCATIONS = {
    "vec": Memory.UB,
    "mat": Memory.L1,
    "left": Memory.L0A,
    "right": Memory.L0B,
    "acc": Memory.L0C,
    "bias": Memory.BT,
    "scaling": Memory.FB,
}
_FRACTALS: dict[Fractal, tuple[Order, Order]] = {
    Fractal.NZ: ("col_major", "row_major"),
    Fractal.ZN: ("row_major", "col_major"),
    Fractal.ZZ: ("row_major", "row_major"),
}


@dataclass(frozen=True)
class Tile:
    """A tile type in plain terms. Only its valid region, the top left corner, holds values."""

    loc: str
    dtype: DType
    rows: int
    cols: int
    v_row: int | None
    v_col: int | None
    blayout: Order = "row_major"
    """The order of the elements, or of the boxes if there are any."""
    slayout: Order | Literal["none_box"] = "none_box"
    """The order within a box."""
    fractal: int = 512
    pad: int = 0
    """What `tfillpad` writes: nothing, zero, the largest value or the lowest."""
    compact: int = 0

    @property
    def memory(self) -> Memory:
        return LOCATIONS[self.loc]

    @property
    def valid(self) -> tuple[int | None, int | None]:
        return self.v_row, self.v_col

    @property
    def bytes(self) -> int:
        return self.dtype.bytes(self.rows * self.cols)

    @property
    def box(self) -> tuple[int, int]:
        """The rows and columns of a box. A tile without boxes is one box."""
        if self.slayout == "none_box":
            return self.rows, self.cols
        short = 16 if self.fractal == 1024 else self.fractal // 2 // self.dtype.bits
        return (16, short) if self.slayout == "row_major" else (short, 16)

    def boxed(self, layout: Fractal) -> Tile:
        blayout, slayout = _FRACTALS[layout]
        size = 1024 if self.memory is Memory.L0C else 512
        return replace(self, blayout=blayout, slayout=slayout, fractal=size)

    def fault(self) -> str | None:
        """Why PTO has no such tile."""
        if min(self.rows, self.cols) <= 0:
            return "a tile's rows and columns must be positive"
        for valid, capacity in zip(self.valid, (self.rows, self.cols), strict=True):
            if valid is not None and not 0 <= valid <= capacity:
                return f"a valid extent must be from 0 to {capacity}, found {valid}"
        if self.slayout == "none_box":
            line = self.cols if self.blayout == "row_major" else self.rows
            if line % self.dtype.block:
                return f"a tile's lines are whole 32-byte blocks, found {line} of {self.dtype}"
            return None
        height, width = self.box
        if self.cols % width or (self.rows % height and self.rows != 1 and self.loc != "vec"):
            return f"a {self.rows}x{self.cols} tile is no whole number of {height}x{width} boxes"
        return None

    def __str__(self) -> str:
        return f"{self.rows}x{self.cols}x{self.dtype} in {self.loc}"


_WORDS: dict[str, Collection[Any]] = {
    "loc": LOCATIONS.keys(),
    "blayout": ("row_major", "col_major"),
    "slayout": ("none_box", "row_major", "col_major"),
    "fractal": (32, 512, 1024),
    "pad": range(4),
    "compact": range(3),
}
_KEYS = ("loc", "dtype", "rows", "cols", "v_row", "v_col", "blayout", "slayout", "fractal", "pad")


def _parse_dtype(parser: AttrParser, type: Attribute) -> DType:
    if (dtype := dtype_of(type)) is None:
        parser.raise_error(f"element type {type} is not supported")
    return dtype


def parse_shape(parser: AttrParser) -> tuple[Extents, DType]:
    shape, type = parser.parse_ranked_shape()
    return tuple(None if n == DYNAMIC_INDEX else n for n in shape), _parse_dtype(parser, type)


def _parse_extent(parser: AttrParser) -> int | None:
    return None if parser.parse_optional_punctuation("?") else parser.parse_integer(False)


def _parse_field(parser: AttrParser, key: str) -> dict[str, Any]:
    start = parser.pos
    if key == "valid":
        rows = parser.parse_shape_dimension()
        parser.parse_shape_delimiter()
        extents = (rows, parser.parse_shape_dimension())
        return {
            k: None if n == DYNAMIC_INDEX else n
            for k, n in zip(("v_row", "v_col"), extents, strict=True)
        }
    if key == "dtype":
        return {key: _parse_dtype(parser, parser.parse_type())}
    if key in ("rows", "cols", "v_row", "v_col"):
        return {key: _parse_extent(parser)}
    if key not in _WORDS:
        parser.raise_error(f"a tile type has no '{key}'", start)
    is_word = key == "loc" or key.endswith("layout")
    value = parser.parse_identifier_or_str_literal() if is_word else parser.parse_integer(False)
    if value not in _WORDS[key]:
        parser.raise_error(f"{key} is {listing(_WORDS[key])}, found {value}", start)
    return {key: value}


@irdl_attr_definition
class TileType(Data[Tile], TypeAttribute, BufferLike):
    """`!pto.tile_buf<vec, 32x32xf32, valid=16x?>`, or `<loc=vec, dtype=f32, rows=32, ...>`."""

    name = "pto.tile_buf"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Tile:
        start = parser.pos
        with parser.in_angle_brackets():
            if parser.parse_optional_keyword("loc"):
                parser.parse_punctuation("=")
                fields = _parse_field(parser, "loc")
            elif parser.parse_optional_integer() is not None:
                parser.raise_error("a tile type starts with its location: <vec, 8x8xf32>", start)
            else:
                fields = _parse_field(parser, "loc")
                parser.parse_punctuation(",")
                shape, fields["dtype"] = parse_shape(parser)
                fields |= zip(("rows", "cols"), shape if len(shape) == 2 else (), strict=False)
            while parser.parse_optional_punctuation(","):
                key = parser.parse_identifier()
                parser.parse_punctuation("=")
                fields |= _parse_field(parser, key)
        if any(fields.get(key) is None for key in _KEYS[:4]):
            parser.raise_error("a tile type needs a location, a type and two static extents", start)
        tile = Tile(**{"v_row": fields["rows"], "v_col": fields["cols"], **fields})
        # L0A has one layout, so PTOAS disregards the one written, and its users' files differ.
        return replace(tile, blayout="row_major") if tile.loc == "left" else tile

    def print_parameter(self, printer: Printer) -> None:
        tile = self.data
        plain = Tile(tile.loc, tile.dtype, tile.rows, tile.cols, tile.rows, tile.cols)
        parts = [tile.loc, f"{tile.rows}x{tile.cols}x{tile.dtype}"]
        if tile.valid != plain.valid:
            parts.append(f"valid={_shown(tile.valid)}")
        keys = (*_KEYS[6:], "compact")
        parts += [f"{k}={getattr(tile, k)}" for k in keys if getattr(tile, k) != getattr(plain, k)]
        printer.print_string(f"<{', '.join(parts)}>")

    def buffer(self) -> Buffer:
        if fault := self.data.fault():
            raise VerifyException(fault)
        return Buffer(self.data.memory, self.data.dtype, (self.data.rows * self.data.cols,))


def _shown(shape: Extents) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape)


class GlobalType(Data[tuple[Extents, DType]], TypeAttribute, BufferLike):
    """Base of the types for strided elements in GM: `<?x32xf32>`."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Extents, DType]:
        with parser.in_angle_brackets():
            return parse_shape(parser)

    def print_parameter(self, printer: Printer) -> None:
        shape, dtype = self.data
        printer.print_string(f"<{'x'.join(filter(None, [_shown(shape), dtype.name]))}>")

    def buffer(self) -> Buffer:
        return Buffer(Memory.GM, self.data[1], self.data[0])


@irdl_attr_definition
class PartitionViewType(GlobalType):
    """PTO's `GlobalTensor`: the part of GM that one instruction moves."""

    name = "pto.partition_tensor_view"


@irdl_attr_definition
class TensorViewType(GlobalType):
    """A whole tensor, from which partitions are cut."""

    name = "pto.tensor_view"


@irdl_attr_definition
class PointerType(Data[DType], TypeAttribute, BufferLike):
    """`!pto.ptr<f32>`: elements in GM, of which the kernel does not know the number."""

    name = "pto.ptr"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> DType:
        with parser.in_angle_brackets():
            return _parse_dtype(parser, parser.parse_type())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")

    def buffer(self) -> Buffer:
        return Buffer(Memory.GM, self.data, (None,))


@irdl_attr_definition
class EventArrayType(Data[int], TypeAttribute):
    """`!pto.eventid_array<4>`: so many flag ids."""

    name = "pto.eventid_array"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer(False, False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def tile_of(value: SSAValue) -> Tile:
    if not isinstance(value.type, TileType):
        raise VerifyException(f"expected a !pto.tile_buf, found {value.type}")
    return value.type.data
