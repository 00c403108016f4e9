"""The two ops that give PTO's instructions their operands, as views of flat buffers.

Placement and sync see only the flat buffers, as they do for every target.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from tileopt.dialects.effects import IsView
from tileopt.dialects.pto.attributes import LayoutAttr, word_of
from tileopt.dialects.pto.types import PartitionViewType, Tile, TileType, tile_of
from tileopt.dialects.tile.spec import require
from tileopt.dialects.types import INDEX, buffer_of, constant_of
from tileopt.pto_isa.machine import Memory

MAX_AXES = 5


@irdl_op_definition
class ViewTileOp(IRDLOperation, IsView):
    """A `Tile` and its `TASSIGN`, `offset` elements of its own type into a flat buffer.

    It takes a value for each valid extent that its type leaves open. Its capacity may reach past
    the buffer, as that of a window does, but what an instruction touches may not.
    """

    name = "pto.view_tile"

    source = operand_def()
    offset = operand_def(INDEX)
    valid = var_operand_def(INDEX)
    result = result_def(TileType)
    traits = traits_def(Pure())
    assembly_format = (
        "$source `` `[` $offset `]` (`valid` $valid^)? attr-dict "
        "`:` type($source) `to` type($result)"
    )

    def __init__(self, source: SSAValue, offset: SSAValue, valid: Sequence[SSAValue], tile: Tile):
        super().__init__(operands=[source, offset, valid], result_types=[TileType(tile)])

    def byte_offset(self) -> int | None:
        offset = constant_of(self.offset)
        return None if offset is None else tile_of(self.result).dtype.bytes(int(offset))

    def verify_(self) -> None:
        source, tile = buffer_of(self.source), tile_of(self.result)
        require(
            source.memory is tile.memory and source.rank == 1 and source.strides is None,
            f"a tile in {tile.loc} needs a flat buffer in {tile.memory}, found {self.source.type}",
        )
        wanted = tile.valid.count(None)
        require(
            len(self.valid) == wanted,
            f"the type leaves {wanted} valid extents open, found {len(self.valid)}",
        )


@irdl_op_definition
class ViewGlobalOp(IRDLOperation, IsView):
    """A `GlobalTensor`, `offset` elements into a GM buffer. Strides count elements."""

    name = "pto.view_global"

    source = operand_def()
    offset = operand_def(INDEX)
    shape = var_operand_def(INDEX)
    strides = var_operand_def(INDEX)
    layout = opt_prop_def(LayoutAttr)
    result = result_def(PartitionViewType)
    traits = traits_def(Pure())
    irdl_options = (AttrSizedOperandSegments(as_property=True), ParsePropInAttrDict())
    assembly_format = (
        "$source `` `[` $offset `]` `shape` `[` $shape `]` `strides` `[` $strides `]` attr-dict "
        "`:` type($source) `to` type($result)"
    )

    def __init__(
        self,
        source: SSAValue,
        offset: SSAValue,
        shape: Sequence[SSAValue],
        strides: Sequence[SSAValue],
        layout: str = "nd",
    ):
        extents = tuple(None if (n := constant_of(size)) is None else int(n) for size in shape)
        super().__init__(
            operands=[source, offset, shape, strides],
            properties={"layout": None if layout == "nd" else LayoutAttr(layout)},
            result_types=[PartitionViewType((extents, buffer_of(source).dtype))],
        )

    @property
    def order(self) -> str:
        return word_of(self.layout, "nd")

    def verify_(self) -> None:
        source, result = buffer_of(self.source), buffer_of(self.result)
        require(
            source.memory is Memory.GM and source.dtype is result.dtype,
            f"a view of {result.dtype} needs such elements in gm, found {self.source.type}",
        )
        require(
            len(self.shape) == len(self.strides) == result.rank and 0 < result.rank <= MAX_AXES,
            f"a global tensor has 1 to {MAX_AXES} axes, each with an extent and a stride",
        )
        for static, size in zip(result.shape, self.shape, strict=True):
            require(
                static in (None, constant_of(size)), f"an extent of {result} differs from its value"
            )
