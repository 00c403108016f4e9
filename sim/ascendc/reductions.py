"""What the instructions that reduce each block or each repeat do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tileopt.dialects.ascendc.reductions import result_bytes
from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.dtypes import U32, UNSIGNED
from tileopt.pto_isa.machine import BLOCK, ceil_div
from tileopt.sim.calls import Semantics
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data, Span
from tileopt.sim.numerics import Array
from tileopt.sim.tile.lanes import group_reduced

_FIRST: dict[str, Callable[..., Array]] = {"max": np.argmax, "min": np.argmin}


def _lanes(core: Core, a: Arguments, dst: Span, unit: int) -> Data:
    """The masked lanes of each repeat, for a result that must start on a multiple of `unit`."""
    if dst.address % unit:
        raise Fault(
            f"misaligned: dst must start on a multiple of {unit} bytes, found address {dst.address}"
        )
    step = a.mask if a.src_blk == 1 else a.T.block
    parts: list[Data] = []
    for lane in range(0, a.mask, step):
        shape, start = (a.repeat, min(step, a.mask - lane)), lane * a.T.size * a.src_blk
        src = a.src.span(shape, (a.src_rep * BLOCK, a.T.size), offset=start)
        if dst.overlaps(src) and dst.address != a.src.address:
            raise Fault("the result overlaps the source without starting where it does")
        parts.append(core.read(src))
    values = np.concatenate([part.values for part in parts], axis=1)
    return Data(values, np.concatenate([part.origins for part in parts], axis=1))


def _block(kind: str, core: Core, a: Arguments) -> None:
    if a.repeat and a.mask:
        unit = 8 * a.T.size
        dst = a.dst.span((a.repeat, ceil_div(a.mask, a.T.block)), (a.dst_rep * unit, a.T.size))
        core.write(dst, group_reduced(kind, _lanes(core, a, dst, unit), a.T.block))


def _whole(kind: str, core: Core, a: Arguments) -> None:
    if not (a.repeat and a.mask):
        return
    order, unit = getattr(a, "order", "only_value"), result_bytes(a)
    word = U32 if order == "only_index" else UNSIGNED[a.T.bits]
    dst = a.dst.span((a.repeat, unit // word.size), (a.dst_rep * unit, word.size), word)
    lanes = _lanes(core, a, dst, unit)
    result = group_reduced(kind, lanes, a.T.lanes)
    columns = [
        result.values.view(dst.values.dtype)
        if part == "value"
        else _FIRST[kind](lanes.values, axis=1, keepdims=True).astype(dst.values.dtype)
        for part in order.removeprefix("only_").split("_")
    ]
    core.write(dst, Data(np.concatenate(columns, axis=1), result.taint))


SEMANTICS: dict[str, Semantics] = {
    f"{scope}_reduce_{kind}": partial(run, kind)
    for scope, run in (("block", _block), ("whole", _whole))
    for kind in ("sum", "max", "min")
}
