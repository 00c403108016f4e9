"""Where buffers are at run time: the ops that make them and their views, with no bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from operator import mul
from typing import Any

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from tileopt.dialects.ascendc import pipe as tpipe
from tileopt.dialects.ascendc.c_api.system import AscGetPhyBufAddrOp
from tileopt.dialects.kernel import address_of
from tileopt.dialects.pto.types import tile_of
from tileopt.dialects.pto.views import ViewGlobalOp, ViewTileOp
from tileopt.dialects.tile import CollapseOp, CoreQueryOp, NextSlotOp, ReinterpretOp, WindowOp
from tileopt.dialects.types import buffer_of, dense_strides
from tileopt.dialects.verify import kept_axes, subview_parts
from tileopt.pto_isa.machine import BLOCK, EVENT_BY_NAME, Unit, round_up
from tileopt.sim.limits import Budget
from tileopt.sim.timing.events import Event, Place


@dataclass
class Runner:
    """What one run of the kernel, on one core, keeps."""

    unit: Unit
    number: int
    """Among all the cores of all blocks, as the simulator counts them."""
    sub: int
    block: int
    blocks: int
    budget: Budget
    loaded: Callable[[Runner, Operation], Any]
    """The next value that a scalar load gives."""
    events: list[Event] = field(default_factory=list[Event])
    counts: Counter[object] = field(default_factory=Counter[object])
    """What is handed out in turn: slots, ids of events, and the bytes of each memory."""

    def take(self, what: object, amount: int = 1) -> int:
        self.counts[what] = (before := self.counts[what]) + amount
        return before


Action = Callable[..., Any]
"""Gives an op's result, from the runner and the op's operands."""


def _dense(value: SSAValue) -> Callable[[int], Place]:
    shape = buffer_of(value).static_shape
    strides = dense_strides(shape)
    return lambda address: Place(address, shape, strides)


def _shifted(op: Operation, offset: int) -> Action:
    make = _dense(op.results[0])

    def run(_: Runner, source: Place, shift: int = offset) -> Place:
        return make(source.address + shift)

    return run


def _always(place: Place | None) -> Callable[[Runner], Place | None]:
    return lambda _: place


def _fixed(op: Operation, address: int) -> Action:
    buffer = buffer_of(op.results[0])
    return _always(Place(address, buffer.static_shape, buffer.static_strides))


def _next_slot(op: NextSlotOp) -> Action:
    make, stride = _dense(op.result), op.stride

    def run(runner: Runner, slots: Place) -> Place:
        return make(slots.address + runner.take(op) % 2 * stride)

    return run


def _viewer(op: Operation) -> Callable[[Place, int, Sequence[int], Sequence[int]], Place]:
    bits = buffer_of(op.results[0]).dtype.bits
    return lambda source, offset, shape, strides: Place(
        source.address + offset * bits // 8, tuple(shape), tuple(strides)
    )


def _subview(op: memref.SubviewOp) -> Action:
    parts, kept, view = subview_parts(op), kept_axes(op), _viewer(op)

    def run(_: Runner, source: Place, *dynamic: int) -> Place:
        given = iter(dynamic)
        offsets, sizes, steps = (
            [next(given) if isinstance(n, SSAValue) else n for n in part] for part in parts
        )
        strides = [source.strides[axis] * steps[axis] for axis in kept]
        offset = sum(map(mul, offsets, source.strides))
        return view(source, offset, [sizes[axis] for axis in kept], strides)

    return run


def _collapse(op: CollapseOp) -> Action:
    groups, view = op.groups, _viewer(op)

    def run(_: Runner, source: Place) -> Place:
        shape = [prod(source.shape[axis] for axis in group) for group in groups]
        return view(source, 0, shape, [source.strides[group[-1]] for group in groups])

    return run


def _window(op: WindowOp) -> Action:
    view = _viewer(op)

    def run(_: Runner, source: Place, *origin: int) -> Place:
        offset = sum(map(mul, origin, source.strides))
        return view(source, offset, (prod(source.shape) - offset,), (1,))

    return run


def _view_tile(op: ViewTileOp) -> Action:
    valid, view = tile_of(op.result).valid, _viewer(op)

    def run(_: Runner, source: Place, offset: int, *open_extents: int) -> Place:
        given = iter(open_extents)
        return view(source, offset, [next(given) if n is None else n for n in valid], ())

    return run


def _view_global(op: ViewGlobalOp) -> Action:
    rank, view = len(op.shape), _viewer(op)

    def run(_: Runner, source: Place, offset: int, *numbers: int) -> Place:
        return view(source, offset, numbers[:rank], numbers[rank:])

    return run


def _tbuf(op: tpipe.TBufOp) -> Action:
    buffer, make = buffer_of(op.result), _dense(op.result)

    def run(runner: Runner, _: None) -> Place:
        return make(runner.take(buffer.memory, round_up(buffer.bytes, BLOCK)))

    return run


def _alloc_event_id(op: tpipe.AllocEventIdOp) -> Action:
    def run(runner: Runner, _: None) -> int:
        return runner.take(EVENT_BY_NAME[op.event.data])

    return run


def _core_query(op: CoreQueryOp) -> Action:
    def run(runner: Runner) -> int:
        return runner.blocks if op.COUNTS else runner.sub if op.WITHIN_BLOCK else runner.block

    return run


def _dim(_: Runner, place: Place, axis: int) -> int:
    return place.shape[axis]


ACTIONS: dict[type, Callable[[Any], Action]] = {
    memref.AllocOp: lambda op: _fixed(op, address_of(op) or 0),
    AscGetPhyBufAddrOp: lambda op: _fixed(op, op.offset.value.data),
    tpipe.GetWithOffsetOp: lambda op: _shifted(op, op.offset.value.data),
    memref.ViewOp: lambda op: _shifted(op, 0),
    ReinterpretOp: lambda op: _shifted(op, 0),
    NextSlotOp: _next_slot,
    memref.SubviewOp: _subview,
    CollapseOp: _collapse,
    WindowOp: _window,
    ViewTileOp: _view_tile,
    ViewGlobalOp: _view_global,
    tpipe.TPipeOp: lambda _: _always(None),
    tpipe.TBufOp: _tbuf,
    tpipe.AllocEventIdOp: _alloc_event_id,
    CoreQueryOp: _core_query,
    memref.DimOp: lambda _: _dim,
}
STATEFUL = (NextSlotOp, tpipe.TBufOp, tpipe.AllocEventIdOp, CoreQueryOp, memref.LoadOp)
"""The ops whose result does not follow from their operands."""
