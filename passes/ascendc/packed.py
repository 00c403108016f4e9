"""Lowers packed copies, which load fractals from GM straight into L0."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tileopt.dialects.tile import CopyOp
from tileopt.dialects.tile.copy import fractal_shape
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import (
    Index,
    all_of,
    at_most,
    ceil_div,
    clamp,
    equal,
    less,
)
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.analysis.windows import Window
from tileopt.passes.ascendc.clipping import clip, gm_offsets
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.matrix import Matrix, matrix_of, written_in
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import U16
from tileopt.pto_isa.machine import MAX_REPEAT

_MAX_STRIDE = 65535

Pair = tuple[Index, Index]


def load(b: Lowering, op: CopyOp) -> None:
    """Nothing fills the fractals that GM lacks, so an edge tile is zeroed first."""
    if op.packed is None:
        raise b.refuse("only a packed copy goes from gm straight to l0; run --legalize-tiles")
    dst = matrix_of(b, op.dst)
    height, width = fractal_shape(dst.memory, dst.dtype)
    # Columns that no mma takes have no place in the layout.
    dst = replace(dst, cols=clamp(dst.extents[1] - dst.col, 0, dst.cols))
    dst = written_in(b, dst, height, width)
    require_fractals(b, source := b.window(op.src), dst.c0)
    counts, pitch = (ceil_div(dst.rows, height), ceil_div(dst.cols, width)), dst.padded[1] // width
    offsets = gm_offsets(b, op) or [0] * (len(source.shape) - 2)
    window = clip(b, op.src, [*offsets, 0, 0], (*counts, *source.shape[-2:]))
    for whole in b.branch(window.is_whole):
        if not whole:
            _zero(b, dst, counts, pitch)
        part = window.whole if whole else window.valid
        down, across = (0, 0) if whole else window.skip[-4:-2]
        for _ in b.when(all_of(*(less(0, size) for size in part.shape[:-2]))):
            _copy_grid(b, dst.at(down * height, across * width), b.gm_view(part), pitch)


def require_fractals(b: Lowering, source: Window, c0: int) -> None:
    last = len(source.sizes) - 1
    found = (*source.shape[-2:], extent(source.root, last - 1), extent(source.root, last))
    b.require(
        all_of(source.axes[-2:] == (last - 1, last), *map(equal, found, (16, c0) * 2)),
        f"the last two axes of a packed tensor must be 16x{c0}, and a subview must keep them whole",
    )


def _zero(b: Lowering, matrix: Matrix, counts: Pair, pitch: Index) -> None:
    first, (rows, cols) = matrix.at(), counts
    if first.dtype.bits == 8:
        first = replace(first, dtype=U16, offset=first.offset // 2)
    for _ in b.when(all_of(less(0, rows), less(0, cols))):
        b.call("fill", first, repeat_times=rows, block_num=cols, dst_gap=pitch - cols, init_value=0)


def _copy_grid(b: Lowering, dst: View, src: View, pitch: Index) -> None:
    """Copies a grid of fractals that is not empty, to rows that are `pitch` fractals apart."""
    size = 16 * src.dtype.block
    call = f"asc_copy_gm2{buffer_of(dst.buffer).memory}"
    down, across = (stride // size for stride in src.strides[-4:-2])
    runs = _runs(b, (src.shape[-4], src.shape[-3]), (down, across), pitch)
    for (src_at, dst_at), count, (src_step, dst_step) in runs:
        # A step too long for its field goes into the pointer, one fractal at a time.
        for fits in b.branch(at_most(src_step, _MAX_STRIDE)):
            for first, repeat in b.chunks(count, MAX_REPEAT if fits else 1, "fractal"):
                b.call(
                    call,
                    replace(dst, offset=dst.offset + (dst_at + first * dst_step) * size),
                    replace(src, offset=src.offset + (src_at + first * src_step) * size),
                    repeat=repeat,
                    src_stride=src_step if fits else 0,
                    dst_gap=dst_step - 1,
                )


def _runs(
    b: Lowering, counts: Pair, steps: Pair, pitch: Index
) -> Iterator[tuple[Pair, Index, Pair]]:
    """Runs that cover a grid: the starts in source and destination, the length, and the steps."""
    (rows, cols), (down, across) = counts, steps
    if cols == 1 and rows != 1:
        yield (0, 0), rows, (down, pitch)
        return
    for merges in b.branch(rows == 1 or all_of(equal(down, cols * across), equal(pitch, cols))):
        if merges:
            yield (0, 0), rows * cols, (across, 1)
            continue
        for row in b.loop(rows, name="band"):
            yield (row * down, row * pitch), cols, (across, 1)
