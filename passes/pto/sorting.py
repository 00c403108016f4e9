"""PTO's forms of the calls that sort records."""

from __future__ import annotations

from dataclasses import replace

from tileopt.passes.algorithms.expr import Index, less
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.lowering import Primitive, PtoLowering, run
from tileopt.pto_isa.records import MAX_LISTS, RUN, record_width

_LIST_UNIT = 64
"""TMRGSORT merges adjacent lists in place of four tiles if their length is a multiple of this."""


def _sort32(b: PtoLowering, dst: View, scores: View, indices: View, repeat: Index) -> None:
    count = repeat * RUN
    records = run(dst, count * record_width(dst.dtype))
    b.emit("tsort32", [run(scores, count), run(indices, count)], records)


def _merge(b: PtoLowering, dst: View, *lists: View, repeat: Index = 1, **_lengths: Index) -> None:
    """Each repeat takes the lists that follow those of the last. Adjacent ones need no scratch."""
    first, total = lists[0], sum(part.cols for part in lists)
    places = [(part.buffer, part.offset - first.offset, part.cols) for part in lists]
    adjacent = places == [(first.buffer, i * first.cols, first.cols) for i in range(MAX_LISTS)]
    for _ in b.when(less(0, total)):
        if adjacent and isinstance(first.cols, int) and first.cols % _LIST_UNIT == 0:
            whole = [run(view, repeat * total) for view in (first, dst)]
            b.emit("tmrgsort", [whole[0], b.value(first.cols)], whole[1])
            continue
        tmp = b.temp(dst.dtype, [total], "merge_tmp")
        for i in b.loop(repeat, name="group"):
            out, *ins = (replace(v, offset=v.offset + i * total) for v in (run(dst, total), *lists))
            b.emit("tmrgsort", [*ins, tmp], out)


PRIMITIVES: dict[str, Primitive] = {"sort32": _sort32, "mrg_sort": _merge}
