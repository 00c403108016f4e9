"""What the gathers mean."""

from __future__ import annotations

import numpy as np

from tileopt.pto_isa.records import PATTERNS
from tileopt.sim.faults import Fault, UndefinedUse
from tileopt.sim.memory import Data
from tileopt.sim.tile.compute import Meaning, Operands


def _picked(a: Operands, each: int, scale: int = 1) -> Data:
    """Runs of `each` elements, at the second input times `scale` bytes."""
    src, picks = a.ins
    if picks.taint is not None and picks.taint.any():
        raise UndefinedUse("an undefined offset steers this access", int(picks.taint.max()))
    offsets = picks.values.astype(np.int64) * scale + int(a.options.get("base", 0))
    unit, size = each * a.dtype.size, src.values.size * a.dtype.size
    if (outside := offsets[(offsets < 0) | (offsets + unit > size)]).size:
        raise Fault(
            f"out of bounds: {a.op.name} reads bytes {outside[0]} to {outside[0] + unit - 1} of a "
            f"source that has {size}"
        )
    if (crooked := offsets[offsets % unit != 0]).size:
        raise Fault(f"misaligned: an offset must be a multiple of {unit} bytes, found {crooked[0]}")
    *rows, cols = offsets.shape
    runs = size // unit
    return src.moved(
        lambda x: (
            x.ravel()[: runs * each]
            .reshape(runs, each)[offsets // unit]
            .reshape(*rows, cols * each)
        )
    )


def _gather_mask(a: Operands) -> Data:
    if len(a.ins) > 1:
        return _picked(a, 1, a.dtype.size)
    pattern = PATTERNS[a.options["pattern"]]
    return a.ins[0].moved(lambda x: x[..., pattern.first :: pattern.period])


MEANINGS: dict[str, Meaning] = {
    "gather": lambda a: _picked(a, 1),
    "gatherb": lambda a: _picked(a, a.dtype.block),
    "gather_mask": _gather_mask,
}
