"""Gives addresses to buffers so that no two that are live together overlap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from tileopt.passes.algorithms.stacking import Budget, stack
from tileopt.pto_isa.machine import round_up


@dataclass(frozen=True, eq=False)
class Request:
    """A buffer that is live from step `start` to step `end`, both included."""

    size: int
    start: int
    end: int
    address: int | None = None
    """Given for a buffer that is already placed."""


_ORDERS: Sequence[Callable[[Request], tuple[int, int]]] = (
    lambda r: (r.start, -r.size),
    lambda r: (-r.size, r.start),
    lambda r: (r.start - r.end, -r.size),
    lambda r: (-r.end, -r.size),
)

_BUDGET = 20_000_000
_BUDGET_PER_BUFFER = 5_000
"""What a search may spend: some seconds, and a millisecond more for each buffer."""
_WINDOW_BUDGET = 300_000
_FIRST_REACH = 16
"""How many buffers before and after one that overflows may move at the first attempt."""

Neighbours = dict[Request, list[Request]]


def pack(
    requests: Sequence[Request], base: int, capacity: int, alignment: int, search: bool = False
) -> tuple[dict[Request, int], int]:
    """Addresses from `base` up, and where the highest buffer ends.

    Each stretch of time that shares no buffer with another is placed alone. It gets first fit in
    several orders: the first that stays within `capacity`, or else the best. With `search`, an
    exact search then looks for room for what overflows.
    """
    neighbours = neighbours_of(requests)
    addresses = {r: r.address for r in requests if r.address is not None}
    budget = Budget(_BUDGET + _BUDGET_PER_BUFFER * len(requests))
    search = search and sum(r.size for r in fullest(requests)) <= capacity - base
    for span in _spans([r for r in requests if r.address is None]):
        best: dict[Request, int] = {}
        for order in _ORDERS:
            found = _first_fit(sorted(span, key=order), neighbours, base, alignment)
            best = found if not best or _top(found) < _top(best) else best
            if _top(best) <= capacity:
                break
        if search and _top(best) > capacity:
            room = _Room(neighbours, base, capacity, alignment, budget)
            repaired = room.repair(span, best)
            best, search = repaired or best, repaired is not None
        addresses |= best
    return addresses, _top(addresses) if addresses else base


def _top(addresses: dict[Request, int]) -> int:
    return max(address + r.size for r, address in addresses.items())


def _spans(requests: Sequence[Request]) -> list[list[Request]]:
    spans: list[list[Request]] = []
    end = 0
    for request in sorted(requests, key=lambda r: r.start):
        if not spans or request.start > end:
            spans.append([])
            end = request.end
        spans[-1].append(request)
        end = max(end, request.end)
    return spans


@dataclass
class _Room:
    neighbours: Neighbours
    base: int
    capacity: int
    alignment: int
    budget: Budget

    def repair(
        self, span: Sequence[Request], tried: dict[Request, int]
    ) -> dict[Request, int] | None:
        """Around each buffer that overflows, place ever more of the others anew until it fits."""
        placed = {r: at for r, at in tried.items() if at + r.size <= self.capacity}
        for index, request in enumerate(span):
            reach = _FIRST_REACH
            while request not in placed:
                window = span[max(0, index - reach) : index + reach]
                if reach > _FIRST_REACH:
                    window = [*window, *(n for n in self.neighbours[request] if n.address is None)]
                moving = dict.fromkeys(window)
                is_last = len(moving) == len(span)
                share = min(self.budget.left, _WINDOW_BUDGET * reach // _FIRST_REACH)
                share = self.budget.left if is_last else share
                found = self._place(list(moving), placed, own := Budget(share))
                self.budget.left -= share - own.left
                if found is None and (is_last or self.budget.left <= 0):
                    return None
                placed |= found or {}
                reach *= 2
        return placed

    def _place(
        self, moving: Sequence[Request], placed: dict[Request, int], budget: Budget
    ) -> dict[Request, int] | None:
        index = {r: i for i, r in enumerate(moving)}
        sizes = [round_up(r.size, self.alignment) for r in moving]
        ranges = [(round_up(self.base, self.alignment), self.capacity - r.size) for r in moving]
        pairs: list[tuple[int, int]] = []
        for own, request in enumerate(moving):
            for other in self.neighbours[request]:
                if other not in index and (at := placed.get(other, other.address)) is not None:
                    index[other] = len(sizes)
                    sizes.append(round_up(at + other.size, self.alignment) - at)
                    ranges.append((at, at))
                if index.get(other, -1) > own:
                    pairs.append((own, index[other]))
        found = stack(sizes, ranges, pairs, budget)
        return None if found is None else dict(zip(moving, found, strict=False))


class _Live(Protocol):
    @property
    def size(self) -> int: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


LiveT = TypeVar("LiveT", bound=_Live)


def fullest(requests: Sequence[LiveT]) -> list[LiveT]:
    """The buffers that are live together when the most bytes are."""
    changes = [(r.start, 0, r.size) for r in requests] + [(r.end, 1, -r.size) for r in requests]
    total = most = moment = 0
    for step, _, change in sorted(changes):
        total += change
        if total > most:
            most, moment = total, step
    return [r for r in requests if r.start <= moment <= r.end]


def neighbours_of(requests: Sequence[Request]) -> Neighbours:
    """For each buffer, those that are live with it at some step."""
    neighbours: Neighbours = {}
    live: list[Request] = []
    for request in sorted(requests, key=lambda r: r.start):
        live = [other for other in live if other.end >= request.start]
        neighbours[request] = list(live)
        for other in live:
            neighbours[other].append(request)
        live.append(request)
    return neighbours


def _first_fit(
    requests: Sequence[Request], neighbours: Neighbours, base: int, alignment: int
) -> dict[Request, int]:
    addresses: dict[Request, int] = {}
    for request in requests:
        address = round_up(base, alignment)
        taken = (
            (at, n.size)
            for n in neighbours[request]
            if (at := addresses.get(n, n.address)) is not None
        )
        for start, size in sorted(taken):
            if address + request.size <= start:
                break
            address = max(address, round_up(start + size, alignment))
        addresses[request] = address
    return addresses
