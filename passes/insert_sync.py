"""`--insert-sync`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from tileopt.dialects.ascendc.pipe import AllocEventIdOp, QueueCallOp
from tileopt.dialects.crossing import crossing_of
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import Barrier, BorrowsFlags, Orders, Reserves
from tileopt.dialects.kernel import SYNCHRONIZED, chip_of, target_of, unit_of, walk
from tileopt.dialects.types import constant_of, is_value
from tileopt.passes.algorithms.flag_ids import schedule
from tileopt.passes.algorithms.ordering import plan
from tileopt.passes.analysis.footprints import Footprints
from tileopt.passes.analysis.liveness import require_traceable_buffers
from tileopt.passes.borrowed_ids import avoid_borrowed_ids
from tileopt.passes.kernel_pass import KernelPass
from tileopt.passes.sections import written_tensors
from tileopt.passes.targets import TARGETS, Target
from tileopt.pto_isa.machine import EVENTS, Event, event_name


@dataclass(frozen=True)
class InsertSync(KernelPass):
    """Add the flags and barriers that the kernel's existing ones leave missing."""

    name = "insert-sync"

    def run(self, kernel: func.FuncOp) -> None:
        if (name := target_of(kernel)) is None:
            raise CompileError(kernel, "convert tile ops to a target before inserting sync")
        if SYNCHRONIZED in kernel.attributes:
            return
        require_traceable_buffers(kernel)
        avoid_borrowed_ids(kernel)
        target = TARGETS[name]
        shared = written_tensors(kernel) if any(map(crossing_of, walk(kernel))) else ()
        steps = Footprints(shared).steps(kernel.body.block)
        plan(steps, EVENTS[unit_of(kernel)])
        last_after: dict[Operation, Operation] = {}
        for step, side, ordering in schedule(steps, _free_ids(kernel, target)):
            anchor, op = step.op, target.spell(ordering)
            assert isinstance(anchor, Operation) and anchor.parent is not None
            op.location = anchor.location
            if side == "before":
                anchor.parent.insert_op_before(op, anchor)
            else:
                anchor.parent.insert_op_after(op, last_after.get(anchor, anchor))
                last_after[anchor] = op
        kernel.attributes[SYNCHRONIZED] = UnitAttr()


def literal_id(key: object) -> int | None:
    """The hardware id that a flag's key is, if it is a constant."""
    number = constant_of(key) if is_value(key) else key
    return number if isinstance(number, int) else None


def _free_ids(kernel: func.FuncOp, target: Target) -> dict[Event, list[int]]:
    """For each event, the ids that neither the author's flags nor the target's calls may hold."""
    unit, limit = unit_of(kernel), chip_of(kernel).free_flag_ids
    held = Counter(target.held_ids.get(unit, {}))
    by_hand: dict[Event, set[int]] = {event: set() for event in EVENTS[unit]}
    for op in walk(kernel):
        if isinstance(op, Reserves):
            held.update(dict(op.reserved_flags()))
        if isinstance(op, BorrowsFlags):
            for event, number in op.borrowed_flags():
                by_hand.get(event, set()).add(number)
        for flag in op.orderings() if isinstance(op, Orders) else ():
            if isinstance(flag, Barrier) or isinstance(op, QueueCallOp):
                continue
            if flag.event not in by_hand:
                raise CompileError(op, f"a {unit} core has no event {event_name(flag.event)}")
            if (number := literal_id(flag.key)) is not None:
                by_hand[flag.event].add(number)
            elif not (is_value(flag.key) and isinstance(flag.key.owner, AllocEventIdOp)):
                raise CompileError(op, "a flag id that is computed at run time is not supported")
    if not target.allocates_ids:
        for event, taken in by_hand.items():
            taken.update(range(held.pop(event, 0)))
    return {
        event: [n for n in range(limit) if n not in taken][held[event] :]
        for event, taken in by_hand.items()
    }
