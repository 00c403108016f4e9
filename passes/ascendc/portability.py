"""Adjusts a call that was planned for A2, so that it does the same on another chip family."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tileopt.dialects.ascendc.availability import SIZES
from tileopt.dialects.call import Setting
from tileopt.passes.algorithms.expr import Expr, all_of, less
from tileopt.passes.ascendc.view import View
from tileopt.passes.builder import Builder
from tileopt.pto_isa.casts import Rounding, cast_modes
from tileopt.pto_isa.families import COMPLETE

Settings = Mapping[str, Setting | Expr]
_SAME = {Rounding.NONE: Rounding.RINT, Rounding.RINT: Rounding.NONE}


def portable(
    b: Builder, name: str, tensors: Sequence[View], settings: Settings
) -> Iterator[Settings]:
    """Yields the call's settings, at a place that only a call with work to do reaches."""
    if (family := b.chip.family) in COMPLETE:
        yield settings
        return
    if name == "cast":
        modes = cast_modes(family, tensors[1].dtype, tensors[0].dtype)
        mode = Rounding(str(settings["mode"]))
        if mode not in modes and _SAME.get(mode) in modes:
            settings = {**settings, "mode": _SAME[mode]}
    sizes = (v for k, v in settings.items() if k in SIZES and isinstance(v, int | Expr))
    for _ in b.when(all_of(*(less(0, size) for size in sizes))):
        yield settings
