"""Covers aligned views with the calls of one elementwise instruction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.call import Setting
from tileopt.passes.algorithms.expr import ceil_div, highest, round_up
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.machine import MAX_REPEAT


def _as_rows(views: Sequence[View]) -> list[View]:
    """Aligned views with as few axes as they can share. Rows of one element stay rows."""
    merged = squeeze(*views)
    if all(view.strides[-1] == 1 for view in merged):
        return merged
    return [replace(v, shape=(*v.shape, 1), strides=(*v.strides, 1)) for v in merged]


def _with_padding(views: Sequence[View]) -> list[View]:
    """The views, with rows merged across their padding where the first one owns that padding."""
    first = views[0]
    if len(first.shape) < 2 or not first.slack:
        return list(views)
    pitch = first.strides[-2]
    # Past the block in which an input's last row ends, its buffer may end too.
    if any(not v.strides[-2] == pitch == round_up(first.cols, v.dtype.block) for v in views):
        return list(views)
    return squeeze(*(replace(view, shape=(*view.shape[:-1], pitch)) for view in views))


def runs(b: Lowering, *views: View) -> Iterator[list[View]]:
    """Contiguous runs that together cover aligned views of one shape. The first is written."""
    merged = _with_padding(_as_rows(views))
    for point in b.loops(merged[0].shape[:-1]):
        yield [view.at(point) for view in merged]


def lanewise(b: Lowering, name: str, *views: View, **settings: Setting) -> None:
    """Apply an instruction to aligned views, writing exactly the first one and its own padding.

    One count-form call does a contiguous view. Otherwise each row is a repeat, or a call of its
    own where that takes fewer calls or the pitch is too large for the repeat stride.
    """
    merged = _with_padding(_as_rows(views))
    if b.TAKES_ROWS:
        b.call(name, *merged, **settings)
        return
    *outer, cols = merged[0].shape
    lanes = min(view.dtype.lanes for view in merged)
    pitches = [view.strides[-2] // view.dtype.block for view in merged] if outer else []
    if (
        not outer
        or max(map(highest, pitches)) > 255
        or highest(ceil_div(cols, lanes)) >= highest(outer[-1])
    ):
        for run in runs(b, *merged):
            b.call(name, *run, count=run[0].cols, **settings)
        return
    names = (tensor.name for tensor in CALLS[name].instruction.forms[0].tensors)
    strides = {f"{tensor}_rep": pitch for tensor, pitch in zip(names, pitches, strict=True)}
    for point in b.loops(outer[:-1]):
        for row, rows in b.chunks(outer[-1], MAX_REPEAT, "row"):
            for col, width in b.spans(cols, lanes, "col"):
                parts = (view.at((*point, row, col)) for view in merged)
                b.call(name, *parts, mask=width, repeat=rows, **strides, **settings)
