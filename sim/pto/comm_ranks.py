"""Ranks, their views of one another's arguments, and groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from xdsl.ir import BlockArgument, Operation

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.pto.comm import MakeGroupOp, PeerViewOp, RankCountOp, RankOp
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Tensor


class Group(NamedTuple):
    members: list[Tensor]
    root: int


@dataclass
class _Roots:
    """Groups correspond when cores of one index make them of the same elements, in turn."""

    made: Counter[tuple[int, Hashable]] = field(default_factory=Counter[tuple[int, Hashable]])
    first: dict[Hashable, tuple[int, int, Operation]] = field(
        default_factory=dict[Hashable, tuple[int, int, Operation]]
    )

    def agree(self, core: Core, op: Operation, source: Tensor, root: int) -> None:
        key = core.index, source.value, source.address, source.shape
        self.made[core.rank, key] += 1
        turn = key, self.made[core.rank, key]
        rank, theirs, where = self.first.setdefault(turn, (core.rank, root, op))
        if theirs != root:
            raise Fault(
                f"ranks disagree on the root: rank {core.rank} names {root}, and rank {rank} "
                f"names {theirs}",
                [(where, f"rank {rank} names root {theirs} here")],
            )


def _peer_view(core: Core, source: Tensor, rank: int) -> Tensor:
    if not 0 <= rank < core.launch.ranks:
        raise Fault(f"out of range: a peer must be from 0 to {core.launch.ranks - 1}, found {rank}")
    if not isinstance(source.value, BlockArgument):
        raise Fault(f"peers share only the kernel's arguments, found {name_of(source.value)}")
    return replace(source, storage=core.launch.arguments[rank][source.value.index].storage)


def _make_group(op: MakeGroupOp) -> Action:
    def run(core: Core, source: Tensor, root: int) -> Group:
        if (size := op.size or core.launch.ranks) > core.launch.ranks:
            raise Fault(f"out of range: the group has {size} members, of {core.launch.ranks} ranks")
        if not 0 <= root < size:
            raise Fault(f"out of range: the root must be from 0 to {size - 1}, found {root}")
        core.launch.state(_Roots).agree(core, op, source, root)
        return Group([_peer_view(core, source, rank) for rank in range(size)], root)

    return run


def _rank(core: Core) -> int:
    return core.rank


def _rank_count(core: Core) -> int:
    return core.launch.ranks


ACTIONS: dict[type, Callable[[Any], Action]] = {
    RankOp: lambda _: _rank,
    RankCountOp: lambda _: _rank_count,
    PeerViewOp: lambda _: _peer_view,
    MakeGroupOp: _make_group,
}
