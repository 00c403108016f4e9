"""How much of UB a PTO kernel has. AscendC keeps the top of it, and PTO only sometimes does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.kernel import chip_of, target_of, walk
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.pto.types import TileType
from tileopt.pto_isa.families import A2, A3, KIB, Capacity
from tileopt.pto_isa.machine import Memory

_UB_BYTES = 192 * KIB
_SCRATCH_BYTES = 8 * KIB


def uses_scratch(op: Operation) -> bool:
    """Whether it spreads a column over whole blocks, with no operand to do that in."""
    if not isinstance(op, InstructionOp) or not op.name.startswith("pto.trowexpand"):
        return False
    tiles = [value.type.data for value in op.ins if isinstance(value.type, TileType)]
    return len(op.ins) == 2 and any(tile.blayout == "col_major" for tile in tiles)


def scratch_notes(kernel: func.FuncOp, memory: Memory) -> list[tuple[Operation, str]]:
    """The first instruction that takes the top of `memory`, if any does, for a message."""
    users = filter(uses_scratch, walk(kernel) if memory is Memory.UB else ())
    return [
        (op, f"with no tmp operand, {op.name} takes the last {_SCRATCH_BYTES} bytes of ub")
        for op in users
    ][:1]


def memories_of(kernel: func.FuncOp) -> Mapping[Memory, Capacity]:
    """What a kernel may use of each memory."""
    chip = chip_of(kernel)
    if target_of(kernel) != "pto" or chip.family not in (A2, A3):
        return chip.memories
    usable = _UB_BYTES - _SCRATCH_BYTES * len(scratch_notes(kernel, Memory.UB))
    if (own := chip.memories[Memory.UB]) != chip.family.memories[Memory.UB]:
        # A chip that states its UB has that much, but PTO's scratch stays where it is.
        usable = own.usable if usable == _UB_BYTES else min(own.usable, usable)
    return {**chip.memories, Memory.UB: replace(chip.memories[Memory.UB], usable=usable)}
