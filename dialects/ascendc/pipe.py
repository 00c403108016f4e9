"""AscendC's objects: the `TPipe`, the queues and buffers that it backs, and its flag ids."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import Borrows, IsView, Ordering, Orders, Reserves, Set, Wait
from tileopt.dialects.shortcuts import initialize, integer
from tileopt.dialects.tile.spec import require
from tileopt.dialects.tile.support import CoreQueryOp, require_flat
from tileopt.dialects.types import INDEX, Buffer, buffer_of
from tileopt.pto_isa.dtypes import U8
from tileopt.pto_isa.machine import BLOCK, EVENT_BY_NAME, QUEUE_EVENTS, Event, Memory, round_up


@irdl_attr_definition
class PipeType(ParametrizedAttribute, TypeAttribute):
    name = "ascendc.pipe"


@irdl_attr_definition
class QueueType(ParametrizedAttribute, TypeAttribute):
    name = "ascendc.queue"


@irdl_op_definition
class GetBlockIdxOp(CoreQueryOp):
    """The index of this block."""

    name = "ascendc.get_block_idx"
    COUNTS: ClassVar[bool] = False


@irdl_op_definition
class GetBlockNumOp(CoreQueryOp):
    """The number of blocks."""

    name = "ascendc.get_block_num"
    COUNTS: ClassVar[bool] = True


@irdl_op_definition
class TPipeOp(IRDLOperation):
    """The kernel's one `TPipe`, which hands out memory and flag ids, and drains all at the end."""

    name = "ascendc.tpipe"

    result = result_def(PipeType())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[PipeType()])


@irdl_op_definition
class TQueOp(IRDLOperation, Reserves):
    """A `TQue` of depth 1, and the `InitBuffer` that gives it the next `slots` runs of UB."""

    name = "ascendc.tque"

    pipe = operand_def(PipeType())
    position = prop_def(StringAttr)
    slots = prop_def(IntegerAttr[I64])
    bytes = prop_def(IntegerAttr[I64])
    result = result_def(QueueType())
    assembly_format = "$pipe `,` $position `,` $slots `x` $bytes attr-dict"

    def __init__(self, pipe: SSAValue, position: str, slots: int, size: int):
        properties = {"slots": IntegerAttr(slots, i64), "bytes": IntegerAttr(size, i64)}
        super().__init__(
            operands=[pipe],
            properties={"position": StringAttr(position), **properties},
            result_types=[QueueType()],
        )

    @property
    def forward(self) -> Event:
        return QUEUE_EVENTS[self.position.data]

    @property
    def backward(self) -> Event:
        return self.forward[1], self.forward[0]

    @property
    def alternates(self) -> bool:
        """Whether each run of one block takes the other of two slots, and frees it."""
        calls = [use.operation for use in self.result.uses]
        once_each = sorted(op.name for op in calls) == sorted(op.name for op in _QUEUE_CALLS)
        return self.slots.value.data == 2 and once_each and len({op.parent for op in calls}) == 1

    def reserved_bytes(self) -> Iterable[tuple[Memory, int]]:
        return [(Memory.UB, self.slots.value.data * round_up(self.bytes.value.data, BLOCK))]

    def reserved_flags(self) -> Iterable[tuple[Event, int]]:
        return [(self.forward, 1), (self.backward, self.slots.value.data)]

    def verify_(self) -> None:
        position, slots = self.position.data, self.slots.value.data
        require(position in QUEUE_EVENTS, f"a queue is {listing(QUEUE_EVENTS)}, found {position}")
        require(1 <= slots <= 8, f"a queue has 1 to 8 slots, found {slots}")
        require(self.bytes.value.data > 0, "a queue's slots must have a positive size")


@irdl_op_definition
class TBufOp(IRDLOperation, Reserves):
    """A `TBuf`, and the `InitBuffer` that gives it the next bytes of its memory."""

    name = "ascendc.tbuf"

    pipe = operand_def(PipeType())
    result = result_def()
    assembly_format = "$pipe attr-dict `:` type($result)"

    def __init__(self, pipe: SSAValue, memory: Memory, size: int):
        super().__init__(operands=[pipe], result_types=[Buffer(memory, U8, (size,)).type])

    def reserved_bytes(self) -> Iterable[tuple[Memory, int]]:
        buffer = buffer_of(self.result)
        return [(buffer.memory, buffer.bytes)]

    def verify_(self) -> None:
        require(require_flat(self.result).dtype is U8, "a tbuf is a run of ui8")


@irdl_op_definition
class GetWithOffsetOp(IRDLOperation, IsView):
    """The tensor that starts `offset` bytes into a `TBuf`."""

    name = "ascendc.get_with_offset"

    source = operand_def()
    offset = prop_def(IntegerAttr[I64])
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$source `,` $offset attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, offset: int, result_type: Attribute):
        initialize(self, [source], {"offset": integer(offset)}, [result_type])

    def byte_offset(self) -> int:
        return self.offset.value.data

    def verify_(self) -> None:
        require(isinstance(self.source.owner, TBufOp), "the source must be an ascendc.tbuf")
        pool, tensor = buffer_of(self.source), require_flat(self.result)
        start = self.offset.value.data
        require(
            tensor.memory is pool.memory, f"a {pool.memory} tbuf holds no {tensor.memory} tensor"
        )
        require(start % BLOCK == 0, f"the offset must be a multiple of 32 bytes, found {start}")
        require(
            0 <= start <= pool.bytes - tensor.bytes,
            f"bytes {start} to {start + tensor.bytes - 1} are out of bounds "
            f"of a tbuf of {pool.bytes}",
        )


@irdl_op_definition
class AllocEventIdOp(IRDLOperation, Reserves):
    """Takes the lowest free id of an event, for the rest of the kernel."""

    name = "ascendc.alloc_event_id"

    pipe = operand_def(PipeType())
    event = prop_def(StringAttr)
    result = result_def(INDEX)
    assembly_format = "$pipe `,` $event attr-dict"

    def __init__(self, pipe: SSAValue, event: str):
        super().__init__(
            operands=[pipe], properties={"event": StringAttr(event)}, result_types=[INDEX]
        )

    def reserved_flags(self) -> Iterable[tuple[Event, int]]:
        return [(EVENT_BY_NAME[self.event.data], 1)]

    def verify_(self) -> None:
        require(self.event.data in EVENT_BY_NAME, f"there is no event {self.event.data}")


class QueueCallOp(IRDLOperation, Orders):
    """Base of the four calls on a queue."""

    @property
    def tque(self) -> TQueOp:
        if not isinstance(owner := self.operands[0].owner, TQueOp):
            raise VerifyException("the queue must come straight from ascendc.tque")
        return owner

    def verify_(self) -> None:
        tensor = require_flat([*self.operands, *self.results][1])
        slot = round_up(self.tque.bytes.value.data, BLOCK)
        require(tensor.memory is Memory.UB, f"a queue holds ub tensors, not {tensor.memory} ones")
        require(tensor.bytes <= slot, f"{tensor} does not fit a slot of {slot} bytes")


class TakeOp(QueueCallOp, Borrows):
    """Base of the calls that give a tensor in one of the queue's slots."""

    queue = operand_def(QueueType())
    result = result_def()
    assembly_format = "$queue attr-dict `:` type($result)"

    def __init__(self, queue: SSAValue, result_type: Attribute):
        super().__init__(operands=[queue], result_types=[result_type])


class GiveOp(QueueCallOp):
    """Base of the calls that hand a tensor back to the queue."""

    queue = operand_def(QueueType())
    tensor = operand_def()
    assembly_format = "$queue `,` $tensor attr-dict `:` type($tensor)"

    def __init__(self, queue: SSAValue, tensor: SSAValue):
        super().__init__(operands=[queue, tensor])


@irdl_op_definition
class AllocTensorOp(TakeOp):
    """Takes the next free slot, and holds the producing pipe until its last use is complete."""

    name = "ascendc.alloc_tensor"

    def alternates(self) -> bool:
        return self.tque.alternates

    def orderings(self) -> Iterable[Ordering]:
        return ()


@irdl_op_definition
class EnQueOp(GiveOp):
    """Tells the consuming pipe that the tensor is written."""

    name = "ascendc.en_que"

    def orderings(self) -> Iterable[Ordering]:
        return [Set(self.tque.forward, self.queue)]


@irdl_op_definition
class DeQueOp(TakeOp):
    """Gives the enqueued tensor, and holds the consuming pipe until it is written."""

    name = "ascendc.de_que"

    def orderings(self) -> Iterable[Ordering]:
        return [Wait(self.tque.forward, self.queue)]


@irdl_op_definition
class FreeTensorOp(GiveOp):
    """Frees the slot, once the consuming pipe has finished with it."""

    name = "ascendc.free_tensor"

    def orderings(self) -> Iterable[Ordering]:
        # With other slots about, no one can say which later call waits for this flag.
        is_known = self.tque.slots.value.data == 1 or self.tque.alternates
        return [Set(self.tque.backward, self.queue, releases=self.tensor if is_known else None)]


_QUEUE_CALLS = (AllocTensorOp, EnQueOp, DeQueOp, FreeTensorOp)
OPS = (
    GetBlockIdxOp,
    GetBlockNumOp,
    TPipeOp,
    TQueOp,
    TBufOp,
    GetWithOffsetOp,
    AllocEventIdOp,
    *_QUEUE_CALLS,
)
