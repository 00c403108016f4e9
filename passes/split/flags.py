"""Derives the flags between the cube and the vector cores from their dependences through GM.

Each block is planned alone, innermost first, and stands in its parent as one step. A flag is set
and waited for in one block, so it balances on every path. One that reaches into later iterations
is also set before the loop and waited for after it, so it balances for any trip count.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.crossing import crossing_of
from tileopt.dialects.diagnostics import CapacityError, CompileError
from tileopt.dialects.effects import Mode, root_of
from tileopt.dialects.kernel import walk
from tileopt.dialects.tile import CrossSetOp, CrossWaitOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import highest, lowest
from tileopt.passes.algorithms.handovers import Handover, plan
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.split.distances import Box, as_on_cube, box_of, may_meet, nearest_iteration
from tileopt.passes.split.projection import differs_between_sub_cores
from tileopt.passes.split.sides import assign, is_control, sides_of, touches
from tileopt.pto_isa.crossing import FREE_IDS, MAX_PENDING
from tileopt.pto_isa.machine import Memory, Unit


@dataclass(frozen=True)
class _Touch:
    on_cube: bool
    writes: bool
    tensor: SSAValue
    box: Box


@dataclass
class _Step:
    touches: list[_Touch] = field(default_factory=list[_Touch])
    counters: set[tuple[int, bool]] = field(default_factory=set[tuple[int, bool]])
    """The counters used within it, by their level of nesting and whether the cube sets them."""

    def absorb(self, other: _Step) -> None:
        self.touches += other.touches
        self.counters |= other.counters


def derive_flags(kernel: func.FuncOp, tensors: Collection[SSAValue]) -> None:
    """Order the two sides' accesses to `tensors` as the program does."""
    symbols = Symbols(linear=True)
    taken = [symbols.of(flag.id) for op in walk(kernel) if (flag := crossing_of(op))]
    free = [n for n in range(FREE_IDS) if not any(lowest(x) <= n <= highest(x) for x in taken)]
    _Planner(set(tensors), free, symbols).block(kernel.body.block)


@dataclass
class _Planner:
    tensors: set[SSAValue]
    free: list[int]
    symbols: Symbols
    ids: dict[tuple[int, bool], int] = field(default_factory=dict[tuple[int, bool], int])
    fences: dict[Operation, list[Operation]] = field(
        default_factory=dict[Operation, list[Operation]]
    )
    """For a loop, the first and the last of the flags that stand around it."""

    def step(self, op: Operation) -> _Step:
        step = _Step()
        if is_control(op):
            for block in (block for region in op.regions for block in region.blocks):
                step.absorb(self.block(block))
            return step
        for access in touches(op):
            tensor = root_of(access.buffer)
            if buffer_of(tensor).memory is Memory.GM and tensor in self.tensors:
                box, writes = box_of(op, access.buffer, self.symbols), Mode.WRITE in access.mode
                for on_cube in (side is Unit.CUBE for side in sides_of(op)):
                    own = as_on_cube(box) if on_cube else box
                    step.touches.append(_Touch(on_cube, writes, tensor, own))
        return step

    def block(self, block: Block) -> _Step:
        found = {op: step for op in list(block.ops) if (step := self.step(op)).touches}
        ops, steps, whole = list(found), list(found.values()), _Step()
        for step in steps:
            whole.absorb(step)
        loop = parent if isinstance(parent := block.parent_op(), scf.ForOp) else None
        needs = [*self.dependences(steps, loop), *_drains(steps, loop is not None)]
        flags = plan(needs, len(steps), loop is not None, MAX_PENDING)
        if (
            flags
            and parent is not None
            and is_control(parent)
            and differs_between_sub_cores(parent)
        ):
            raise CompileError(
                ops[flags[0].start - 1],
                "this hands data between the cube and the vector cores, which needs both vector "
                "cores to come here, but that depends on tile.sub_core_id",
                [(parent, "in this")],
            )
        level = 1 + max((level for level, _ in whole.counters), default=-1)
        for flag in flags:
            whole.counters.add(counter := (level, flag.from_cube))
            self.insert(flag, self.id_of(counter, ops[flag.start - 1]), ops, loop)
        return whole

    def dependences(self, steps: Sequence[_Step], loop: scf.ForOp | None) -> Iterator[Handover]:
        uses: dict[tuple[SSAValue, bool], list[tuple[int, _Touch]]] = {}
        for index, step in enumerate(steps):
            for touch in step.touches:
                uses.setdefault((touch.tensor, touch.on_cube), []).append((index, touch))
        for (tensor, on_cube), own in uses.items():
            for later, b in own:
                for earlier, a in reversed(uses.get((tensor, not on_cube), ())):
                    if not a.writes and not b.writes:
                        continue
                    if earlier < later and may_meet(a.box, b.box, self.symbols):
                        yield Handover(a.on_cube, earlier + 1, later)
                        break
                    if loop and (distance := nearest_iteration(a.box, b.box, loop, self.symbols)):
                        yield Handover(a.on_cube, earlier + 1, later + distance * len(steps))

    def id_of(self, counter: tuple[int, bool], where: Operation) -> int:
        if counter not in self.ids:
            if not self.free:
                raise CapacityError(
                    where,
                    "no cross-core flag is left to order this: there are "
                    f"{FREE_IDS}, and each level of nesting that hands data over takes up to 2",
                )
            self.ids[counter] = self.free.pop(0)
        return self.ids[counter]

    def insert(
        self, flag: Handover, id: int, ops: Sequence[Operation], loop: Operation | None
    ) -> None:
        setter, waiter = (Unit.CUBE, Unit.VECTOR)[:: 1 if flag.from_cube else -1]
        distance, position = divmod(flag.end, len(ops))
        before, after = ops[flag.start - 1], ops[position]
        _put(CrossSetOp.of(id=id), setter, self.fences.get(before, [before])[-1], after=True)
        _put(CrossWaitOp.of(id=id), waiter, self.fences.get(after, [after])[0], after=False)
        for _ in range(distance):
            assert loop is not None
            first, last = self.fences.get(loop, [loop, loop])
            self.fences[loop] = [
                _put(CrossSetOp.of(id=id), setter, first, after=False),
                _put(CrossWaitOp.of(id=id), waiter, last, after=True),
            ]


def _put(flag: Operation, side: Unit, anchor: Operation, after: bool) -> Operation:
    assert anchor.parent is not None
    assign(flag, side)
    flag.location = anchor.location
    (anchor.parent.insert_op_after if after else anchor.parent.insert_op_before)(flag, anchor)
    return flag


def _drains(steps: Sequence[_Step], repeats: bool) -> Iterator[Handover]:
    """Steps share counters, so one may set a counter only once the one before has emptied it."""
    users: dict[tuple[int, bool], list[int]] = {}
    for index, step in enumerate(steps):
        for counter in step.counters:
            users.setdefault(counter, []).append(index)
    for (_, from_cube), own in users.items():
        following = [*own[1:], *[own[0] + len(steps)] * repeats]
        yield from (Handover(not from_cube, a + 1, b) for a, b in zip(own, following, strict=False))
