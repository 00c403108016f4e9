"""What each call of the C API does. A key is an op's name, or that and the name of one form."""

from collections.abc import Callable
from typing import Any

from tileopt.dialects.ascendc import CALLS, c_api
from tileopt.dialects.ascendc.c_api.vector import leaves_count
from tileopt.dialects.call import CallOp
from tileopt.sim.buffers import Action
from tileopt.sim.c_api import (
    copies,
    cube,
    lanes,
    mask_register,
    masks,
    system,
    vector,
)
from tileopt.sim.calls import Semantics, call_action

SEMANTICS: dict[str, Semantics] = {
    **system.SEMANTICS,
    **copies.SEMANTICS,
    **cube.SEMANTICS,
    **mask_register.SEMANTICS,
    **vector.SEMANTICS,
    **masks.SEMANTICS,
    **lanes.SEMANTICS,
}


def _action(op: CallOp) -> Action:
    name = op.instruction.name
    action = call_action(op, SEMANTICS.get(f"{name}.{op.form.name}") or SEMANTICS[name])
    return mask_register.leaving_count(op, action) if leaves_count(op.form) else action


ACTIONS: dict[type, Callable[[Any], Action]] = {
    **{CALLS[instruction.name]: _action for instruction in c_api.INSTRUCTIONS},
    **system.ACTIONS,
    **copies.ACTIONS,
}
