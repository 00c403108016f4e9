"""Moves elements between any two UB views, and so makes any view fit for vector instructions."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from tileopt.passes.algorithms.expr import assume, ceil_div, divides, highest, less, lowest, minimum
from tileopt.passes.ascendc.lanes import lanewise
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import I32, SIGNED, U16, U32

_GATHER_RUN = 2048
"""How many offsets one Gather takes, which bounds its temporary."""


def move(b: Lowering, dst: View, src: View) -> None:
    """Copy bit for bit between views of one shape that do not overlap.

    Aligned rows move as blocks. Any other source of 16 or 32 bits is gathered. There is no
    scatter, so the scalar unit writes whatever does not start on a block.
    """
    dst, src = squeeze(dst, src)
    if dst.aligned and src.aligned:
        _move_aligned(b, dst, src)
    elif dst.dtype.bits not in (16, 32) or dst.strides[-1] != 1 or dst.cols == 1:
        _move_elements(b, dst, src)
    elif dst.aligned:
        _gather(b, dst, src)
    else:
        _move_unaligned(b, dst, src)


def _move_aligned(b: Lowering, dst: View, src: View) -> None:
    block = dst.dtype.block
    blocks = ceil_div(dst.cols, block)
    gaps = [view.strides[-2] // block - blocks for view in (src, dst) if len(view.shape) > 1]
    if dst.whole_blocks and not gaps:
        b.call("data_copy", dst, src, count=blocks * block)
    elif dst.whole_blocks and b.TAKES_ROWS:
        b.call("data_copy", dst, src)
    elif dst.whole_blocks and all(lowest(gap) >= 0 for gap in gaps):
        for point in b.loops(dst.shape[:-2]):
            for row, rows in b.chunks(dst.shape[-2], 4095, "row"):
                parts = dst.at((*point, row)), src.at((*point, row))
                b.call(
                    "data_copy",
                    *parts,
                    block_count=rows,
                    block_len=blocks,
                    src_gap=gaps[0],
                    dst_gap=gaps[1],
                )
    elif dst.dtype.bits > 8 or dst.slack or divides(2, dst.cols):
        # `x | x` keeps any bits, and the mask protects the neighbours.
        lanewise(b, "or", dst.retyped(U16), src.retyped(U16), src.retyped(U16))
    else:
        even = dst.cols // 2 * 2
        for _ in b.when(less(0, even)):
            move(b, dst.narrow(-1, 0, even), src.narrow(-1, 0, even))
        _move_elements(b, *(view.narrow(-1, even, dst.cols % 2) for view in (dst, src)))


def _move_elements(b: Lowering, dst: View, src: View) -> None:
    for point in b.loops(dst.shape):
        b.store(b.load(src.at(point)), dst.at(point))


def _move_unaligned(b: Lowering, dst: View, src: View) -> None:
    """Each row's head, up to the next block, goes one element at a time."""
    block = dst.dtype.block
    for point in b.loops(() if dst.rows_aligned else dst.shape[:-1]):
        rows, source = dst.at(point), src.at(point)
        head = minimum(-rows.offset % block, rows.cols)
        _move_elements(b, rows.narrow(-1, 0, head), source.narrow(-1, 0, head))
        width = assume(rows.cols - head, 0, highest(rows.cols))
        for _ in b.when(less(0, width)):
            rest = rows.narrow(-1, head, width)
            rest = replace(rest, offset=assume(rest.offset, multiple=block))
            _gather(b, rest, source.narrow(-1, head, width))


def _gather(b: Lowering, dst: View, src: View) -> None:
    size = dst.dtype.size
    offsets = b.temp(I32, [min(int(highest(dst.cols)), _GATHER_RUN)], "offsets")
    b.call("create_vec_index", offsets, first=0, count=offsets.cols)
    b.call("muls", offsets, offsets, scalar=src.strides[-1] * size, count=offsets.cols)
    word = SIGNED[dst.dtype.bits]
    whole = replace(src, dtype=word, offset=0)
    for point in b.loops(dst.shape[:-1]):
        for col, width in b.chunks(dst.cols, _GATHER_RUN, "col"):
            out, base = dst.at((*point, col)).retyped(word), src.at((*point, col)).offset * size
            b.call("gather", out, whole, offsets.retyped(U32), base=base, count=width)


def staged(b: Lowering, view: View, name: str = "staged") -> View:
    """A copy of `view` in fresh rows of whole blocks."""
    copy = b.temp(view.dtype, view.shape, name)
    move(b, copy, view)
    return copy


def readable(b: Lowering, view: View) -> View:
    """`view` if vector instructions can read it, or else a copy that they can."""
    return view if view.aligned else staged(b, view)


@contextmanager
def writable(b: Lowering, view: View, fits: bool, *, keep: bool = False) -> Generator[View]:
    """`view` if it `fits`, or else fresh rows that are moved into it afterwards.

    With `keep`, those start as a copy of it.
    """
    if fits:
        yield view
        return
    out = staged(b, view) if keep else b.temp(view.dtype, view.shape, "staged")
    yield out
    move(b, view, out)
