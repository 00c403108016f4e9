"""The interface through which passes and the simulator see a flag between cores, in any dialect."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tileopt.pto_isa.machine import Pipe


class Crossing(NamedTuple):
    """A set of a flag between cores, or a wait for one, which holds the scalar unit."""

    sets: bool
    id: int | SSAValue
    mode: int
    pipe: Pipe | None = None
    """A set lands once this pipe's earlier work is complete. None is all the core's work."""


class Crosses:
    """An op that may be a flag between cores."""

    def crossing(self) -> Crossing | None:
        raise NotImplementedError


def crossing_of(op: Operation) -> Crossing | None:
    return op.crossing() if isinstance(op, Crosses) else None
