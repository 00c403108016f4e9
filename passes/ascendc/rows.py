"""Arranges views for ops that treat the last axis apart, and for calls that take dense data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from tileopt.passes.algorithms.expr import Index, ceil_div, divides
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import DType


def grouped_rows(tiles: Sequence[View], short: View, group: int) -> list[View]:
    """`tiles` and then `short`, which has a column for every `group` of theirs, in few rows.

    Rows join where no group would straddle two. Each row of a result may be used on its own.
    """
    views, cols = (*tiles, short), tiles[0].cols
    widths = [*(cols for _ in tiles), ceil_div(cols, group)]
    steps = [1 if n == 1 else view.strides[-1] for view, n in zip(views, widths, strict=True)]
    starts = squeeze(*(view.permuted(range(len(view.shape) - 1)) for view in views))
    *outer, rows = starts[0].shape
    parts = list(zip(starts, widths, steps, strict=True))
    joins = rows == 1 or (
        divides(group, cols) and all(start.strides[-1] == n * step for start, n, step in parts)
    )
    arranged = (
        replace(start, shape=(*outer, rows * n), strides=(*start.strides[:-1], step))
        if joins
        else replace(start, shape=(*outer, rows, n), strides=(*start.strides, step))
        for start, n, step in parts
    )
    return [replace(view, slack=view.slack and view.aligned) for view in arranged]


def dense_temp(b: Lowering, dtype: DType, shape: Sequence[Index], name: str) -> View:
    """Fresh UB whose rows follow each other with no padding."""
    flat = b.temp(dtype, [prod(shape)], name)
    strides = tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return replace(flat, shape=tuple(shape), strides=strides, slack=False)
