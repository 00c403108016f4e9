"""Brings the cube's operands through L1 into L0."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects import arith, func, memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc.cube import OPERAND_MEMORIES
from tileopt.dialects.effects import is_view, root_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import Buffer, buffer_of, is_buffer
from tileopt.passes.algorithms.expr import Index, equal, highest, maximum, minimum
from tileopt.passes.builder import erase
from tileopt.passes.legalize.copies import window_shapes
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Memory, Unit, round_up


def one_matrix_at_a_time(b: TileBuilder, op: Operation) -> bool:
    """Loop over the leading axes of a copy to or from the cube's memories."""
    if not isinstance(op, CopyOp):
        return False
    units = {buffer_of(side).memory.unit for side in (op.src, op.dst)}
    leading = window_shapes(b, op)[0][:-2]
    if units - {None} != {Unit.CUBE} or all(size == 1 for size in leading):
        return False

    def part(side: SSAValue, point: tuple[Index, ...]) -> tuple[SSAValue, list[SSAValue]]:
        shape = b.shape(side)
        origin = [*(0,) * len(shape), *point, 0, 0][-len(shape) :]
        if buffer_of(side).memory is not Memory.GM:
            return b.slice(side, origin, [*(1 for _ in shape[:-2]), *shape[-2:]]), []
        given = [b.symbols.of(v) for v in (*op.src_offsets, *op.dst_offsets)] or [0] * len(shape)
        return side, [b.value(at + step) for at, step in zip(given, origin, strict=True)]

    for point in b.loops(leading):
        (src, src_at), (dst, dst_at) = part(op.src, point), part(op.dst, point)
        b.insert(CopyOp(src, dst, src_at, dst_at, op.pad, op.switches))
    return True


def route_through_l1(b: TileBuilder, op: Operation) -> bool:
    """Rows become fractals, and a result an operand, only on the way into L1."""
    if not isinstance(op, CopyOp) or op.packed is not None:
        return False
    src, dst = buffer_of(op.src), buffer_of(op.dst)
    if src.memory not in (Memory.GM, Memory.L0C) or dst.memory not in OPERAND_MEMORIES:
        return False
    shape = (1, *window_shapes(b, op)[0])[-2:]
    staged = b.temp(dst.dtype, shape, f"{op.dst.name_hint or 'tmp'}_l1", Memory.L1)
    b.insert(CopyOp(op.src, staged, op.src_offsets, (), op.pad, op.switches - {"transpose"}))
    b.insert(CopyOp(staged, op.dst, switches=op.switches & {"transpose"}))
    return True


def split_mma(b: TileBuilder, op: Operation) -> bool:
    """Load operands that are in L1, in slices that fit L0.

    Slices run along K, and also along N where that is not enough. L0A cannot be sliced along K,
    nor L0B along N, nor L0C along M, because those extents are the tiles' pitches.
    """
    if not isinstance(op, ComputeOp) or op.spec.name != "mma":
        return False
    in_l1 = [buffer_of(operand).memory is Memory.L1 for operand in op.ins]
    if not any(in_l1):
        return False
    flipped = op.options["transpose_a"], op.options["transpose_b"]
    m, n = b.shape(op.out)
    k = b.shape(op.ins[0])[0 if flipped[0] else 1]
    unit = square(op.dtype)

    def room(side: int, other: Index) -> int:
        """How long a slice of an operand can be, if it is `other` long on its other axis."""
        line = op.dtype.bytes(round_up(b.largest([other])[0], unit))
        return b.chip.memories[OPERAND_MEMORIES[side]].usable // line // unit * unit

    def loaded(side: int, part: SSAValue, shape: tuple[Index, Index]) -> SSAValue:
        if not in_l1[side]:
            return part
        tile = b.temp(op.dtype, shape, "right" if side else "left", OPERAND_MEMORIES[side])
        return b.insert(CopyOp(part, tile, switches=["transpose"] * flipped[side])).dst

    def narrow(tile: SSAValue, axis: int, start: Index, size: Index, total: Index) -> SSAValue:
        return tile if size == total else b.narrow(tile, axis, start, size)

    widest = max(unit, room(1, unit if in_l1[0] else k)) if in_l1[1] else b.largest([n])[0]
    for col, cols in b.chunks(n, widest, "n"):
        out = narrow(op.out, 1, col, cols, n)
        right = narrow(op.ins[1], 0 if flipped[1] else 1, col, cols, n)
        # Half of L0 is left for others.
        fits = min(room(side, (m, cols)[side]) for side in (0, 1) if in_l1[side])
        step = max(unit, fits // 2 // unit * unit) if in_l1[0] else b.largest([k])[0]
        for start, depth in _slices(b, k, step):
            init = op.init
            if init is not None and (first := equal(start, 0)) is not True:
                init = b.result(arith.AndIOp(init, b.truth(first))) if first else None
            a_part = narrow(op.ins[0], 0 if flipped[0] else 1, start, depth, k)
            b_part = narrow(right, 1 if flipped[1] else 0, start, depth, k)
            operands = loaded(0, a_part, (m, depth)), loaded(1, b_part, (depth, cols))
            b.compute("mma", *operands, out=out, init=init)
    return True


def _slices(b: TileBuilder, total: Index, step: int) -> Iterator[tuple[Index, Index]]:
    """Chunks of which there is at least one, since even an empty product may start a sum."""
    if isinstance(total, int) or highest(total) <= step:
        yield from b.chunks(total, step, "k")
    else:
        yield from ((at, minimum(total - at, step)) for at in b.loop(maximum(total, 1), step, "k"))


def hold_transposes(kernel: func.FuncOp) -> None:
    """No path into L1 transposes, but each path on to L0 can.

    So a tile that only transposing copies fill holds what they read, and its loads transpose.
    """
    b = TileBuilder(kernel)
    users: dict[SSAValue, list[Operation]] = {}
    for op in walk(kernel):
        for operand in () if is_view(op) else filter(is_buffer, op.operands):
            if buffer_of(operand).memory is Memory.L1:
                users.setdefault(root_of(operand), []).append(op)
    for root, ops in users.items():
        alloc, copies = root.owner, [op for op in ops if isinstance(op, CopyOp)]
        if (
            isinstance(alloc, memref.AllocOp)
            and address_of(alloc) is None
            and len(copies) == len(ops)
            and any(root_of(op.dst) is root for op in copies)
            and all(_can_swap(b, op, root) for op in copies)
        ):
            b.at(alloc)
            *slots, rows, cols = (buffer := buffer_of(root)).static_shape
            swapped = b.alloc(Buffer(Memory.L1, buffer.dtype, (*slots, cols, rows)), root.name_hint)
            for op in copies:
                _swap(b, op, root, swapped)


def _can_swap(b: TileBuilder, op: CopyOp, root: SSAValue) -> bool:
    tile, other = (op.dst, op.src) if root_of(op.dst) is root else (op.src, op.dst)
    window, memory = b.window(tile), buffer_of(other).memory
    last = len(window.sizes) - 1
    return (
        (window.root is root and window.axes[-2:] == (last - 1, last))
        and (set(window.steps) == {1} and memory is not Memory.L1)
        and (op.transpose is not None or (tile is op.src and memory in OPERAND_MEMORIES))
    )


def _swap(b: TileBuilder, op: CopyOp, root: SSAValue, swapped: SSAValue) -> None:
    b.at(op)
    fills = root_of(op.dst) is root
    window = b.window(op.dst if fills else op.src)
    origin, sizes = ((*x[:-2], x[-1], x[-2]) for x in (window.origin, window.sizes))
    tile = b.slice(swapped, origin, sizes, window.axes)
    src, dst = (op.src, tile) if fills else (tile, op.dst)
    b.insert(CopyOp(src, dst, op.src_offsets, op.dst_offsets, op.pad, op.switches ^ {"transpose"}))
    erase(op)
