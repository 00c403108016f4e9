"""Lowers `tile.mma`, and the copies that load its operands into L0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import Buffer, constant_of
from tileopt.passes.algorithms.expr import (
    Index,
    ceil_div,
    clamp,
    equal,
    highest,
    less,
    lowest,
    maximum,
    round_up,
)
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.matrix import COLS, ROWS, Matrix, aligned, matrix_of, written_in
from tileopt.passes.ascendc.matrix_uses import matrix_uses
from tileopt.passes.ascendc.view import View
from tileopt.passes.legalize.layouts import needs_transposing_load
from tileopt.pto_isa.dtypes import F16, F32, I16, U16
from tileopt.pto_isa.fractals import Fractal, square
from tileopt.pto_isa.machine import FRACTAL, MAX_REPEAT, Memory


def load_l0(b: Lowering, op: CopyOp) -> None:
    """L1 to L0A or L0B, as a grid of fractals, or of squares where the load transposes."""
    src, dst = matrix_of(b, op.src), matrix_of(b, op.dst)
    if op.relu is not None or src.dtype is not dst.dtype:
        raise b.refuse(f"a copy from l1 to {dst.memory} cannot convert or apply relu")
    flips, dtype = needs_transposing_load(op), src.dtype
    if dtype.bits > 32:
        raise b.refuse(f"a copy from l1 to {dst.memory} moves at most 32 bits, found {dtype}")
    unit = (square(dtype),) * 2 if flips else (16, dtype.block)
    pieces = unit[0] * unit[1] // (16 * dtype.block)
    src = aligned(b, src, 16 if src.fractal is Fractal.ZZ else 1, unit[1])
    # Columns that no mma takes have no place in the layout.
    dst = replace(dst, cols=clamp(dst.extents[1] - dst.col, 0, dst.cols))
    order = 1 if op.transpose is None else -1
    dst = written_in(b, dst, *unit[::order])
    rows, cols = (dst.rows, dst.cols)[::order]
    # Steps in L0, in fractals, along K and along the other axis.
    left = dst.memory is Memory.L0A
    along_k, across = (1, dst.padded[1] // dtype.block) if left else (dst.padded[1] // 16, 1)
    dst_steps = (across, along_k)
    piece_step = 1
    if flips:
        dst_steps = (along_k * (unit[0] // dtype.block), across * (unit[1] // 16))
        piece_step = along_k if dtype.bits == 32 else across
    size, corner = unit[0] * unit[1], replace(src, base=0, row=0, col=0)
    src_steps = [corner.at(*step).offset // size for step in ((unit[0], 0), (0, unit[1]))]
    counts = ceil_div(rows, unit[0]), ceil_div(cols, unit[1])
    for _ in b.when(less(0, dst.cols)):
        for src_at, dst_at, repeat, src_step, dst_step in _grid(b, counts, src_steps, dst_steps):
            tensors = _after(dst.at(), dst_at * 16 * dtype.block), _after(src.at(), src_at * size)
            if dtype in (I16, U16):
                # The loads take no 16-bit integers, and do not look at what they move.
                tensors = [view.retyped(F16) for view in tensors]
            steps = {"repeat_times": repeat, "src_stride": src_step, "dst_gap": dst_step - 1}
            if pieces == 1:
                b.call("load_data", *tensors, **steps, if_transpose=flips)
            else:
                b.call("load_data_with_transpose", *tensors, **steps, dst_frac_gap=piece_step - 1)


def _after(view: View, elements: Index) -> View:
    return replace(view, offset=view.offset + elements)


def _grid(
    b: Lowering, counts: Sequence[Index], src: Sequence[Index], dst: Sequence[Index]
) -> Iterator[tuple[Index, Index, Index, Index, Index]]:
    """Runs that cover a grid: where each starts in source and destination, its length and steps."""
    for outer, inner in ((0, 1), (1, 0)):
        if all(steps[outer] == counts[inner] * steps[inner] for steps in (src, dst)):
            yield 0, 0, counts[0] * counts[1], src[inner], dst[inner]
            return
    # Runs that are contiguous in L0 never need a barrier between them.
    outer, inner = sorted((0, 1), key=lambda axis: (highest(counts[axis]) > 1, -highest(dst[axis])))
    # Nor do those that interleave at a constant pitch, and fewer calls leave room in MTE1's queue.
    is_static = all(isinstance(n, int) for n in (*counts, *dst))
    if is_static and highest(counts[inner]) < highest(counts[outer]) <= MAX_REPEAT:
        outer, inner = inner, outer
    for at in b.loop(counts[outer], name="strip" if outer else "band"):
        yield at * src[outer], at * dst[outer], counts[inner], src[inner], dst[inner]


def mma(b: Lowering, op: ComputeOp) -> None:
    left, right, result = (matrix_of(b, tile) for tile in (*op.ins, op.out))
    dtype = left.dtype
    left, right = aligned(b, left, 16, 1), aligned(b, right, dtype.block, 1)
    result = written_in(b, result, 1, square(dtype))
    init = op.init is not None and op.init
    if op.init is not None and (known := constant_of(op.init)) is not None:
        init = bool(known)
    # Each extent comes from the tile whose pitch it is, and is padded as that tile is. With
    # m = 1 the cube would read a flat vector, so a second, unused row keeps the layout.
    m, n, k = maximum(result.rows, 2), right.cols, left.cols
    if round_up(n, 16) != right.padded[1]:
        n = right.padded[1]
    padded_k = dtype is F32 and round_up(k, 8) != left.padded[1]
    for _ in b.when(less(0, result.rows)):
        tensors = result.at(), left.at(), right.at()
        b.call("mmad", *tensors, m=m, n=n, k=k, cmatrix_init_val=init, k_direction_align=padded_k)
        if init is False or lowest(k) > 0:
            continue
        # An Mmad of no depth does nothing, so multiply zeros to start the sum.
        for _ in b.when(equal(k, 0)):
            zeros = _zeros(b, left, COLS, m), _zeros(b, right, ROWS, n)
            b.call("mmad", result.at(), *zeros, m=m, n=n, k=1, cmatrix_init_val=init)


def _zeros(b: Lowering, operand: Matrix, depth_axis: int, extent: Index) -> View:
    """Zeros one fractal deep and `extent` long, in place of an operand that has no depth."""
    fractals = ceil_div(extent, 16)
    zeros = replace(operand, row=0, col=0).at()
    if not matrix_uses(b).is_all_that_matters(operand.root, depth_axis, operand.span(depth_axis)):
        count = max(1, int(highest(fractals))) * FRACTAL // operand.dtype.size
        buffer = b.alloc(Buffer(operand.memory, operand.dtype, (count,)), "zeros")
        zeros = View(buffer, operand.dtype, 0, (), ())
    words = zeros if zeros.dtype.bits > 8 else replace(zeros, dtype=U16, offset=zeros.offset // 2)
    b.call("fill", words, repeat_times=1, block_num=fractals, dst_gap=0, init_value=0)
    return zeros
