"""GM as all cores share it: L2, and the bandwidth of L2 and of HBM."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from tileopt.pto_isa.costs import LINE, Costs
from tileopt.pto_isa.machine import BLOCK, ceil_div
from tileopt.sim.faults import Fault
from tileopt.sim.timing.events import Rows

_SLICE = 256
"""Cycles in the slices of time in which bandwidth is booked."""


class _Channel:
    """Bandwidth. A transfer takes the first that is free from its start on, whenever it asks."""

    def __init__(self, rate: float):
        self._rate, self._room = rate, rate * _SLICE
        self._booked: dict[int, float] = {}
        self._skip: dict[int, int] = {}
        """For each full slice, a later one before which all are full."""

    def book(self, start: float, size: float) -> float:
        """When the last byte is through."""
        at, skip = int(start // _SLICE), self._skip
        passed: list[int] = []
        while True:
            while at in skip:
                passed.append(at)
                at = skip[at]
            size += self._booked.pop(at, 0)
            if size < self._room:
                break
            size -= self._room
            skip[at] = at + 1
        self._booked[at] = size
        for full in passed:
            skip[full] = at
        return at * _SLICE + size / self._rate


@lru_cache(4096)
def _footprint(within: int, rows: Rows) -> tuple[Any, int, float]:
    """The lines of rows that start at byte `within` of line 0, how many runs of bytes the rows
    make, and by what factor their misalignment multiplies the lines that those need."""
    number, length, pitch, _ = rows
    if pitch == length and not length % BLOCK:
        number, length = 1, number * length
    starts = within + pitch * np.arange(number)
    first, last = starts // LINE, (starts + length - 1) // LINE
    lines = np.minimum(first[:, None] + np.arange(ceil_div(length, LINE) + 1), last[:, None])
    waste = int((last - first + 1).sum()) / (number * ceil_div(length, LINE))
    return np.unique(lines), number, waste


class GlobalMemory:
    """L2 starts empty, and drops the line that came in first."""

    def __init__(self, costs: Costs, size: int):
        self._costs, self._capacity = costs, costs.l2_bytes // LINE
        self._hbm, self._l2 = _Channel(costs.hbm_rate), _Channel(costs.l2_rate)
        self._arrivals = np.zeros(ceil_div(size, LINE), np.int64)
        """For each line, what `_count` was when it came in."""
        self._count = self._capacity

    def transfer(self, start: float, rate: float, address: int, rows: Rows) -> tuple[float, float]:
        """How long a transfer holds its pipe, and its latency after that."""
        costs = self._costs
        if not (size := rows.number * rows.length):
            return 0, 0
        last = address + (rows.number - 1) * rows.pitch + rows.length
        if address < 0 or last > self._arrivals.size * LINE:
            raise Fault("out of bounds: this copy leaves every tensor in gm")
        offsets, runs, waste = _footprint(address % LINE, rows)
        lines = offsets + address // LINE
        missed = lines[self._arrivals[lines] <= self._count - self._capacity]
        end = start + costs.copy_start + max(size * waste / rate, runs * costs.row)
        end = max(end, self._l2.book(start, size * waste))
        if not missed.size:
            return end - start, costs.hit_latency
        self._count += missed.size
        self._arrivals[missed] = self._count
        if not rows.writes:
            end = max(end, self._hbm.book(start, missed.size * LINE * waste))
            return end - start, costs.miss_latency
        # A store waits for HBM only once L2 is full of what has yet to go there.
        written = self._hbm.book(start, missed.size * LINE * costs.write_back)
        return max(end, written - costs.l2_bytes / costs.hbm_rate) - start, costs.hit_latency
