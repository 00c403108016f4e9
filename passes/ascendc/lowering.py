"""What every lowering works with: flat buffers, views of them, and calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, prod
from typing import Any, ClassVar

from xdsl.dialects import func, memref
from xdsl.ir import SSAValue

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.call import Setting
from tileopt.dialects.diagnostics import ValueMap
from tileopt.dialects.effects import root_of
from tileopt.dialects.instruction import Ref
from tileopt.dialects.kernel import address_of
from tileopt.dialects.tile import CollapseOp, ComputeOp, ReinterpretOp, WindowOp
from tileopt.dialects.types import Buffer, Number, buffer_of, constant_of, element_type
from tileopt.passes.algorithms.expr import Expr, Index, equal, highest
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.analysis.windows import Window, aliased_buffers
from tileopt.passes.ascendc.portability import portable
from tileopt.passes.ascendc.view import View
from tileopt.passes.builder import Builder
from tileopt.pto_isa.dtypes import U8, DType
from tileopt.pto_isa.machine import BLOCK, Memory, round_up

ScalarValue = Number | SSAValue


class Lowering(Builder):
    """Builds AscendC calls. Another target shares the lowerings by giving `call` its own form."""

    TAKES_ROWS: ClassVar[bool] = False
    """Whether an elementwise call with no `count` covers its views, whatever their pitches."""

    def __init__(self, kernel: func.FuncOp):
        super().__init__(kernel)
        self.flat = ValueMap[SSAValue](
            "does not come from a memref.alloc; a lowered kernel needs a tile.target"
        )
        """The flat buffer that has replaced each allocation."""
        self.used: set[SSAValue] = set()
        """The allocations that the ops lowered so far have used."""
        self.aliased = aliased_buffers(kernel)
        self._whole: dict[SSAValue, View] = {}
        self.surveys: dict[type, Any] = {}
        """What a family of lowerings has found out about the whole kernel, by its class."""

    def holds_nothing(self, tile: SSAValue) -> bool:
        """Whether the op being lowered is the first to touch the allocation behind `tile`."""
        alloc = root_of(tile).owner
        return (
            isinstance(alloc, memref.AllocOp)
            and alloc.memref not in self.used
            and alloc.parent is self.op.parent
            and address_of(alloc) is None
        )

    def may_share(self, first: View, second: View) -> bool:
        """Whether the buffers of two views may have bytes in common."""
        buffers = {first.buffer, second.buffer}
        return len(buffers) == 1 or buffers <= {self.flat.get(root) for root in self.aliased}

    def view(self, tile: SSAValue) -> View:
        """The view of a UB tile."""
        if type(tile.owner) is not memref.AllocOp:
            return self._view(tile)
        if (known := self._whole.get(tile)) is None:
            known = self._whole[tile] = self._view(tile)
        return known

    def _view(self, tile: SSAValue) -> View:
        window = self.window(tile)
        root, buffer = window.root, window.buffer
        strides = buffer.static_strides
        offset = self._start(root) + sum(
            at * s for at, s in zip(window.origin, strides, strict=True)
        )
        return View(
            self.flat[root_of(root)],
            buffer.dtype,
            offset,
            window.shape,
            tuple(strides[axis] * window.steps[axis] for axis in window.axes),
            root not in self.aliased and _owns_slack(window),
        )

    def _start(self, root: SSAValue) -> Index:
        """Where an allocation or a reinterpretation starts in its flat buffer, in its elements."""
        op, size = root.owner, buffer_of(root).dtype.size
        if not isinstance(op, memref.ViewOp | ReinterpretOp):
            return 0
        source = self.view(op.source)
        start = source.offset * source.dtype.size
        if isinstance(op, memref.ViewOp):
            start += self.symbols.of(op.byte_shift)
        self.require(equal(start % size, 0), f"a view of {size}-byte elements must start on one")
        return start // size

    def gm_view(self, window: Window) -> View:
        """The view of a window that lies within its GM tensor."""
        extents = [extent(window.root, axis) for axis in range(len(window.sizes))]
        spans = [
            (highest(n) - 1) * step + 1 for n, step in zip(window.sizes, window.steps, strict=True)
        ]
        root, origin = window.root, list(window.origin)
        if isinstance(view := root.owner, CollapseOp):
            # A window runs on in row-major order, so the last axis of each group takes the offset.
            root, groups = view.source, view.groups
            origin = [at * (a == g[-1]) for at, g in zip(origin, groups, strict=True) for a in g]
            spans = [inf if g[1:] else s for s, g in zip(spans, groups, strict=True) for _ in g]
        limits = [-1 if span == inf else max(0, int(span)) for span in spans]
        op = WindowOp(root, [self.value(at) for at in origin], limits)
        strides = (prod(extents[axis + 1 :], start=window.steps[axis]) for axis in window.axes)
        return View(self.result(op), window.buffer.dtype, 0, window.shape, tuple(strides))

    def temp(self, dtype: DType, shape: Sequence[Index], name: str = "tmp") -> View:
        """Fresh UB with rows of whole blocks, large enough for any run-time extents."""
        *outer, cols = (max(1, int(highest(size))) for size in shape)
        padded = [*outer, round_up(cols, dtype.block)]
        buffer = self.alloc(Buffer(Memory.UB, dtype, (prod(padded),)), name)
        strides = tuple(prod(padded[axis + 1 :]) for axis in range(len(padded)))
        return View(buffer, dtype, 0, tuple(shape), strides, slack=True)

    def scratch(self, size: int, name: str) -> View:
        return self.temp(U8, [max(size, BLOCK)], name)

    def ref(self, view: View) -> Ref:
        buffer = buffer_of(value := view.buffer)
        if buffer.dtype is not view.dtype:
            count = buffer.bytes * 8 // view.dtype.bits
            retyped = replace(buffer, dtype=view.dtype, shape=(count,))
            value = self.result(ReinterpretOp(value, retyped.type))
        return Ref(value, self.operand(view.offset))

    def call(self, name: str, *tensors: View, **settings: Setting | Expr) -> None:
        """Insert a call. Each tensor argument is the first element of a view."""
        for given in portable(self, name, tensors, settings):
            values = {k: self.value(v) if isinstance(v, Expr) else v for k, v in given.items()}
            self.insert(CALLS[name].of(*map(self.ref, tensors), **values))

    def scalar(self, value: SSAValue, dtype: DType) -> ScalarValue:
        """A scalar argument for a call on `dtype`: a literal if it is a constant."""
        if (number := constant_of(value)) is None:
            return value
        return number if dtype.is_float else dtype.wrap(int(number))

    def load(self, element: View) -> SSAValue:
        ref = self.ref(replace(element, offset=0))
        return self.result(memref.LoadOp.get(ref.buffer, [self.value(element.offset)]))

    def store(self, scalar: SSAValue, element: View) -> None:
        ref = self.ref(replace(element, offset=0))
        scalar = self.retyped(scalar, element_type(element.dtype))
        self.insert(memref.StoreOp.get(scalar, ref.buffer, [self.value(element.offset)]))


def _owns_slack(window: Window) -> bool:
    buffer = window.buffer
    if not isinstance(window.root.owner, memref.AllocOp):
        return False
    shape, strides = buffer.static_shape, buffer.static_strides
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    if window.sizes == shape or not long_axes:
        return True
    *outer, last = long_axes
    to_the_end = window.steps[last] == 1 and window.origin[last] + window.sizes[last] == shape[last]
    return to_the_end and all(strides[axis] % buffer.dtype.block == 0 for axis in outer)


Lower = Callable[[Lowering, ComputeOp], Any]
"""Builds the calls that replace a compute op."""
