"""Whether two accesses to a GM tensor can meet, and how many iterations apart."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.effects import root_of
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of, constant_of, is_value
from tileopt.passes.algorithms.expr import Atom, Expr, Index, highest, leaf, lowest
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.windows import fit_rank, window_of
from tileopt.passes.split.projection import differs_between_sub_cores

_FURTHEST = 4
"""Accesses that are further apart than this many iterations are ordered as if they were not."""


class Span(NamedTuple):
    start: Index
    size: float
    """At most, and perhaps infinite."""


Box = tuple[Span, ...]
"""A span on each axis of an argument. With none it is the whole argument."""


def box_of(op: Operation, tensor: SSAValue, symbols: Symbols) -> Box:
    window = window_of(tensor, symbols)
    if window.root is not root_of(tensor):
        return ()
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        window = window.part([symbols.of(index) for index in op.indices], [1] * len(op.indices))
    elif isinstance(op, CopyOp) and op.packed is None and op.src is not op.dst:
        offsets, other = (op.src_offsets, op.dst) if tensor is op.src else (op.dst_offsets, op.src)
        if offsets:
            shape = window_of(other, symbols).shape
            shape = shape if op.transpose is None else (*shape[:-2], shape[-1], shape[-2])
            sizes = fit_rank(shape, buffer_of(tensor).rank)
            # A window may hang over the tensor's edge, so its size is not the tensor's to bound.
            origin = window.part([symbols.of(x) for x in offsets], [1] * len(offsets)).origin
            extents = dict(zip(window.axes, sizes, strict=True))
            return tuple(
                Span(start, highest(extents.get(axis, 1)) * window.steps[axis])
                for axis, start in enumerate(origin)
            )
    spans = zip(window.origin, window.sizes, window.steps, strict=True)
    return tuple(Span(start, highest(size) * step) for start, size, step in spans)


def as_on_cube(box: Box) -> Box:
    """The cube has its own `tile.sub_core_id`, so it shares no value that follows that."""

    def own(atom: Atom) -> Index:
        is_shared = not (is_value(atom.key) and differs_between_sub_cores(atom.key))
        return Expr({atom: 1}) if is_shared else _unknown(atom)

    return tuple(Span(_substituted(start, own), size) for start, size in box)


def _substituted(index: Index, term: Callable[[Atom], Index]) -> Index:
    if isinstance(index, int):
        return index
    return sum((term(atom) * weight for atom, weight in index.terms.items()), index.constant)


def _unknown(atom: Atom) -> Index:
    term = Expr({atom: 1})
    return leaf(object(), lowest(term), highest(term))


def _apart(a: Span, b: Span) -> bool:
    return lowest(b.start - a.start) >= a.size or lowest(a.start - b.start) >= b.size


def may_meet(a: Box, b: Box, symbols: Symbols) -> bool:
    """Within one run of the block that holds both."""
    return not any(map(_apart, a, b)) and not _in_other_slots(a, b, lambda index: index, symbols)


def nearest_iteration(a: Box, b: Box, loop: scf.ForOp, symbols: Symbols) -> int | None:
    """The fewest iterations, from 1 up, after which `b` may meet `a`. None if it never does."""
    step = symbols.of(loop.step)
    later = _advanced(loop, leaf(object(), max(1, lowest(step)), inf))
    if any(map(_apart, a, (Span(later(span.start), span.size) for span in b))):
        return None
    for distance in range(1, _FURTHEST):
        if not _in_other_slots(a, b, _advanced(loop, distance * step), symbols):
            return distance
    return _FURTHEST


def _advanced(loop: scf.ForOp, by: Index) -> Callable[[Index], Index]:
    """Gives an index as a later iteration computes it. Other values of the loop become unknown."""

    def later(atom: Atom) -> Index:
        if atom.key is loop.body.block.args[0]:
            return Expr({atom: 1}) + by
        is_steady = is_value(atom.key) and not loop.is_ancestor(atom.key.owner)
        return Expr({atom: 1}) if is_steady else _unknown(atom)

    return lambda index: _substituted(index, later)


def _in_other_slots(a: Box, b: Box, later: Callable[[Index], Index], symbols: Symbols) -> bool:
    """Whether on some axis they take slots `x % n` and `y % n` of one ring, which then differ."""
    for x, y in zip(map(_slot, a), map(_slot, b), strict=False):
        if x is not None and y is not None and x[1:] == y[1:]:
            gap = later(symbols.of(y[0])) - symbols.of(x[0])
            if isinstance(gap, int) and gap % x[1]:
                return True
    return False


def _slot(span: Span) -> tuple[SSAValue, int, int, int] | None:
    """`x`, `n`, `pitch` and `base`, for a span within the slot at `x % n * pitch + base`."""
    if isinstance(span.start, int) or len(span.start.terms) != 1:
        return None
    ((atom, pitch),) = span.start.terms.items()
    op = atom.key.owner if is_value(atom.key) else None
    if not isinstance(op, arith.RemSIOp) or not (count := constant_of(op.rhs)):
        return None
    return (op.lhs, int(count), pitch, span.start.constant) if span.size <= pitch else None
