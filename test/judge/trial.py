"""A lowered kernel with its inputs, and what becomes of them once it is changed."""

from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np

from judge.pipes import ShuffledCore, schedules
from tileopt import SimulationError, program
from tileopt.dialects.kernel import sections_of, unit_of
from tileopt.sim.core import Core
from tileopt.sim.run import Simulator


class Mutant(NamedTuple):
    kind: str
    ops: tuple
    """Where it differs."""
    edit: Callable = nullcontext
    """Gives a context within which the IR is changed."""
    muted: frozenset = frozenset()
    """Pairs of an op and an event: flags that queue calls no longer set or wait for."""
    detail: str = ""


@contextmanager
def without(ops):
    places = []
    for op in ops:
        places.append((op, op.parent, op.next_op))
        op.detach()
    try:
        yield
    finally:
        for op, block, following in reversed(places):
            # A section has no terminator.
            block.add_op(op) if following is None else block.insert_op_before(op, following)


def _unless(muted, call):
    return lambda op, event, number: None if (op, event) in muted else call(op, event, number)


class Runner:
    """Runs a kernel as it is now, on any kind of core."""

    def __init__(self, kernel, muted=frozenset()):
        self._muted = muted
        self._simulator = Simulator(kernel, self._make_core)

    def _make_core(self, *place):
        core = self._core(*place)
        if self._muted:
            flags = core.flags
            flags.set, flags.wait = (_unless(self._muted, f) for f in (flags.set, flags.wait))
        return core

    def outputs(self, given, core=Core, trace=None):
        self._core = core
        arrays = self._simulator.run(given.arguments, given.cores, trace, given.ranks)
        return [np.asarray(array).tobytes() for array in arrays.values()]

    def fault(self, given, expected, core=Core):
        """The simulator's message, "wrong values", or None."""
        try:
            return None if self.outputs(given, core) == expected else "wrong values"
        except SimulationError as error:
            return error.message

    def shuffled_fault(self, given, expected, orders):
        """What goes wrong in the first of `orders` in which something does, or None."""
        for order in orders:
            if fault := self.fault(given, expected, lambda *at, s=order: ShuffledCore(*at, s)):
                return f"{fault} under {order}"
        return None


class Trial:
    def __init__(self, subject, target, seed=0):
        source = program.Source(subject.name, subject.source)
        self.module = program.load(source)
        program.lower(self.module, target)
        self.kernel = program.select(self.module, source, subject.kernel)
        self.orders = schedules(sections_of(self.kernel) or [unit_of(self.kernel)], seed)
        self.calls = 0
        """How many the inputs make in all, which is what a run costs."""
        self.runs = []
        """Each input, the bytes that must come of it, and the blocks in which it makes calls."""
        runner = Runner(self.kernel)
        for given in subject.inputs:
            expected = runner.outputs(given, trace=(trace := []))
            self.calls += len(trace)
            blocks = set()
            for op in {op for _, op, _ in trace}:
                while op is not self.kernel:
                    blocks.add(op.parent)
                    op = op.parent_op()
            self.runs.append((given, expected, blocks))

    def reaching(self, mutant):
        """The inputs that get to where a mutant differs, each with its right outputs."""
        return [
            (given, expected)
            for given, expected, blocks in self.runs
            if any(op.parent in blocks for op in mutant.ops)
        ]

    def shuffled_fault(self):
        """What goes wrong with the unchanged kernel in some order, or None."""
        runner = Runner(self.kernel)
        faults = (runner.shuffled_fault(given, right, self.orders) for given, right, _ in self.runs)
        return next(filter(None, faults), None)
