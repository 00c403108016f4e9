"""Strided views of flat buffers: what a tile is once its layout is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from tileopt.passes.algorithms.expr import Index, ceil_div, divides
from tileopt.pto_isa.dtypes import DType


@dataclass(frozen=True)
class View:
    """Elements of `buffer` read as `dtype`. Offset and strides count those elements."""

    buffer: SSAValue
    dtype: DType
    offset: Index
    shape: tuple[Index, ...]
    strides: tuple[Index, ...]
    slack: bool = False
    """What follows each row, up to the end of its block, belongs to nothing else."""

    @property
    def cols(self) -> Index:
        return self.shape[-1]

    @property
    def rows_aligned(self) -> bool:
        """Whether all rows start equally far into a block."""
        return all(divides(self.dtype.block, stride) for stride in self.strides[:-1])

    @property
    def aligned(self) -> bool:
        """Whether each row is a run that starts on a block, as vector instructions need."""
        return (
            self.strides[-1] == 1 and self.rows_aligned and divides(self.dtype.block, self.offset)
        )

    @property
    def whole_blocks(self) -> bool:
        """Whether it is aligned, and writing each row's last block in full harms nothing."""
        return self.aligned and (self.slack or divides(self.dtype.block, self.cols))

    def at(self, point: Sequence[Index]) -> View:
        """The view with its leading axes fixed."""
        if not point:
            return self
        offset = self.offset + sum(
            i * stride for i, stride in zip(point, self.strides, strict=False)
        )
        rest = slice(len(point), None)
        return replace(self, offset=offset, shape=self.shape[rest], strides=self.strides[rest])

    def narrow(self, axis: int, start: Index, size: Index) -> View:
        axis %= len(self.shape)
        shape = (*self.shape[:axis], size, *self.shape[axis + 1 :])
        inner = all(extent == 1 for extent in self.shape[axis + 1 :])
        slack = self.slack and (not inner or start + size == self.shape[axis])
        return replace(
            self, offset=self.offset + start * self.strides[axis], shape=shape, slack=slack
        )

    def permuted(self, axes: Sequence[int | None], shape: Sequence[Index] | None = None) -> View:
        """The view whose axes are these of its own. None is a new axis that repeats."""
        sizes = shape or [1 if axis is None else self.shape[axis] for axis in axes]
        strides = tuple(0 if axis is None else self.strides[axis] for axis in axes)
        return replace(self, shape=tuple(sizes), strides=strides)

    def with_rank(self, rank: int) -> View:
        """The view with leading axes of size 1 added or dropped."""
        own = len(self.shape)
        return self.permuted([None if axis < 0 else axis for axis in range(own - rank, own)])

    def retyped(self, dtype: DType) -> View:
        """The same rows as another type, rounded up to its elements.

        Unless the sizes are equal, rows must be runs that start on an element of the new type.
        """
        if dtype.bits == self.dtype.bits:
            return self if dtype is self.dtype else replace(self, dtype=dtype)

        def scaled(count: Index) -> Index:
            if dtype.bits < self.dtype.bits:
                return count * (self.dtype.bits // dtype.bits)
            return ceil_div(count, dtype.bits // self.dtype.bits)

        shape = (*self.shape[:-1], scaled(self.cols))
        strides = (*map(scaled, self.strides[:-1]), 1)
        return View(self.buffer, dtype, scaled(self.offset), shape, strides, self.slack)


def squeeze(*views: View) -> list[View]:
    """Views of one shape with as few axes as they can share, and at least one.

    Axes of size 1 go, and neighbours merge where they are contiguous in every view. Run-time
    extents are those of the first view.
    """
    first = views[0].shape
    if len(first) == 1 and first != (1,) and all(view.shape == first for view in views):
        return list(views)
    shape: list[Index] = []
    strides: list[tuple[Index, ...]] = []
    for axis, size in enumerate(views[0].shape):
        if size == 1:
            continue
        steps = tuple(view.strides[axis] for view in views)
        if strides and all(
            outer == size * step for outer, step in zip(strides[-1], steps, strict=True)
        ):
            shape[-1], strides[-1] = shape[-1] * size, steps
        else:
            shape.append(size)
            strides.append(steps)
    if not shape:
        shape, strides = [1], [(1,) * len(views)]
    return [
        View(v.buffer, v.dtype, v.offset, tuple(shape), steps, v.slack)
        for v, steps in zip(views, zip(*strides, strict=True), strict=True)
    ]
