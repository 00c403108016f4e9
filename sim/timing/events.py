"""What a core issues, as far as time depends on it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from xdsl.ir import Operation

from tileopt.pto_isa.machine import Pipe

PIPES = tuple(Pipe)
"""Events name a pipe by its position here. The scalar pipe is first."""
WORK, TRANSFER, WAIT, SET, SCALAR, BARRIER, DRAIN, SIGNAL, AWAIT = range(9)


class Event(NamedTuple):
    kind: int
    pipe: int
    issue: float
    """Cycles of the scalar unit."""
    op: Operation
    busy: float = 0
    """Cycles until the pipe can start its next instruction."""
    latency: float = 0
    """Cycles from then until this one is complete."""
    detail: Any = None
    """The flag of a set or a wait, the mode and id of one between cores, or the first address and
    the `Rows` of a transfer. A scalar event may have a note for the recording."""


class Rows(NamedTuple):
    """The bytes of GM that a transfer moves."""

    number: int
    length: int
    pitch: int
    writes: bool


class Place(NamedTuple):
    """A buffer at run time. All of GM is one range of addresses. Strides count elements."""

    address: int
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()


def compacted(events: Iterable[Event]) -> tuple[Event, ...]:
    """The same timeline in fewer events: scalar work joins the issue of what follows it."""
    kept: list[Event] = []
    for event in events:
        if kept and kept[-1].kind == SCALAR and kept[-1].detail is None:
            event = event._replace(issue=event.issue + kept.pop().issue)
        kept.append(event)
    return tuple(kept)
