"""Finds the earlier accesses that an access conflicts with, without comparing every pair."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from tileopt.pto_isa.machine import Pipe


class Touch(NamedTuple):
    """One pipe's access to the range `start` to `end` of some storage."""

    pipe: Pipe
    storage: Hashable
    start: float
    end: float
    writes: bool
    buffer: Hashable = None
    self_ordered: bool = False
    before: frozenset[Pipe] = frozenset()
    """Pipes whose work, from before the step that holds this access, is complete before it."""
    after: frozenset[Pipe] = frozenset()
    """Pipes whose work, from after the step that holds this access, waits for it."""
    observes: bool = False
    """It only has to follow the accesses of the other pipes, and nothing has to follow it."""
    holds: Pipe | None = None
    """A pipe that does not touch this storage again until this access is complete."""
    giver: Pipe | None = None
    """A pipe that hands the storage over for this access, and so passes on what held it."""


class Earlier(NamedTuple):
    """What matters about an earlier access, once its range has been found to overlap."""

    pipe: Pipe
    writes: bool
    self_ordered: bool
    after: frozenset[Pipe]
    holds: Pipe | None
    disjoint_buffer: Hashable


class History:
    """For each range of each storage, the latest step that made each kind of access to it.

    The latest is enough, because a flag or a barrier covers all earlier work of its pipe.
    Accesses to one of the `disjoint` buffers are known not to overlap each other.
    """

    def __init__(self, disjoint: Collection[Hashable] = ()):
        self._disjoint = disjoint
        self._storages: dict[Hashable, tuple[list[float], list[dict[Earlier, int]]]] = {}

    def record(self, touch: Touch, step: int) -> None:
        if touch.observes:
            return
        starts, ranges = self._storages.setdefault(touch.storage, ([float("-inf")], [{}]))
        for edge in (touch.start, touch.end):
            at = bisect_right(starts, edge)
            if starts[at - 1] != edge:
                starts.insert(at, edge)
                ranges.insert(at, dict(ranges[at - 1]))
        buffer = touch.buffer if touch.buffer in self._disjoint else None
        kind = Earlier(
            touch.pipe, touch.writes, touch.self_ordered, touch.after, touch.holds, buffer
        )
        for latest in ranges[bisect_left(starts, touch.start) : bisect_left(starts, touch.end)]:
            latest[kind] = step

    def conflicts(self, touch: Touch) -> Iterator[tuple[Earlier, int]]:
        if touch.storage not in self._storages or touch.start >= touch.end:
            return
        starts, ranges = self._storages[touch.storage]
        for latest in ranges[
            bisect_right(starts, touch.start) - 1 : bisect_left(starts, touch.end)
        ]:
            for kind, step in latest.items():
                in_order = kind.pipe is touch.pipe and (
                    touch.pipe is Pipe.S
                    or touch.observes
                    or (kind.self_ordered and touch.self_ordered)
                )
                apart = kind.disjoint_buffer is not None and kind.disjoint_buffer == touch.buffer
                if (kind.writes or touch.writes) and not in_order and not apart:
                    yield kind, step
