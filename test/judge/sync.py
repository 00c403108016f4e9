"""Deletes the sync of a lowered kernel, piece by piece."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from xdsl.dialects import func, scf

from judge.trial import Mutant, Runner, without
from tileopt.dialects.ascendc.pipe import QueueCallOp, TQueOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.effects import Barrier, Orders, Set
from tileopt.dialects.kernel import walk
from tileopt.dialects.pto.sync import BarrierOp, FlagOp

REMOVABLE = ("barrier", "flag")
"""The kinds that a compiler could leave out, and so those that count towards the share."""


def _ordering(op):
    """What an op does, if it is nothing but a set, a wait or a barrier."""
    is_call = isinstance(op, CallOp) and not op.form.tensors
    if isinstance(op, Orders) and (is_call or isinstance(op, FlagOp | BarrierOp)):
        return next(iter(op.orderings()), None)
    return None


def _flag_groups(kernel):
    """Sets and waits that stand or fall together: a wait, with each set that it may take down."""
    groups = {}

    def visit(block, up):
        for op in block.ops:
            if isinstance(op, scf.ForOp):
                up |= visit(op.body.block, up | visit(op.body.block, up))
            elif isinstance(op, scf.IfOp):
                then, other = (visit(r.block, up) if r.blocks else up for r in op.regions)
                up = then | other
            elif op.regions:
                visit(op.regions[0].block, frozenset())
            elif (it := _ordering(op)) is not None and not isinstance(it, Barrier):
                flag = it.event, it.key
                sets = {pair for pair in up if pair[0] == flag}
                groups.setdefault(op, {op})
                up -= sets
                if isinstance(it, Set):
                    up |= {(flag, op)}
                else:
                    joined = groups[op].union(*(groups[setter] for _, setter in sets))
                    groups.update(dict.fromkeys(joined, joined))
        return up

    visit(kernel.body.block, frozenset())
    return list(dict.fromkeys(tuple(x for x in groups if x in group) for group in groups.values()))


def _deletion(kind, ops):
    it = _ordering(ops[0])
    detail = str(it.pipe or "ALL") if isinstance(it, Barrier) else "_".join(it.event)
    return Mutant(kind, tuple(ops), partial(without, ops), detail=detail)


def _closes(op):
    """The vendor asks a kernel with no `TPipe` to end so, whatever comes before."""
    return _ordering(op) == Barrier(None) and (
        op.next_op is None or isinstance(op.next_op, func.ReturnOp)
    )


def mutants(kernel, lone=True):
    """Each barrier, each whole flag, each direction of each queue, and each `lone` set or wait."""
    ops = list(walk(kernel))
    for op in ops:
        if isinstance(it := _ordering(op), Barrier):
            if not _closes(op):
                yield _deletion("barrier", [op])
        elif it is not None and lone:
            yield _deletion("set" if isinstance(it, Set) else "wait", [op])
    for group in _flag_groups(kernel):
        yield _deletion("flag", group)
    for queue in (op for op in ops if isinstance(op, TQueOp)):
        calls = tuple(op for op in ops if isinstance(op, QueueCallOp) and op.tque is queue)
        for event in (queue.forward, queue.backward):
            muted = frozenset((op, event) for op in (queue, *calls))
            yield Mutant("queue", calls, muted=muted, detail="_".join(event))


class Verdict(NamedTuple):
    mutant: Mutant
    outcome: str
    """One of reported, unreached, redundant and missed: not reported, yet wrong in some order."""
    message: str = ""
    is_partial: bool = False
    """Reported, but only after some other input ran it with no fault."""
    is_exposed: bool | None = None
    """For a race: whether some order gives wrong values too."""


def verdict(trial, mutant, shuffle=True, expose=True):
    """`shuffle` runs a survivor in shuffled orders, and `expose` a reported race."""
    if not (runs := trial.reaching(mutant)):
        return Verdict(mutant, "unreached")
    with mutant.edit():
        runner = Runner(trial.kernel, mutant.muted)

        def shuffled(runs):
            faults = (runner.shuffled_fault(*run, trial.orders) for run in runs)
            return next(filter(None, faults), None)

        for passed, run in enumerate(runs):
            if message := runner.fault(*run):
                is_race = expose and message.startswith("race:")
                exposed = bool(shuffled(runs[passed:])) if is_race else None
                return Verdict(mutant, "reported", message, passed > 0, exposed)
        if shuffle and (message := shuffled(runs)):
            return Verdict(mutant, "missed", message)
    return Verdict(mutant, "redundant")


def verdicts(trial, lone=True, expose=True):
    """With neither `lone` nor `expose`, this is just enough for `redundancy`, and quick."""
    return [verdict(trial, mutant, expose=expose) for mutant in mutants(trial.kernel, lone)]


class Redundancy(NamedTuple):
    """Counts of sets, waits and barriers, as they stand in the kernel's text."""

    reached: int
    redundant: int
    """Those of a barrier or a whole flag that can go while all else stays."""
    together: int
    """Those of them that can all go at once. Two may each be redundant only for the other."""
    unreached: int


def redundancy(trial, found=None):
    counts, gone = defaultdict(int), []
    for mutant, outcome, *_ in verdicts(trial, False, False) if found is None else found:
        if mutant.kind in REMOVABLE:
            counts[outcome] += len(mutant.ops)
            if outcome == "redundant":
                more = _deletion(mutant.kind, [*gone, *mutant.ops])
                if not gone or verdict(trial, more, False, False).outcome == "redundant":
                    gone += mutant.ops
    unreached = counts.pop("unreached", 0)
    return Redundancy(sum(counts.values()), counts["redundant"], len(gone), unreached)
