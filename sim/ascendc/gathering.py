"""What Gatherb and GatherMask do."""

from __future__ import annotations

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.machine import BLOCK, round_up
from tileopt.pto_isa.records import PATTERNS
from tileopt.sim.ascendc.rearrange import addresses, gathered, whole_blocks
from tileopt.sim.calls import Semantics, require_apart
from tileopt.sim.core import Core


def _gatherb(core: Core, a: Arguments) -> None:
    if a.repeat:
        dst, offsets = whole_blocks(a), a.offsets.span((a.repeat, 8))
        require_apart(dst, offsets)
        core.write(dst, gathered(core, a.src, addresses(core, offsets), BLOCK, dst))


def _gather_mask(core: Core, a: Arguments) -> None:
    pattern = PATTERNS[a.pattern]
    src = a.src.span((a.repeat, a.mask), (a.src_rep * BLOCK, a.T.size))
    kept = core.read(src).moved(lambda x: x[:, pattern.first :: pattern.period].flatten())
    blocks = a.dst.span((round_up(kept.values.size, a.T.block),))
    # Packing in place never overtakes the reads, unless a repeat goes back over earlier lanes.
    goes_back = a.repeat > 1 and a.src_rep * a.T.block < a.mask
    if blocks.address != src.address or goes_back:
        require_apart(blocks, src)
    core.clobber(blocks)
    core.write(a.dst.span(kept.values.shape), kept)


SEMANTICS: dict[str, Semantics] = {"gatherb": _gatherb, "gather_mask": _gather_mask}
