"""Chooses an axis of each buffer along which two cores can each take a half."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from typing import TypeVar

BufferT = TypeVar("BufferT", bound=Hashable)


def split_axes(
    candidates: Iterable[tuple[BufferT, int]],
    ties: Iterable[tuple[tuple[BufferT, int], tuple[BufferT, int]]],
    whole: Collection[tuple[BufferT, int]],
) -> list[dict[BufferT, int]]:
    """Groups of buffers that split together, each along one axis. Earlier candidates win.

    Tied axes split together or not at all, and the `whole` ones never do.
    """
    neighbours: dict[tuple[BufferT, int], list[tuple[BufferT, int]]] = {}
    for a, b in ties:
        neighbours.setdefault(a, []).append(b)
        neighbours.setdefault(b, []).append(a)
    seen: set[tuple[BufferT, int]] = set()
    taken: set[BufferT] = set()
    groups: list[dict[BufferT, int]] = []
    for candidate in candidates:
        if candidate in seen:
            continue
        seen.add(candidate)
        axes = [candidate]
        for axis in axes:
            fresh = [
                other for other in dict.fromkeys(neighbours.get(axis, ())) if other not in seen
            ]
            seen.update(fresh)
            axes += fresh
        group = dict(axes)
        if (
            len(group) == len(axes)
            and taken.isdisjoint(group)
            and not any(a in whole for a in axes)
        ):
            taken.update(group)
            groups.append(group)
    return groups
