"""PTO's forms of the calls that sort records.

TMRGSORT merges four adjacent lists of one length. Other lists are padded to that: the first with
infinity before it, and the last with minus infinity after it. A merge is stable, so the padding
stays at the two ends, where it is cut off.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import inf

from tileopt.passes.algorithms.expr import Index, assume, highest
from tileopt.passes.ascendc import sorting
from tileopt.passes.ascendc.elementwise import fill
from tileopt.passes.ascendc.moves import move
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.lowering import Lower, Primitive, PtoLowering, run
from tileopt.pto_isa.machine import round_up
from tileopt.pto_isa.records import MAX_LIST, MAX_LISTS, RUN, record_width


def _sort32(b: PtoLowering, dst: View, scores: View, indices: View, repeat: Index) -> None:
    count = repeat * RUN
    records = run(dst, count * record_width(dst.dtype))
    b.emit("tsort32", [run(scores, count), run(indices, count)], records)


def _merge(b: PtoLowering, dst: View, *lists: View, repeat: Index = 1, **_: Index) -> None:
    width, first = record_width(dst.dtype), lists[0]
    length = round_up(max(1, *(int(highest(part.cols)) for part in lists)), RUN * width)
    if length > MAX_LIST * width:
        most = MAX_LIST // RUN * RUN
        raise b.refuse(f"on PTO, a merge takes sorted lists of at most {most} records")
    total = MAX_LISTS * length
    places = [(part.buffer, part.offset - first.offset, part.cols) for part in lists]
    if places == [(first.buffer, start, length) for start in range(0, total, length)]:
        b.emit("tmrgsort", [run(first, repeat * total), b.value(length)], run(dst, repeat * total))
    elif all(part.cols == length for part in lists[1:-1]):
        _merge_padded(b, dst, lists, length)
    else:
        pair = b.temp(dst.dtype, [first.cols + lists[1].cols], "pair")
        _merge(b, pair, *lists[:2])
        _merge(b, dst, pair, *lists[2:])


def _merge_padded(b: PtoLowering, dst: View, lists: Sequence[View], length: int) -> None:
    padded, merged = (b.temp(dst.dtype, [MAX_LISTS * length], n) for n in ("lists", "merged"))
    at = skipped = assume(length - lists[0].cols, 0, length)
    fill(b, padded, -inf)
    fill(b, padded.narrow(0, 0, skipped), inf)
    for part in lists:
        move(b, padded.narrow(0, at, part.cols), part)
        at += part.cols
    b.emit("tmrgsort", [padded, b.value(length)], merged)
    count = sum(part.cols for part in lists)
    move(b, dst.narrow(0, 0, count), merged.narrow(0, skipped, count))


PRIMITIVES: dict[str, Primitive] = {"sort32": _sort32, "mrg_sort": _merge}

LOWERINGS: dict[str, Lower] = {
    **sorting.LOWERINGS,
    "topk": sorting.by_rows(partial(sorting.topk_row, unit=RUN)),
}
