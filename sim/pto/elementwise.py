"""What PTO's elementwise instructions do."""

from __future__ import annotations

from tileopt.dialects.instruction import Arguments
from tileopt.sim.core import Core
from tileopt.sim.memory import Data, merged_taint
from tileopt.sim.numerics import FUNCTIONS, apply
from tileopt.sim.pto.instructions import Semantics


def _binary(function: str) -> Semantics:
    def run(core: Core, a: Arguments) -> None:
        x, y = (tile.read(core, a.dst.valid) for tile in (a.src0, a.src1))
        values = apply(FUNCTIONS[function], a.T, x.values, y.values)
        a.dst.write(core, Data(values, merged_taint(x.taint, y.taint)))

    return run


SEMANTICS: dict[str, Semantics] = {"tadd": _binary("add")}
