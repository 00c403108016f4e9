"""The range and divisors of each index value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import gcd, inf, prod

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.kernel import MAX_CORES
from tileopt.dialects.pto.comm import PeerViewOp, RankCountOp, RankQueryOp
from tileopt.dialects.tile import CollapseOp, CoreQueryOp
from tileopt.dialects.types import INDEX, buffer_of, constant_of, is_value
from tileopt.passes.algorithms.expr import (
    Expr,
    Index,
    ceil_div,
    divisor,
    highest,
    leaf,
    lowest,
    maximum,
    minimum,
)

_MAX_TERMS = 8
"""Longer sums stay opaque, which keeps the analysis linear."""


def _unknown(low: float = -inf, high: float = inf, multiple: int = 1) -> Index:
    return leaf(object(), low, high, multiple)


def _quotient(a: Index, b: Index, exact: Callable[[Index, int], Index]) -> Index:
    if lowest(a) < 0 or lowest(b) < 0:
        return _unknown()
    return exact(a, b) if isinstance(b, int) and b > 0 else _unknown(0, highest(a))


def _floor(a: Index, b: Index) -> Index:
    return _quotient(a, b, lambda x, unit: x // unit)


def _remainder(a: Index, b: Index) -> Index:
    multiple = gcd(divisor(a), divisor(b))
    if lowest(a) < 0 or lowest(b) < 0:
        return _unknown(multiple=multiple)
    if isinstance(a, int) and isinstance(b, int) and b > 0:
        return a % b
    return _unknown(0, max(0, min(highest(a), highest(b) - 1)), multiple)


def _either(a: Index, b: Index) -> Index:
    low, high = min(lowest(a), lowest(b)), max(highest(a), highest(b))
    return _unknown(low, high, gcd(divisor(a), divisor(b)))


def _shifted(a: Index, b: Index) -> Index:
    return a * 2**b if isinstance(b, int) and 0 <= b < 32 else _unknown()


def _masked(a: Index, b: Index) -> Index:
    bounds = [highest(x) for x in (a, b) if lowest(x) >= 0]
    return _unknown(0, min(bounds)) if bounds else _unknown()


_BINARY: dict[type[Operation], Callable[[Index, Index], Index]] = {
    arith.AddiOp: lambda a, b: a + b,
    arith.SubiOp: lambda a, b: a - b,
    arith.MuliOp: lambda a, b: a * b,
    arith.DivSIOp: _floor,
    arith.DivUIOp: _floor,
    arith.FloorDivSIOp: _floor,
    arith.CeilDivSIOp: lambda a, b: _quotient(a, b, ceil_div),
    arith.RemSIOp: _remainder,
    arith.RemUIOp: lambda a, b: _remainder(a, b) if min(lowest(a), lowest(b)) >= 0 else _unknown(),
    arith.MinSIOp: minimum,
    arith.MaxSIOp: maximum,
    arith.SelectOp: _either,
    arith.ShLIOp: _shifted,
    arith.AndIOp: _masked,
}


class Symbols:
    """Gives an `Index` for a value: an integer, or a leaf whose key is the value.

    With `linear`, sums and constant multiples are seen through. Without it a value of the source
    stays one leaf, so that code built from it keeps the author's names.
    """

    def __init__(self, linear: bool = False):
        self._linear = linear
        self._known: dict[SSAValue, Index] = {}

    def of(self, value: int | SSAValue) -> Index:
        if isinstance(value, int):
            return value
        stack = [value]
        while stack:
            if (top := stack[-1]) in self._known:
                stack.pop()
            elif missing := [v for v in _inputs(top) if v not in self._known]:
                stack += missing
            else:
                self._known[top] = self._derive(top, [self._known[v] for v in _inputs(top)])
        return self._known[value]

    def remember(self, value: SSAValue, index: Index) -> None:
        self._known[value] = index

    def upper_bound(self, value: SSAValue) -> int | None:
        return None if (high := highest(self.of(value))) == inf else int(high)

    def _derive(self, value: SSAValue, inputs: Sequence[Index]) -> Index:
        owner = value.owner
        if (constant := constant_of(value)) is not None:
            return int(constant)
        if value.type != INDEX:
            return leaf(value, 0, 1) if value.type == i1 else leaf(value)
        if isinstance(owner, CoreQueryOp):
            return leaf(value, int(owner.COUNTS), 1 if owner.WITHIN_BLOCK else MAX_CORES)
        if isinstance(owner, RankQueryOp):
            return leaf(value, int(isinstance(owner, RankCountOp)))
        if isinstance(owner, memref.DimOp):
            return extent(owner.source, int(constant_of(owner.index) or 0))
        if not inputs:
            return leaf(value)
        if isinstance(owner, Block):
            start, stop, step = inputs
            multiple = gcd(divisor(start), divisor(step))
            last = max(lowest(start), highest(stop) - 1)
            if isinstance(start, int) and isinstance(step, int) and last != inf:
                last -= (last - start) % step
            # In a loop that never runs, being below the end would contradict the range.
            may_run = lowest(start) < highest(stop)
            return leaf(value, lowest(start), last, multiple, stop if may_run else None)
        result = _BINARY[type(owner)](*inputs)
        if isinstance(result, int):
            return result if abs(result) < 2**63 else leaf(value)
        if self._linear and _is_simple(result):
            return result
        low, high = (
            x if abs(x) < 2**63 else s * inf
            for x, s in ((lowest(result), -1), (highest(result), 1))
        )
        return leaf(value, low, high, gcd(divisor(result), 2**20 * 3**4 * 5**3))


def _is_simple(x: Expr) -> bool:
    return len(x.terms) <= _MAX_TERMS and all(
        atom.operator == "leaf" and isinstance(atom.key, SSAValue | tuple) for atom in x.terms
    )


def _inputs(value: SSAValue) -> Sequence[SSAValue]:
    """The values that the facts about `value` follow from."""
    owner = value.owner
    if value.type != INDEX:
        return ()
    if isinstance(owner, Operation):
        return owner.operands[-2:] if type(owner) in _BINARY else ()
    if isinstance(loop := owner.parent_op(), scf.ForOp) and value is owner.args[0]:
        return loop.lb, loop.ub, loop.step
    return ()


def varies(index: Index, loop: Operation) -> bool:
    """Whether `index` depends on a value that `loop` computes."""
    return isinstance(index, Expr) and any(
        loop.is_ancestor(atom.key.owner)
        if is_value(atom.key)
        else any(varies(operand, loop) for operand in atom.operands)
        for atom in index.terms
    )


def extent(buffer: SSAValue, axis: int) -> Index:
    """The size of one axis of a buffer. A run-time one is a leaf whose key is (buffer, axis)."""
    if isinstance(peer := buffer.owner, PeerViewOp):
        buffer = peer.source
    if isinstance(view := buffer.owner, CollapseOp):
        return prod(extent(view.source, own) for own in view.groups[axis])
    static = buffer_of(buffer).shape[axis]
    return leaf((buffer, axis), 0) if static is None else static
