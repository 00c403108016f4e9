"""`--assign-queues`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc.pipe import (
    AllocTensorOp,
    DeQueOp,
    EnQueOp,
    FreeTensorOp,
    TBufOp,
    TPipeOp,
    TQueOp,
)
from tileopt.dialects.effects import Mode, Orders, Set, accesses, is_view, root_of, roots_of
from tileopt.dialects.kernel import address_of, ancestors, chip_of, is_enabled, target_of, walk
from tileopt.dialects.tile import NextSlotOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.spreading import choose_sides
from tileopt.passes.analysis.liveness import lifetimes, plan_memory
from tileopt.passes.analysis.traffic import SPREAD, traffic_of
from tileopt.passes.builder import redirect
from tileopt.passes.kernel_pass import KernelPass, tidy
from tileopt.pto_isa.machine import Memory, Pipe

MAX_SLOTS = 4
"""For each position. Each slot of a queue holds a flag id, and sync needs some too."""


@dataclass
class _Statement:
    """An op of a buffer's block, and how the ops within it use the buffer."""

    op: Operation
    pipes: set[tuple[Pipe | None, Mode]]
    users: list[Operation]


@dataclass(frozen=True)
class _Candidate:
    tile: SSAValue
    """An allocation, or a slot of one."""
    position: str
    producers: Sequence[_Statement]
    consumers: Sequence[_Statement]

    @property
    def slots(self) -> int:
        return 2 if isinstance(self.tile.owner, NextSlotOp) else 1

    @property
    def alloc(self) -> Operation:
        op = self.tile.owner
        op = op.slots.owner if isinstance(op, NextSlotOp) else op
        assert isinstance(op, Operation)
        return op

    @property
    def bytes(self) -> int:
        return self.slots * buffer_of(self.tile).bytes


@dataclass(frozen=True)
class AssignQueues(KernelPass):
    """Turn each UB buffer that a GM copy fills or drains into a `TQue`, while all still fits."""

    name = "assign-queues"

    def run(self, kernel: func.FuncOp) -> None:
        ops = walk(kernel)
        if target_of(kernel) != "ascendc" or any(map(_is_by_hand, ops)):
            return
        chosen: list[_Candidate] = []
        for candidate in filter(None, (_candidate(*item) for item in _statements(ops).items())):
            alike = (other for other in chosen if other.position == candidate.position)
            if sum(other.slots for other in alike) + candidate.slots <= MAX_SLOTS:
                chosen.append(candidate)
        # A queue owns its memory for the whole kernel, so the largest goes first on overflow.
        while chosen and not _fits(kernel, chosen):
            chosen.remove(max(reversed(chosen), key=lambda candidate: candidate.bytes))
        if not chosen:
            return
        gaps = _gaps(kernel, chosen) if is_enabled(kernel, SPREAD) else [0] * len(chosen)
        pipe = pipe_of(kernel)
        for candidate, gap in zip(reversed(chosen), reversed(gaps), strict=True):
            _enqueue(candidate, pipe)
            if gap:
                kernel.body.block.insert_op_after(
                    filler := TBufOp(pipe.result, Memory.UB, gap), pipe
                )
                filler.location, filler.result.name_hint = candidate.alloc.location, "bank_gap"
        tidy(kernel)


def _is_by_hand(op: Operation) -> bool:
    """Whether the author has placed or ordered something, which queues would upset."""
    if isinstance(op, memref.AllocOp):
        return address_of(op) is not None
    return has_own_flags(op) or isinstance(op, TPipeOp)


def has_own_flags(op: Operation) -> bool:
    return isinstance(op, Orders) and any(isinstance(o, Set) for o in op.orderings())


def _statements(ops: Sequence[Operation]) -> dict[SSAValue, list[_Statement]]:
    found: dict[SSAValue, list[_Statement]] = {}
    for op in (op for op in ops if not is_view(op) and type(op) is not NextSlotOp):
        touched = list(accesses(op))
        for root in roots_of(op):
            alloc = root.owner
            if not isinstance(alloc, memref.AllocOp | NextSlotOp):
                continue
            outer = next(a for a in ancestors(op) if a.parent is alloc.parent)
            statements = found.setdefault(root, [])
            if not statements or statements[-1].op is not outer:
                statements.append(_Statement(outer, set(), []))
            statements[-1].users.append(op)
            statements[-1].pipes |= {(a.pipe, a.mode) for a in touched if root_of(a.buffer) is root}
    return found


def _candidate(tile: SSAValue, statements: Sequence[_Statement]) -> _Candidate | None:
    """A buffer suits a queue if copies fill it and then only V uses it, or the other way round."""
    if buffer_of(tile).memory is not Memory.UB:
        return None
    on_v = {(Pipe.V, mode) for mode in (Mode.READ, Mode.WRITE, Mode.UPDATE)}
    load, store = (Pipe.MTE2, Mode.WRITE), (Pipe.MTE3, Mode.READ)
    loads = [i for i, s in enumerate(statements) if load in s.pipes]
    stores = [i for i, s in enumerate(statements) if store in s.pipes]
    if loads:
        position, cut, first, second = "VECIN", loads[-1] + 1, {load, (Pipe.V, Mode.WRITE)}, on_v
    elif stores:
        position, cut, first, second = "VECOUT", stores[0], on_v, {store}
    else:
        return None
    producers, consumers = statements[:cut], statements[cut:]
    phases = ((producers, first), (consumers, second))
    if not all(phase and all(s.pipes <= allowed for s in phase) for phase, allowed in phases):
        return None
    return _Candidate(tile, position, producers, consumers)


def _gaps(kernel: func.FuncOp, chosen: Sequence[_Candidate]) -> list[int]:
    """The bytes to skip before each queue, so that those read together use other banks."""
    row, none = chip_of(kernel).family.bank_row, [0] * len(chosen)
    users = (op for c in chosen for s in (*c.producers, *c.consumers) for op in s.users)
    traffic = traffic_of(dict.fromkeys(users), row)
    owners = [candidate.alloc.results[0] for candidate in chosen]
    sides = choose_sides(traffic.rivals, {owners[0]: False})
    gaps: list[int] = []
    address = 0
    for candidate, owner in zip(chosen, owners, strict=True):
        if owner not in traffic.streamed:
            gaps.append(0)
        elif owner in sides:
            gaps.append((sides[owner] * row // 2 - address) % row)
        else:
            gaps.append(-address % (row // 2))
        address += gaps[-1] + candidate.bytes
    return gaps if any(gaps) and _fits(kernel, chosen, sum(gaps)) else none


def _fits(kernel: func.FuncOp, chosen: Sequence[_Candidate], skipped: int = 0) -> bool:
    chip = chip_of(kernel)
    others = lifetimes(kernel, {candidate.alloc for candidate in chosen})
    _, top = plan_memory(others, chip, Memory.UB, skipped + sum(c.bytes for c in chosen))
    return top <= chip.memories[Memory.UB].usable


def pipe_of(kernel: func.FuncOp) -> TPipeOp:
    """The kernel's `TPipe`, which is added at the top if it has none."""
    entry = kernel.body.block
    if (pipe := next((op for op in entry.ops if isinstance(op, TPipeOp)), None)) is None:
        assert entry.first_op is not None
        entry.insert_op_before(pipe := TPipeOp(), entry.first_op)
        pipe.location, pipe.result.name_hint = kernel.location, "pipe"
    return pipe


def _enqueue(candidate: _Candidate, pipe: TPipeOp) -> None:
    tile, block = candidate.tile, candidate.producers[0].op.parent
    assert block is not None and pipe.parent is not None
    name = tile.name_hint or "tile"
    queue = TQueOp(pipe.result, candidate.position, candidate.slots, buffer_of(tile).bytes)
    queue.location, queue.result.name_hint = candidate.alloc.location, f"{name}_queue"
    pipe.parent.insert_op_after(queue, pipe)
    phases = (
        (candidate.producers, AllocTensorOp, EnQueOp),
        (candidate.consumers, DeQueOp, FreeTensorOp),
    )
    for statements, take_op, give_op in phases:
        take = take_op(queue.result, tile.type)
        give = give_op(queue.result, take.result)
        take.result.name_hint = name
        take.location, give.location = statements[0].op.location, statements[-1].op.location
        block.insert_op_before(take, statements[0].op)
        block.insert_op_after(give, statements[-1].op)
        for user in (user for statement in statements for user in statement.users):
            redirect(user, tile, take.result)
