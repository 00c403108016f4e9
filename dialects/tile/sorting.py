"""Ops on records: the 8-byte pairs of a score and an index that the hardware sorts."""

from __future__ import annotations

from tileopt.dialects.tile.spec import ComputeOp, Input, Spec, compatible, require, same_dtypes
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, I32, U32
from tileopt.pto_isa.records import record_width


def _count(op: ComputeOp, records: Buffer) -> int | None:
    """How many records a row holds, if that is a constant."""
    width = record_width(records.dtype)
    require(records.rank > 0, f"{op.name} needs tiles with at least one axis, found {records}")
    if (cols := records.shape[-1]) is None:
        return None
    require(
        cols % width == 0,
        f"a record takes {width} elements of {records.dtype}, so {records} is not whole records",
    )
    return cols // width


def _same_rows(op: ComputeOp, x: Buffer, out: Buffer) -> None:
    require(
        x.rank == out.rank and compatible(x.shape[:-1], out.shape[:-1]),
        f"{op.name} works on each row, so {x} and {out} must have the same leading axes",
    )


def _counts(op: ComputeOp) -> tuple[int | None, int | None]:
    """The scores and the records in a row, after checking all but how those two compare."""
    scores, *indices = map(buffer_of, op.ins)
    out = buffer_of(op.out)
    require(
        out.dtype is scores.dtype,
        f"records of {scores.dtype} scores lie in a tile of {scores.dtype}, found {out}",
    )
    count = _count(op, out)
    _same_rows(op, scores, out)
    for tile in indices:
        require(
            tile.dtype in (U32, I32) and compatible(tile.shape, scores.shape),
            f"indices of {op.name} must be ui32 or i32 in the shape of {scores}, found {tile}",
        )
    return scores.shape[-1], count


def _sort(op: ComputeOp) -> None:
    scores, records = _counts(op)
    require(
        compatible([scores], [records]),
        f"{op.name} makes a record of each of {scores} scores, but an output row holds {records}",
    )


def _topk(op: ComputeOp) -> None:
    scores, records = _counts(op)
    require(
        scores is None or records is None or records <= scores,
        f"tile.topk cannot take the best {records} of {scores} scores",
    )


def _init(op: ComputeOp) -> None:
    _count(op, buffer_of(op.out))


def _merge(op: ComputeOp) -> None:
    same_dtypes(op)
    out, lists = buffer_of(op.out), [buffer_of(value) for value in op.ins]
    counts = [_count(op, records) for records in lists]
    room = _count(op, out)
    for records in lists:
        _same_rows(op, records, out)
    total = None if None in counts else sum(filter(None, counts))
    require(
        compatible([total], [room]),
        f"tile.merge_sort merges {total} records, but an output row holds {room}",
    )


_SCORES = (Input("scores"), Input("indices", optional=True))

SPECS = (
    Spec(
        "sort32",
        "The records of each run of 32 along the last axis, and of a last shorter run, each run "
        "ordered as by `tile.sort`.",
        (Input("scores"), Input("indices")),
        HALF_AND_FLOAT,
        _sort,
        example="4x64xf32, 4x64xui32 -> 4x128xf32",
    ),
    Spec(
        "sort",
        "The records of each row, highest score first, and equal scores in their given order. A "
        "record is 8 bytes of the last axis: the score from byte 0, and a 32-bit index from byte "
        "4. Bytes 2 and 3 of an f16 record are zero. `indices` are ui32 or i32, and default to "
        "the positions in the row. No score may be NaN.",
        _SCORES,
        HALF_AND_FLOAT,
        _sort,
        example="4x100xf32 -> 4x200xf32",
    ),
    Spec(
        "topk",
        "The first records of `tile.sort`, as many as a row of the output holds.",
        _SCORES,
        HALF_AND_FLOAT,
        _topk,
        example="4x256xf32 -> 4x16xf32",
    ),
    Spec(
        "merge_sort",
        "The records of two to four lists in the order of `tile.sort`, row by row. Each list must "
        "be in that order already, and among equal scores an earlier list comes first.",
        (Input("a"), Input("b"), Input("c", optional=True), Input("d", optional=True)),
        HALF_AND_FLOAT,
        _merge,
        example="64xT, 128xT -> 192xT",
    ),
    Spec(
        "init_sort_buf",
        "Records that each have the score minus infinity and an index of all ones.",
        (),
        HALF_AND_FLOAT,
        _init,
        example="-> 128xT",
    ),
)
