"""The C API's addresses, block indices, flags and barriers."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects import func
from xdsl.dialects.builtin import I64, IntegerAttr, i64
from xdsl.ir import Attribute
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, result_def, traits_def
from xdsl.traits import Pure

from tileopt.dialects.ascendc.c_api.forms import CForm
from tileopt.dialects.ascendc.sync import (
    BARRIER_PIPE,
    CROSS_ID,
    FLAG_ID,
    SETTING_PIPE,
    barrier_named,
)
from tileopt.dialects.crossing import Crossing
from tileopt.dialects.effects import Barrier, Set, Wait
from tileopt.dialects.instruction import Arguments, Choice, Instruction, instruction
from tileopt.dialects.kernel import TARGET, ancestors, chip_of, target_of
from tileopt.dialects.tile.spec import require
from tileopt.dialects.tile.support import CoreQueryOp, require_flat
from tileopt.pto_isa.crossing import Reach
from tileopt.pto_isa.machine import EVENT_BY_NAME, Event, Pipe


@irdl_op_definition
class AscGetBlockIdxOp(CoreQueryOp):
    """The index of this block, in the C API."""

    name = "ascendc.asc_get_block_idx"
    COUNTS: ClassVar[bool] = False


@irdl_op_definition
class AscGetBlockNumOp(CoreQueryOp):
    """The number of blocks, in the C API."""

    name = "ascendc.asc_get_block_num"
    COUNTS: ClassVar[bool] = True


@irdl_op_definition
class AscGetPhyBufAddrOp(IRDLOperation):
    """The buffer that starts `offset` bytes into its memory, in the C API."""

    name = "ascendc.asc_get_phy_buf_addr"

    offset = prop_def(IntegerAttr[I64])
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$offset attr-dict `:` type($result)"

    def __init__(self, offset: int, result_type: Attribute):
        super().__init__(
            properties={"offset": IntegerAttr(offset, i64)}, result_types=[result_type]
        )

    def verify_(self) -> None:
        require(
            any(isinstance(op, func.FuncOp) and target_of(op) == "c-api" for op in ancestors(self)),
            f'{self.name} needs a kernel with {TARGET} = "c-api"; elsewhere, pin a memref.alloc',
        )
        buffer, start = require_flat(self.result), self.offset.value.data
        capacity = chip_of(self).memories[buffer.memory]
        require(
            start % capacity.alignment == 0,
            f"an address in {buffer.memory} is a multiple of {capacity.alignment}, found {start}",
        )
        require(
            0 <= start <= capacity.usable - buffer.bytes,
            f"bytes {start} to {start + buffer.bytes - 1} are out of bounds of the "
            f"{capacity.usable} of {buffer.memory}",
        )


OPS = (AscGetBlockIdxOp, AscGetBlockNumOp, AscGetPhyBufAddrOp)


def event_of(a: Arguments) -> Event:
    return Pipe(a.pipe), Pipe(a.tpipe)


def _is_an_event(a: Arguments) -> str | None:
    if event_of(a) not in EVENT_BY_NAME.values():
        return f"no flag goes from {a.pipe} to {a.tpipe}"
    return None


def _flag(name: str, ordering: type[Set] | type[Wait]) -> CForm:
    pipes: dict[str, str] = {pipe: f"PIPE_{pipe}" for pipe in Pipe}
    return CForm(
        "plain",
        f"{name}($pipe, $tpipe, static_cast<event_t>($id))",
        None,
        (Choice("pipe", pipes), Choice("tpipe", pipes), FLAG_ID),
        rule=_is_an_event,
        orders=lambda a: [ordering(event_of(a), a.id)],
    )


CROSS_CALLS = {
    Reach.KIND: "asc_sync_inter",
    Reach.PAIR: "asc_sync_subblock",
    Reach.BLOCK: "asc_sync_block",
}
"""What the names of the two calls for each mode start with."""


def _cross_calls(mode: Reach) -> tuple[Instruction, Instruction]:
    arrive = CForm(
        "plain",
        f"{CROSS_CALLS[mode]}_arrive($pipe, $id)",
        None,
        (SETTING_PIPE, CROSS_ID),
        crosses=lambda a: Crossing(True, a.id, mode, Pipe(a.pipe)),
    )
    wait = CForm(
        "plain",
        f"{CROSS_CALLS[mode]}_wait(PIPE_S, $id)",
        None,
        (CROSS_ID,),
        crosses=lambda a: Crossing(False, a.id, mode),
    )
    return (
        instruction(f"Sets a flag for other cores in mode {mode}, after the pipe's work.", arrive),
        instruction("Holds this core until other cores have set the flag.", wait),
    )


INSTRUCTIONS = (
    instruction(
        "On a vector core, turns atomics off and enables every lane in normal mask mode. On a "
        "cube core it does nothing.",
        CForm("plain", "asc_init()", None, ()),
    ),
    instruction(
        "Raises a flag for `tpipe` once the earlier work of `pipe` is complete.",
        _flag("asc_sync_notify", Set),
    ),
    instruction(
        "Holds `tpipe` until `pipe` has raised the flag, and lowers it.",
        _flag("asc_sync_wait", Wait),
    ),
    instruction(
        "Completes a pipe's earlier work before its later work starts.",
        CForm(
            "plain",
            "asc_sync_pipe($pipe)",
            None,
            (BARRIER_PIPE,),
            orders=lambda a: [barrier_named(a.pipe)],
        ),
    ),
    instruction(
        "Completes the earlier work of all pipes.",
        CForm("plain", "asc_sync()", None, (), orders=lambda _: [Barrier(None)]),
    ),
    *(call for mode in Reach for call in _cross_calls(mode)),
)
