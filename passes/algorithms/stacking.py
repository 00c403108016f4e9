"""An exact search for addresses, which decides for each pair of buffers which one lies lower.

Each buffer has a range of possible addresses, and each decision narrows those of the others. The
search branches only on pairs that would overlap at their lowest addresses. It starts again now and
then, taking first the pairs that have failed most (Grimes and Hebrard's method for job shops).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

_FIRST_RESTART = 30
"""How many dead ends the first descent may meet. Each later one may meet a third more."""


@dataclass
class Budget:
    """How many more times a pair may be looked at. No clock is read, so that results repeat."""

    left: int


class _Search:
    def __init__(self, sizes: Sequence[int], pairs: Sequence[tuple[int, int]], budget: Budget):
        self.sizes, self.pairs, self.budget = sizes, pairs, budget
        self.weights = [1] * len(pairs)
        self.links: list[list[tuple[int, int]]] = [[] for _ in sizes]
        for pair, (a, b) in enumerate(pairs):
            self.links[a].append((b, pair))
            self.links[b].append((a, pair))
        self.low: list[int] = []
        self.high: list[int] = []
        self.lower: list[int] = []
        """For each pair, the buffer that lies lower, or -1."""

    def narrow(self, changed: list[int]) -> bool:
        """Draw the consequences for the neighbours of `changed`. False at a dead end."""
        sizes, low, high, lower = self.sizes, self.low, self.high, self.lower
        while changed and self.budget.left > 0:
            one = changed.pop()
            self.budget.left -= len(self.links[one])
            for other, pair in self.links[one]:
                if lower[pair] < 0:
                    if low[one] + sizes[one] > high[other]:
                        lower[pair] = other
                    elif low[other] + sizes[other] > high[one]:
                        lower[pair] = one
                    else:
                        continue
                under, over = (one, other) if lower[pair] == one else (other, one)
                floor, ceiling = low[under] + sizes[under], high[over] - sizes[under]
                if floor > high[over]:
                    self.weights[pair] += 1
                    return False
                if floor > low[over]:
                    low[over] = floor
                    changed.append(over)
                if ceiling < high[under]:
                    high[under] = ceiling
                    changed.append(under)
        return not changed

    def tightest_clash(self) -> int | None:
        sizes, low, high, weights = self.sizes, self.low, self.high, self.weights
        self.budget.left -= len(self.pairs)
        clashes = (
            ((high[a] - low[a] + high[b] - low[b]) / sqrt(weights[pair]), pair)
            for pair, (a, b) in enumerate(self.pairs)
            if low[a] < low[b] + sizes[b] and low[b] < low[a] + sizes[a]
        )
        return min(clashes, default=(0, None))[1]

    def descend(self, dead_ends: float) -> bool | None:
        """Whether there are addresses, which are then `low`. None if it gave up."""
        untried: list[tuple[list[int], list[int], list[int], int, int]] = []
        changed = list(range(len(self.sizes)))
        while True:
            if self.narrow(changed):
                if (pair := self.tightest_clash()) is None:
                    return True
                a, b = self.pairs[pair]
                if self.low[a] + self.high[a] + self.sizes[a] > (
                    self.low[b] + self.high[b] + self.sizes[b]
                ):
                    a, b = b, a
                untried.append((self.low[:], self.high[:], self.lower[:], pair, b))
            elif not untried:
                return False
            elif (dead_ends := dead_ends - 1) < 0 or self.budget.left <= 0:
                return None
            else:
                self.low, self.high, self.lower, pair, a = untried.pop()
            self.lower[pair], changed = a, [a]


def stack(
    sizes: Sequence[int],
    ranges: Sequence[tuple[int, int]],
    pairs: Sequence[tuple[int, int]],
    budget: Budget,
) -> list[int] | None:
    """An address for each buffer within its range, such that no two of a pair overlap.

    None if there are none, or if the budget ran out first.
    """
    if any(low > high for low, high in ranges):
        return None
    search, dead_ends = _Search(sizes, pairs, budget), float(_FIRST_RESTART)
    while budget.left > 0:
        search.low, search.high = [low for low, _ in ranges], [high for _, high in ranges]
        search.lower = [-1] * len(pairs)
        if (found := search.descend(dead_ends)) is not None:
            return search.low if found else None
        dead_ends *= 4 / 3
    return None
