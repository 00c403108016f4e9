"""What the ops on records mean.

Here a record is four 16-bit words on a last axis of its own, so that bits move unchanged.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tileopt.pto_isa.dtypes import F16, DType
from tileopt.pto_isa.records import RUN, record_width
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Data
from tileopt.sim.numerics import NUMPY, Array
from tileopt.sim.tile.compute import Meaning, Operands


def _words(data: Data) -> Data:
    """Each element as its 16-bit words, on a new last axis."""
    words = data.values[..., None].copy().view(np.uint16)
    return Data(words, np.broadcast_to(data.origins[..., None], words.shape))


def _joined(parts: Sequence[Data], axis: int) -> Data:
    return Data(
        np.concatenate([part.values for part in parts], axis),
        np.concatenate([part.origins for part in parts], axis),
    )


def paired(scores: Data, indices: Data) -> Data:
    """The record of each score and its index."""
    head = _words(scores)
    spare = np.zeros((*scores.values.shape, 2 - head.values.shape[-1]), np.uint16)
    return _joined([head, Data(spare), _words(indices)], -1)


def unpacked(tile: Data, dtype: DType) -> Data:
    """The records that lie along the last axis."""
    *rows, cols = tile.values.shape
    count, rest = divmod(cols, width := record_width(dtype))
    if rest:
        raise Fault(f"a record takes {width} elements of {dtype}, but a row has {cols}")
    return _words(tile).moved(lambda words: words.reshape(*rows, count, 4))


def packed(records: Data, dtype: DType, reserved: int = 0) -> Data:
    """Records as a tile holds them, with `reserved` in the word that an f16 score leaves."""
    words, taint = records.values.copy(), records.origins.copy()
    if dtype is F16:
        words[..., 1], taint[..., 1] = reserved, 0
    *rows, count, _ = words.shape
    shape = (*rows, count * record_width(dtype))
    taint = taint.reshape(*shape, dtype.size // 2).max(axis=-1)
    return Data(words.view(NUMPY[dtype]).reshape(shape), taint if taint.any() else None)


def _scores(records: Data, dtype: DType) -> tuple[Array, Array]:
    """The scores, and each row's taint. A row with an undefined score counts as all zeros."""
    scores = records.values.copy().view(NUMPY[dtype])[..., 0]
    taint = records.origins[..., 0].max(axis=-1, keepdims=True, initial=0)
    scores = np.where(taint != 0, 0, scores.astype(np.float32))
    if np.isnan(scores).any():
        raise Fault("a score is NaN, for which the hardware promises no order")
    return scores, taint


def ordered(records: Data, dtype: DType) -> Data:
    """Each row's records, highest score first. One undefined score leaves its row undefined."""
    scores, taint = _scores(records, dtype)
    order = np.argsort(-scores, axis=-1, kind="stable")[..., None]
    result = records.moved(lambda words: np.take_along_axis(words, order, axis=-2))
    return Data(result.values, np.maximum(result.origins, taint[..., None]))


def merged(lists: Sequence[Data], dtype: DType) -> Data:
    for position, records in enumerate(lists):
        scores, _ = _scores(records, dtype)
        if (rises := np.argwhere(scores[..., :-1] < scores[..., 1:])).size:
            raise Fault(
                f"the lists of a merge must be sorted, but in list {position} the score rises "
                f"after record {rises[0, -1]}"
            )
    return ordered(_joined(lists, -2), dtype)


def _given(a: Operands) -> Data:
    scores, *indices = a.ins
    shape = scores.values.shape
    if indices:
        a.require_shape(indices[0].values.shape, shape)
        return paired(scores, indices[0])
    positions: Array = np.array(range(shape[-1]), np.uint32)
    return paired(scores, Data(np.broadcast_to(positions, shape)))


def _part(records: Data, start: int, count: int) -> Data:
    return records.moved(lambda words: words[..., start : start + count, :])


def _sort32(a: Operands) -> Data:
    records = _given(a)
    starts = range(0, max(1, records.values.shape[-2]), RUN)
    runs = [ordered(_part(records, start, RUN), a.dtype) for start in starts]
    return packed(_joined(runs, -2), a.dtype)


def _room(a: Operands) -> int:
    return a.out.shape[-1] // record_width(a.dtype)


def _topk(a: Operands) -> Data:
    if (k := _room(a)) > (count := a.ins[0].values.shape[-1]):
        raise Fault(f"tile.topk cannot take the best {k} of {count} scores")
    return packed(_part(ordered(_given(a), a.dtype), 0, k), a.dtype)


def _merge_sort(a: Operands) -> Data:
    for tile in a.ins:
        a.require_shape(tile.values.shape[:-1], a.out.shape[:-1])
    return packed(merged([unpacked(tile, a.dtype) for tile in a.ins], a.dtype), a.dtype)


def _init_sort_buf(a: Operands) -> Data:
    shape = (*a.out.shape[:-1], _room(a))
    scores, indices = np.full(shape, -np.inf, NUMPY[a.dtype]), np.full(shape, -1, np.int32)
    return packed(paired(Data(scores), Data(indices)), a.dtype)


MEANINGS: dict[str, Meaning] = {
    "sort32": _sort32,
    "sort": lambda a: packed(ordered(_given(a), a.dtype), a.dtype),
    "topk": _topk,
    "merge_sort": _merge_sort,
    "init_sort_buf": _init_sort_buf,
}
