"""Brings the cube's operands through L1 into L0."""

from __future__ import annotations

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import Index, equal
from tileopt.passes.legalize.copies import window_shapes
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Memory, round_up

_OPERAND_MEMORIES = (Memory.L0A, Memory.L0B)


def route_through_l1(b: TileBuilder, op: Operation) -> bool:
    """A row-major matrix becomes fractals on its way into L1, so it cannot go straight to L0."""
    if not isinstance(op, CopyOp):
        return False
    src, dst = buffer_of(op.src), buffer_of(op.dst)
    if src.memory is not Memory.GM or dst.memory not in _OPERAND_MEMORIES:
        return False
    staged = b.temp(
        src.dtype, window_shapes(b, op)[0], f"{op.dst.name_hint or 'tmp'}_l1", Memory.L1
    )
    b.insert(CopyOp(op.src, staged, op.src_offsets, pad=op.pad))
    b.insert(CopyOp(staged, op.dst, switches=op.switches))
    return True


def split_mma(b: TileBuilder, op: Operation) -> bool:
    """Load operands that are in L1, in slices of K that fit L0.

    Slicing K is always enough: whatever result fits L0C has slices one fractal deep that fit.
    """
    if not isinstance(op, ComputeOp) or op.spec.name != "mma":
        return False
    in_l1 = [buffer_of(operand).memory is Memory.L1 for operand in op.ins]
    if not any(in_l1):
        return False
    flipped = op.options["transpose_a"], op.options["transpose_b"]
    m, n = b.shape(op.out)
    k = b.shape(op.ins[0])[0 if flipped[0] else 1]

    def operand(side: int, start: Index, depth: Index) -> SSAValue:
        if not in_l1[side]:
            return op.ins[side]
        part = b.narrow(op.ins[side], side if flipped[side] else 1 - side, start, depth)
        shape = (depth, n) if side else (m, depth)
        loaded = b.temp(op.dtype, shape, "right" if side else "left", _OPERAND_MEMORIES[side])
        return b.insert(CopyOp(part, loaded, switches=["transpose"] * flipped[side])).dst

    unit = square(op.dtype)
    fits = min(
        b.chip.memories[memory].usable // op.dtype.bytes(round_up(extent, unit))
        for memory, extent in zip(_OPERAND_MEMORIES, b.largest((m, n)), strict=True)
    )
    # An operand that is already in L0 fixes the depth. Otherwise leave half of L0 for others.
    step = max(unit, fits // 2 // unit * unit) if all(in_l1) else b.largest([k])[0]
    for start, depth in b.chunks(k, step, "k"):
        init = op.init
        if init is not None and (first := equal(start, 0)) is not True:
            init = b.result(arith.AndIOp(init, b.truth(first))) if first else None
        b.compute("mma", operand(0, start, depth), operand(1, start, depth), out=op.out, init=init)
    return True
