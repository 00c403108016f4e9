"""Gives addresses to buffers so that no two that are live together overlap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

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


def pack(
    requests: Sequence[Request], base: int, capacity: int, alignment: int
) -> tuple[dict[Request, int], int]:
    """Addresses from `base` up, and where the highest buffer ends.

    It is first fit in several orders: the first that stays within `capacity`, or else the best.
    """
    neighbours = _neighbours(requests)
    best: tuple[dict[Request, int], int] | None = None
    for order in _ORDERS:
        addresses = _first_fit(sorted(requests, key=order), neighbours, base, alignment)
        top = max((address + r.size for r, address in addresses.items()), default=base)
        if best is None or top < best[1]:
            best = addresses, top
        if top <= capacity:
            break
    assert best is not None
    return best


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


def _neighbours(requests: Sequence[Request]) -> dict[Request, list[Request]]:
    neighbours: dict[Request, list[Request]] = {}
    live: list[Request] = []
    for request in sorted(requests, key=lambda r: r.start):
        live = [other for other in live if other.end >= request.start]
        neighbours[request] = list(live)
        for other in live:
            neighbours[other].append(request)
        live.append(request)
    return neighbours


def _first_fit(
    requests: Sequence[Request], neighbours: dict[Request, list[Request]], base: int, alignment: int
) -> dict[Request, int]:
    addresses = {r: r.address for r in requests if r.address is not None}
    for request in (r for r in requests if r.address is None):
        address = round_up(base, alignment)
        taken = ((addresses[n], n.size) for n in neighbours[request] if n in addresses)
        for start, size in sorted(taken):
            if address + request.size <= start:
                break
            address = max(address, round_up(start + size, alignment))
        addresses[request] = address
    return addresses
