"""Moves placed buffers apart, so that pipes need not wait for memory nor operands for a bank."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple, TypeVar

from tileopt.passes.algorithms.packing import Neighbours, Request, neighbours_of
from tileopt.pto_isa.machine import Pipe, round_up

NodeT = TypeVar("NodeT", bound=Hashable)

_RECENT = 4
"""How many dead buffers of one kind are worth avoiding. Older ones hold up nothing, and a flag
that reached back to them would only hold its id for longer."""


class Use(NamedTuple):
    """How the pipes use a buffer."""

    first: Pipe | None
    last: Pipe | None
    loop: Hashable = None
    """The outermost loop around its uses."""

    def holds_up(self, later: Use) -> bool:
        """Whether a pipe waits for another if `later` takes this buffer's memory."""
        goes_round = self.loop is not None and self.loop is later.loop
        return self.last is not later.first or (goes_round and later.last is not self.first)


def choose_sides(
    wishes: Mapping[tuple[NodeT, NodeT, bool], int], fixed: Mapping[NodeT, bool]
) -> dict[NodeT, bool]:
    """One of two sides for each node. A wish says whether two should differ, and has a weight.

    The heaviest are granted first, so all are granted if they do not contradict one another.
    """
    sides = dict(fixed)
    ground = list(fixed)
    groups = dict.fromkeys(fixed, ground)
    for a, b, differ in sorted(wishes, key=lambda wish: -wishes[wish]):
        kept, joining = groups.setdefault(a, [a]), groups.setdefault(b, [b])
        flip = (sides.setdefault(a, False) != sides.setdefault(b, False)) != differ
        if kept is joining:
            continue
        if joining is ground or (kept is not ground and len(joining) > len(kept)):
            kept, joining = joining, kept
        for node in joining:
            sides[node] ^= flip
            groups[node] = kept
        kept += joining
    return sides


@dataclass(frozen=True)
class Wishes:
    uses: Mapping[Request, Use]
    phases: Mapping[Request, tuple[int, int]]
    """A modulus, and the remainder that a buffer's address should leave."""
    rivals: Mapping[Request, Sequence[Request]] = field(
        default_factory=dict[Request, list[Request]]
    )
    """For a buffer, those that should start in another `span` of bytes."""
    span: int = 1


def spread(
    placed: Mapping[Request, int], wishes: Wishes, base: int, capacity: int, alignment: int
) -> Mapping[Request, int]:
    """Addresses that grant as many wishes as there is room for. `placed` are some that fit."""
    free = sorted((r for r in placed if r.address is None), key=lambda r: r.start)
    pinned = {r: at for r, at in placed.items() if r.address is not None}
    sweep = _Sweep(free, neighbours_of(list(placed)), base, capacity, alignment)
    if (found := sweep.run(pinned, wishes)) is not None:
        return found
    # From a placement that fits, each buffer can at worst stay where it is.
    start = sweep.run(pinned, replace(wishes, uses={})) or placed
    return sweep.run(start, wishes) or start


@dataclass(frozen=True)
class _Sweep:
    order: Sequence[Request]
    neighbours: Neighbours
    base: int
    capacity: int
    alignment: int

    def run(self, start: Mapping[Request, int], wishes: Wishes) -> dict[Request, int] | None:
        """Put each buffer in turn at the best address that its neighbours leave, if any is."""
        addresses = dict(start)
        live: list[tuple[int, int, Request]] = []
        recent: dict[tuple[Pipe | None, Pipe | None], deque[tuple[int, int, int, Use]]] = {}
        for index, request in enumerate(self.order):
            while live and live[0][0] < request.start:
                dead = heappop(live)[2]
                at, use = addresses[dead], wishes.uses[dead]
                kind = recent.setdefault((use.first, use.last), deque(maxlen=_RECENT))
                kind.append((at, at + dead.size, dead.end, use))
            warm: list[tuple[int, int, int]] = []
            if (use := wishes.uses.get(request)) is not None:
                heappush(live, (request.end, index, request))
                warm = [e[:3] for kind in recent.values() for e in kind if e[3].holds_up(use)]
            gaps = self._gaps(request, addresses)
            rivals = (addresses.get(r, r.address) for r in wishes.rivals.get(request, ()))
            shunned = {at // wishes.span for at in rivals if at is not None}
            best = self._best(request, gaps, warm, shunned, wishes)
            if best is None:
                return None
            addresses[request] = best
        return addresses

    def _gaps(self, request: Request, addresses: Mapping[Request, int]) -> list[tuple[int, int]]:
        """The lowest and the highest address of each run that has room for `request`."""
        taken = sorted((addresses[n], n.size) for n in self.neighbours[request] if n in addresses)
        gaps: list[tuple[int, int]] = []
        low = self.base
        for at, size in (*taken, (self.capacity, 0)):
            if low + request.size <= at:
                gaps.append((low, at - request.size))
            low = max(low, at + size)
        return gaps

    def _best(
        self,
        request: Request,
        gaps: Iterable[tuple[int, int]],
        warm: Sequence[tuple[int, int, int]],
        shunned: Collection[int],
        wishes: Wishes,
    ) -> int | None:
        """Memory that was given up longest ago comes first, then the banks, then a low address."""
        modulus, remainder = wishes.phases.get(request, (1, 0))
        edges = [*(end for _, end, _ in warm), *((n + 1) * wishes.span for n in shunned)]
        best: tuple[float, bool, bool, int] | None = None
        for low, high in gaps:
            for edge in sorted({low, *(edge for edge in edges if low < edge <= high)}):
                aligned = round_up(edge, self.alignment)
                for at in (aligned + (remainder - aligned) % modulus, aligned):
                    if at > high:
                        continue
                    top = at + request.size
                    freed = [when for start, end, when in warm if start < top and at < end]
                    conflicts = at % modulus != remainder, at // wishes.span in shunned
                    if not freed and not any(conflicts):
                        return at
                    score = max(freed, default=-inf), *conflicts, at
                    best = score if best is None else min(best, score)
        return None if best is None else best[-1]
