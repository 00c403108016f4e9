"""What the calls that sort and merge records do."""

from __future__ import annotations

from itertools import pairwise

from tileopt.dialects.ascendc.sorting import list_lengths, merge_repeats
from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.records import RECORD, RUN, record_width
from tileopt.sim.calls import Semantics, require_apart
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault
from tileopt.sim.memory import Span
from tileopt.sim.tile.sorting import merged, ordered, packed, paired, unpacked

_RESERVED = 0xFFFF
"""Stands for the unspecified word of an f16 record. It is NaN, so that relying on it shows, but
it counts as defined, since whole records may go to GM."""


def _sort_rows(core: Core, a: Arguments, rows: int, count: int, *scratch: Span) -> None:
    dst = a.dst.span((rows, count * record_width(a.T)))
    sources = a.scores.span((rows, count)), a.indices.span((rows, count))
    for source in sources:
        require_apart(dst, source, *scratch)
    records = ordered(paired(*map(core.read, sources)), a.T)
    for span in scratch:
        core.clobber(span)
    core.write(dst, packed(records, a.T, _RESERVED))


def _sort(core: Core, a: Arguments) -> None:
    count = a.repeat * RUN
    _sort_rows(core, a, 1, count, a.tmp.rows(1, 0, count * RECORD))


def _mrg_sort(core: Core, a: Arguments) -> None:
    lengths, repeat, width = list_lengths(a), merge_repeats(a), record_width(a.T)
    dst = a.dst.span((repeat, sum(lengths) * width))
    lists: list[Span] = [
        getattr(a, f"src{i}").span((repeat, length * width), (sum(lengths) * RECORD, a.T.size))
        for i, length in enumerate(lengths)
    ]
    adjacent = all(
        x.tensor.storage is y.tensor.storage and y.address - x.address == lengths[0] * RECORD
        for x, y in pairwise(lists)
    )
    if repeat > 1 and lengths[0] and not adjacent:
        raise Fault("a merge repeats only on lists that lie one directly after another")
    for span in lists:
        require_apart(dst, span)
    records = merged([unpacked(core.read(span), a.T) for span in lists], a.T)
    core.write(dst, packed(records, a.T, _RESERVED))


SEMANTICS: dict[str, Semantics] = {
    "sort32": lambda core, a: _sort_rows(core, a, a.repeat, RUN),
    "sort": _sort,
    "mrg_sort": _mrg_sort,
}
