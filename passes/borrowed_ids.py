"""Moves a hand-written PTO flag off an id that an instruction uses while the flag may be up."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.ir import Operation

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import BorrowsFlags
from tileopt.dialects.kernel import chip_of, walk
from tileopt.dialects.pto.sync import FlagOp, SetFlagOp
from tileopt.pto_isa.machine import Event, event_name

_Flag = tuple[Event, int]


def avoid_borrowed_ids(kernel: func.FuncOp) -> None:
    """A flag is presumed up, unless each set has its wait later in the same block."""
    ops = list(walk(kernel))
    by_hand: dict[_Flag, list[FlagOp]] = {}
    for op in ops:
        if isinstance(op, FlagOp):
            by_hand.setdefault(op.flag, []).append(op)
    borrowers: dict[_Flag, Operation] = {}
    clashes: dict[_Flag, Operation] = {}
    up: dict[_Flag, Operation] = {}
    roaming: set[_Flag] = set()
    for op in ops if by_hand else ():
        if isinstance(op, SetFlagOp):
            up[op.flag] = op
        elif isinstance(op, FlagOp):
            if (setter := up.pop(op.flag, None)) is None or setter.parent is not op.parent:
                roaming.add(op.flag)
        elif isinstance(op, BorrowsFlags):
            for flag in op.borrowed_flags():
                borrowers.setdefault(flag, op)
                if flag in up:
                    clashes.setdefault(flag, op)
    taken = {*by_hand, *borrowers}
    ids = range(chip_of(kernel).free_flag_ids)
    for flag, borrower in borrowers.items():
        if flag not in clashes and flag not in roaming:
            continue
        event, number = flag
        if (free := next((n for n in ids if (event, n) not in taken), None)) is None:
            user = clashes.get(flag, borrower)
            raise CompileError(
                by_hand[flag][0],
                f"flag {event_name(event)} {number} may be up across {user.name}, which uses that "
                "id itself, and no other id is free",
                [(user, "used here")],
            )
        taken.add((event, free))
        for op in by_hand[flag]:
            op.event_id = type(op)(event, free).event_id
