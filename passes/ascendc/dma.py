"""Lowers copies between GM and UB."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tileopt.dialects.call import Setting
from tileopt.dialects.kernel import is_enabled
from tileopt.dialects.tile import CopyOp
from tileopt.passes.algorithms.expr import (
    Condition,
    Expr,
    Index,
    all_of,
    assume,
    at_most,
    ceil_div,
    divides,
    equal,
    highest,
    less,
    minimum,
)
from tileopt.passes.ascendc.clipping import Clipped, clip, gm_offsets, store_mode
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lowering, ScalarValue
from tileopt.passes.ascendc.moves import readable, writable
from tileopt.passes.ascendc.padding import fill_beyond, is_observed, skips_padding
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.machine import BLOCK

MAX_ROWS = 4095
_MAX_GAP = 65535
"""Blocks between the rows of a plain copy."""


@dataclass(frozen=True)
class Rows:
    """A clipped window as rows that are contiguous in GM, if need be of one element each."""

    window: Clipped
    axes: Sequence[int]
    """The window's axes that are longer than 1."""
    add_axis: bool

    @staticmethod
    def of(b: Lowering, window: Clipped) -> Rows:
        gm = b.gm_view(window.whole)
        axes = [axis for axis, size in enumerate(gm.shape) if size != 1]
        return Rows(window, axes, not axes or gm.strides[axes[-1]] != 1)

    def arrange(self, view: View) -> View:
        view = view.with_rank(len(self.window.skip)).permuted(self.axes)
        if not self.add_axis:
            return view
        slack = view.slack and not self.axes
        return replace(view, shape=(*view.shape, 1), strides=(*view.strides, 1), slack=slack)

    @property
    def exists(self) -> Condition:
        """Whether the window lies within the tensor on the axes of size 1."""
        sizes = enumerate(self.window.valid.shape)
        return all_of(*(equal(size, 1) for axis, size in sizes if axis not in self.axes))

    def valid_part(self, ub: View) -> View:
        for position, axis in enumerate(self.axes):
            ub = ub.narrow(position, self.window.skip[axis], self.window.valid.shape[axis])
        return ub


def load(b: Lowering, op: CopyOp) -> None:
    tile = b.view(op.dst)
    rows = Rows.of(b, clip(b, op.src, gm_offsets(b, op), tile.shape))
    window, tile = rows.window, rows.arrange(tile)
    if b.holds_nothing(op.dst) and not (rows.add_axis and rows.axes):
        tile = replace(tile, slack=True)
    pad = 0 if op.pad is None else b.scalar(op.pad, tile.dtype)
    merges = window.is_whole is True and merged_rows(tile, rows.arrange(b.gm_view(window.whole)))
    observed = window.is_whole is not True and is_observed(b, op, window)
    # A fill that follows the copy does not make the copy wait for the vector unit.
    fills_after = skips_padding(b) and all(window.skip[axis] == 0 for axis in rows.axes)
    with writable(b, tile, (merges[0] if merges else tile).whole_blocks) as ub:
        for is_whole in b.branch(window.is_whole):
            if is_whole:
                _transfer(b, *merged_rows(ub, rows.arrange(b.gm_view(window.whole))), load=True)
                continue
            for _ in b.when(not fills_after and observed):
                fill(b, ub, pad)
            # Where only an axis of size 1 can be clipped, a window that is not whole is empty.
            for _ in b.when(rows.exists != window.is_whole and rows.exists):
                part, gm = rows.valid_part(ub), rows.arrange(b.gm_view(window.valid))
                if part.cols == ub.cols:
                    _transfer(b, *merged_rows(part, gm), load=True)
                    continue
                left = part.offset % part.dtype.block
                _load_padded(b, _from(part, -left), gm, left, pad)
        for _ in b.when(fills_after and observed):
            for exists in b.branch(rows.exists):
                if exists:
                    fill_beyond(b, ub, rows.valid_part(ub), pad)
                else:
                    fill(b, ub, pad)


def _load_padded(b: Lowering, ub: View, gm: View, left: Index, pad: ScalarValue) -> None:
    """A copy pads 64-bit elements only with zero, so the scalar unit writes any other pad."""
    by_hand = ub.dtype.bits == 64 and pad != 0
    _transfer(b, ub, gm, load=True, left=left, pad=0 if by_hand else pad)
    if by_hand:
        block, end = ub.dtype.block, left + gm.cols
        for start, count in ((0, left), (end, -end % block)):
            for _ in b.when(all_of(less(0, gm.cols), less(0, count))):
                fill(b, replace(ub.narrow(-1, start, count), slack=False), pad)


def store(b: Lowering, op: CopyOp) -> None:
    for ub, gm in stored_rows(b, op):
        with store_mode(b, op):
            _transfer(b, ub, gm, load=False)


def stored_rows(b: Lowering, op: CopyOp) -> Iterator[tuple[View, View]]:
    """Aligned rows and their places in GM, which together make up a store."""
    tile = b.view(op.src)
    rows = Rows.of(b, clip(b, op.dst, gm_offsets(b, op), tile.shape))
    tile = rows.arrange(tile)
    for _ in b.when(rows.exists):
        gm = rows.arrange(b.gm_view(rows.window.valid))
        ub, merged_gm = merged_rows(rows.valid_part(tile), gm)
        if ub.aligned:
            pieces = [(True, ub, merged_gm)]
        else:
            # Clipping on the left leaves a head that starts within a block. It goes through a copy.
            ub = rows.valid_part(readable(b, tile))
            head = minimum(-ub.offset % ub.dtype.block, ub.cols)
            rest = assume(ub.cols - head, 0, highest(ub.cols))
            pieces = [
                (less(0, head), ub.narrow(-1, 0, head), gm.narrow(-1, 0, head)),
                (
                    divides(ub.dtype.block, ub.offset) or less(0, rest),
                    _from(ub.narrow(-1, 0, rest), head),
                    gm.narrow(-1, head, rest),
                ),
            ]
        for needed, source, target in pieces:
            for _ in b.when(needed):
                yield readable(b, source), target


def merged_rows(ub: View, gm: View) -> Sequence[View]:
    """The views with contiguous rows joined, if a copy can still take them."""
    joined = squeeze(ub, gm)
    return joined if joined[1].strides[-1] == 1 and joined[0].aligned else (ub, gm)


def _from(ub: View, shift: Index) -> View:
    """`ub` moved by `shift` elements, to where a block is known to start."""
    return replace(ub, offset=assume(ub.offset + shift, multiple=ub.dtype.block))


def _transfer(
    b: Lowering, ub: View, gm: View, *, load: bool, left: Index = 0, pad: ScalarValue | None = None
) -> None:
    """Move rows that start `left` elements into a block. `pad` fills out their first and last."""
    block, size, cols = ub.dtype.block, ub.dtype.size, gm.cols
    blocks = ceil_div(left + cols, block)
    whole = left == 0 and divides(block, cols)
    padding: dict[str, Setting | Expr] = {}
    if pad is not None and not whole:
        right = assume(blocks * block - left - cols, 0, block - 1)
        padding = {
            "is_pad": True,
            "left_padding": left,
            "right_padding": right,
            "padding_value": pad,
        }
    ub, gm = (view.with_rank(max(2, len(view.shape))) for view in (ub, gm))
    ub_gap, gm_gap = ub.strides[-2] // block - blocks, (gm.strides[-2] - cols) * size
    if highest(gm.shape[-2]) <= 1:
        ub_gap = gm_gap = 0
    aligned = whole and divides(BLOCK, gm_gap) and highest(gm_gap // BLOCK) <= _MAX_GAP
    # Only the kernel can tell whether a run-time pitch is aligned. A padded edge never is.
    if not aligned and not padding and is_enabled(b.kernel, "aligned-copies") and left == 0:
        aligned = all_of(
            equal(cols % block, 0), equal(gm_gap % BLOCK, 0), at_most(gm_gap, _MAX_GAP * BLOCK)
        )
    for point in b.loops(gm.shape[:-2]):
        for row, count in b.chunks(gm.shape[-2], MAX_ROWS, "row"):
            order = 1 if load else -1
            tensors = (ub.at((*point, row)), gm.at((*point, row)))[::order]
            if whole and ub_gap == 0 and gm_gap == 0:
                b.call("data_copy", *tensors, count=count * cols)
                continue
            for by_blocks in b.branch(aligned):
                src, dst = (gm_gap // BLOCK if by_blocks else gm_gap, ub_gap)[::order]
                if by_blocks:
                    bursts = {"block_count": count, "block_len": blocks}
                    b.call("data_copy", *tensors, **bursts, src_gap=src, dst_gap=dst)
                else:
                    bursts = {"block_count": count, "block_len": cols * size, **padding}
                    b.call("data_copy_pad", *tensors, **bursts, src_stride=src, dst_stride=dst)
