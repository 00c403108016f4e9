"""Builds the loop nests of a graph that has no matmul."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from math import prod

from xdsl.ir import SSAValue

from tileopt.dialects.effects import root_of
from tileopt.dialects.kernel import cores_of
from tileopt.dialects.tile import CollapseOp, CopyOp
from tileopt.passes.algorithms.expr import Index, assume, equal, minimum
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.environment import Environment
from tileopt.passes.schedule.evaluation import Evaluator
from tileopt.passes.schedule.folding import COMBINE, fold_tile
from tileopt.passes.schedule.formulas import type_of
from tileopt.passes.schedule.graph import Store
from tileopt.passes.schedule.grid import dealt
from tileopt.passes.schedule.indexing import writes_of
from tileopt.passes.schedule.merging import merge_axes
from tileopt.passes.schedule.nests import Nest, plan_nests
from tileopt.passes.schedule.terms import (
    Axis,
    Collapsed,
    Fold,
    Pool,
    Scalar,
    Spill,
    Tensor,
    Write,
    identity,
)
from tileopt.passes.schedule.variants import Variant, choose_variants, invariants, steps
from tileopt.pto_isa.machine import Memory


def emit_vector(b: TileBuilder, stores: Sequence[Store], env: Environment) -> None:
    """Inserts code for all cores. Each store reads the tensors as they were before any."""
    pool, tensors = Pool(), dict[Tensor, SSAValue]()
    for nest in plan_nests(pool, writes_of(pool, stores), _home):
        for write in nest.writes:
            if isinstance(spill := write.tensor, Spill):
                tensors[spill] = env.workspace(spill.shape, spill.dtype)
        if nest.waits:
            env.barrier()
        nest = merge_axes(pool, nest)
        for tensor in (x.tensor for x in (*nest.reads, *nest.writes)):
            if isinstance(tensor, Collapsed) and tensor not in tensors:
                source = _value(tensors, tensor.source)
                tensors[tensor] = b.result(CollapseOp(source, tensor.counts), source.name_hint)
        variants = choose_variants(nest, b.chip.memories[Memory.UB].usable, cores_of(b.kernel))
        for variant in _dispatch(b, variants):
            _NestBuilder(b, env, nest, variant, tensors).build()


def _home(tensor: Tensor) -> Hashable:
    return root_of(tensor) if isinstance(tensor, SSAValue) else tensor


def _value(tensors: dict[Tensor, SSAValue], tensor: Tensor) -> SSAValue:
    return tensor if isinstance(tensor, SSAValue) else tensors[tensor]


def _dispatch(b: TileBuilder, variants: Sequence[Variant]) -> Iterator[Variant]:
    first, *rest = variants
    for holds in b.branch(first.applies):
        yield from [first] if holds else _dispatch(b, rest)


class _NestBuilder:
    def __init__(
        self,
        b: TileBuilder,
        env: Environment,
        nest: Nest,
        variant: Variant,
        tensors: dict[Tensor, SSAValue],
    ):
        self.b, self.env, self.nest, self.variant, self.tensors = b, env, nest, variant, tensors
        self.core, self.cores = env.vector_cores()

    def build(self) -> None:
        nest, variant = self.nest, self.variant
        outer = Evaluator(self.b, variant.tile, partial(_value, self.tensors), {}, {})
        outer.compute(term for term in nest.terms if isinstance(term, Scalar))
        for origin in self._positions(nest.parallel, divided=not variant.shared):
            here = outer.moved(origin)
            if variant.resident or not nest.folded:
                self._write(here.moved(dict.fromkeys(nest.folded, 0)), nest.writes)
            else:
                self._stream(here)

    def _write(self, here: Evaluator, writes: Sequence[Write]) -> None:
        """Every load comes before the first store, which may overwrite what it reads."""
        here.compute(write.value for write in writes)
        for write in writes:
            here.store(write)

    def _stream(self, here: Evaluator) -> None:
        """One pass along the folded axes for each round of reductions, and one for the writes."""
        b, nest, shared = self.b, self.nest, self.variant.shared
        for folds in nest.rounds:
            here.compute(invariants(nest, [fold.operands[0] for fold in folds]))
            totals = {fold: self._start(here, fold) for fold in folds}
            for origin in self._positions(nest.folded, divided=shared):
                step = here.moved(origin)
                step.compute(folds)
                for fold, total in totals.items():
                    so_far, new = (step.part(x, fold.axes) for x in (total, step.values[fold]))
                    b.compute(COMBINE[fold.kind], so_far, new, out=so_far)
            if shared:
                self._exchange(totals)
            here.values.update(totals.items())
        if wide := nest.wide_writes:
            here.compute(invariants(nest, [write.value for write in wide]))
            for origin in self._positions(nest.folded, divided=shared):
                self._write(here.moved(origin), wide)
        # The next position reuses the workspaces, and other cores may read what the first writes.
        overwrites = {x.tensor for x in nest.narrow_writes} & {x.tensor for x in nest.reads}
        again = prod(steps(self.variant.tile, nest.parallel)) != 1
        if shared and (again or (overwrites and wide)):
            self.env.barrier()
        for _ in b.when(bool(nest.narrow_writes) and (not shared or equal(self.core, 0))):
            self._write(here.moved({}), nest.narrow_writes)

    def _start(self, here: Evaluator, fold: Fold) -> SSAValue:
        total = here.fresh(fold.dtype, fold.axes, "total")
        return self.b.compute("fill", identity(fold.kind, type_of(fold)), out=total)

    def _exchange(self, totals: dict[Fold, SSAValue]) -> None:
        """Gives each core the reduction of all cores' totals, which are single rows."""
        b, tile, zero = self.b, self.variant.tile, self.b.value(0)
        boards: dict[Fold, SSAValue] = {}
        for fold, total in totals.items():
            shape = self.cores, tile.shape(fold.axes)[1]
            boards[fold] = self.env.workspace(shape, type_of(fold))
            b.insert(CopyOp(total, boards[fold], (), [b.value(self.core), zero]))
        self.env.barrier()
        for fold, total in totals.items():
            dtype, width = type_of(fold), tile.shape(fold.axes)[1]
            room = tile.rows * tile.cols // max(width, dtype.block)
            height = max(1, min(room, cores_of(b.kernel)))
            b.compute("fill", identity(fold.kind, dtype), out=total)
            for first in b.loop(self.cores, height, "from"):
                parts = b.temp(dtype, (height, width), "parts")
                valid = assume(minimum(self.cores - first, height), 1, height)
                b.insert(CopyOp(boards[fold], b.narrow(parts, 0, 0, valid), [b.value(first), zero]))
                part = fold_tile(b, fold.kind, parts, 0, valid)
                b.compute(COMBINE[fold.kind], total, part, out=total)

    def _positions(self, axes: Sequence[Axis], divided: bool) -> Iterator[dict[Axis, Index]]:
        """The origin of each tile. If `divided`, the cores take them in turn."""
        b, tile = self.b, self.variant.tile
        counts = steps(tile, axes)
        for point in dealt(b, self.core, self.cores, counts) if divided else b.loops(counts):
            yield {axis: at * tile.size(axis) for axis, at in zip(axes, point, strict=True)}
