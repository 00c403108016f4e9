"""Chooses the flags that order the cube and the vector cores within one block of steps.

Gap `g` lies before step `g`. In a loop of `n` steps, gap `g + d * n` is that gap `d` iterations
later. Every flag is set no later than it is waited for in that order, so no choice can deadlock.
The flags of one direction are waited for in the order that they are set, so they share a counter.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Handover(NamedTuple):
    """What one side did before gap `start` is complete before the other goes past gap `end`."""

    from_cube: bool
    start: int
    """After a step, so from 1 to `n`."""
    end: int


def plan(needs: Iterable[Handover], steps: int, repeats: bool, limit: int) -> list[Handover]:
    """The fewest flags that meet `needs`, and any that keep a counter from going over `limit`."""
    period = steps if repeats else 0
    flags = _prune(needs, period)
    while brakes := [*_brakes(flags, True, period, limit), *_brakes(flags, False, period, limit)]:
        flags = _prune([*flags, *brakes], period)
    return flags


def _prune(flags: Iterable[Handover], period: int) -> list[Handover]:
    """Drop each flag that another implies, by being set no sooner and waited for no later."""
    kept: list[Handover] = []
    ordered = sorted(set(flags), key=lambda flag: (-flag.start, flag.end))
    for from_cube in (True, False):
        own = [flag for flag in ordered if flag.from_cube is from_cube]
        soonest = min((flag.end + period for flag in own), default=0) if period else float("inf")
        for flag in own:
            if flag.end < soonest:
                kept.append(flag)
                soonest = flag.end
    return sorted(kept)


def _unrolled(flags: Sequence[Handover], period: int, since: int) -> list[Handover]:
    """The flags of one direction in order, over the iterations from `since` to 0."""
    shifts = range(since * period, 1, period) if period else [0]
    return [Handover(f.from_cube, f.start + s, f.end + s) for s in shifts for f in flags]


def _brakes(
    flags: Sequence[Handover], from_cube: bool, period: int, limit: int
) -> Iterator[Handover]:
    """Flags that hold a side back wherever it could be more than `limit` sets ahead."""
    own = [flag for flag in flags if flag.from_cube is from_cube]
    if not own:
        return
    since = -(limit // len(own) + 1)
    sets = _unrolled(own, period, since)
    replies = _unrolled([flag for flag in flags if flag.from_cube is not from_cube], period, since)
    starts = [reply.start for reply in replies]
    index = max(limit, len(sets) - len(own))
    while index < len(sets):
        this = sets[index]
        first = bisect_right(starts, sets[index - limit].end)
        if first < len(replies) and replies[first].end < this.start:
            index += 1
            continue
        # Braking at half the limit serves the sets that follow too.
        earlier = sets[index - limit // 2]
        if this.start <= earlier.end:
            yield Handover(from_cube, this.start, earlier.end)
        else:
            taken = sets[index - limit // 2 - 1].end
            shift = -(taken // period) * period if period else 0
            yield Handover(not from_cube, taken + 1 + shift, this.start - 1 + shift)
        index += limit // 2
