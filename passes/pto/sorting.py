"""PTO's forms of the calls that sort records.

TMRGSORT merges four adjacent lists of one length. Other lists are padded to that, which keeps a
merge stable only if all the padding comes last.
"""

from __future__ import annotations

from functools import partial
from math import inf

from tileopt.passes.algorithms.expr import Index, highest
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
    width = record_width(dst.dtype)
    length = round_up(int(highest(lists[0].cols)), RUN * width)
    is_even = all(part.cols == length for part in lists[:-1]) and highest(lists[-1].cols) <= length
    if not is_even or length > MAX_LIST * width:
        raise b.refuse(
            f"on PTO, {b.op.name} merges lists of one length, a multiple of {RUN} records up to "
            f"{MAX_LIST}, and only the last may be shorter"
        )
    first, total = lists[0], MAX_LISTS * length
    places = [(part.buffer, part.offset - first.offset, part.cols) for part in lists]
    if places == [(first.buffer, start, length) for start in range(0, total, length)]:
        b.emit("tmrgsort", [run(first, repeat * total), b.value(length)], run(dst, repeat * total))
        return
    padded, merged = (b.temp(dst.dtype, [total], name) for name in ("lists", "merged"))
    fill(b, padded, -inf)
    for position, part in enumerate(lists):
        move(b, padded.narrow(0, position * length, part.cols), part)
    b.emit("tmrgsort", [padded, b.value(length)], merged)
    count = sum(part.cols for part in lists)
    move(b, dst.narrow(0, 0, count), merged.narrow(0, 0, count))


PRIMITIVES: dict[str, Primitive] = {"sort32": _sort32, "mrg_sort": _merge}

LOWERINGS: dict[str, Lower] = {
    **sorting.LOWERINGS,
    "topk": sorting.by_rows(partial(sorting.topk_row, unit=RUN)),
}
