"""The registers that the C API leaves to the kernel to set."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import StringAttr

from tileopt.dialects.kernel import TARGET
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault

INITIAL: dict[str, Any] = {"atomic": None, "mask_counts": False, "mask": 2**128 - 1}
"""What `asc_init` sets on a vector core. AscendC starts every kernel like this."""


def mode(core: Core, name: str, setter: str) -> Any:
    """What a register held when the running call was issued. `setter` is the call that sets it."""
    if name in core.modes:
        return core.modes[name]
    if name in INITIAL and core.launch.kernel.attributes.get(TARGET) != StringAttr("c-api"):
        return INITIAL[name]
    raise Fault(f"{core.op.name} reads a register that was never set; call {setter} first")
