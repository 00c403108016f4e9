"""Finds the stages of a loop whose work passes back and forth between two kinds of core."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple


class Statement(NamedTuple):
    side: Hashable
    reads: Mapping[Hashable, int]
    """The bytes of each buffer."""
    writes: Mapping[Hashable, int]


def lags(body: Sequence[Statement], carried: Collection[Hashable], most: int) -> list[int]:
    """By how many iterations each statement can run late, so that neither side waits for the other.

    Work runs one iteration later for each hand-over that it depends on. The result is the same if
    every buffer but the `carried` ones gets a version for each lag from its first use to its last.
    """
    edges = _dependences(body)
    written = {buffer for statement in body for buffer in statement.writes if buffer in carried}
    users: dict[Hashable, list[int]] = {}
    for index, statement in enumerate(body):
        for buffer in {**statement.reads, **statement.writes}:
            if buffer in written:
                users.setdefault(buffer, []).append(index)
    if (depths := _earliest(body, edges, users.values())) is None:
        return [0] * len(body)
    # A statement that makes no less than it takes is best done where its result is needed.
    fixed = {index for group in users.values() for index in group}
    latest: dict[int, int] = {}
    for index, statement in reversed(list(enumerate(body))):
        taken = sum(size for buffer, size in statement.reads.items() if buffer not in carried)
        if index not in fixed and taken <= sum(statement.writes.values()):
            depths[index] = latest.get(index, depths[index])
        for earlier in edges[index]:
            depth = depths[index] - (body[earlier].side != statement.side)
            latest[earlier] = min(depth, latest.get(earlier, depth))
    # Work that only flows one way overlaps as it is.
    return [min(depth, most) if max(depths) > 1 else 0 for depth in depths]


def _dependences(body: Sequence[Statement]) -> list[set[int]]:
    """For each statement, earlier ones that it must follow within an iteration."""
    writer: dict[Hashable, int] = {}
    readers: dict[Hashable, list[int]] = {}
    edges: list[set[int]] = []
    for index, (_, reads, writes) in enumerate(body):
        edges.append({writer[buffer] for buffer in (*reads, *writes) if buffer in writer})
        for buffer in writes:
            edges[-1].update(readers.pop(buffer, ()))
            writer[buffer] = index
        for buffer in reads:
            readers.setdefault(buffer, []).append(index)
    return edges


def _earliest(
    body: Sequence[Statement], edges: Sequence[set[int]], groups: Collection[Sequence[int]]
) -> list[int] | None:
    """How many hand-overs precede each statement, where those of a group keep together.

    None if a value that one iteration leaves for the next has to cross sides.
    """
    depths = [0] * len(body)
    for _ in range(len(groups) + 2):
        before = list(depths)
        for index, statement in enumerate(body):
            after = (depths[p] + (body[p].side != statement.side) for p in edges[index])
            depths[index] = max([depths[index], *after])
        for group in groups:
            deepest = max(depths[index] for index in group)
            for index in group:
                depths[index] = deepest
        if depths == before:
            return depths
    return None
