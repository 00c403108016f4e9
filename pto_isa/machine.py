"""What every Ascend core has: memories, pipes and the events between pipes."""

from __future__ import annotations

from enum import StrEnum
from itertools import permutations

BLOCK = 32
"""Bytes in a block, the unit of on-chip addressing."""
REPEAT = 256
"""Bytes that a vector instruction handles in one repeat."""
FRACTAL = 512
"""Bytes in a fractal, the unit of the cube's operands."""
MAX_REPEAT = 255


class Memory(StrEnum):
    GM = "gm"
    UB = "ub"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0C = "l0c"
    BT = "bt"
    """The bias table."""
    FB = "fb"
    """The fixpipe's buffer of scales."""

    @property
    def unit(self) -> Unit | None:
        """The kind of core that owns this memory. All cores share GM."""
        if self is Memory.GM:
            return None
        return Unit.VECTOR if self is Memory.UB else Unit.CUBE


class Unit(StrEnum):
    """A kind of core."""

    VECTOR = "vector"
    CUBE = "cube"


class Pipe(StrEnum):
    S = "S"
    V = "V"
    M = "M"
    MTE1 = "MTE1"
    MTE2 = "MTE2"
    MTE3 = "MTE3"
    FIX = "FIX"


Event = tuple[Pipe, Pipe]
"""A flag's direction: the pipe that sets it and the pipe that waits for it."""

_CUBE_PAIRS = (
    (Pipe.M, Pipe.MTE1),
    (Pipe.M, Pipe.MTE2),
    (Pipe.M, Pipe.FIX),
    (Pipe.MTE1, Pipe.MTE2),
    (Pipe.MTE1, Pipe.MTE3),
    (Pipe.MTE1, Pipe.FIX),
    (Pipe.MTE2, Pipe.MTE3),
    (Pipe.MTE2, Pipe.FIX),
)

EVENTS: dict[Unit, tuple[Event, ...]] = {
    Unit.VECTOR: tuple(permutations((Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3), 2)),
    Unit.CUBE: (*_CUBE_PAIRS, *((b, a) for a, b in _CUBE_PAIRS), (Pipe.FIX, Pipe.MTE3)),
}


def event_name(event: Event) -> str:
    return f"{event[0]}_{event[1]}"


EVENT_BY_NAME = {event_name(event): event for events in EVENTS.values() for event in events}

PIPE_PRESET_FLAGS: dict[Unit, dict[Event, int]] = {
    Unit.VECTOR: {},
    Unit.CUBE: {(Pipe.M, Pipe.MTE1): 3},
}
"""How many ids of an event AscendC's `TPipe` takes, and raises, for itself."""

QUEUE_EVENTS: dict[str, Event] = {"VECIN": (Pipe.MTE2, Pipe.V), "VECOUT": (Pipe.V, Pipe.MTE3)}
"""The event that `EnQue` sets at each queue position. `FreeTensor` sets its reverse."""

MMAD_SELF_ORDERED = 10
"""An Mmad whose result has at least this many fractals needs no barrier before the next."""


def ceil_div(value: int, unit: int) -> int:
    return -(-value // unit)


def round_up(value: int, unit: int) -> int:
    return ceil_div(value, unit) * unit


LIBRARY_EVENTS: tuple[Event, ...] = ((Pipe.V, Pipe.S), (Pipe.S, Pipe.V), (Pipe.S, Pipe.MTE3))
"""The events of which a library call may borrow an id. An integer Power uses all three."""
