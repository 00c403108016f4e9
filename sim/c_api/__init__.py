"""What each call of the C API does. A key is an op's name, or that and the name of one form."""

from collections.abc import Callable
from typing import Any

from tileopt.dialects.ascendc import CALLS, c_api
from tileopt.dialects.call import CallOp
from tileopt.sim.buffers import Action
from tileopt.sim.c_api import (
    copies,
    cube,
    system,
)
from tileopt.sim.calls import Semantics, call_action

SEMANTICS: dict[str, Semantics] = {
    **system.SEMANTICS,
    **copies.SEMANTICS,
    **cube.SEMANTICS,
}


def _action(op: CallOp) -> Action:
    name = op.instruction.name
    return call_action(op, SEMANTICS.get(f"{name}.{op.form.name}") or SEMANTICS[name])


ACTIONS: dict[type, Callable[[Any], Action]] = {
    **{CALLS[instruction.name]: _action for instruction in c_api.INSTRUCTIONS},
    **system.ACTIONS,
    **copies.ACTIONS,
}
