"""When the flags between cores arrive."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from tileopt.pto_isa.crossing import Reach
from tileopt.pto_isa.machine import Unit


class Signals:
    """Cores are numbered across the chip, with those of a block adjacent."""

    def __init__(self, units: Sequence[Unit], blocks: int):
        self._units, self._size = [*units] * blocks, len(units)
        self._arrivals: defaultdict[tuple[int, ...], deque[float]] = defaultdict(deque)
        """By receiver, sender, mode and id."""
        self._waiting: set[int] = set()
        self.woken: list[int] = []
        """The waiting cores that have been sent something since."""

    def _peers(self, core: int, mode: int) -> list[int]:
        first = core - core % self._size
        among = range(len(self._units)) if mode == Reach.KIND else range(first, first + self._size)
        return [c for c in among if (self._units[c] is self._units[core]) != (mode == Reach.BLOCK)]

    def send(self, core: int, time: float, mode: int, number: int) -> None:
        for peer in self._peers(core, mode):
            self._arrivals[peer, core, mode, number].append(time)
            if peer in self._waiting:
                self._waiting.remove(peer)
                self.woken.append(peer)

    def receive(self, core: int, mode: int, number: int) -> float | None:
        """When the last peer's set arrives. With None the core waits, until it is woken."""
        arrivals = [self._arrivals[core, peer, mode, number] for peer in self._peers(core, mode)]
        if all(arrivals):
            return max((times.popleft() for times in arrivals), default=0)
        self._waiting.add(core)
        return None
