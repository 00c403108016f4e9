"""Fills what a clipped load leaves of its tile, where anything can observe that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from tileopt.dialects.kernel import is_enabled
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import (
    Condition,
    Index,
    assume,
    highest,
    less,
    maximum,
    round_up,
)
from tileopt.passes.analysis.observers import Observers, observers_of_loads
from tileopt.passes.ascendc.clipping import Clipped, clip, gm_offsets
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lowering, ScalarValue
from tileopt.passes.ascendc.view import View


def skips_padding(b: Lowering) -> bool:
    return is_enabled(b.kernel, "skip-padding")


def is_observed(b: Lowering, load: CopyOp, window: Clipped) -> Condition:
    """Whether any padding of a load that is clipped can reach a result."""
    if Observers not in b.surveys:
        b.surveys[Observers] = observers_of_loads(b.kernel) if skips_padding(b) else {}
    if (observers := b.surveys[Observers].get(load)) is None:
        return True
    excesses = (
        excess
        for store in observers.stores
        for excess in _excesses(b, window, store, observers.whole_rows)
    )
    return less(0, reduce(maximum, dict.fromkeys(excesses), 0))


def _excesses(b: Lowering, loaded: Clipped, store: CopyOp, whole_rows: bool) -> Iterator[Index]:
    """By how much the elements that matter to a store reach past those loaded, on each side."""
    shape = buffer_of(store.src).static_shape
    stored = clip(b, store.dst, gm_offsets(b, store), shape)
    rank, shared = len(loaded.skip), min(len(shape), len(stored.skip))
    for axis, size in zip(range(-rank, 0), loaded.whole.shape, strict=True):
        first, count = loaded.skip[axis], loaded.valid.shape[axis]
        if count == size:
            continue
        if axis < -shared or (whole_rows and axis == -1):
            yield size - count
            continue
        yield first - stored.skip[axis]
        yield stored.skip[axis] + stored.valid.shape[axis] - first - count


def fill_beyond(b: Lowering, ub: View, corner: View, pad: ScalarValue) -> None:
    """Fill all of `ub` but its leading corner, and the blocks that the corner's rows begin."""
    for axis, count in enumerate(corner.shape[:-1]):
        for _ in b.when(less(count, extent := ub.shape[axis])):
            fill(b, ub.narrow(axis, count, assume(extent - count, 0, highest(extent))), pad)
        ub = ub.narrow(axis, 0, count)
    start = round_up(corner.cols, ub.dtype.block)
    for _ in b.when(corner.cols != ub.cols and less(start, ub.cols)):
        rest = ub.narrow(-1, start, assume(ub.cols - start, 0, highest(ub.cols)))
        fill(b, replace(rest, slack=True), pad)
