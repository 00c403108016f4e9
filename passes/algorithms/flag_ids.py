"""Gives hardware ids to the flags of a plan, and lays the plan out as orderings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from typing import Literal

from tileopt.dialects.effects import Barrier, Ordering, Set, Wait
from tileopt.passes.algorithms.ordering import Flag, Step
from tileopt.pto_isa.machine import Event

Side = Literal["before", "after"]
_Entry = tuple[Step, Side, Flag | Barrier, bool]
"""Something planned beside a step, and whether it is the set of a flag."""


def schedule(
    steps: Sequence[Step], free_ids: Mapping[Event, Sequence[int]]
) -> Iterator[tuple[Step, Side, Ordering]]:
    """Each ordering to insert, in program order.

    Where an event has more flags in flight than ids, one id is kept back, and the flags left
    over are set right where they are waited for. That orders more, but never less. An event with
    no id at all falls back to a barrier on all pipes.
    """
    entries = list(_entries(steps))
    spans: dict[Event, dict[Flag, list[int]]] = {}
    for position, (_, _, item, _) in enumerate(entries):
        if isinstance(item, Flag):
            spans.setdefault(item.event, {}).setdefault(item, [position, position])[1] = position
    ids: dict[Flag, int] = {}
    for event, flags in spans.items():
        given = _colour(flags, free_ids[event])
        ids |= given if len(given) == len(flags) else _colour(flags, free_ids[event][:-1])
    for step, side, item, is_set in entries:
        if isinstance(item, Barrier):
            yield step, side, item
        elif item in ids:
            yield step, side, (Set if is_set else Wait)(item.event, ids[item])
        elif not is_set and (spare := free_ids[item.event]):
            yield step, side, Set(item.event, spare[-1])
            yield step, side, Wait(item.event, spare[-1])
        elif not is_set:
            yield step, side, Barrier(None)


def _entries(steps: Sequence[Step]) -> Iterator[_Entry]:
    for step in steps:
        yield from _on_the_spot(step, "before", step.opens)
        for item in step.waits:
            yield step, "before", item, False
            if isinstance(item, Flag) and item.lags:
                yield step, "before", item, True
        for flag in step.primed:
            yield step, "before", flag, True
        for block in step.blocks:
            yield from _entries(block)
        for flag in step.drained:
            yield step, "after", flag, False
        for flag in step.sets:
            yield step, "after", flag, True
        yield from _on_the_spot(step, "after", step.closes)


def _on_the_spot(step: Step, side: Side, items: Sequence[Flag | Barrier]) -> Iterator[_Entry]:
    for item in items:
        if isinstance(item, Flag):
            yield step, side, item, True
        yield step, side, item, False


def _colour(spans: Mapping[Flag, Sequence[int]], ids: Sequence[int]) -> dict[Flag, int]:
    """Linear scan over spans that come in order of their starts. It skips what does not fit."""
    given: dict[Flag, int] = {}
    free = sorted(ids)
    busy: list[tuple[int, int]] = []
    for flag, (start, end) in spans.items():
        while busy and busy[0][0] < start:
            heappush(free, heappop(busy)[1])
        if free:
            given[flag] = heappop(free)
            heappush(busy, (end, given[flag]))
    return given
