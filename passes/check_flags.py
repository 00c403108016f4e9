"""`--check-flags`.

A wait holds its pipe and not the program, so its set may come later. Only the totals must agree.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from xdsl.dialects import func, scf
from xdsl.ir import Operation, Region

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.effects import Barrier, Orders, Set
from tileopt.dialects.kernel import SYNCHRONIZED, walk
from tileopt.dialects.pto.control import ComputedFlagOp, EventOp
from tileopt.dialects.types import constant_of, is_value
from tileopt.passes.analysis.symbols import Symbols
from tileopt.passes.analysis.witness import Witness
from tileopt.passes.kernel_pass import KernelPass
from tileopt.pto_isa.machine import Event, event_name

_Flag = tuple[Event, int]
_Uses = dict[Operation, tuple[_Flag, int]]
"""For each op on a flag, the flag, and 1 for a set or -1 for a wait."""
_Balances = dict[_Flag, tuple[float, float]]
"""The least and the most that the sets of each flag, less its waits, can come to."""

_MAX_NOTES = 8


@dataclass(frozen=True)
class CheckFlags(KernelPass):
    """Refuse a hand-written wait that nothing sets, or a set that nothing waits for."""

    name = "check-flags"
    ONLY_CHECKS = True

    def run(self, kernel: func.FuncOp) -> None:
        if SYNCHRONIZED in kernel.attributes or not (uses := _uses(kernel)):
            return
        present = set(uses.values())
        for op in Witness().follow(kernel.body.block):
            flag, sign = uses.get(op, (None, 0))
            if sign and (flag, -sign) not in present:
                verbs = ("set", "waits for") if sign > 0 else ("waited for", "sets")
                raise _error(op, "is {}, but nothing {} it".format(*verbs), uses)
        for flag, (low, high) in _balances(kernel.body, uses, Symbols()).items():
            if low > 0 or high < 0:
                sign, verbs = (1, ("set", "waited for")) if low > 0 else (-1, ("waited for", "set"))
                last = next(op for op in reversed(uses) if uses[op] == (flag, sign))
                raise _error(last, "is {} more often than it is {}".format(*verbs), uses)


def _uses(kernel: func.FuncOp) -> _Uses:
    """Leaves out an event that has an id which is not a constant, since that may be any flag."""
    uses: _Uses = {}
    unknown: set[Event] = set()
    for op in walk(kernel):
        if isinstance(op, ComputedFlagOp | EventOp | func.CallOp):
            return {}  # Until `--normalize-pto`, these do not say which flags they use.
        orderings = list(op.orderings()) if isinstance(op, Orders) else []
        for flag in orderings:
            if isinstance(flag, Barrier):
                continue
            number = constant_of(flag.key) if is_value(flag.key) else flag.key
            if isinstance(number, int) and len(orderings) == 1:
                uses[op] = (flag.event, number), 1 if isinstance(flag, Set) else -1
            else:
                unknown.add(flag.event)
    return {op: use for op, use in uses.items() if use[0][0] not in unknown}


def _balances(region: Region, uses: _Uses, symbols: Symbols) -> _Balances:
    total: _Balances = {}
    for op in (op for block in region.blocks for op in block.ops):
        for flag, (low, high) in _balances_of(op, uses, symbols):
            before = total.get(flag, (0, 0))
            total[flag] = before[0] + low, before[1] + high
    return total


def _balances_of(
    op: Operation, uses: _Uses, symbols: Symbols
) -> Iterable[tuple[_Flag, tuple[float, float]]]:
    if op in uses:
        flag, sign = uses[op]
        return [(flag, (sign, sign))]
    arms = [_balances(region, uses, symbols) for region in op.regions]
    if isinstance(op, scf.IfOp):
        if isinstance(holds := symbols.of(op.cond), int):
            return arms[not holds].items()
        ends = {f: [n for arm in arms for n in arm.get(f, (0, 0))] for f in arms[0] | arms[1]}
        return [(flag, (min(counts), max(counts))) for flag, counts in ends.items()]
    inner = [item for arm in arms for item in arm.items()]
    if inner and isinstance(op, scf.ForOp):
        start, stop, step = map(symbols.of, (op.lb, op.ub, op.step))
        if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and step > 0:
            trips = max(0, -((start - stop) // step))
            return [(f, (low * trips, high * trips)) for f, (low, high) in inner if trips]
    return [(f, (-inf if low < 0 else 0, inf if high > 0 else 0)) for f, (low, high) in inner]


def _name(flag: _Flag) -> str:
    return f"flag {event_name(flag[0])} {flag[1]}"


def _error(op: Operation, problem: str, uses: _Uses) -> CompileError:
    """Notes show the flag's other uses, or else those of its event, in case the id is wrong."""
    flag, sign = uses[op]
    opposite = [other for other, use in uses.items() if use[1] != sign and use[0][0] == flag[0]]
    shown = [other for other in opposite if uses[other][0] == flag] or opposite
    verb = "waited for" if sign > 0 else "set"
    notes = [(other, f"{_name(uses[other][0])} is {verb} here") for other in shown[:_MAX_NOTES]]
    outcome = "it would stay up into the next kernel" if sign > 0 else "the kernel would hang"
    return CompileError(op, f"{_name(flag)} {problem}, so {outcome}", notes)
