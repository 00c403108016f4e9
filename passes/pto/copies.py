"""Lowers copies between GM and UB to TLOAD and TSTORE.

A load writes the rest of each row's last block, and on PTO's CPU back end it clears the tile's
whole capacity. So it only goes to rows that own all of that, and padding is written after it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import copysign, inf, prod

from xdsl.ir import SSAValue

from tileopt.dialects.pto.types import Tile
from tileopt.dialects.pto.views import ViewTileOp
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import (
    Condition,
    all_of,
    assume,
    highest,
    less,
    minimum,
    round_up,
)
from tileopt.passes.ascendc.clipping import clip, gm_offsets
from tileopt.passes.ascendc.dma import MAX_ROWS, Rows, merged_rows, stored_rows
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import ScalarValue
from tileopt.passes.ascendc.moves import move, writable
from tileopt.passes.ascendc.padding import fill_beyond, is_observed, skips_padding
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.lowering import PtoLowering, has_pitch, pitch_of
from tileopt.pto_isa.dtypes import F32
from tileopt.pto_isa.machine import MAX_REPEAT

_ZERO, _HIGHEST, _LOWEST = 1, 2, 3


def load(b: PtoLowering, op: CopyOp) -> None:
    tile = b.view(op.dst)
    rows = Rows.of(b, clip(b, op.src, gm_offsets(b, op), tile.shape))
    window, tile = rows.window, rows.arrange(tile)
    is_fresh = b.holds_nothing(op.dst)
    if is_fresh and not (rows.add_axis and rows.axes):
        tile = replace(tile, slack=True)
    pad = 0 if op.pad is None else b.scalar(op.pad, tile.dtype)
    for is_whole in b.branch(window.is_whole):
        if is_whole:
            ub, gm = merged_rows(tile, rows.arrange(b.gm_view(window.whole)))
            with writable(b, ub, _owns_capacity(ub, is_fresh)) as out:
                _load_rows(b, out, gm)
            continue
        with writable(b, tile, _owns_capacity(tile, is_fresh)) as ub:
            _load_clipped(b, rows, ub, pad, is_observed(b, op, window))


def _owns_capacity(ub: View, is_fresh: bool) -> bool:
    """Whether the tiles that cover `ub` hold nothing else that matters."""
    if not ub.whole_blocks:
        return False
    *outer, cols = ub.shape
    height = outer[-1] if outer else 1
    if (
        isinstance(cols, int)
        and isinstance(height, int)
        and (height == 1 or ub.strides[-2] == round_up(cols, ub.dtype.block))
    ):
        return True
    end = sum((highest(n) - 1) * highest(s) for n, s in zip(outer, ub.strides, strict=False))
    room = buffer_of(ub.buffer).bytes // ub.dtype.size
    is_inside = highest(ub.offset) + end + pitch_of(ub) <= room
    return is_fresh and is_inside and len(outer) < 2


def _load_clipped(
    b: PtoLowering, rows: Rows, ub: View, pad: ScalarValue, observed: Condition
) -> None:
    part = rows.valid_part(ub)
    for exists in b.branch(rows.exists):
        if not exists or part.offset != ub.offset:
            for _ in b.when(observed):
                fill(b, ub, pad)
        if not exists:
            continue
        gm = rows.arrange(b.gm_view(rows.window.valid))
        if part.offset == ub.offset:
            _load_rows(b, *(merged_rows(part, gm) if part.cols == ub.cols else (part, gm)))
            for _ in b.when(observed):
                _pad_beyond(b, ub, part, pad)
            continue
        loaded = b.temp(ub.dtype, part.shape, "staged")
        _load_rows(b, loaded, gm)
        move(b, replace(part, slack=False), loaded)


def _pad_beyond(b: PtoLowering, ub: View, corner: View, pad: ScalarValue) -> None:
    """Fill all of `ub` but its leading corner. Only TFILLPAD can start within a block."""
    kind = _pad_kind(ub, pad) if skips_padding(b) and corner.cols != ub.cols else None
    cols = corner.cols
    is_begun = all_of(*(less(0, n) for n in (*corner.shape[:-1], cols % ub.dtype.block)))
    for at_once in b.branch(kind is not None and is_begun):
        if at_once and kind is not None:
            b.emit("tfillpad_inplace", [_corner(b, corner, ub, 0)], _corner(b, ub, ub, kind))
            continue
        fill_beyond(b, ub, corner, pad)
        if kind is None:
            _fill_begun_blocks(b, ub, corner, pad)


def _corner(b: PtoLowering, part: View, matrix: View, pad: int) -> SSAValue:
    """A leading corner of a static matrix, as a tile with the capacity of that matrix."""
    shape, rows = part.with_rank(2).shape, int(highest(prod(matrix.shape[:-1])))
    v_row, v_col = (n if isinstance(n, int) else None for n in shape)
    tile = Tile("vec", part.dtype, rows, pitch_of(matrix), v_row, v_col, pad=pad)
    valid = [b.value(n) for n in shape if not isinstance(n, int)]
    return b.result(ViewTileOp(part.buffer, b.value(part.offset), valid, tile))


def _pad_kind(ub: View, pad: ScalarValue) -> int | None:
    """The pad of a tile type with which TFILLPAD fills `ub`, alike on the device and the CPU."""
    *outer, cols = ub.shape
    if len(outer) > 1 or not all(isinstance(n, int) for n in ub.shape):
        return None
    fits = pitch_of(ub) == round_up(cols, ub.dtype.block) and highest(prod(outer)) <= MAX_REPEAT
    if not fits or ub.dtype.bits not in (16, 32) or isinstance(pad, SSAValue):
        return None
    if pad == 0:
        return _ZERO if copysign(1, pad) > 0 else None
    return {inf: _HIGHEST, -inf: _LOWEST}.get(pad) if ub.dtype is F32 else None


def _fill_begun_blocks(b: PtoLowering, ub: View, corner: View, pad: ScalarValue) -> None:
    """The scalar unit fills out the last block of each row of the leading corner of `ub`."""
    block, cols = ub.dtype.block, corner.cols
    for _ in b.when(less(cols, ub.cols)):
        count = assume(minimum(round_up(cols, block), ub.cols) - cols, 0, block - 1)
        for point in b.loops((*corner.shape[:-1], count)):
            b.store(b.number(pad, ub.dtype), ub.narrow(-1, cols, count).at(point))


def _load_rows(b: PtoLowering, ub: View, gm: View) -> None:
    for tile, tensor in _transfers(b, ub, gm):
        b.emit("tload", [tensor], tile)


def store(b: PtoLowering, op: CopyOp) -> None:
    options = {} if op.atomic_add is None else {"atomicType": "atomic_add"}
    for ub, gm in stored_rows(b, op):
        for tile, tensor in _transfers(b, ub, gm):
            b.emit("tstore", [tile], tensor, **options)


def _transfers(b: PtoLowering, ub: View, gm: View) -> Iterator[tuple[View, View]]:
    """Rows or matrices of one shape, none empty, that cover aligned rows and their places in GM."""
    ub = replace(ub, shape=gm.shape)
    if not has_pitch(ub):
        for _ in b.when(less(0, gm.cols)):
            yield from ((ub.at(point), gm.at(point)) for point in b.loops(gm.shape[:-1]))
        return
    height = gm.shape[-2]
    for _ in b.when_filled(gm.shape[-2:]):
        for point in b.loops(gm.shape[:-2]):
            # These are not a loop, whose last turn would have more capacity than there are rows.
            for row in range(0, int(highest(height)), MAX_ROWS):
                rows = minimum(height - row, MAX_ROWS)
                for _ in b.when(row == 0 or less(0, rows)):
                    yield ub.at(point).narrow(0, row, rows), gm.at(point).narrow(0, row, rows)
