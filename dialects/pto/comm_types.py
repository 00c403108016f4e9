"""The types and attributes of PTO's communication ops."""

from __future__ import annotations

from xdsl.ir import Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from tileopt.dialects.pto.attributes import words
from tileopt.dialects.pto.types import parse_shape
from tileopt.dialects.types import Buffer, BufferLike
from tileopt.pto_isa.comm import (
    MAX_RANKS,
    SIGNAL_TYPE,
    DmaEngine,
    NotifyOp,
    ParallelGroup,
    ReduceOp,
    Signal2D,
    WaitCmp,
)
from tileopt.pto_isa.machine import Memory

NotifyOpAttr = words("notify_op", map(str, NotifyOp), opaque=True)
WaitCmpAttr = words("wait_cmp", map(str, WaitCmp), opaque=True)
ReduceOpAttr = words("reduce_op", map(str, ReduceOp), opaque=True)
DmaEngineAttr = words("dma_engine", map(str, DmaEngine), opaque=True)


@irdl_attr_definition
class SignalType(ParametrizedAttribute, TypeAttribute, BufferLike):
    name = "pto.signal"

    def buffer(self) -> Buffer:
        return Buffer(Memory.GM, SIGNAL_TYPE, (1,))


@irdl_attr_definition
class Signal2DType(Data[Signal2D], TypeAttribute, BufferLike):
    """`!pto.signal2d<4x8>`, or with the distance between rows, `<4x8, 128>`."""

    name = "pto.signal2d"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Signal2D:
        start = parser.pos
        with parser.in_angle_brackets():
            rows = parser.parse_shape_dimension(allow_dynamic=False)
            parser.parse_shape_delimiter()
            cols = parser.parse_shape_dimension(allow_dynamic=False)
            stride = parser.parse_integer(False) if parser.parse_optional_punctuation(",") else cols
        if min(rows, cols) <= 0 or stride < cols:
            parser.raise_error("a signal grid has positive extents, and rows that are apart", start)
        return Signal2D(rows, cols, stride)

    def print_parameter(self, printer: Printer) -> None:
        grid = self.data
        stride = "" if grid.stride == grid.cols else f", {grid.stride}"
        printer.print_string(f"<{grid.rows}x{grid.cols}{stride}>")

    def buffer(self) -> Buffer:
        grid = self.data
        return Buffer(Memory.GM, SIGNAL_TYPE, (grid.rows, grid.cols), (grid.stride, 1))


@irdl_attr_definition
class ParallelGroupType(Data[ParallelGroup], TypeAttribute, BufferLike):
    """`!pto.parallel_group<?x64xf32>` has every rank, and `<?x64xf32, 4>` the first four."""

    name = "pto.parallel_group"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> ParallelGroup:
        start = parser.pos
        with parser.in_angle_brackets():
            shape, dtype = parse_shape(parser)
            size = parser.parse_integer(False) if parser.parse_optional_punctuation(",") else None
        if size is not None and not 0 < size <= MAX_RANKS:
            parser.raise_error(f"a group has 1 to {MAX_RANKS} members, found {size}", start)
        return ParallelGroup(shape, dtype, size)

    def print_parameter(self, printer: Printer) -> None:
        size = "" if self.data.size is None else f", {self.data.size}"
        printer.print_string(f"<{self.buffer()}{size}>")

    def buffer(self) -> Buffer:
        """That of one member."""
        return Buffer(Memory.GM, self.data.dtype, self.data.shape)


@irdl_attr_definition
class AsyncEventType(ParametrizedAttribute, TypeAttribute):
    name = "pto.async_event"


@irdl_attr_definition
class AsyncSessionType(ParametrizedAttribute, TypeAttribute):
    name = "pto.async_session"


ATTRIBUTES = (
    SignalType,
    Signal2DType,
    ParallelGroupType,
    AsyncEventType,
    AsyncSessionType,
    NotifyOpAttr,
    WaitCmpAttr,
    ReduceOpAttr,
    DmaEngineAttr,
)
