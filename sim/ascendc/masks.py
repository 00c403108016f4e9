"""What the instructions that make and use masks do."""

from __future__ import annotations

import numpy as np

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.machine import ceil_div
from tileopt.sim.ascendc.vector import lane_groups
from tileopt.sim.calls import Semantics, require_apart, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.memory import Data, Span
from tileopt.sim.numerics import Array
from tileopt.sim.tile.masks import PREDICATES, packed, selected, unpacked


def _sources(a: Arguments) -> list[str]:
    return ["src0"] if hasattr(a, "scalar") else ["src0", "src1"]


def _operands(core: Core, a: Arguments, spans: list[Span]) -> tuple[Data, Data]:
    return core.read(spans[0]), Data(a.scalar) if hasattr(a, "scalar") else core.read(spans[1])


def _compare(core: Core, a: Arguments) -> None:
    count = a.count // a.T.lanes * a.T.lanes
    dst = a.dst.span((count // 8,))
    spans = [getattr(a, name).span((count,)) for name in _sources(a)]
    for span in spans:
        require_apart(dst, span)
    x, y = _operands(core, a, spans)
    ordered = ~(np.isnan(x.values) | np.isnan(y.values))
    core.write(dst, packed(PREDICATES[a.mode](x.values, y.values) & ordered, x, y))


def _select(core: Core, a: Arguments) -> None:
    first = 0
    for dst, *spans in lane_groups(a, ["dst", *_sources(a)]):
        if 0 in dst.shape:
            return
        *repeats, lanes = np.indices(dst.shape)
        lanes += first + sum(repeats) * a.T.lanes
        first += dst.shape[-1]
        if a.mode == "cmpmask_spr":
            lanes %= a.T.lanes
        mask = a.bits.span((ceil_div(int(lanes.max()) + 1, 8),))
        require_apart(dst, mask)
        require_same_or_apart(dst, *spans)
        core.write(dst, selected(_bits(core.read(mask), lanes), *_operands(core, a, spans)))


def _bits(mask: Data, lanes: Array) -> Data:
    return unpacked(mask).moved(lambda bits: bits[lanes])


SEMANTICS: dict[str, Semantics] = {
    "compare": _compare,
    "compare_scalar": _compare,
    "select": _select,
}
