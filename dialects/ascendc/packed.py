"""The C API's loads of ready-made fractals from GM straight into L0."""

from __future__ import annotations

from dataclasses import replace

from xdsl.ir import SSAValue

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.effects import Barrier, Mode, is_view
from tileopt.dialects.instruction import (
    Arguments,
    Field,
    Form,
    Instruction,
    Ref,
    Tensor,
    instruction,
    strided,
    u16,
)
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.tile.copy import PACKED_LAYOUTS, PACKED_TYPES
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.pto_isa.dtypes import I4
from tileopt.pto_isa.machine import FRACTAL, MAX_REPEAT, Memory, Pipe


def is_matrix(tile: SSAValue) -> bool:
    """Whether tile ops use `tile` as rows and columns, so that it will lie in padded fractals."""
    return buffer_of(tile).rank >= 2 and any(
        isinstance(op := use.operation, ComputeOp | CopyOp)
        or (is_view(op) and is_matrix(op.results[0]))
        for use in tile.uses
    )


def _written(a: Arguments) -> int:
    return FRACTAL * strided(a.repeat, 1 + a.dst_gap, 1)


def _read(a: Arguments) -> int:
    return FRACTAL * strided(a.repeat, a.src_stride, a.base_idx + 1)


def _offset(ref: Ref) -> int | None:
    offset = constant_of(ref.offset) if isinstance(ref.offset, SSAValue) else ref.offset
    return None if offset is None else int(offset)


def _rule(a: Arguments) -> str | None:
    """Checks constant offsets. The bounds of `dst` count the padding that its type will get."""
    if not isinstance(a.dst, Ref):
        return None
    for name, ref in (("dst", a.dst), ("src", a.src)):
        if a.T is I4 and (_offset(ref) or 0) % 2:
            return f"{name} must start on a whole byte, found i4 element {_offset(ref)}"
    offset, buffer = _offset(a.dst), buffer_of(a.dst.buffer)
    is_whole = buffer.is_static and buffer.strides is None
    if offset is None or not a.repeat or a.dst_gap is None or not is_whole:
        return None
    if is_matrix(a.dst.buffer):
        buffer = replace(buffer, fractal=PACKED_LAYOUTS[buffer.memory])
    start = a.T.bytes(offset)
    if start < 0 or start + _written(a) > buffer.bytes:
        return (
            f"dst is out of bounds: the call touches bytes {start} to {start + _written(a) - 1} of "
            f"{name_of(a.dst.buffer)}, which has {buffer.bytes}"
        )
    return None


def _load(memory: Memory, sync: bool) -> Instruction:
    return instruction(
        f"Copies `repeat` fractals of 512 bytes from GM to {memory.name} as they are, from "
        "fractal `base_idx` on. `src_stride` and `dst_gap` count fractals."
        + " Then it completes the work of all pipes."
        * sync,
        Form(
            "plain",
            f"asc_copy_gm2{memory}{'_sync' * sync}"
            "($dst, $src, $base_idx, $repeat, $src_stride, $dst_gap)",
            Pipe.MTE2,
            (
                Tensor("dst", memory, Mode.WRITE, _written, alignment=FRACTAL, exact=False),
                Tensor("src", Memory.GM, Mode.READ, _read),
                u16("base_idx", 0),
                # Only the L0A call is documented to start at 1. LoadData does nothing for 0.
                Field("repeat", MAX_REPEAT, low=int(memory is Memory.L0A)),
                u16("src_stride"),
                u16("dst_gap", 0),
            ),
            (I4, *PACKED_TYPES),
            rule=_rule,
            orders=(lambda _: [Barrier(None)]) if sync else None,
            pointers=True,
        ),
    )


INSTRUCTIONS = tuple(_load(memory, sync) for memory in PACKED_LAYOUTS for sync in (False, True))
