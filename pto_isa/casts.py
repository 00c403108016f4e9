"""The conversions that the vector unit has, and the chains that make up the others."""

from __future__ import annotations

from collections import deque
from enum import StrEnum
from functools import cache
from itertools import pairwise

from tileopt.pto_isa.dtypes import BF16, F16, F32, I8, I16, I32, I64, U8, DType
from tileopt.pto_isa.families import ASCEND_310P, ASCEND_910, ASCEND_950, Family


class Rounding(StrEnum):
    NONE = "none"
    """For a conversion that loses nothing. Where one does, this is `RINT`."""
    RINT = "rint"
    """To nearest, ties to even."""
    ROUND = "round"
    """To nearest, ties away from zero."""
    FLOOR = "floor"
    CEIL = "ceil"
    TRUNC = "trunc"
    ODD = "odd"


_NONE = (Rounding.NONE,)
_FIVE = (Rounding.RINT, Rounding.ROUND, Rounding.FLOOR, Rounding.CEIL, Rounding.TRUNC)

CASTS: dict[tuple[DType, DType], tuple[Rounding, ...]] = {
    (F32, F16): (*_NONE, *_FIVE, Rounding.ODD),
    **{(F32, to): _FIVE for to in (BF16, I16, I32, I64, F32)},
    (F16, F32): _NONE,
    (F16, I8): _NONE + _FIVE,
    (F16, U8): _NONE + _FIVE,
    (F16, I16): _FIVE,
    (F16, I32): _FIVE,
    (BF16, F32): _NONE,
    (BF16, I32): _FIVE,
    (I32, F32): _NONE + _FIVE,
    (I32, I16): _NONE,
    (I32, I64): _NONE,
    (I16, F16): _NONE + _FIVE,
    (I16, F32): _NONE,
    (I64, I32): _NONE,
    (I64, F32): _FIVE,
    (I8, F16): _NONE,
    (U8, F16): _NONE,
}
"""The modes of `Cast` on A2 and A3, by source and result. f32 to f32 rounds to a whole number."""

_OLDEST_CASTS: dict[tuple[DType, DType], tuple[Rounding, ...]] = {
    **dict.fromkeys(((I8, F16), (U8, F16), (I16, F16), (F16, F32), (I32, F32)), _NONE),
    **{(F16, to): (*_NONE, *_FIVE[1:]) for to in (I8, U8)},
    (F16, I32): _FIVE,
    (F32, F16): (*_NONE, Rounding.ODD),
}
_FAMILY_CASTS: dict[Family, dict[tuple[DType, DType], tuple[Rounding, ...]]] = {
    ASCEND_950: CASTS | dict.fromkeys(((I16, F16), (F16, I8), (F16, U8), (I32, F32)), _FIVE),
    ASCEND_310P: _OLDEST_CASTS | {(F16, I16): (Rounding.RINT,), (I32, I16): _NONE},
    ASCEND_910: _OLDEST_CASTS,
}


def cast_modes(family: Family, source: DType, result: DType) -> tuple[Rounding, ...]:
    """The modes of `CASTS` that a family has."""
    return _FAMILY_CASTS.get(family, CASTS).get((source, result), ())


def holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of `narrow` is a value of `wide`."""
    if narrow.is_float:
        return wide is narrow or wide is F32
    keeps_sign = wide.kind != "unsigned" or narrow.kind == "unsigned"
    return keeps_sign and wide.precision >= narrow.precision


def _harmless_stop(source: DType, stop: DType, result: DType) -> bool:
    """Whether going through `stop` gives what converting at once would, in every mode."""
    if holds(stop, source):
        return True
    if result.is_float:
        # An integer that f32 must round is far beyond f16's range.
        return not source.is_float and stop is F32 and result is F16
    # Saturation hides whatever is lost outside the result's range, but fractions must go at once.
    return holds(stop, result) and not (source.is_float and stop.is_float)


@cache
def _route(source: DType, result: DType) -> tuple[DType, ...] | None:
    routes: deque[tuple[DType, ...]] = deque([(source,)])
    while routes:
        route = routes.popleft()
        if (route[-1], result) in CASTS:
            return (*route, result)
        routes.extend(
            (*route, stop)
            for start, stop in CASTS
            if start is route[-1] and stop not in route and _harmless_stop(start, stop, result)
        )
    return None


def cast_chain(source: DType, result: DType, mode: Rounding) -> list[tuple[DType, Rounding]] | None:
    """The casts, each a result type and a mode, that together round once, or None if none do."""
    if source is result:
        return []
    if (route := _route(source, result)) is None:
        return None
    chain: list[tuple[DType, Rounding]] = []
    for start, stop in pairwise(route):
        modes = CASTS[start, stop]
        rounds = not holds(stop, start) and (start.is_float or stop.is_float)
        if not rounds or mode in (Rounding.NONE, Rounding.RINT):
            chain.append((stop, modes[0]))
        elif mode in modes:
            chain.append((stop, mode))
        else:
            return None
    return chain
