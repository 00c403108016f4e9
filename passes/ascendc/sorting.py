"""Lowers the ops on records.

A short run is padded with scores of minus infinity. Every sort and merge is stable, so padding
ends up behind every real record, where it is cut off.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32

from tileopt.dialects.tile import ComputeOp
from tileopt.passes.algorithms.expr import (
    Index,
    at_most,
    ceil_div,
    clamp,
    divides,
    highest,
    less,
    round_up,
)
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.lowering import Lower, Lowering
from tileopt.passes.ascendc.moves import move, readable, writable
from tileopt.passes.ascendc.view import View, squeeze
from tileopt.pto_isa.dtypes import F16, F32, I16, I32, I64, U32, DType
from tileopt.pto_isa.machine import BLOCK, MAX_REPEAT
from tileopt.pto_isa.records import MAX_LIST, MAX_LISTS, RECORD, RUN, record_width

_PIECE = 4096
"""The most scores in one Sort or Sort32. A longer Sort would crowd UB with its scratch."""
_PER_BLOCK = BLOCK // RECORD
_MASKS = 16
"""Blocks in the mask of records, for a target whose calls cannot repeat one block."""
_LOWEST = {F16: 0xFC00, F32: 0xFF80_0000}
"""Minus infinity, as the first four bytes of a record."""


@dataclass(frozen=True)
class Row:
    """Scores to sort. Without `indices`, they are numbered from `first` on."""

    scores: View
    indices: View | None
    """These may run on past the last score."""
    first: Index = 0

    def part(self, start: Index, size: Index, room: Index) -> Row:
        """`size` scores from `start` on, with `room` indices if there are that many."""
        indices = self.indices
        if indices is not None:
            enough = at_most(start + room, indices.cols) is True
            indices = indices.narrow(0, start, room if enough else size)
        return Row(self.scores.narrow(0, start, size), indices, self.first + start)


def _bound(count: Index) -> int:
    """The whole runs that hold any value of `count`, in scores."""
    return max(RUN, -(-int(highest(count)) // RUN) * RUN)


def _records(b: Lowering, dtype: DType, count: Index, name: str = "records") -> View:
    return b.temp(dtype, [count * record_width(dtype)], name)


def _slice(records: View, start: Index, count: Index) -> View:
    width = record_width(records.dtype)
    return records.narrow(0, start * width, count * width)


def _count(records: View) -> Index:
    return records.cols // record_width(records.dtype)


def _lengths(lists: Sequence[View]) -> dict[str, Index]:
    return {f"len{i}": _count(records) for i, records in enumerate(lists)}


def _positions(b: Lowering, first: Index, count: Index) -> View:
    positions = b.temp(I32, [count], "positions")
    start = first if isinstance(first, int) else b.result(arith.IndexCastOp(b.value(first), i32))
    b.call("create_vec_index", positions, first=start, count=count)
    return positions


def _padded(b: Lowering, row: Row, size: Index) -> tuple[View, View]:
    """Aligned scores and indices, `size` of each."""
    scores, indices = row.scores, row.indices
    if scores.cols == size:
        scores = readable(b, scores)
    else:
        scores = b.temp(scores.dtype, [size], "scores")
        fill(b, scores, -inf)
        move(b, scores.narrow(0, 0, row.scores.cols), row.scores)
    if indices is None:
        return scores, _positions(b, row.first, size).retyped(U32)
    if indices.cols != size or not indices.aligned:
        given, indices = indices, b.temp(I32, [size], "indices")
        move(b, indices.narrow(0, 0, given.cols), given)
    return scores, indices.retyped(U32)


def _pieces(row: Row, limit: int) -> Iterator[tuple[int, int, Row]]:
    """The start, padded size and scores of each piece. Past a run-time extent a piece is empty."""
    total = _bound(row.scores.cols)
    for start in range(0, total, limit):
        size = min(limit, total - start)
        yield start, size, row.part(start, clamp(row.scores.cols - start, 0, size), size)


def _sort_runs(b: Lowering, dst: View, row: Row, size: Index) -> None:
    b.call("sort32", dst, *_padded(b, row, size), repeat=size // RUN)


def merge(b: Lowering, dst: View, lists: Sequence[View]) -> None:
    """Merge up to four aligned lists. One that is too long goes as several, if there is room."""
    limit = MAX_LIST // _PER_BLOCK * _PER_BLOCK
    pieces = [
        _slice(records, start, clamp(_count(records) - start, 0, limit))
        for records in lists
        for start in range(0, max(1, int(highest(_count(records)))), limit)
    ]
    if len(pieces) > MAX_LISTS:
        pieces = lists
        message = f"a merge of this many lists takes at most {MAX_LIST} records in each"
        for records in lists:
            b.require(at_most(_count(records), MAX_LIST), message)
    if len(pieces) == 1:
        move(b, _slice(dst, 0, _count(pieces[0])), pieces[0])
        return
    b.call("mrg_sort", dst, *pieces, **_lengths(pieces))


def sort_by_merging(b: Lowering, row: Row, keep: int) -> View:
    """Fresh records that start with the best `keep` of `row`, from Sort32 and MrgSort alone."""
    dtype, total = row.scores.dtype, _bound(row.scores.cols)
    keep = max(1, -(-keep // _PER_BLOCK)) * _PER_BLOCK
    if total > _PIECE > 2 * keep:
        # Only the best of each piece stay, so that the records of a long row need not all fit.
        pieces = list(_pieces(row, _PIECE))
        counts = [min(size, keep) for _, size, _ in pieces]
        pitch, total = keep, sum(counts)
        records = _records(b, dtype, total)
        for i, ((_, _, piece), count) in enumerate(zip(pieces, counts, strict=True)):
            best = sort_by_merging(b, piece, keep)
            move(b, _slice(records, i * keep, count), _slice(best, 0, count))
    else:
        pitch, records = RUN, _records(b, dtype, total)
        for start, size, piece in _pieces(row, _PIECE):
            _sort_runs(b, _slice(records, start, size), piece, size)
    while total > pitch:
        take = min(pitch, keep)
        records, total = _merge_fours(b, records, total, pitch, take)
        pitch = MAX_LISTS * take
    return records


def _merge_fours(b: Lowering, src: View, total: int, pitch: int, take: int) -> tuple[View, int]:
    """Cut `total` records into lists of `pitch`, and merge the first `take` of each, by fours.

    Gives the new lists, which are adjacent, and how many records they hold.
    """
    lengths = [min(take, total - start) for start in range(0, total, pitch)]
    dst, groups = _records(b, src.dtype, sum(lengths)), lengths.count(take) // MAX_LISTS

    def operands(group: Index, counts: Sequence[int]) -> tuple[View, list[View]]:
        first = group * MAX_LISTS
        lists = [_slice(src, (first + i) * pitch, count) for i, count in enumerate(counts)]
        return _slice(dst, first * take, sum(counts)), lists

    if take == pitch <= MAX_LIST:
        for group, repeat in b.spans(groups, MAX_REPEAT, "group"):
            out, lists = operands(group, [take] * MAX_LISTS)
            b.call("mrg_sort", out, *lists, **_lengths(lists), repeat=repeat)
    else:
        for group in b.loop(groups, name="group"):
            merge(b, *operands(group, [take] * MAX_LISTS))
    if rest := lengths[groups * MAX_LISTS :]:
        merge(b, *operands(groups, rest))
    return dst, sum(lengths)


def _mask_records(b: Lowering, records: View, head: int) -> None:
    """In aligned records, clear the bits of the first four bytes that `head` lacks."""
    mask = b.temp(I64, [_PER_BLOCK], "record_mask")
    fill(b, mask, I64.wrap(-1 << 32 | head))
    [words] = squeeze(records.retyped(I16))
    lanes = I16.lanes
    if b.TAKES_ROWS:
        masks = b.temp(I16, (_MASKS, I16.block), "record_masks")
        move(b, masks, mask.retyped(I16).permuted([None, 0], masks.shape))
        for point in b.loops(words.shape[:-1]):
            for start, count in b.spans(words.cols, _MASKS * I16.block):
                part = words.at((*point, start))
                b.call("and", part, part, masks, count=count)
        return
    strides = {"src1_blk": 0, "dst_rep": 8, "src0_rep": 8, "src1_rep": 0}
    repeats, rest = words.cols // lanes, words.cols % lanes

    def clear(part: View, count: Index, repeat: Index) -> None:
        b.call("and", part, part, mask.retyped(I16), mask=count, repeat=repeat, **strides)

    for point in b.loops(words.shape[:-1]):
        for start, repeat in b.spans(repeats, MAX_REPEAT):
            clear(words.at((*point, start * lanes)), lanes, repeat)
        for _ in b.when(less(0, rest)):
            clear(words.at((*point, repeats * lanes)), rest, 1)


@contextmanager
def _output(b: Lowering, records: View) -> Generator[View]:
    """Rows of whole blocks that stand for `records`. What f16 leaves unspecified ends as zero."""
    with writable(b, records, records.whole_blocks) as out:
        yield out
        if records.dtype is F16:
            _mask_records(b, out, 0xFFFF)


def _sort32_row(b: Lowering, dst: View, row: Row) -> None:
    rest = row.scores.cols % RUN
    whole = row.scores.cols // RUN * RUN
    for start, size in b.spans(whole, _PIECE):
        _sort_runs(b, _slice(dst, start, size), row.part(start, size, size), size)
    for _ in b.when(less(0, rest)):
        last = _records(b, dst.dtype, RUN)
        _sort_runs(b, last, row.part(whole, rest, RUN), RUN)
        move(b, _slice(dst, whole, rest), _slice(last, 0, rest))


def _sort_row(b: Lowering, dst: View, row: Row) -> None:
    count, total = row.scores.cols, _bound(row.scores.cols)

    def sort(out: View, piece: Row, size: Index) -> None:
        tensors = *_padded(b, piece, size), _records(b, dst.dtype, size, "sort_tmp")
        b.call("sort", out, *tensors, repeat=size // RUN)

    if total <= _PIECE:
        size = round_up(count, RUN)
        out = dst if size == count else _records(b, dst.dtype, size)
        sort(out, row.part(0, count, size), size)
        if out is not dst:
            move(b, dst, _slice(out, 0, _count(dst)))
        return
    records, lists = _records(b, dst.dtype, total), list[View]()
    for start, size, piece in _pieces(row, _bound(ceil_div(total, MAX_LISTS))):
        sort(_slice(records, start, size), piece, size)
        lists.append(_slice(records, start, piece.scores.cols))
    merge(b, dst, lists)


def _topk_row(b: Lowering, dst: View, row: Row) -> None:
    k = _count(dst)
    b.require(at_most(k, row.scores.cols), "tile.topk cannot take more records than it has scores")
    move(b, dst, _slice(sort_by_merging(b, row, int(highest(k))), 0, k))


def _by_rows(sort_row: Callable[[Lowering, View, Row], None]) -> Lower:
    def lower(b: Lowering, op: ComputeOp) -> None:
        dst, scores, *given = map(b.view, (op.out, *op.ins))
        if op.spec.name == "sort32" and divides(RUN, scores.cols):
            joined = [squeeze(view)[0] for view in (dst, scores, *given)]
            if all(view.strides == (1,) for view in joined):
                dst, scores, *given = joined
        indices = given[0].retyped(I32) if given else None
        if indices is None and (total := _bound(scores.cols)) <= _PIECE:
            rows = scores.shape[:-1]
            positions = _positions(b, 0, total)
            indices = replace(positions, shape=(*rows, total), strides=(*(0 for _ in rows), 1))
        with _output(b, dst) as out:
            for point in b.loops(out.shape[:-1]):
                row = Row(scores.at(point), None if indices is None else indices.at(point))
                sort_row(b, out.at(point), row)

    return lower


def _merge_sort(b: Lowering, op: ComputeOp) -> None:
    with _output(b, b.view(op.out)) as out:
        for point in b.loops(out.shape[:-1]):
            merge(b, out.at(point), [readable(b, b.view(tile).at(point)) for tile in op.ins])


def _init_sort_buf(b: Lowering, op: ComputeOp) -> None:
    records = b.view(op.out)
    with writable(b, records, records.aligned) as out:
        fill(b, out.retyped(I16), -1)
        _mask_records(b, out, _LOWEST[op.dtype])


LOWERINGS: dict[str, Lower] = {
    "sort32": _by_rows(_sort32_row),
    "sort": _by_rows(_sort_row),
    "topk": _by_rows(_topk_row),
    "merge_sort": _merge_sort,
    "init_sort_buf": _init_sort_buf,
}
