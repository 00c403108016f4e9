"""What the ops that number lanes, or work on groups of them, mean."""

from __future__ import annotations

from math import prod

import numpy as np

from tileopt.dialects.tile.lanes import GROUP_REDUCTIONS, PROGRESSIONS, group_of
from tileopt.pto_isa.dtypes import BF16, F16
from tileopt.pto_isa.machine import BLOCK, ceil_div
from tileopt.sim.faults import Fault, UndefinedUse
from tileopt.sim.memory import Data, merged_taint
from tileopt.sim.numerics import NUMPY, REDUCTIONS, Array
from tileopt.sim.tile.compute import Meaning, Operands


def in_groups(array: Array, group: int, repeat_last: bool = False) -> Array:
    """The last axis as groups, the last of them filled up with zeros or with its last element."""
    *outer, cols = array.shape
    count = ceil_div(cols, group)
    groups = np.zeros((*outer, count * group), array.dtype)
    groups[..., :cols] = array
    if repeat_last and cols:
        groups[..., cols:] = array[..., -1:]
    return groups.reshape(*outer, count, group)


def group_reduced(kind: str, x: Data, group: int) -> Data:
    """The maximum, minimum or pairwise sum of each group along the last axis."""
    taint = None if x.taint is None else in_groups(x.taint, group).max(axis=-1)
    values = in_groups(x.values, group, repeat_last=kind != "sum")
    if kind != "sum":
        return Data(REDUCTIONS[kind](values, axis=-1), taint)
    while values.shape[-1] > 1:
        values = values[..., ::2] + values[..., 1::2]
    return Data(values[..., 0], taint)


def _reduce(a: Operands) -> Data:
    [x] = a.ins
    wide = Data(x.values.astype(np.float32), x.taint) if a.dtype is BF16 else x
    result = group_reduced(GROUP_REDUCTIONS[a.op.spec.name][1], wide, group_of(a.op))
    return Data(result.values.astype(NUMPY[a.dtype]), result.taint)


def _progression(a: Operands) -> Data:
    wide = np.float32 if a.dtype.is_float else np.int64
    first, *steps = (scalar.values.astype(wide) for scalar in a.ins)
    counts: Array = np.indices((prod(a.out.shape),), wide).reshape(a.out.shape)
    return Data(np.asarray(first + (steps[0] * counts if steps else counts)).astype(NUMPY[a.dtype]))


def _brcb(a: Operands) -> Data:
    return a.ins[0].moved(lambda x: np.repeat(x.reshape(-1, 1), a.dtype.block, axis=1))


def weighted_sums(blocks: Data, weights: Data) -> Data:
    """Rows from `blocks` of rows x terms x blocks x lanes, with weights that broadcast to them."""
    rows, terms, count, lanes = blocks.values.shape
    products = blocks.values * weights.values
    total: Array = np.zeros((rows, count, lanes), products.dtype)
    for term in range(terms):
        total = total + products[:, term]
    taint = merged_taint(blocks.taint, weights.taint)
    if taint is not None:
        taint = np.broadcast_to(taint, products.shape).max(axis=1, initial=0)
    return Data(total, taint).moved(lambda array: array.reshape(rows, count * lanes))


def _bilinear(a: Operands) -> Data:
    table, offsets, weights = a.ins
    starts = offsets.values.astype(np.int64)
    axes = 3 if a.options["per_block"] else 2
    a.require_shape(weights.values.shape, starts.shape[:axes])
    if offsets.origins.any():
        raise UndefinedUse("an undefined offset steers this access", int(offsets.origins.max()))
    size = table.values.nbytes
    if (wrong := starts[(starts % BLOCK != 0) | (starts < 0) | (starts + BLOCK > size)]).size:
        raise Fault(
            f"an offset must be a multiple of {BLOCK} that starts a whole block of the table's "
            f"{size} bytes, found {wrong[0]}"
        )
    lanes = starts[..., None] // F16.size + np.array(range(F16.block))
    return weighted_sums(
        table.moved(lambda array: array.ravel()[lanes]),
        weights.moved(lambda array: array.reshape(*array.shape, *[1] * (4 - axes))),
    )


MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(PROGRESSIONS, _progression),
    **dict.fromkeys(GROUP_REDUCTIONS, _reduce),
    "brcb": _brcb,
    "bilinear_interpolation": _bilinear,
}
