"""What puts, gets and collectives do: at once, or in chunks through their staging tiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.pto.comm import CollectiveOp, StagedOp, TReduceOp
from tileopt.pto_isa.comm import AtomicType, ReduceOp
from tileopt.pto_isa.machine import Pipe
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data, Tensor
from tileopt.sim.numerics import FUNCTIONS, Array, apply
from tileopt.sim.pto.comm_ranks import Group
from tileopt.sim.pto.tiles import TileValue

_FOLDS = {ReduceOp.SUM: "add", ReduceOp.MAX: "max", ReduceOp.MIN: "min"}


class _Move(NamedTuple):
    """The fold of `sources` goes to each of `targets`. All have one shape."""

    sources: Sequence[Tensor]
    targets: Sequence[Tensor]


def shape_text(tensor: Tensor) -> str:
    return "x".join(map(str, tensor.shape))


def _matrices(tensor: Tensor) -> Tensor:
    """The tensor with at least two axes."""
    if len(tensor.shape) > 1:
        return tensor
    return tensor.view(0, (1, *tensor.shape), (0, *tensor.strides))


def _bands(whole: Tensor, group: Group) -> list[Tensor]:
    """Each member's rows of the root's tensor."""
    shape, count = _matrices(group.members[0]).shape, len(group.members)
    if whole.shape[-2] < count * shape[-2]:
        raise Fault(
            f"out of bounds: {count} members have {count * shape[-2]} rows in all, and "
            f"{name_of(whole.value)} has only {whole.shape[-2]}"
        )
    band = (*whole.shape[:-2], shape[-2], whole.shape[-1])
    return [
        whole.view(r * shape[-2] * whole.strides[-2], band, whole.strides) for r in range(count)
    ]


def _collective_moves(core: Core, op: CollectiveOp, group: Group, own: Tensor) -> list[_Move]:
    members, root = group
    if core.rank != root:
        raise Fault(f"only the root may run {op.name}, and the root is rank {root}")
    if op.STACKS:
        pairs = zip(members, _bands(own, group), strict=True)
        return [_Move([m], [band]) if op.SOURCE == 0 else _Move([band], [m]) for m, band in pairs]
    if isinstance(op, TReduceOp):
        return [_Move([members[root], *members[:root], *members[root + 1 :]], [own])]
    return [_Move([own], members)]


def _checked(op: StagedOp, move: _Move) -> _Move:
    sources, targets = ([_matrices(tensor) for tensor in side] for side in move)
    for src, dst in product(sources, targets):
        if src.shape != dst.shape:
            raise Fault(
                f"{op.name} needs src and dst of one shape, found {shape_text(src)} and "
                f"{shape_text(dst)}"
            )
        if src.whole().overlaps(dst.whole()) and not src.whole().coincides(dst.whole()):
            raise Fault(f"overlap: dst overlaps src in {name_of(dst.value)}, without being it")
    return _Move(sources, targets)


def _fold(op: StagedOp, a: Array, b: Array) -> Array:
    assert isinstance(op, TReduceOp)
    return apply(FUNCTIONS[_FOLDS[op.reduce_op]], op.dtype, a, b)


def _store(core: Core, op: StagedOp, target: Tensor, data: Data) -> None:
    add = op.dtype if op.atomic is AtomicType.ATOMIC_ADD else None
    core.write(target.whole(), data, add=add)


def _at_once(core: Core, op: StagedOp, move: _Move) -> None:
    values = reduce(partial(_fold, op), (core.read(src.whole()).values for src in move.sources))
    for target in move.targets:
        _store(core, op, target, Data(values))


def _chunks(move: _Move, stage: TileValue) -> Iterator[_Move]:
    *outer, rows, cols = move.sources[0].shape
    if 0 in (*outer, rows, cols):
        return
    if cols > 1 and any(tensor.strides[-1] != 1 for side in move for tensor in side):
        raise Fault("a staging tile moves rows whose elements are adjacent, and these are apart")
    is_cut = rows > stage.rows or cols > stage.cols
    for extent, size, static in zip((rows, cols), stage.valid, stage.type.valid, strict=True):
        if size == 0 or (is_cut and static is not None and extent % size):
            raise Fault(
                f"out of range: a staging tile with {stage.rows}x{stage.cols} valid elements "
                f"cannot cut {rows}x{cols} into chunks; a static extent must divide the tensor's"
            )
    for start in product(
        *map(range, outer), range(0, rows, stage.rows), range(0, cols, stage.cols)
    ):
        shape = min(stage.rows, rows - start[-2]), min(stage.cols, cols - start[-1])
        yield _Move(
            *(
                [t.view(int(np.dot(start, t.strides)), shape, t.strides[-2:]) for t in side]
                for side in move
            )
        )


def _through(
    core: Core, op: StagedOp, chunk: _Move, held: TileValue, spare: Iterator[TileValue]
) -> None:
    """One chunk, with the flags that the call itself sets and waits for."""
    (first, *others), last = chunk.sources, Pipe.MTE2
    shape = first.shape[0], first.shape[1]

    def hand(source: Pipe, target: Pipe) -> None:
        core.flags.set(op, (source, target), 0)
        core.flags.wait(op, (source, target), 0)

    def load(tile: TileValue, source: Tensor) -> None:
        tile.write(core, core.read(source.whole()))

    def fold(tile: TileValue) -> None:
        a, b = held.read(core, shape), tile.read(core, shape)
        held.write(core, Data(_fold(op, a.values, b.values)))

    def store(target: Tensor) -> None:
        _store(core, op, target, held.read(core, shape))

    core.issue(op, Pipe.MTE2, partial(load, held, first))
    for source, tile in zip(others, spare, strict=False):
        core.issue(op, Pipe.MTE2, partial(load, tile, source))
        hand(Pipe.MTE2, last := Pipe.V)
        core.issue(op, Pipe.V, partial(fold, tile))
        hand(Pipe.V, Pipe.MTE2)
    hand(last, Pipe.MTE3)
    for target in chunk.targets:
        core.issue(op, Pipe.MTE3, partial(store, target))
    hand(Pipe.MTE3, Pipe.MTE2)


def _staged(op: StagedOp) -> Action:
    flags = list(op.borrowed_flags())

    def run(core: Core, first: Any, second: Tensor, *stages: TileValue) -> None:
        if isinstance(op, CollectiveOp):
            moves = _collective_moves(core, op, first, second)
        else:
            moves = [_Move([second], [first])]
        moves = [_checked(op, move) for move in moves]
        if not stages:
            for move in moves:
                core.issue(op, Pipe.MTE3, partial(_at_once, core, op, move))
            return
        for flag in flags:
            core.flags.require_down(*flag)
        wholes = [tile.first.span((tile.type.rows * tile.type.cols,)) for tile in stages]
        if any(a.overlaps(b) for i, a in enumerate(wholes) for b in wholes[:i]):
            raise Fault("overlap: the staging tiles of one call must lie apart")
        held, spare = cycle(stages[:1] if isinstance(op, TReduceOp) else stages), cycle(stages[1:])
        for move in moves:
            for chunk in _chunks(move, stages[0]):
                _through(core, op, chunk, next(held), spare)

    return run


ACTIONS: dict[type, Callable[[Any], Action]] = {StagedOp: _staged}
