"""What the C API's elementwise calls do: what AscendC's do, on the lanes of the mask register."""

from __future__ import annotations

from typing import Any

from tileopt.dialects.ascendc.c_api.vector import CAST_NAMES, ELEMENTWISE, lanes_of, with_values
from tileopt.dialects.instruction import Arguments
from tileopt.sim.ascendc import vector
from tileopt.sim.c_api.mask_register import from_lane, lane_bits, lane_runs, leading
from tileopt.sim.calls import Semantics
from tileopt.sim.core import Core


def masked(semantics: Semantics, **implied: Any) -> Semantics:
    """Gives a repeat form its `mask` from the register, in runs from `first_lane` on."""

    def run(core: Core, a: Arguments) -> None:
        a = with_values(a, **implied, first_lane=0)
        if hasattr(a, "count"):
            semantics(core, a)
            return
        bits = lane_bits(core, lanes_of(a))
        if (lanes := leading(bits)) is not None:
            semantics(core, with_values(a, mask=lanes))
            return
        names = [name for name in ("dst", "src", "src0", "src1") if hasattr(a, name)]
        for lane, length in lane_runs(bits, lanes_of(a) // 8):
            tensors = {name: from_lane(a, name, lane) for name in names}
            semantics(core, with_values(a, **tensors, mask=length, first_lane=lane))

    return run


SEMANTICS: dict[str, Semantics] = {
    **{callee: masked(vector.SEMANTICS[name]) for name, callee in ELEMENTWISE.items()},
    **{
        callee: masked(vector.SEMANTICS["cast"], mode=mode)
        for (_, _, mode), callee in CAST_NAMES.items()
    },
}
