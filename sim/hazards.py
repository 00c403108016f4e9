"""Happens-before between the pipes of one core, so that a race is found on every run."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from xdsl.ir import Operation

from tileopt.dialects.diagnostics import name_of
from tileopt.pto_isa.machine import Pipe
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Span, Storage

Clock = dict[Pipe, int]
"""For each pipe, the tick up to which its instructions are known to be complete."""


class Race(Fault):
    pass


class _Access(NamedTuple):
    tick: int
    span: Span
    op: Operation
    self_ordered: bool


class Hazards:
    def __init__(self) -> None:
        self.tick = 0
        """Counts instructions."""
        self._known: dict[Pipe, Clock] = {pipe: dict.fromkeys(Pipe, 0) for pipe in Pipe}
        self._accesses: dict[Storage, dict[tuple[Pipe, bool], dict[Hashable, _Access]]] = {}

    def completed(self, pipe: Pipe) -> Clock:
        """What is complete once all that `pipe` has been given so far is."""
        return self._known[pipe] | {pipe: self.tick}

    def learn(self, pipe: Pipe, clock: Clock) -> None:
        known = self._known[pipe]
        for other, tick in clock.items():
            if tick > known[other]:
                known[other] = tick

    def join_all(self) -> None:
        self._known = {pipe: dict.fromkeys(Pipe, self.tick) for pipe in Pipe}
        self._accesses.clear()

    def check(self, pipe: Pipe, span: Span, writes: bool, self_ordered: bool = False) -> None:
        """Require that an access follows the earlier ones that it conflicts with."""
        known = self._known[pipe]
        for (other, wrote), accesses in self._accesses.get(span.tensor.storage, {}).items():
            if not (wrote or writes) or other is pipe is Pipe.S:
                continue
            for earlier in reversed(accesses.values()):
                if earlier.tick <= known[other]:
                    break
                in_order = earlier.tick == self.tick or (self_ordered and earlier.self_ordered)
                if not in_order and span.overlaps(earlier.span):
                    raise _race(pipe, span, writes, other, earlier, wrote)

    def access(
        self, op: Operation, pipe: Pipe, span: Span, writes: bool, self_ordered: bool
    ) -> None:
        self.check(pipe, span, writes, self_ordered)
        own = self._accesses.setdefault(span.tensor.storage, {}).setdefault((pipe, writes), {})
        key = (span.address, span.shape, span.strides, span.dtype)
        own.pop(key, None)
        own[key] = _Access(self.tick, span, op, self_ordered)


def _race(pipe: Pipe, span: Span, writes: bool, other: Pipe, earlier: _Access, wrote: bool) -> Race:
    first, last = max(span.address, earlier.span.address), min(span.end, earlier.span.end) - 1
    missing = f"a barrier on {pipe}" if pipe is other else f"a flag from {other} to {pipe}"
    return Race(
        f"race: {pipe} {'writes' if writes else 'reads'} {name_of(span.tensor.value)} while "
        f"{other} may still be {'writing' if wrote else 'reading'} it (within bytes {first} to "
        f"{last} of {span.tensor.storage.memory}); {missing} is missing",
        [
            (
                earlier.op,
                f"{other} {'writes' if wrote else 'reads'} "
                f"{name_of(earlier.span.tensor.value)} here",
            )
        ],
    )
