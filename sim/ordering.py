"""Happens-before between cores, through signals.

A wait is ordered after what it needs to have seen in every schedule, not after what came first in
this one. So a run only records its notifies and waits, and the clocks are solved for afterwards.
A clock says how many notifies of each core are known to have been issued.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tileopt.sim.faults import Fault
from tileopt.sim.limits import MAX_CLOCK_ENTRIES
from tileopt.sim.numerics import Array

NEVER = 2**31 - 1
"""More notifies than any core issues."""

Comparison = Callable[[Any, int], Any]


class Moment(NamedTuple):
    """A point in one core's program."""

    core: int
    notifies: int
    """How many it has issued."""
    wait: int
    """The number of the last wait that it passed, or 0."""


class Notify(NamedTuple):
    core: int
    number: int
    """Among its core's, from 1."""
    wait: int
    sets: bool
    amount: int


@dataclass(eq=False)
class Word:
    """One signal, and what has changed it since it last held a value from elsewhere."""

    initial: int
    current: int
    notifies: list[Notify] = field(default_factory=list[Notify])

    @cached_property
    def table(self) -> Array:
        """The fields of the notifies, sorted by core and number. For use after the run."""
        return np.array(sorted(self.notifies), np.int64).T


class _Wait(NamedTuple):
    at: Moment
    words: list[Word]
    compare: Comparison
    value: int


class Ordering:
    def __init__(self, cores: int):
        self._cores = cores
        self._waits: list[_Wait] = []

    def passed(self, at: Moment, words: list[Word], compare: Comparison, value: int) -> int:
        """Record that a core saw every word compare true, and give the number of this wait."""
        last = self._waits[at.wait - 1] if at.wait else None
        if last and last.at.notifies == at.notifies and last[1:] == (words, compare, value):
            return at.wait
        if (len(self._waits) + 1) * self._cores > MAX_CLOCK_ENTRIES:
            raise Fault(
                f"{len(self._waits) + 1} waits times {self._cores} cores is past the simulator's "
                f"limit of {MAX_CLOCK_ENTRIES}"
            )
        self._waits.append(_Wait(at, words, compare, value))
        return len(self._waits)

    @cached_property
    def clocks(self) -> Array:
        """The clock after each wait, by its number. For use after the run.

        The first sweep counts only notifies whose clocks it has reached. Each later one lowers
        the clocks of waits that other notifies could have satisfied, until none falls.
        """
        clocks = np.full((len(self._waits) + 1, self._cores), NEVER, np.int32)
        clocks[0] = 0
        changed = True
        while changed:
            changed = False
            for number, wait in enumerate(self._waits, 1):
                before = clocks[wait.at.wait].copy()
                before[wait.at.core] = wait.at.notifies
                after = before
                for word in wait.words:
                    if word.notifies:
                        after = np.maximum(after, _needed(clocks, before, wait, word))
                if (after < clocks[number]).any():
                    clocks[number], changed = np.minimum(after, clocks[number]), True
        return clocks


def _clocks_of(clocks: Array, notifies: Array) -> Array:
    core, number, wait = notifies[:3]
    found = clocks[wait]
    found[np.arange(len(core)), core] = number
    return found


def _earliest(notifies: Array, count: int) -> Array:
    """The first `count` of each core's."""
    core = notifies[0]
    return notifies[:, np.arange(len(core)) - np.searchsorted(core, core) < count]


def _needed(clocks: Array, before: Array, wait: _Wait, word: Word) -> Array:
    """What all the ways for `word` to satisfy `wait` have in common."""
    ways = list(_ways(clocks, before, wait, word))
    return np.min(ways, axis=0) if ways else before


def _ways(clocks: Array, before: Array, wait: _Wait, word: Word) -> Iterator[Array]:
    """A clock for each value that the word may start from: its initial one, or that of a set."""
    table, me = word.table, wait.at
    core, number, row, sets, _ = table
    # A notify that follows the wait cannot be what satisfies it.
    seen: Array = clocks[row, me.core]
    seen[core == me.core] = number[core == me.core]
    live = seen <= me.notifies
    if (known_sets := table[:, (sets == 1) & (number <= before[core])]).size:
        last = known_sets[:, np.append(np.diff(known_sets[0]) != 0, True)]
        last[1] -= 1
        live &= number > _clocks_of(clocks, last).max(axis=0)[core]
    adds, bases = table[:, live & (sets == 0)], table[:, live & (sets == 1)]
    if not adds.size:
        bases = _earliest(bases[:, wait.compare(bases[4], wait.value)], 1)
    if not known_sets.size:
        certain = adds[1] <= before[adds[0]]
        start = word.initial + int(adds[4, certain].sum())
        yield from _counted(clocks, before, wait, start, adds[:, ~certain])
    for base, clock in zip(bases.T, _clocks_of(clocks, bases), strict=True):
        later = adds[:, adds[1] > clock[adds[0]]]
        is_after = (later[0] == base[0]) | (clocks[later[2], base[0]] >= base[1])
        certain = is_after & (later[1] <= before[later[0]])
        start = int(base[4] + later[4, certain].sum())
        yield from _counted(clocks, clock, wait, start, later[:, ~certain])


def _counted(clocks: Array, clock: Array, wait: _Wait, start: int, adds: Array) -> Iterator[Array]:
    """The least that is known once some of `adds` have taken `start` to a value that passes.

    For each core, that takes the adds that know least of it first, until they amount to enough.
    """
    if wait.compare(start, wait.value):
        yield clock
        return
    for sign in (1, -1):
        nearest = (sign * (wait.value - start) + step for step in (0, 1))
        enough = [n for n in nearest if n > 0 and wait.compare(start + sign * n, wait.value)]
        if not enough:
            continue
        useful = _earliest(adds[:, sign * adds[4] > 0], enough[0])
        if (amounts := sign * useful[4]).sum() >= enough[0]:
            known = _clocks_of(clocks, useful)
            order = np.argsort(known, axis=0)
            last = np.argmax(amounts[order].cumsum(axis=0) >= enough[0], axis=0)
            columns = np.arange(len(clock))
            yield np.maximum(clock, known[order[last, columns], columns])
