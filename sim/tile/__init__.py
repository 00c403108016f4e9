"""The meaning of the tile dialect: sequential NumPy."""

from collections.abc import Callable
from typing import Any

from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.sim.buffers import Action
from tileopt.sim.tile import elementwise, gathering, lanes, masks, shaping, sorting
from tileopt.sim.tile.compute import Meaning, compute_action
from tileopt.sim.tile.copy import copy_action

MEANINGS: dict[str, Meaning] = {
    **elementwise.MEANINGS,
    **masks.MEANINGS,
    **lanes.MEANINGS,
    **shaping.MEANINGS,
    **gathering.MEANINGS,
    **sorting.MEANINGS,
}

ACTIONS: dict[type, Callable[[Any], Action]] = {
    ComputeOp: lambda op: compute_action(op, MEANINGS[op.spec.name]),
    CopyOp: copy_action,
}
