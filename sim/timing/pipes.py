"""The timeline of each pipe of one core."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Generator, Iterable

from tileopt.pto_isa.costs import Costs
from tileopt.pto_isa.machine import Unit
from tileopt.sim.faults import Fault
from tileopt.sim.timing.events import (
    AWAIT,
    BARRIER,
    DRAIN,
    PIPES,
    SCALAR,
    SET,
    SIGNAL,
    TRANSFER,
    WAIT,
    Event,
)
from tileopt.sim.timing.gm import GlobalMemory
from tileopt.sim.timing.recording import Recording
from tileopt.sim.timing.signals import Signals

Turns = Generator[float | Event]
"""A core yields the time at which it next needs GM, or the cross-core wait that blocks it."""


class Pipes:
    """An instruction starts once it is issued and its pipe is free, and completes a latency after
    it leaves the pipe. Flags and barriers wait for completion."""

    def __init__(
        self,
        number: int,
        unit: Unit,
        costs: Costs,
        gm: GlobalMemory,
        signals: Signals,
        record: Recording | None,
    ):
        self.number, self.unit, self._costs, self._gm = number, unit, costs, gm
        self._signals, self._record = signals, record
        self._rate = costs.cube_rate if unit is Unit.CUBE else costs.vector_rate
        self.busy = [0.0] * len(PIPES)
        self._free = [0.0] * len(PIPES)
        """When each pipe can start its next instruction."""
        self._done = [0.0] * len(PIPES)
        """When all that each pipe has started is complete."""
        self._queues = [deque([0.0], costs.queue_depth) for _ in PIPES]
        """When the latest entries left each pipe's queue."""
        self._flags: defaultdict[str, deque[float]] = defaultdict(deque)
        self._stalled: dict[int, list[Event]] = {}
        """A wait whose set comes later in the program, and what is queued behind it."""

    def drain(self) -> float:
        """Hold the scalar unit until every pipe is idle, and give that time."""
        for pipe, (wait, *_) in self._stalled.items():
            message = (
                f"deadlock: {PIPES[pipe]} waits for flag {wait.detail}, which nothing will set"
            )
            raise Fault(message, op=wait.op)
        self._free[0] = max(*self._free, *self._done)
        return self._free[0]

    def play(self, events: Iterable[Event]) -> Turns:
        # Millions of events pass through this loop, so it spells `max` out.
        free, done, busy, flags = self._free, self._done, self.busy, self._flags
        queues, stalled, record = self._queues, self._stalled, self._record
        now, issued = free[0], 0.0
        for event in events:
            kind, pipe, issue, op, cycles, latency, detail = event
            now += issue
            issued += issue
            if record is not None:
                record.issue(event, now)
            if kind == SCALAR:
                continue
            if stalled and pipe in stalled:
                stalled[pipe].append(event._replace(issue=0))
                continue
            queue = queues[pipe]
            if now < queue[0] and len(queue) == queue.maxlen:
                now = queue[0]
            start = free[pipe]
            if start < now:
                start = now
            if kind <= TRANSFER:
                if kind == TRANSFER:
                    yield start
                    try:
                        cycles, latency = self._gm.transfer(start, self._rate, *detail)
                    except Fault as fault:
                        raise Fault(fault.message, op=op) from None
                free[pipe] = start + cycles
                end, before = start + cycles + latency, done[pipe]
                done[pipe] = end = end if end > before else before
                begin = start if start > before else before
                busy[pipe] += end - begin
                if record is not None:
                    record.work(pipe, begin, end, op)
            elif kind == WAIT:
                if not (raised := flags[detail]):
                    stalled[pipe] = [event._replace(issue=0)]
                    continue
                free[pipe] = start = max(start, raised.popleft())
            elif kind == SET:
                flags[detail].append(start if start > done[pipe] else done[pipe])
                if stalled:
                    free[0] = now
                    for held in [p for p, behind in stalled.items() if behind[0].detail == detail]:
                        yield from self.play(stalled.pop(held))
                    now = free[0]
            elif kind == BARRIER:
                free[pipe] = start = start if start > done[pipe] else done[pipe]
            elif kind == DRAIN:
                start = max(now, self.drain())
            elif kind == SIGNAL:
                sent = max(start, done[pipe]) if pipe else max(start, *free, *done)
                self._signals.send(self.number, sent + self._costs.signal_latency, *detail)
            elif kind == AWAIT:
                while (arrival := self._signals.receive(self.number, *detail)) is None:
                    yield event
                start = max(start, arrival)
            if pipe:
                queue.append(start)
            else:
                now = start
        free[0] = now
        busy[0] += issued
