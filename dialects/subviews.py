"""The types of subviews, of which upstream MLIR accepts only the one that it infers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from tileopt.dialects.types import Buffer, buffer_of
from tileopt.dialects.verify import Mixed, kept_axes, subview_parts

_PASS_TYPES_ON = ("scf.", "arith.", "func.")
"""Dialects whose ops state an operand's type a second time."""


def _product(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else prod(size for size in sizes if size is not None)


def _strides(buffer: Buffer) -> tuple[int | None, ...]:
    return buffer.strides or tuple(_product(buffer.shape[i + 1 :]) for i in range(buffer.rank))


def subview_type(
    source: Buffer,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    steps: Sequence[Mixed],
    kept: Sequence[int],
) -> Buffer:
    """The type that MLIR infers for a subview."""
    strides = _strides(source)

    def times(a: int | None, b: Mixed) -> int | None:
        return 0 if b == 0 else a * b if a is not None and isinstance(b, int) else None

    moves = [source.offset, *map(times, strides, offsets)]
    return Buffer(
        source.memory,
        source.dtype,
        tuple(size if isinstance(size := sizes[axis], int) else None for axis in kept),
        tuple(times(strides[axis], steps[axis]) for axis in kept),
        None if None in moves else sum(filter(None, moves)),
        source.fractal,
    )


def infer_layouts(ops: Iterable[Operation]) -> None:
    """Give each subview among `ops`, which are in program order, the layout that MLIR infers.

    Passes take a view's strides from its source and never from its type, so authors may write `?`
    for any of them, and a rewrite may give a view another source.
    """
    for op in ops:
        if type(op) is not memref.SubviewOp:
            continue
        offsets, sizes, steps = subview_parts(op)
        stated = buffer_of(op.result)
        inferred = subview_type(buffer_of(op.source), offsets, sizes, steps, kept_axes(op))
        if (_strides(stated), stated.offset) == (inferred.strides, inferred.offset):
            continue
        if not any(use.operation.name.startswith(_PASS_TYPES_ON) for use in op.result.uses):
            old, layout = op.result.type, inferred.type.layout
            exact = MemRefType(old.element_type, old.shape, layout, old.memory_space)
            Rewriter.replace_value_with_new_type(op.result, exact)
