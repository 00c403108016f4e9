"""Keeps what one core did and when: its instructions, and the lifetimes of its buffers."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc.pipe import AllocTensorOp, GetWithOffsetOp, TakeOp
from tileopt.dialects.call import CallOp
from tileopt.dialects.effects import is_view
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.types import buffer_of, is_buffer
from tileopt.pto_isa.machine import Memory, Pipe
from tileopt.sim.timing.events import PIPES, SCALAR, Event, Place
from tileopt.sim.timing.issue import Issuer


class Interval(NamedTuple):
    """A time in which a pipe works on an op. Those of one pipe do not overlap."""

    core: str
    pipe: Pipe
    start_us: float
    end_us: float
    op: Operation


@dataclass(eq=False)
class Lifetime:
    """From the start of the first instruction that uses a buffer, to the end of the last.

    Each time that the op which makes the buffer runs, another lifetime begins.
    """

    buffer: SSAValue
    address: int
    users: dict[Operation, None]
    start_us: float = inf
    end_us: float = 0


class _Note(NamedTuple):
    """The detail of an event that takes no time, and tells where some buffers are."""

    buffers: tuple[tuple[SSAValue, int], ...]
    are_new: bool
    is_queued: bool
    """Whether the op uses them later, on a pipe other than the scalar one."""


def _is_view(op: object) -> bool:
    """The pieces of a `TBuf` are buffers in their own right."""
    return is_view(op) and not isinstance(op, GetWithOffsetOp)


def _root(value: SSAValue) -> SSAValue:
    while isinstance(op := value.owner, Operation) and _is_view(op):
        value = op.operands[0]
    return value


def note_of(op: Operation) -> Issuer | None:
    """The event that says which buffers on the chip an op makes or uses."""
    pipe = Pipe.S
    if isinstance(op, CallOp | InstructionOp):
        pipe = (op.form.pipe if isinstance(op, CallOp) else op.pipe) or Pipe.S
    are_new = not isinstance(op, CallOp | InstructionOp | memref.LoadOp | memref.StoreOp)
    is_dequeued = isinstance(op, TakeOp) and not isinstance(op, AllocTensorOp)
    if op.regions or _is_view(op) or is_dequeued:
        return None
    values = filter(is_buffer, op.results if are_new else op.operands)
    roots = list({_root(v): None for v in values if buffer_of(v).memory is not Memory.GM})

    def events(*places: Place) -> tuple[Event, ...]:
        buffers = tuple(zip(roots, (place.address for place in places), strict=True))
        return (Event(SCALAR, 0, 0, op, detail=_Note(buffers, are_new, pipe is not Pipe.S)),)

    return Issuer(roots, events) if roots else None


def _key(buffer: SSAValue, address: int) -> tuple[SSAValue, int]:
    """A queue's slot has one name when it is allocated, and another when it is dequeued."""
    return buffer.owner.operands[0] if isinstance(buffer.owner, TakeOp) else buffer, address


class Recording:
    """Of one core. It keeps the first `room` intervals that are issued."""

    def __init__(self, core: str, block: int, room: int, to_us: Callable[[float], float]):
        self.core, self.block, self._room, self._us = core, block, room, to_us
        self.intervals: list[Interval] = []
        self.issues: list[Interval] = []
        """The scalar unit's work. An unbroken run of ops from one location is one interval."""
        self.lifetimes: list[Lifetime] = []
        self.dropped = 0
        """How many instructions were not kept, apart from the scalar unit's."""
        self.cut_us = inf
        """Until when nothing is missing."""
        self._most_lifetimes = 2 * room
        self._current: dict[tuple[SSAValue, int], Lifetime] = {}
        self._queued: defaultdict[Operation, deque[list[Lifetime]]] = defaultdict(deque)

    def issue(self, event: Event, now: float) -> None:
        """The scalar unit has just finished with an event."""
        if self._room <= 0:
            if event.issue and self.cut_us == inf:
                self.cut_us = self._us(now - event.issue)
            return
        op, start, end = event.op, self._us(now - event.issue), self._us(now)
        if isinstance(event.detail, _Note):
            self._note(op, event.detail, end)
        if not event.issue:
            return
        last = self.issues[-1] if self.issues else None
        if last and start - last.end_us < 1e-7 and last.op.location == op.location:
            self.issues[-1] = last._replace(end_us=end)
        else:
            self.issues.append(Interval(self.core, Pipe.S, start, end, op))
            self._room -= 1

    def work(self, pipe: int, start: float, end: float, op: Operation) -> None:
        if self._room <= 0:
            self.dropped += 1
            self.cut_us = min(self.cut_us, self._us(start))
            return
        self._room -= 1
        interval = Interval(self.core, PIPES[pipe], self._us(start), self._us(end), op)
        self.intervals.append(interval)
        if queued := self._queued.get(op):
            self._use(queued.popleft(), op, interval.start_us, interval.end_us)

    def _note(self, op: Operation, note: _Note, now: float) -> None:
        lives: list[Lifetime] = []
        for buffer, address in note.buffers:
            if (key := _key(buffer, address)) not in self._current or note.are_new:
                self._current[key] = Lifetime(buffer, address, {})
            lives.append(self._current[key])
        if note.is_queued:
            self._queued[op].append(lives)
        elif not note.are_new:
            self._use(lives, op, now, now)

    def _use(self, lives: list[Lifetime], op: Operation, start: float, end: float) -> None:
        for life in lives:
            if not life.users:
                self.lifetimes.append(life)
            life.users[op] = None
            life.start_us, life.end_us = min(life.start_us, start), max(life.end_us, end)
        if len(self.lifetimes) > self._most_lifetimes:
            # One interval of the scalar unit can hold any number of them.
            self._room = 0
