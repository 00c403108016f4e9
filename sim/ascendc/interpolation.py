"""What `BilinearInterpolation` does."""

from __future__ import annotations

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.machine import BLOCK
from tileopt.sim.ascendc.library import use_scratch
from tileopt.sim.ascendc.rearrange import addresses, gathered
from tileopt.sim.calls import Semantics, require_apart
from tileopt.sim.core import Core
from tileopt.sim.memory import Data
from tileopt.sim.tile.lanes import weighted_sums


def _interpolate(core: Core, a: Arguments) -> None:
    offsets = a.offsets.span((a.v_repeat, a.h_repeat, 8))
    weights = a.src1.span((a.v_repeat, a.h_repeat, 8 if a.repeat_mode else 1, 1))
    scratch = a.tmp.rows(1, 0, a.tmp.remaining)
    use_scratch(core, a.tmp, offsets, weights)
    blocks = gathered(core, a.src0, addresses(core, offsets), BLOCK, scratch)
    rows = weighted_sums(blocks, core.read(weights))
    for lane in range(0, a.mask, a.T.block):
        stop, size = min(a.mask, lane + a.T.block), a.T.size
        shape, strides = (a.v_repeat, stop - lane), (a.v_r_offset * size, size)
        dst = a.dst.span(shape, strides, offset=lane * size * a.dst_blk)
        require_apart(dst, scratch)
        core.write(dst, Data(rows.values[:, lane:stop], rows.origins[:, lane:stop]))


SEMANTICS: dict[str, Semantics] = {"bilinear_interpolation": _interpolate}
