"""Overlaps the iterations of a loop in which the cube and the vector cores take turns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.effects import Mode, is_view, root_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import INDEX, buffer_of
from tileopt.passes.algorithms.expr import Index, at_most, clamp, divides, less, maximum
from tileopt.passes.algorithms.stages import Statement, lags
from tileopt.passes.analysis.symbols import Symbols, varies
from tileopt.passes.analysis.windows import window_of
from tileopt.passes.builder import erase
from tileopt.passes.checks.bounds import stays_within_bounds
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.split.routes import is_stop
from tileopt.passes.split.sides import TILE_WORK, leaves, sides_of, touches
from tileopt.pto_isa.fractals import square
from tileopt.pto_isa.machine import Memory, Unit

_MOST_LAG = 3
"""Each further iteration of lag is one more copy of the loop's body."""


@dataclass(frozen=True)
class _Schedule:
    loop: scf.ForOp
    lags: Mapping[Operation, int]
    """For each statement that is not passive."""
    versions: Mapping[SSAValue, int]
    """For each allocation that needs more than one."""


def pipeline_loops(kernel: func.FuncOp) -> None:
    for op in reversed(walk(kernel)):
        if isinstance(op, scf.ForOp) and (schedule := _schedule(op)).versions:
            _rebuild(TileBuilder(kernel), schedule)


def _schedule(loop: scf.ForOp) -> _Schedule:
    body = loop.body.block
    own: list[SSAValue] = [
        op.memref for op in body.ops if isinstance(op, memref.AllocOp) and _is_plain(op)
    ]
    if not any(map(is_stop, own)):
        return _Schedule(loop, {}, {})
    statements = {op: _statement(op, sides) for op in body.ops if (sides := _sides(op))}
    buffers = {buffer for s in statements.values() for buffer in (*s.reads, *s.writes)}
    found = [0] * len(statements)
    fitted = set(_fitted_tiles(loop))
    is_cloned = all(loop.is_ancestor(tile.owner) for tile in fitted)
    if is_cloned and not loop.iter_args and all(map(_can_lag, statements)):
        found = lags(list(statements.values()), (buffers - set(own)) | fitted, _MOST_LAG)
    if not all(stays_within_bounds(loop, at) for at in _peeled_counters(loop, max(found))):
        found = [0] * len(statements)
    spans: dict[Hashable, list[int]] = {}
    for statement, lag in zip(statements.values(), found, strict=True):
        for buffer in (*statement.reads, *statement.writes):
            spans.setdefault(buffer, []).append(lag)
    inner = {
        b for op, s in statements.items() if len(_sides(op)) > 1 for b in (*s.reads, *s.writes)
    }
    counts = {
        root: max(max(spans[root]) - min(spans[root]) + 1, 2 * is_stop(root))
        for root in own
        if root in spans and root not in inner
    }
    versions = {root: count for root, count in counts.items() if count > 1}
    return _Schedule(loop, dict(zip(statements, found, strict=True)), versions)


def _peeled_counters(loop: scf.ForOp, last: int) -> set[int]:
    """The constants that the counter becomes in the turns that are peeled off.

    A run-time bound or a branch may keep one from an access that it would take out of bounds. In
    a peeled copy that access is constant, and so does not verify even though it never runs.
    """
    start, stop, step = map(Symbols().of, (loop.lb, loop.ub, loop.step))
    trips: Sequence[int] = range(last)
    if isinstance(span := stop - start, int) and isinstance(step, int):
        every = range(-(-span // step))
        trips = [*every[:last], *every[::-1][:last]]
    return {at for trip in trips if isinstance(at := start + trip * step, int)}


def _fitted_tiles(loop: scf.ForOp) -> Iterator[SSAValue]:
    """The cube's tiles whose uses must agree on a window that the loop computes.

    Such a window gives a tile of L0 its pitch, or lets a write run on to the end of a fractal. Each
    copy of the body computes its own, so copies cannot share the tile, nor its slots.
    """
    symbols = Symbols()
    for op in leaves(loop):
        for access in touches(op):
            tile = buffer_of(access.buffer)
            if tile.memory.unit is not Unit.CUBE:
                continue
            window = window_of(access.buffer, symbols)
            spans = list(zip(window.origin, window.sizes, strict=True))[-2:]
            if tile.memory is Memory.L1:
                is_turned = isinstance(op, CopyOp) and op.transpose is not None
                spans = spans if is_turned else spans[-1:]
            is_pitch = isinstance(op, ComputeOp) and tile.memory is not Memory.L1
            for start, size in spans:
                runs_on = Mode.WRITE in access.mode and not divides(square(tile.dtype), size)
                if ((is_pitch or runs_on) and varies(size, loop)) or (
                    runs_on and varies(start, loop)
                ):
                    yield root_of(access.buffer)


def _is_plain(alloc: memref.AllocOp) -> bool:
    """Whether a tile can become a slot of a larger one."""
    users = (use.operation for use in alloc.memref.uses)
    return address_of(alloc) is None and all(
        isinstance(op, memref.SubviewOp) or not is_view(op) for op in users
    )


def _sides(op: Operation) -> frozenset[Unit]:
    return frozenset(side for leaf in leaves(op) for side in sides_of(leaf))


def _can_lag(op: Operation) -> bool:
    """Scalars have no versions, pinned tiles may alias, and the author's flags fix the order."""
    roots = [root_of(access.buffer).owner for access in touches(op)]
    return (
        len(_sides(op)) == 1
        and all(result.first_use is None for result in op.results)
        and all(isinstance(leaf, TILE_WORK) for leaf in leaves(op) if sides_of(leaf))
        and not any(isinstance(r, memref.AllocOp) and address_of(r) is not None for r in roots)
    )


def _statement(op: Operation, sides: frozenset[Unit]) -> Statement:
    sizes: dict[Mode, dict[Hashable, int]] = {Mode.READ: {}, Mode.WRITE: {}}
    inner = set(walk(op))
    for access in touches(op):
        buffer = buffer_of(root := root_of(access.buffer))
        for mode in access.mode if root.owner not in inner else ():
            sizes[mode][root] = buffer.bytes if buffer.is_static else 0
    return Statement(sides, sizes[Mode.READ], sizes[Mode.WRITE])


def _rebuild(b: TileBuilder, schedule: _Schedule) -> None:
    """Turn `t` runs each statement for iteration `t` less its lag, if there is one."""
    loop = schedule.loop
    b.at(loop)
    start, stop, step = (b.symbols.of(value) for value in (loop.lb, loop.ub, loop.step))
    trips = _trips(b, maximum(stop - start, 0), step)
    last = max(schedule.lags.values())
    slots: dict[SSAValue, SSAValue] = {}
    for root, count in schedule.versions.items():
        buffer = buffer_of(root)
        slots[root] = b.alloc(replace(buffer, shape=(count, *buffer.shape)), root.name_hint)
        assert isinstance(root.owner, Operation)
        b.created[-1].location = root.owner.location

    def run(lag: int, iteration: Index, carried: Sequence[SSAValue] = ()) -> list[SSAValue]:
        index = b.value(start + iteration * step)
        values = dict[SSAValue, SSAValue](zip(loop.body.block.args, (index, *carried), strict=True))
        *ops, end = loop.body.block.ops
        for op in ops:
            if isinstance(op, memref.AllocOp) and op.memref in slots:
                shape, count = buffer_of(op.memref).static_shape, schedule.versions[op.memref]
                slot = b.result(arith.RemSIOp(b.value(iteration), b.value(count)), "slot")
                origin, kept = [b.symbols.of(slot), *[0] * len(shape)], range(1, len(shape) + 1)
                values[op.memref] = b.slice(slots[op.memref], origin, (1, *shape), kept)
            elif schedule.lags.get(op, lag) == lag:
                b.insert(op.clone(values)).location = op.location
        return [values.get(value, value) for value in end.operands]

    for turn in range(last):
        for _ in b.when(less(turn, trips)):
            for lag in range(turn + 1):
                run(lag, turn - lag)
    block = Block(arg_types=[INDEX, *loop.iter_args.types])
    block.args[0].name_hint = "turn"
    steady = scf.ForOp(b.value(last), b.value(trips), b.value(1), loop.iter_args, block)
    b.insert(steady)
    with b.inside(block):
        for lag in range(last + 1):
            passed = run(lag, b.symbols.of(block.args[0]) - lag, block.args[1:])
            assert block.last_op is not None
            block.last_op.operands = passed
    for turn in range(1, last + 1):
        for lag in range(turn, last + 1):
            for _ in b.when(at_most(0, iteration := trips - 1 + turn - lag)):
                run(lag, clamp(iteration, 0, maximum(trips - 1, 0)))
    for old, new in zip(loop.results, steady.results, strict=True):
        old.replace_all_uses_with(new)
    erase(loop)


def _trips(b: TileBuilder, span: Index, step: Index) -> Index:
    if isinstance(step, int):
        return (span + (step - 1)) // step
    count = b.result(arith.CeilDivSIOp(b.value(span), b.value(step)), "trips")
    return maximum(b.symbols.of(count), 0)
