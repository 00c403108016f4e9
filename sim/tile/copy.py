"""What `tile.copy` means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tileopt.dialects.diagnostics import name_of
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.tile.copy import fractal_shape
from tileopt.pto_isa.machine import Memory, Pipe, ceil_div
from tileopt.sim.buffers import Action
from tileopt.sim.core import Core
from tileopt.sim.faults import Fault, Undefined
from tileopt.sim.memory import Data, Span, Tensor
from tileopt.sim.numerics import FUNCTIONS, Array, apply, convert, scalar
from tileopt.sim.tile.shaping import transposed


def _window(
    tensor: Tensor, offsets: Sequence[int], shape: Sequence[int]
) -> tuple[Span, tuple[int, ...], tuple[slice, ...]]:
    """What a window holds of a tensor, the window's shape in its axes, and the part it fills."""
    rank = len(tensor.shape)
    shape = (*(1,) * (rank - len(shape)), *shape[max(0, len(shape) - rank) :])
    starts = offsets or [0] * rank
    inside: list[slice] = []
    for axis, (start, size, extent) in enumerate(zip(starts, shape, tensor.shape, strict=True)):
        first = min(max(-start, 0), size)
        inside.append(slice(first, min(max(extent - start, first), size)))
        fits = inside[-1] == slice(0, size) and (bool(offsets) or size == extent)
        if not fits and tensor.storage.memory is not Memory.GM:
            raise Fault(
                f"out of bounds: the window covers {start} to {start + size - 1} on axis {axis}, "
                f"where {name_of(tensor.value)} has {extent} elements"
            )
    places = zip(starts, inside, tensor.strides, strict=True)
    offset = sum((start + part.start) * stride for start, part, stride in places)
    valid = tensor.view(offset, [part.stop - part.start for part in inside], tensor.strides)
    return valid.whole(), shape, tuple(inside)


def _padded(data: Data, shape: Sequence[int], inside: tuple[slice, ...], pad: Data) -> Data:
    if data.values.shape == tuple(shape):
        return data
    values = np.full(shape, pad.values)
    values[inside] = data.values
    if pad.taint is None:
        return Data(values)
    taint = np.full(shape, pad.taint)
    taint[inside] = 0
    return Data(values, taint)


def _packed_action(op: CopyOp) -> Action:
    def run(core: Core, src: Tensor, dst: Tensor, *offsets: int) -> None:
        memory, (*slots, rows, cols) = dst.storage.memory, dst.shape
        height, width = fractal_shape(memory, dst.dtype)
        grid, fractal = (ceil_div(rows, height), ceil_div(cols, width)), (16, src.dtype.block)

        def unpacked(x: Array) -> Array:
            x = x.reshape(*slots, *grid, *fractal)
            x = x.swapaxes(-1, -2) if memory is Memory.L0B else x
            x = x.swapaxes(-2, -3).reshape(*slots, grid[0] * height, grid[1] * width)
            return x[..., :rows, :cols]

        def work() -> None:
            if src.shape[-2:] != fractal:
                raise Fault(
                    f"the last two axes of a packed tensor must be 16x{fractal[1]}, found "
                    f"{src.shape[-2]}x{src.shape[-1]}"
                )
            origin = (*offsets, 0, 0) if offsets else ()
            span, full, inside = _window(src, origin, (*slots, *grid, *fractal))
            data = _padded(core.read(span), full, inside, Data(scalar(0, src.dtype)))
            core.write(dst.whole(), data.moved(unpacked))

        core.issue(op, Pipe.V, work)

    return run


def copy_action(op: CopyOp) -> Action:
    if op.packed is not None:
        return _packed_action(op)
    switches, by_source = op.switches, op.shaped_by_source
    cuts = len(op.src_offsets), len(op.src_offsets) + len(op.dst_offsets)

    def run(core: Core, src: Tensor, dst: Tensor, *rest: Any) -> None:
        shape = other = (src if by_source else dst).shape
        if "transpose" in switches:
            other = (*shape[:-2], shape[-1], shape[-2])
        src_shape, dst_shape = (shape, other) if by_source else (other, shape)
        [pad] = rest[cuts[1] :] or [0]
        fill = (
            Data(scalar(0, src.dtype), np.array(pad.origin, np.uint8))
            if isinstance(pad, Undefined)
            else Data(scalar(pad, src.dtype))
        )

        def work() -> None:
            span, full, inside = _window(src, rest[: cuts[0]], src_shape)
            data = _padded(core.read(span), full, inside, fill).moved(
                lambda x: x.reshape(src_shape)
            )
            if "transpose" in switches:
                data = transposed(data)
            values = convert(data.values, src.dtype, dst.dtype)
            if "relu" in switches:
                values = apply(FUNCTIONS["relu"], dst.dtype, values)
            span, full, inside = _window(dst, rest[cuts[0] : cuts[1]], dst_shape)
            data = Data(values, data.taint).moved(lambda x: x.reshape(full)[inside])
            core.write(span, data, add=dst.dtype if "atomic_add" in switches else None)

        core.issue(op, Pipe.V, work)

    return run
