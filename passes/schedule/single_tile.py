"""Evaluates an elementwise graph on one tile, within a loop nest that someone else has built."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from xdsl.ir import SSAValue

from tileopt.passes.algorithms.expr import Index
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.evaluation import Evaluator
from tileopt.passes.schedule.footprint import Tile, footprint
from tileopt.passes.schedule.graph import Node
from tileopt.passes.schedule.indexing import fresh_axes, terms_of
from tileopt.passes.schedule.terms import Axis, Pool, Tensor, Term
from tileopt.passes.schedule.variants import RESERVE


def _restated(
    node: Node, bound: Collection[Node]
) -> tuple[tuple[Axis, ...], Term, dict[Node, Term]]:
    pool, axes = Pool(), fresh_axes(node.shape)
    term, *given = terms_of(pool, [(x, axes) for x in (node, *bound)], bound)
    return axes, term, dict(zip(bound, given, strict=True))


def tile_bytes(node: Node, shape: tuple[int, int], bound: Collection[Node]) -> int:
    """A bound on the UB that `evaluate_tile` and a store of its result take, with the `bound`."""
    axes, term, given = _restated(node, bound)
    return RESERVE + footprint(
        Tile(axes[-2], axes[-1], *shape), [(axes, term)], (), {*given.values()}
    )


def evaluate_tile(
    b: TileBuilder,
    node: Node,
    origin: Sequence[Index],
    shape: tuple[int, int],
    bound: Mapping[Node, SSAValue],
) -> SSAValue:
    """A UB tile of `node`, which needs no reduction. `bound` has tiles of that place and shape.

    `origin` has an entry for each axis of `node`, and `shape` covers the last two.
    """
    axes, term, given = _restated(node, bound)
    values = {given[x]: tile for x, tile in bound.items()}
    at = dict(zip(axes, origin, strict=True))
    evaluator = Evaluator(b, Tile(axes[-2], axes[-1], *shape), _argument, at, values, trims=False)
    evaluator.compute([term])
    return evaluator.spread(term, axes)


def _argument(tensor: Tensor) -> SSAValue:
    assert isinstance(tensor, SSAValue)
    return tensor
