"""Chooses the tiles of a nest: one way for static shapes, and a few to pick from for dynamic."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

from tileopt.passes.algorithms.expr import Condition, Index, all_of, at_most, ceil_div, less
from tileopt.passes.schedule.footprint import Tile, footprint
from tileopt.passes.schedule.nests import Nest
from tileopt.passes.schedule.terms import Axis, Fold, Term, named_axes, postorder
from tileopt.pto_isa.machine import round_up

RESERVE = 8 * 1024
"""Bytes of UB that are left for small scratch and for alignment."""
_SHORT, _MEDIUM = 64, 512
"""Widths for rows of unknown length: one repeat of f32, and eight."""
_MOST_ELEMENTS, _FEWEST_ELEMENTS = 16384, 1024
"""A larger tile saves nothing, and a smaller one is not worth another core."""
_MOST_ROWS = 248
"""An instruction repeats at most 255 times."""


@dataclass(frozen=True)
class Variant:
    tile: Tile
    resident: bool = False
    """One tile holds all that is folded, so nothing is loaded twice."""
    shared: bool = False
    """The cores divide the folded axes in place of the parallel ones, and exchange results."""
    applies: Condition = True


def steps(tile: Tile, axes: Sequence[Axis]) -> list[Index]:
    """How many tiles there are along each axis."""
    return [ceil_div(axis.extent, tile.size(axis)) for axis in axes]


def invariants(nest: Nest, roots: Sequence[Term]) -> list[Term]:
    """The outermost terms of `roots` that do not vary along the folded axes."""

    def varies(term: Term) -> bool:
        return not term.axes.isdisjoint(nest.folded)

    order = postorder(roots, lambda term: term.operands if varies(term) else ())
    return [term for term in order if not varies(term)]


def tile_axes(nest: Nest) -> tuple[Axis | None, Axis | None]:
    """Columns follow the largest tensor's last axis. Rows follow that of a transposed one."""
    accesses = [named_axes(x.subscripts) for x in (*nest.writes, *nest.reads)]
    accesses.sort(key=lambda axes: -len(axes))
    axes = [*dict.fromkeys([*accesses[0], *nest.parallel, *nest.folded])]
    if not axes:
        return None, None
    col = (accesses[0] or axes)[-1]
    crossing = (access[-1] for access in accesses if col in access[:-1])

    def merit(axis: Axis) -> tuple[int, bool]:
        height = axis.extent if isinstance(axis.extent, int) else _SHORT
        return min(height, _SHORT), axis in nest.folded

    others = [axis for axis in reversed(axes) if axis != col]
    return next(crossing, None) or max(others, key=merit, default=None), col


def choose_variants(nest: Nest, capacity: int, cores: int) -> list[Variant]:
    """The first that applies is to run. The last always does."""
    chosen: list[Variant] = []
    for variant in _Chooser(nest, capacity - RESERVE, cores).candidates():
        chosen += [variant] * (variant.applies is not False)
        if variant.applies is True:
            break
    return chosen


def bytes_needed(nest: Nest, tile: Tile, resident: bool) -> int:
    if resident or not nest.folded:
        return footprint(tile, [(write.subscripts, write.value) for write in nest.writes])
    known: set[Term] = set()
    peaks: list[int] = []
    for folds in (*nest.rounds, list[Fold]()):
        stored = [] if folds else [(write.subscripts, write.value) for write in nest.wide_writes]
        fixed = invariants(nest, [x.operands[0] for x in folds] or [x for _, x in stored])
        peaks.append(footprint(tile, [], fixed, known))
        known.update(fixed)
        totals = sum(tile.bytes(fold.axes, fold.dtype) for fold in folds)
        peaks.append(totals + footprint(tile, stored, folds, known))
        known.update(folds)
    narrow = [(write.subscripts, write.value) for write in nest.narrow_writes]
    return max(peaks) + footprint(tile, narrow, (), known)


def _largest(limit: int, unit: int, fits: Callable[[int], bool]) -> int:
    """The largest multiple of `unit` up to `limit` that fits, or 0."""
    return unit * bisect_left(range(unit, limit + 1, unit), True, key=lambda size: not fits(size))


def _static(axis: Axis | None) -> int | None:
    return 1 if axis is None else axis.extent if isinstance(axis.extent, int) else None


class _Chooser:
    def __init__(self, nest: Nest, capacity: int, cores: int):
        self.nest, self.capacity, self.cores = nest, capacity, cores
        self.row, self.col = tile_axes(nest)
        self.height, self.width = _static(self.row), _static(self.col)
        self.length: Index = 1 if self.col is None else self.col.extent
        self.unit = max([8, *(term.dtype.block for term in nest.terms if term.dtype is not None)])
        """Rows of a multiple of this are whole blocks in every type."""
        accesses = (*nest.writes, *nest.reads)
        self.transposes = any(self.tile(1, 1).crosses(x.subscripts) for x in accesses)

    def tile(self, rows: int, cols: int) -> Tile:
        return Tile(self.row, self.col, rows, 1 if self.col is None else cols)

    def fits(self, rows: int, cols: int, resident: bool) -> bool:
        return bytes_needed(self.nest, self.tile(rows, cols), resident) <= self.capacity

    def widest(self, rows: int, limit: int, resident: bool) -> int:
        return _largest(limit, self.unit, lambda cols: self.fits(rows, cols, resident))

    def tallest(self, cols: int, resident: bool) -> Tile:
        limit = min(self.height or _MOST_ROWS, _MOST_ROWS, _MOST_ELEMENTS // cols)
        rows = max(1, _largest(limit, 1, lambda rows: self.fits(rows, cols, resident)))
        # A column of eight is a whole block, and transposes go by squares of 16.
        unit = 16 if self.transposes and rows > 16 else 8
        return self.tile(rows if rows == self.height or rows < unit else rows - rows % unit, cols)

    def even(self, limit: int) -> int:
        """A width up to `limit` that leaves the last tile of a row about as full as the others."""
        limit = max(limit, self.unit)
        if self.width is None:
            return limit
        return round_up(-(-self.width // -(-self.width // limit)), self.unit)

    def spread(self, tile: Tile) -> Tile:
        """A smaller tile, if that gives work to cores that would have none."""
        while tile.rows * tile.cols >= 2 * _FEWEST_ELEMENTS:
            count = prod(steps(tile, self.nest.parallel))
            if not isinstance(count, int) or 2 * count > self.cores:
                break
            if self.row in self.nest.parallel and tile.rows > 1:
                half = -(-tile.rows // 2)
                tile = replace(tile, rows=half if half < 8 else round_up(half, 8))
            elif self.col in self.nest.parallel and tile.cols >= 2 * _SHORT:
                tile = replace(tile, cols=round_up(tile.cols // 2, self.unit))
            else:
                break
        return tile

    def candidates(self) -> Iterator[Variant]:
        folded = {*self.nest.folded}
        if folded and folded <= {self.row, self.col}:
            yield from self.resident()
        if self.transposes:
            limits = [_SHORT]
        elif self.row is None or folded == {self.col}:
            limits = [_MOST_ELEMENTS]
        elif self.width is None:
            limits = [_SHORT, _MEDIUM]
        else:
            limits = [_MEDIUM if self.row in folded else _MOST_ELEMENTS]
        for limit in limits:
            suits = limit == limits[-1] or at_most(self.length, limit)
            tile = self.tallest(self.even(self.widest(1, limit, False)), False)
            if folded & {self.row, self.col}:
                own = tile if self.row in folded else replace(tile, rows=1)
                yield Variant(own, shared=True, applies=all_of(suits, self.starves(own)))
            yield Variant(self.spread(tile), applies=suits)

    def starves(self, tile: Tile) -> Condition:
        """Whether most cores would idle, for longer than it takes them to exchange results."""
        across, along = (prod(steps(tile, axes)) for axes in (self.nest.parallel, self.nest.folded))
        return all_of(at_most(4 * across, self.cores), at_most(8 * across, along))

    def resident(self) -> Iterator[Variant]:
        folds_rows = self.row in self.nest.folded
        rows = self.height if folds_rows else 1
        if rows is None or rows > _MOST_ROWS:
            return
        widest = self.widest(rows, _MOST_ELEMENTS, True)
        if self.col not in self.nest.folded:
            if widest >= min(self.width or _SHORT, _SHORT):
                tile = self.tile(rows, self.even(min(widest, _MEDIUM)))
                yield Variant(self.spread(tile), resident=True)
            return
        if self.width is not None:
            widths = [round_up(self.width, self.unit)]
        else:
            widths = [*(width for width in (_SHORT, _MEDIUM) if width < widest), widest]
        for cols in (width for width in widths if 0 < width <= widest):
            tile = self.tile(rows, cols) if folds_rows else self.spread(self.tallest(cols, True))
            applies = all_of(less(0, self.length), at_most(self.length, cols))
            yield Variant(tile, resident=True, applies=applies)
