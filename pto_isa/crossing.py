"""The flags between cores."""

from __future__ import annotations

from enum import IntEnum

from tileopt.pto_isa.machine import Pipe, Unit

BLOCK_CORES = (Unit.CUBE, Unit.VECTOR, Unit.VECTOR)
"""The cores of one block of a mixed kernel."""
FREE_IDS = 11
"""The ids below this are the author's. Those above it are what a meeting of all cores uses."""
IDS = 16
MAX_PENDING = 15
"""How many sets of one id may be waiting to be consumed."""
SETTING_PIPES = {
    Unit.VECTOR: (Pipe.MTE3, Pipe.MTE2, Pipe.V),
    Unit.CUBE: (Pipe.FIX, Pipe.MTE3, Pipe.MTE2, Pipe.MTE1, Pipe.M),
}
"""The pipes that can set such a flag. Those that data reaches last come first."""


class Reach(IntEnum):
    """A flag's mode: who must set it, and whom that releases."""

    KIND = 0
    """All the cores of one kind, in all blocks."""
    PAIR = 1
    """The two vector cores of a block."""
    BLOCK = 2
    """A cube core releases both its vector cores, and the two together release it."""


class Meeting(IntEnum):
    """The ids with which the vendor's libraries make all cores meet."""

    CUBES = 11
    ARRIVED = 12
    """The vector cores tell their cube core."""
    RELEASED = 13
    VECTORS = 14
