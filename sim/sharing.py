"""Finds GM bytes that two cores touch with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from xdsl.ir import Operation

from tileopt.dialects.diagnostics import name_of
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Span, Storage
from tileopt.sim.numerics import Array

Kind = Literal["reads", "writes", "adds to"]
CACHE = -1
"""Stands for the core of a read through a scalar cache, which no copy is coherent with."""


class _Use(NamedTuple):
    core: int
    span: Span
    op: Operation


@dataclass
class _Runs:
    """Contiguous runs of bytes, each with the index of its use and that use's core."""

    uses: list[_Use]
    start: Array
    end: Array
    use: Array
    core: Array


class Sharing:
    def __init__(self) -> None:
        self._uses: dict[Storage, dict[Kind, list[_Use]]] = {}

    def record(self, core: int, op: Operation, span: Span, kind: Kind) -> None:
        if span.end > span.address:
            uses = self._uses.setdefault(span.tensor.storage, {})
            uses.setdefault(kind, []).append(_Use(core, span, op))

    def check(self) -> None:
        for uses in self._uses.values():
            if uses.keys() == {"reads"}:
                continue
            runs: dict[Kind, _Runs] = {kind: _runs(found) for kind, found in uses.items()}
            for first, second in _CONFLICTS:
                if first in runs and second in runs:
                    for a, b, byte in _clashes(runs[first], runs[second]):
                        raise _race(a, first, b, second, byte)


_CONFLICTS: tuple[tuple[Kind, Kind], ...] = (
    ("writes", "writes"),
    ("writes", "reads"),
    ("writes", "adds to"),
    ("adds to", "reads"),
    ("reads", "writes"),
    ("adds to", "writes"),
    ("reads", "adds to"),
)


def _runs(uses: list[_Use]) -> _Runs:
    starts: list[Array] = []
    lengths: list[int] = []
    for _, span, _ in uses:
        length, start = span.dtype.size, np.array([span.address])
        for stride, count in sorted(zip(span.strides, span.shape, strict=True)):
            if stride <= length:
                length += (count - 1) * stride
            else:
                start = (start[:, None] + np.arange(count) * stride).ravel()
        starts.append(start)
        lengths.append(length)
    use = np.repeat(np.arange(len(uses)), [len(start) for start in starts])
    start = np.concatenate(starts)
    order = np.argsort(start, kind="stable")
    start, use = start[order], use[order]
    cores = np.array([found.core for found in uses])
    return _Runs(uses, start, start + np.array(lengths)[use], use, cores[use])


def _clashes(a: _Runs, b: _Runs) -> Iterator[tuple[_Use, _Use, int]]:
    """Each run of `b` that starts within a run of `a` from another core.

    The runs of `b` that start within one of `a` are a range of the sorted order, and they are all
    one core's exactly when the core changes nowhere in that range.
    """
    low, high = np.searchsorted(b.start, a.start), np.searchsorted(b.start, a.end)
    changes = np.cumsum(np.concatenate([[0], b.core[1:] != b.core[:-1]]))
    first, last = np.minimum(low, len(b.start) - 1), np.maximum(high - 1, 0)
    foreign = (low < high) & ((b.core[first] != a.core) | (changes[last] != changes[first]))
    for i in np.flatnonzero(foreign):
        j = low[i] + np.argmax(b.core[low[i] : high[i]] != a.core[i])
        yield a.uses[int(a.use[i])], b.uses[int(b.use[j])], int(b.start[j])


def _race(a: _Use, does_a: Kind, b: _Use, does_b: Kind, byte: int) -> Fault:
    if a.core == CACHE or (b.core != CACHE and a.core > b.core):
        a, does_a, b, does_b = b, does_b, a, does_a
    where = f"byte {byte} of {name_of(a.span.tensor.value)}"
    message = f"race between cores: core {b.core} {does_b} {where}, which core {a.core} {does_a}"
    if b.core == CACHE:
        message = f"race: the scalar cache may hold a stale {where}, which core {a.core} {does_a}"
    return Fault(message, [(a.op, f"core {a.core} {does_a} it here")], b.op)
