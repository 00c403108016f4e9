"""The interfaces through which placement and synchronisation see ops, without knowing any."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from typing import Any, NamedTuple, TypeGuard

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.types import buffer_of, derives, is_buffer, operands_of
from tileopt.pto_isa.machine import Event, Memory, Pipe

UpperBound = Callable[[SSAValue], int | None]
"""The largest value that an index can have, or None if that is unknown."""


class Mode(Flag):
    READ = auto()
    WRITE = auto()
    UPDATE = READ | WRITE


class Access(NamedTuple):
    """Memory that an op may touch. It may say more than is touched, and never less."""

    buffer: SSAValue
    mode: Mode
    pipe: Pipe | None = None
    """None for an op that is not yet an instruction."""
    offset: int | SSAValue = 0
    """The first element."""
    size: int | None = None
    """At most this many bytes from the first element on. None is up to the end."""
    overwrites: bool = False
    """Every element of `buffer` is written, so nothing that it held survives."""
    self_ordered: bool = False
    """The pipe itself orders this after earlier accesses of the same kind."""
    before: frozenset[Pipe] = frozenset()
    """Pipes whose earlier work the op's own flags complete before this access."""
    after: frozenset[Pipe] = frozenset()
    """Pipes whose later work the op's own flags hold back until this access is complete."""
    runs: tuple[int, int] | None = None
    """A length and a period in bytes, if it touches only that much at the start of each period."""


class HasEffects:
    """An op that reads or writes buffers."""

    def accesses(self, bound: UpperBound) -> Iterable[Access]:
        raise NotImplementedError

    def in_place_pairs(self) -> Iterable[tuple[SSAValue, SSAValue]]:
        """Each (result, input) pair of buffers that may have exactly the same address."""
        return ()


class IsView:
    """An op whose one result is another name for memory of its first operand."""

    def byte_offset(self) -> int | None:
        """Where the result starts within the operand, if that is a constant."""
        return None


class Borrows:
    """An op whose one result lies in memory that its first operand owns, such as a queue."""

    def alternates(self) -> bool:
        """Whether it takes two slots in turn, which only the rest of its block uses."""
        return False


class Retains:
    """An op whose one result goes on using the op's buffers, wherever that result is used."""


_VIEWS = (IsView, memref.SubviewOp, memref.ViewOp)


@cache
def _is_view(kind: type) -> bool:
    return derives(kind, _VIEWS)


def is_view(op: object) -> TypeGuard[Operation]:
    return _is_view(type(op))


def root_of(value: SSAValue) -> SSAValue:
    """The allocation or argument that `value` is a view of."""
    while is_view(op := value.owner):
        value = operands_of(op)[0]
    return value


def roots_of(op: Operation) -> list[SSAValue]:
    """The allocations and arguments behind an op's operands, each once."""
    return list({root_of(value): None for value in operands_of(op) if is_buffer(value)})


def _unknown(_: SSAValue) -> None:
    return None


def accesses(op: Operation, bound: UpperBound = _unknown) -> Iterable[Access]:
    """What `op` itself touches. An op that says nothing may do anything to its operands."""
    if isinstance(op, HasEffects):
        return op.accesses(bound)
    if type(op) is memref.LoadOp:
        return [_element(op.memref, op.indices, Mode.READ)]
    if type(op) is memref.StoreOp:
        return [_element(op.memref, op.indices, Mode.WRITE)]
    if derives(type(op), (*_VIEWS, memref.DimOp, memref.DeallocOp, Borrows, Orders)):
        return ()
    return [Access(operand, Mode.UPDATE) for operand in operands_of(op) if is_buffer(operand)]


def _element(buffer: SSAValue, indices: Sequence[SSAValue], mode: Mode) -> Access:
    if len(indices) != 1:
        return Access(buffer, mode, Pipe.S)
    return Access(buffer, mode, Pipe.S, indices[0], buffer_of(buffer).dtype.size)


@dataclass(frozen=True)
class Set:
    """Raises a flag once the earlier work of the event's first pipe is complete."""

    event: Event
    key: Hashable
    """Tells this flag from others of its event. An integer is a hardware id."""
    releases: Any = None
    """A buffer that the event's second pipe does not touch again before waiting for this flag."""


@dataclass(frozen=True)
class Wait:
    """Holds the event's second pipe until the flag is raised."""

    event: Event
    key: Hashable


@dataclass(frozen=True)
class Barrier:
    """Completes a pipe's earlier work before its later work starts. None joins all pipes."""

    pipe: Pipe | None


Ordering = Set | Wait | Barrier


class Orders:
    """An op that orders pipes, after any accesses of its own."""

    def orderings(self) -> Iterable[Ordering]:
        raise NotImplementedError


class BorrowsFlags:
    """An op that has flags within it."""

    def borrowed_flags(self) -> Iterable[tuple[Event, int]]:
        """The very ids that it may set and wait for, which must be down when it starts."""
        return ()


class Reserves:
    """An op that owns memory or flag ids for the whole kernel."""

    def reserved_bytes(self) -> Iterable[tuple[Memory, int]]:
        """Memory taken from the bottom, before any planned buffer."""
        return ()

    def reserved_flags(self) -> Iterable[tuple[Event, int]]:
        """How many ids of each event it may hold at once."""
        return ()
