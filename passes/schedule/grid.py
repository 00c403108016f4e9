"""Deals the points of a grid out among the cores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.dialects import arith, scf
from xdsl.ir import Block

from tileopt.dialects.types import INDEX
from tileopt.passes.algorithms.expr import Index, assume, equal, highest, leaf
from tileopt.passes.builder import Builder


def dealt(
    b: Builder, core: Index, cores: Index, counts: Sequence[Index]
) -> Iterator[Sequence[Index]]:
    """Yields within a loop over this core's points, which go round in row-major order."""
    if (total := prod(counts)) == 1:
        yield from ([0] * len(counts) for _ in b.when(equal(core, 0)))
        return
    block = Block(arg_types=[INDEX])
    block.args[0].name_hint = "step"
    b.insert(scf.ForOp(b.value(core), b.value(total), b.value(cores), (), block))
    rest: Index = leaf(block.args[0], 0, highest(total) - 1, 1, total)
    b.symbols.remember(block.args[0], rest)
    with b.inside(block):
        point: list[Index] = [0] * len(counts)
        first, *others = [position for position, n in enumerate(counts) if n != 1]
        for position in reversed(others):
            rest, point[position] = _divide(b, rest, counts[position])
        point[first] = assume(rest, 0, highest(counts[first]) - 1)
        yield point


def _divide(b: Builder, x: Index, by: Index) -> tuple[Index, Index]:
    if isinstance(by, int):
        return x // by, x % by
    quotient, remainder = (
        b.result(op(b.value(x), b.value(by))) for op in (arith.DivSIOp, arith.RemSIOp)
    )
    return assume(b.symbols.of(quotient), 0), assume(b.symbols.of(remainder), 0)
