"""The scratch that AscendC's library calls need, from the vendor's tiling functions."""

from __future__ import annotations

from tileopt.pto_isa.dtypes import F16, F32, I32, DType
from tileopt.pto_isa.machine import BLOCK, REPEAT, round_up

_ELEMENTWISE: dict[tuple[str, DType | None], tuple[int, float, int]] = {
    ("Sigmoid", None): (256, 1, 0),
    ("Sin", F32): (768, 3, 0),
    ("Sin", F16): (2048, 8, 0),
    ("Cos", F32): (768, 3, 0),
    ("Cos", F16): (2048, 8, 0),
    ("Power", F32): (1280, 4, 256),
    ("Power", F16): (2048, 14, 256),
    ("Power", I32): (1536, 6, 0),
    ("Xor", None): (256, 1, 0),
    ("Round", F32): (0, 0, 0),
    ("Round", F16): (256, 1, 0),
    ("ClampMin", F32): (64, 0, 0),
    ("ClampMin", F16): (128, 0, 0),
    ("ClampMax", F32): (64, 0, 0),
    ("ClampMax", F16): (128, 0, 0),
}
"""The least that works, and the size for one pass as a factor of the source plus a constant."""

_BROADCAST_ROWS = 512
"""A taller Broadcast takes several passes, which bounds its scratch."""

NARROW_SUM_ROWS = 4079
"""The most rows of one block each that ReduceSum takes. It works on batches of 2040 rows, and
its loop over the full batches stays on the first."""


def elementwise_scratch(callee: str, dtype: DType, count: int) -> int:
    """Bytes that do `count` elements in one pass. With a count of 0, the least that works."""
    least, factor, constant = _ELEMENTWISE.get((callee, dtype)) or _ELEMENTWISE[callee, None]
    return max(least, int(factor * round_up(dtype.bytes(count), REPEAT)) + constant)


def _half(count: int) -> int:
    """The largest power of two below `count`, or 1."""
    return 1 << max(0, (count - 1).bit_length() - 1)


def reduce_scratch(kind: str, pattern: str, dtype: DType, rows: int, cols: int) -> int:
    """Bytes for ReduceSum, ReduceMax or ReduceMin, when the source must survive."""
    row = dtype.bytes(cols)
    if pattern == "RA":
        return _half(rows) * round_up(row, BLOCK)
    if kind != "Sum":
        return 0 if row <= BLOCK else rows * (BLOCK if row < REPEAT else REPEAT)
    if row <= REPEAT:
        return 0
    return row if rows == 1 and cols == 2 * _half(cols) else rows * dtype.bytes(_half(cols))


def broadcast_scratch(from_column: bool, dtype: DType, rows: int) -> int:
    """Bytes for a Broadcast to rows of whole blocks. With no rows, the least that works."""
    at_once = min(round_up(rows, 8), _BROADCAST_ROWS)
    return max(1024 // dtype.size, BLOCK * at_once) if from_column else BLOCK
