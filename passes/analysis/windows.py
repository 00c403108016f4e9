"""Sees through subviews: which elements of which buffer a value names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import func, memref
from xdsl.ir import SSAValue

from tileopt.dialects.effects import root_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.types import Buffer, buffer_of
from tileopt.dialects.verify import kept_axes, subview_parts
from tileopt.passes.algorithms.expr import Index, assume, lowest
from tileopt.passes.analysis.symbols import Symbols, extent
from tileopt.pto_isa.machine import Memory


@dataclass(frozen=True)
class Window:
    """A box within `root`. Origin, sizes and steps have an entry for each axis of the root."""

    root: SSAValue
    """An allocation, an argument, or a reinterpretation of an allocation."""
    origin: tuple[Index, ...]
    sizes: tuple[Index, ...]
    steps: tuple[int, ...]
    axes: tuple[int, ...]
    """The root's axes that the window keeps. The others have size 1."""

    @property
    def buffer(self) -> Buffer:
        return buffer_of(self.root)

    @property
    def shape(self) -> tuple[Index, ...]:
        return tuple(self.sizes[axis] for axis in self.axes)

    def part(
        self, offsets: Sequence[Index], sizes: Sequence[Index], steps: Sequence[int] | None = None
    ) -> Window:
        """The box at `offsets` along the kept axes. It must lie within this one."""
        new_origin, new_sizes, new_steps = list(self.origin), list(self.sizes), list(self.steps)
        for position, axis in enumerate(self.axes):
            new_origin[axis] += offsets[position] * self.steps[axis]
            new_steps[axis] *= 1 if steps is None else steps[position]
            limit = self.buffer.shape[axis]
            new_sizes[axis] = assume(sizes[position], 0, float("inf") if limit is None else limit)
        return replace(
            self, origin=tuple(new_origin), sizes=tuple(new_sizes), steps=tuple(new_steps)
        )


def window_of(value: SSAValue, symbols: Symbols) -> Window:
    views: list[memref.SubviewOp] = []
    while isinstance(op := value.owner, memref.SubviewOp):
        views.append(op)
        value = op.source
    axes = tuple(range(buffer_of(value).rank))
    sizes = tuple(extent(value, axis) for axis in axes)
    window = Window(value, (0,) * len(axes), sizes, (1,) * len(axes), axes)
    for view in reversed(views):
        offsets, sizes, steps = ([symbols.of(x) for x in part] for part in subview_parts(view))
        window = window.part(offsets, sizes, [int(lowest(step)) for step in steps])
        window = replace(window, axes=tuple(window.axes[axis] for axis in kept_axes(view)))
    return window


def fit_rank(shape: Sequence[Index], rank: int) -> tuple[Index, ...]:
    """`shape` aligned on its last axes, with leading ones added or dropped."""
    return (*(1,) * (rank - len(shape)), *shape[max(0, len(shape) - rank) :])


def may_overlap(a: Window, b: Window) -> bool:
    if a.root is b.root:
        return not any(
            _ends_before(x, y, axis) for x, y in ((a, b), (b, a)) for axis in range(len(a.sizes))
        )
    first, second = root_of(a.root), root_of(b.root)
    if first is second:
        return True
    spans = [_pinned_span(root) for root in (first, second)]
    same_memory = a.buffer.memory is b.buffer.memory
    return same_memory and max(span.start for span in spans) < min(span.stop for span in spans)


def aliased_buffers(kernel: func.FuncOp) -> set[SSAValue]:
    """The pinned allocations that share bytes with another."""
    allocs = (op for op in walk(kernel) if isinstance(op, memref.AllocOp))
    pinned = [op.memref for op in allocs if address_of(op) is not None]
    aliased: set[SSAValue] = set()
    furthest: dict[Memory, SSAValue] = {}
    for root in sorted(pinned, key=lambda root: _pinned_span(root).start):
        memory, span = buffer_of(root).memory, _pinned_span(root)
        reach = _pinned_span(furthest[memory]).stop if memory in furthest else 0
        if span.start < reach:
            aliased |= {root, furthest[memory]}
        if span.stop > reach:
            furthest[memory] = root
    return aliased


def _ends_before(a: Window, b: Window, axis: int) -> bool:
    last = a.origin[axis] + (a.sizes[axis] - 1) * a.steps[axis]
    return lowest(b.origin[axis] - last) > 0


def _pinned_span(root: SSAValue) -> range:
    if isinstance(op := root.owner, memref.AllocOp) and (address := address_of(op)) is not None:
        return range(address, address + buffer_of(root).bytes)
    return range(0)
