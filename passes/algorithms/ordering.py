"""Decides which flags and barriers a structured program needs.

Each block is planned alone, innermost first, and then stands in its parent as one step with all
its accesses. A flag's set and wait always lie in one block, so they balance on every path. A flag
that crosses a loop's back edge is also set before the loop and waited for after it, so it
balances for any trip count, zero included.

A buffer with two slots conflicts with itself only two runs of its block apart. Its flag lags: it is
set right after it is waited for, so each wait takes the set of the run before, which follows all
uses of the run before that. One id serves, and it balances wherever the block lies, so it is set
before the outermost statement and waited for after it, and no inner loop drains it.

Vector clocks over the steps of a block tell what is already ordered, directly or through other
pipes. A step's summary says which pipes its inner ordering puts before and after each access.

The greedy plan of a block is then tried in two other ways, and each is kept if it waits less: with
the barriers that the back edge needs put in first, and with what only one arm of a branch needs
put within that arm. So a block is planned a bounded number of times.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tileopt.dialects.effects import Barrier, Ordering, Set, Wait
from tileopt.passes.algorithms.dependence import Earlier, History, Touch
from tileopt.pto_isa.machine import Event, Pipe


@dataclass(eq=False)
class Flag:
    event: Event
    producer: int
    """The step of its block after which it is set."""
    carried: bool
    lags: bool = False
    """Whether it is set again at once where it is waited for, which is after its producer."""


@dataclass(eq=False)
class Step:
    """One op. The last six fields are the plan, in the order in which they run around it."""

    touches: Sequence[Touch] = ()
    orderings: Sequence[Ordering] = ()
    """The ordering that the op itself gives. A `Set` releases a storage."""
    blocks: Sequence[Sequence[Step]] = ()
    """The body of a loop, or the arms of a branch."""
    is_loop: bool = False
    disjoint: Collection[Hashable] = ()
    """Buffers of which no two iterations of this loop touch the same bytes."""
    op: object = None
    rotates: Hashable = None
    """A buffer with two slots, of which this step takes the next for the rest of its block."""
    accesses: Sequence[Touch] = ()
    """Its touches and those of its blocks, on `pipes`. Planning fills in both."""
    pipes: Collection[Pipe] = ()
    opens: list[Flag | Barrier] = field(default_factory=list[Flag | Barrier])
    """Like `closes`, order for steps outside this arm. Each flag is set where it is waited for."""
    waits: list[Flag | Barrier] = field(default_factory=list[Flag | Barrier])
    primed: list[Flag] = field(default_factory=list[Flag])
    drained: list[Flag] = field(default_factory=list[Flag])
    sets: list[Flag] = field(default_factory=list[Flag])
    closes: list[Flag | Barrier] = field(default_factory=list[Flag | Barrier])


class _InArm(NamedTuple):
    """An order between two pipes, at one end of the only arm of a branch that needs it."""

    at: int
    closes: bool
    pipes: Event


def _only_arm(step: Step, pipe: Pipe) -> Sequence[Step] | None:
    """The arm of a branch that uses `pipe`, if the other has work too but none for that pipe."""
    if len(step.blocks) != 2 or not all(any(s.pipes for s in arm) for arm in step.blocks):
        return None
    arms = [arm for arm in step.blocks if any(pipe in s.pipes for s in arm)]
    return arms[0] if len(arms) == 1 else None


_PIPES = tuple(Pipe)
_SLOT = {pipe: slot for slot, pipe in enumerate(_PIPES)}
_ENTRY = -1
"""The step number of everything that came before the block."""

Clock = tuple[int, ...]
"""For each pipe, the last step whose work on it is known to be complete."""
_NOTHING: Clock = (_ENTRY - 1,) * len(_PIPES)


def _raised(clock: Clock, pipe: Pipe, step: int) -> Clock:
    """What a flag that `pipe` sets after `step` tells whoever waits for it."""
    return (*clock[: _SLOT[pipe]], step, *clock[_SLOT[pipe] + 1 :])


class _Sweep:
    """One run through a block's steps, or two for a loop."""

    def __init__(self, events: Collection[Event]):
        self.events = events
        self.known = dict.fromkeys(_PIPES, _NOTHING)
        """Replaced and never changed, since `after_step` shares it."""
        self.after_step: dict[int, dict[Pipe, Clock]] = {_ENTRY: self.known}
        self.in_arms: dict[_InArm, None] = {}
        """What might stand in for some of the waits that were planned."""
        self.barriers: list[tuple[int, int, Barrier]] = []
        """Each one planned, after the numbers of the two steps that it orders."""
        self.pending: dict[tuple[Event, Hashable], Clock] = {}
        self.releases: dict[Hashable, list[tuple[int, Pipe, Clock]]] = {}

    def learn(self, pipe: Pipe, clock: Clock) -> None:
        self.known = {**self.known, pipe: tuple(map(max, self.known[pipe], clock))}

    def wait(self, event: Event, producer: int) -> None:
        self.learn(event[1], _raised(self.after_step[producer][event[0]], event[0], producer))

    def barrier(self, pipe: Pipe | None, step: int) -> None:
        if pipe is None:
            self.known = dict.fromkeys(_PIPES, (step,) * len(_PIPES))
        else:
            self.known = {**self.known, pipe: _raised(self.known[pipe], pipe, step)}

    def at_once(self, waits: Iterable[Flag | Barrier], step: int) -> None:
        """Apply barriers, and flags that are set and waited for, all right after `step`."""
        for wait in waits:
            if isinstance(wait, Barrier):
                self.barrier(wait.pipe, step)
            else:
                self.learn(wait.event[1], _raised(self.known[wait.event[0]], wait.event[0], step))

    def enter(self, step: Step, number: int, first: int, previous: int | None) -> None:
        """Apply the planned waits. This iteration starts at `first`, the last at `previous`."""
        for wait in step.waits:
            if isinstance(wait, Barrier):
                self.barrier(wait.pipe, number - 1)
            elif wait.lags and previous is None:
                continue
            elif not wait.carried:
                self.wait(wait.event, first + wait.producer)
            else:
                self.wait(wait.event, _ENTRY if previous is None else previous + wait.producer)

    def leave(self, step: Step, number: int) -> None:
        entered = self.known
        # Even with no trip, the wait after a loop takes a set that is no earlier than its start.
        for source, target in (flag.event for flag in step.drained) if step.drained else ():
            self.learn(target, _raised(entered[source], source, number - 1))
        for ordering in step.orderings:
            match ordering:
                case Set(event, key, storage):
                    clock = self.pending[event, key] = _raised(
                        self.known[event[0]], event[0], number
                    )
                    if storage is not None:
                        self.releases.setdefault(storage, []).append((number, event[1], clock))
                case Wait(event, key):
                    self.learn(event[1], self.pending.pop((event, key), _NOTHING))
                case Barrier(pipe):
                    self.barrier(pipe, number)
        self.after_step[number] = self.known

    def is_ordered(self, earlier: Earlier, number: int, touch: Touch) -> bool:
        if self.known[touch.pipe][_SLOT[earlier.pipe]] >= number:
            return True
        if earlier.holds is not None and earlier.holds in (touch.pipe, touch.giver):
            return True
        if earlier.pipe in touch.before or not earlier.after.isdisjoint(
            (touch.pipe, *touch.before)
        ):
            return True
        return any(_covers(self.known[p], earlier, number) for p in (touch.pipe, *touch.before))

    def order(
        self, steps: Sequence[Step], at: int, first: int, touches: Iterable[Touch], history: History
    ) -> None:
        """Plan what step `at` must wait for. Conflicts come from the iteration that starts at 0."""
        lags = first > len(steps)
        needs = [
            (kind, n, touch)
            for touch in touches
            for kind, n in history.conflicts(touch)
            if not self.is_ordered(kind, n, touch)
        ]
        # The latest producer first, and barriers last: a flag often implies the rest.
        needs.sort(key=lambda need: (need[0].pipe is need[2].pipe, -need[1]))
        for earlier, producer, touch in needs:
            if self.is_ordered(earlier, producer, touch):
                continue
            event = earlier.pipe, touch.pipe
            # In an arm, a flag across the back edge would cost the overlap of iterations.
            if first == 0 or event not in self.events:
                self._note_arms(steps, at, producer, event, needs)
            if event in self.events and lags:
                steps[at].waits.append(Flag(event, at - 1, carried=True, lags=True))
                self.wait(event, len(steps) + at - 1)
            elif event in self.events:
                flag = Flag(event, producer, carried=first > 0)
                steps[producer].sets.append(flag)
                steps[at].waits.append(flag)
                self.wait(event, producer)
            else:
                pipe = touch.pipe if earlier.pipe is touch.pipe else None
                steps[at].waits.append(Barrier(pipe))
                self.barriers.append((producer, first + at, Barrier(pipe)))
                self.barrier(pipe, first + at - 1)

    def _note_arms(
        self,
        steps: Sequence[Step],
        at: int,
        producer: int,
        pipes: Event,
        needs: Iterable[tuple[Earlier, int, Touch]],
    ) -> None:
        if _only_arm(steps[at], pipes[1]):
            self.in_arms[_InArm(at, False, pipes)] = None
        elif _only_arm(steps[producer], pipes[0]):
            for n in dict.fromkeys(n for e, n, touch in needs if (e.pipe, touch.pipe) == pipes):
                if _only_arm(steps[n], pipes[0]):
                    self.in_arms[_InArm(n, True, pipes)] = None

    def released(self, touch: Touch, number: int) -> Touch:
        """`touch`, with the pipe that a later release of its storage holds back.

        That pipe waits only when it next takes the storage. Its flags until then imply nothing.
        """
        for step, pipe, clock in self.releases.get(touch.storage, ()):
            if step >= number:
                return touch._replace(holds=pipe) if _covers(clock, touch, number) else touch
        return touch


def _covers(clock: Clock, access: Touch | Earlier, number: int) -> bool:
    return any(clock[_SLOT[pipe]] >= number for pipe in (access.pipe, *access.after))


def plan(steps: Sequence[Step], events: Collection[Event]) -> None:
    """Fill in the plan of a kernel's body."""
    for step in steps:
        _plan_blocks(step, events)
        step.primed += (lagging := list(_lagging(step)))
        step.drained += lagging
    _plan(steps, events, None)


def _lagging(step: Step) -> Iterator[Flag]:
    for inner in (inner for block in step.blocks for inner in block):
        yield from (wait for wait in inner.waits if isinstance(wait, Flag) and wait.lags)
        yield from _lagging(inner)


def _plan(steps: Sequence[Step], events: Collection[Event], loop: Step | None) -> None:
    """Fill in the plan of a block that is the body of `loop`, if any, after its inner blocks'."""
    sweep = _order_block(steps, events, loop, ())
    best, pinned = _Snapshot(steps), _worth_pinning(sweep, len(steps))
    if pinned:
        again = _order_block(steps, events, loop, pinned)
        if (tried := _Snapshot(steps)).counts.total() < best.counts.total():
            best, sweep = tried, again
        else:
            pinned = []
    in_arms = list(sweep.in_arms)
    for _ in range(2):
        if not in_arms:
            break
        places = [_place_in_arm(steps[x.at], x) for x in in_arms]
        for place, x in zip(places, in_arms, strict=True):
            place.append(_spelled(x.pipes, events))
        before = {steps[x.at]: steps[x.at].accesses for x in in_arms}
        for branch in before:
            _summarize(branch, events)
        _order_block(steps, events, loop, pinned)
        tried = _Snapshot(steps)
        fewer = best.counts - tried.counts
        useful = [x for x in in_arms if fewer[_kind(_spelled(x.pipes, events))]]
        if useful == in_arms and tried.counts.total() < best.counts.total():
            best = tried
            break
        for place in places:
            place.pop()
        for branch, accesses in before.items():
            branch.accesses = accesses
        in_arms = useful
    best.restore()
    if loop is not None:
        loop.primed = [flag for step in steps for flag in step.sets if flag.carried]
        loop.drained = list(loop.primed)


class _Snapshot:
    """One plan of a block, and how many waits of each kind it has."""

    def __init__(self, steps: Sequence[Step]):
        self._plan = [(step, step.waits, step.sets) for step in steps]
        self.counts = Counter(_kind(wait) for step in steps for wait in step.waits)

    def restore(self) -> None:
        for step, waits, sets in self._plan:
            step.waits, step.sets = waits, sets


def _kind(wait: Flag | Barrier) -> Hashable:
    return wait.event if isinstance(wait, Flag) else wait


def _spelled(pipes: Event, events: Collection[Event]) -> Flag | Barrier:
    if pipes in events:
        return Flag(pipes, _ENTRY, carried=False)
    return Barrier(pipes[0] if pipes[0] is pipes[1] else None)


def _worth_pinning(sweep: _Sweep, count: int) -> list[tuple[int, Barrier]]:
    """The barriers for the back edge that may also do the work of something planned before."""
    return [
        (at, late)
        for _, number, late in sweep.barriers
        if (at := number - count) >= 0
        if late.pipe is None
        or any(start < at < end < count and it == late for start, end, it in sweep.barriers)
    ]


def _place_in_arm(branch: Step, order: _InArm) -> list[Flag | Barrier]:
    pipe = order.pipes[0 if order.closes else 1]
    users = [step for step in _only_arm(branch, pipe) or () if pipe in step.pipes]
    return users[-1].closes if order.closes else users[0].opens


def _order_block(
    steps: Sequence[Step],
    events: Collection[Event],
    loop: Step | None,
    pinned: Iterable[tuple[int, Barrier]],
) -> _Sweep:
    """Plan a block afresh, around the `pinned` barriers."""
    for step in steps:
        step.waits, step.sets = [], []
    touches = [step.accesses for step in steps]
    for at, barrier in pinned:
        steps[at].waits.append(barrier)
    sweep, history = _Sweep(events), History()
    for at, step in enumerate(steps):
        if own := touches[at]:
            sweep.enter(step, at, 0, None)
            sweep.order(steps, at, 0, own, history)
        sweep.leave(step, at)
        for touch in own:
            history.record(touch, at)
    if loop is not None:
        history = History(loop.disjoint)
        for at in range(len(steps)):
            for touch in touches[at]:
                history.record(sweep.released(touch, at), at)
        for at, step in enumerate(steps):
            if own := touches[at]:
                sweep.enter(step, len(steps) + at, len(steps), 0)
                sweep.order(steps, at, len(steps), own, history)
            sweep.leave(step, len(steps) + at)
    if rotating := {step.rotates for step in steps} - {None}:
        _order_slots(steps, [[t for t in own if t.buffer in rotating] for own in touches], events)
    return sweep


def _order_slots(
    steps: Sequence[Step], touches: Sequence[Sequence[Touch]], events: Collection[Event]
) -> None:
    """Order the `touches` of a block's third run after those of its first.

    Whatever lies between two runs only adds to the order, so it is as if they followed at once.
    """
    sweep, history, count = _Sweep(events), History(), len(steps)
    for first in (0, count, 2 * count):
        for at, step in enumerate(steps):
            sweep.enter(step, first + at, first, first - count if first else None)
            if first > count:
                # A queue waits here for what the first run released.
                for _, pipe, clock in sweep.releases.get(step.rotates, [])[:1]:
                    sweep.learn(pipe, clock)
                sweep.order(steps, at, first, touches[at], history)
            sweep.leave(step, first + at)
            for touch in touches[at] if first == 0 else ():
                history.record(touch, at)


def _plan_blocks(step: Step, events: Collection[Event]) -> None:
    for block in step.blocks:
        for inner in block:
            _plan_blocks(inner, events)
        _plan(block, events, step if step.is_loop else None)
    if step.touches or step.blocks:
        _summarize(step, events)


def _summarize(step: Step, events: Collection[Event]) -> None:
    loop = step if step.is_loop else None
    inner = (touch for block in step.blocks for touch in _summary(block, events, loop))
    step.accesses = list(dict.fromkeys((*step.touches, *inner)))
    step.pipes = {touch.pipe for touch in step.accesses}


def _summary(steps: Sequence[Step], events: Collection[Event], loop: Step | None) -> list[Touch]:
    """The block's accesses, with what holds for them in any iteration, the first and last too."""
    sweep = _Sweep(events)
    entered: list[tuple[Touch, int]] = []
    for at, step in enumerate(steps):
        sweep.at_once(step.opens, at - 1)
        sweep.enter(step, at, 0, None)
        for touch in step.accesses:
            clocks = [sweep.known[pipe] for pipe in (touch.pipe, *touch.before)]
            before = {
                p for clock in clocks for p, n in zip(_PIPES, clock, strict=True) if n >= _ENTRY
            }
            entered.append((touch._replace(before=touch.before | before), at))
        sweep.leave(step, at)
        sweep.at_once(step.closes, at)
    for flag in loop.drained if loop is not None else ():
        sweep.wait(flag.event, flag.producer)
    summary: list[Touch] = []
    for touch, at in entered:
        after = {pipe for pipe in _PIPES if _covers(sweep.known[pipe], touch, at)}
        summary.append(sweep.released(touch, at)._replace(after=touch.after | after))
    return summary
