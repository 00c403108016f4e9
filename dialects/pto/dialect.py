"""All ops and attributes of the `pto` dialect. Only a file that needs them loads this."""

from xdsl.ir import Dialect

from tileopt.dialects.pto import (
    attributes,
    broadcast,
    buffers,
    comm,
    comm_async,
    comm_types,
    control,
    conversion,
    crossing,
    elementwise,
    matrix,
    memory,
    moves,
    rearrangement,
    reduction,
    selection,
    sorting,
    sync,
)
from tileopt.dialects.pto.spec import define_instruction
from tileopt.dialects.pto.types import (
    EventArrayType,
    PartitionViewType,
    PointerType,
    TensorViewType,
    TileType,
)
from tileopt.dialects.pto.views import ViewGlobalOp, ViewTileOp

_FAMILIES = (
    matrix,
    moves,
    broadcast,
    conversion,
    rearrangement,
    reduction,
    selection,
    sorting,
    elementwise,
    memory,
)

INSTRUCTIONS = {
    instruction.name: define_instruction(instruction)
    for family in _FAMILIES
    for instruction in family.INSTRUCTIONS
}

PTO = Dialect(
    "pto",
    [
        ViewTileOp,
        ViewGlobalOp,
        *buffers.OPS,
        *control.OPS,
        *sync.OPS,
        *crossing.OPS,
        *comm.OPS,
        *comm_async.OPS,
        *INSTRUCTIONS.values(),
    ],
    [
        TileType,
        PartitionViewType,
        TensorViewType,
        PointerType,
        EventArrayType,
        *attributes.ATTRIBUTES,
        *comm_types.ATTRIBUTES,
        *conversion.ATTRIBUTES,
        *rearrangement.ATTRIBUTES,
        *selection.ATTRIBUTES,
    ],
)
