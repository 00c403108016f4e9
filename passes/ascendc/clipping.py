"""The part of a copy's window that lies within its GM tensor."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from tileopt.dialects.ascendc.pipe import GetBlockIdxOp
from tileopt.dialects.kernel import workspaces_of
from tileopt.dialects.tile import CopyOp, CoreIdOp
from tileopt.dialects.types import buffer_of, is_value
from tileopt.dialects.workspace import BLOCKS, formulas_of
from tileopt.passes.algorithms.expr import (
    Condition,
    Expr,
    Index,
    all_of,
    assume,
    clamp,
    equal,
    highest,
    named,
)
from tileopt.passes.analysis.windows import Window, fit_rank
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.crossings import is_paired


@dataclass(frozen=True)
class Clipped:
    """A window of a GM tensor, with an axis for each of the tensor's."""

    whole: Window
    """The window as asked for. It lies within the tensor only where `is_whole` holds."""
    valid: Window
    skip: tuple[Index, ...]
    """How far into the window the valid part starts."""
    is_whole: Condition


def clip(
    b: Lowering, tensor: SSAValue, offsets: Sequence[Index], shape: Sequence[Index]
) -> Clipped:
    window = b.window(tensor)
    shape = fit_rank(shape, len(window.shape))
    offsets = offsets or [0] * len(shape)
    skip = [clamp(-at, 0, size) for at, size in zip(offsets, shape, strict=True)]
    stops = [
        clamp(limit - at, first, size)
        for limit, at, first, size in zip(window.shape, offsets, skip, shape, strict=True)
    ]
    if shape[:1] == (1,) and _is_own_part(b, window, offsets[0]):
        stops[0] = 1
    words = (
        (*("count" for _ in shape), "rows", "cols")[-len(shape) :] if len(shape) > 1 else ["count"]
    )
    sizes = [
        assume(named(stop - first, f"valid_{word}"), 0, min(highest(size), highest(limit)))
        for stop, first, size, limit, word in zip(
            stops, skip, shape, window.shape, words, strict=False
        )
    ]
    starts = [at + first for at, first in zip(offsets, skip, strict=True)]
    is_whole = all_of(*map(equal, sizes, shape))
    # `part` takes its sizes to fit the tensor, which those asked for need not.
    whole, asked = window.part(offsets, shape), dict(zip(window.axes, shape, strict=True))
    whole = replace(whole, sizes=tuple(asked.get(axis, 1) for axis in range(len(whole.sizes))))
    return Clipped(whole, window.part(starts, sizes), tuple(skip), is_whole)


def _is_own_part(b: Lowering, window: Window, at: Index) -> bool:
    """Whether `at` is this block's index on the first axis of a workspace, and so within it."""
    if window.root not in workspaces_of(b.kernel) or window != b.window(window.root):
        return False
    if formulas_of(b.kernel, window.root)[0] != BLOCKS:
        return False
    owners = (
        [atom.key.owner for atom in at.terms if is_value(atom.key)] if isinstance(at, Expr) else []
    )
    kinds = CoreIdOp if is_paired(b.kernel) else (CoreIdOp, GetBlockIdxOp)
    return any(isinstance(op, kinds) and at == b.symbols.of(op.result) for op in owners)


def gm_offsets(b: Lowering, op: CopyOp) -> list[Index]:
    return [b.symbols.of(offset) for offset in (*op.src_offsets, *op.dst_offsets)]


@contextmanager
def store_mode(b: Lowering, op: CopyOp) -> Generator[None]:
    """Makes the stores built within it add to GM, if the copy is atomic."""
    if op.atomic_add is not None:
        b.call("set_atomic_add", type=buffer_of(op.dst).dtype.name)
    yield
    if op.atomic_add is not None:
        b.call("set_atomic_none")
