"""What the C API's comparisons and selections do, and the compare-mask register between them."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from tileopt.dialects.ascendc.c_api.masks import COMPARE_MASK, COMPARISONS
from tileopt.dialects.ascendc.c_api.vector import with_values
from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.dtypes import U8
from tileopt.pto_isa.machine import Memory
from tileopt.sim.ascendc import masks
from tileopt.sim.ascendc.vector import lane_groups
from tileopt.sim.c_api.mask_register import mask_bits
from tileopt.sim.c_api.vector import masked
from tileopt.sim.calls import Semantics, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.hazards import Race
from tileopt.sim.memory import Span, Storage, Tensor
from tileopt.sim.tile.masks import selected, unpacked


@dataclass
class _CompareMask:
    """The register is a small memory of its own, so that its races are found like any other."""

    span: Span


@contextmanager
def _register(core: Core) -> Generator[Span]:
    if _CompareMask not in core.objects:
        raise Fault("the compare-mask register is undefined; call asc_set_cmp_mask first")
    try:
        yield core.objects[_CompareMask].span
    except Race:
        raise Race(
            "race: V may still be using the compare-mask register; a barrier on V is missing"
        ) from None


def _set_cmp_mask(core: Core, a: Arguments) -> None:
    if _CompareMask not in core.objects:
        storage = Storage.undefined(Memory.UB, COMPARE_MASK)
        tensor = Tensor.dense(storage, 0, COMPARE_MASK, U8, (COMPARE_MASK,), a.bits.value)
        core.objects[_CompareMask] = _CompareMask(tensor.whole())
    bits = core.read(a.bits.span((COMPARE_MASK,)))
    with _register(core) as register:
        core.write(register, bits)


def _select(core: Core, a: Arguments) -> None:
    with _register(core) as register:
        bits = unpacked(core.read(register))
    first = a.first_lane
    for dst, src0, src1 in lane_groups(a, ["dst", "src0", "src1"]):
        lanes = (first + np.indices(dst.shape)[-1]) % a.T.lanes
        first += dst.shape[-1]
        require_same_or_apart(dst, src0, src1)
        picks = bits.moved(partial(np.take, indices=lanes))
        core.write(dst, selected(picks, core.read(src0), core.read(src1)))


def _compare(mode: str, core: Core, a: Arguments) -> None:
    mask_bits(core)
    masks.SEMANTICS["compare"](core, with_values(a, mode=mode, count=a.repeat * a.T.lanes))


SEMANTICS: dict[str, Semantics] = {
    **{f"asc_{m}{suffix}": partial(_compare, m) for m in COMPARISONS for suffix in ("", "_scalar")},
    "asc_set_cmp_mask": _set_cmp_mask,
    "asc_select": masked(_select),
}
