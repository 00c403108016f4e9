"""What the copies do."""

from __future__ import annotations

import numpy as np

from tileopt.dialects.instruction import Arguments
from tileopt.pto_isa.dtypes import U8
from tileopt.pto_isa.machine import BLOCK, round_up
from tileopt.sim.calls import Semantics, require_same_or_apart
from tileopt.sim.core import Core
from tileopt.sim.memory import Data, Span, Tensor


def transfer(core: Core, dst: Span, src: Span) -> None:
    require_same_or_apart(dst, src)
    core.write(dst, core.read(src))


def bursts(
    core: Core, dst: Tensor, src: Tensor, count: int, length: int, src_gap: int, dst_gap: int
) -> None:
    """Lengths and gaps are in blocks."""
    sides = ((dst, dst_gap), (src, src_gap))
    transfer(core, *(t.rows(count, (length + gap) * BLOCK, length * BLOCK) for t, gap in sides))


def _nd2nz(core: Core, a: Arguments) -> None:
    size, c0 = a.T.size, a.T.block
    strides = (a.src_nd_matrix_stride * size, a.src_d_value * size, size)
    source = core.read(a.src.span((a.nd_num, a.n_value, a.d_value), strides)).values
    if spare := -a.d_value % c0:
        source = np.concatenate(
            [source, np.zeros((*source.shape[:2], spare), source.dtype)], axis=2
        )
    shape = (a.nd_num, a.n_value, source.shape[2] // c0, c0)
    strides = (a.dst_nz_matrix_stride * size, a.dst_nz_n_stride * BLOCK, a.dst_nz_c0_stride * BLOCK)
    core.write(a.dst.span(shape, (*strides, size)), Data(source.reshape(shape)))


def padded_load(
    core: Core, dst: Tensor, src: Span, dst_gap: int, left: int, right: int, pad: Data | None
) -> None:
    """Rows of `src` into whole blocks. `pad` is None where the padding is unspecified."""
    count, length = src.shape
    if not count or not length:
        return
    width = round_up(left + length + right, src.dtype.block)
    size = src.dtype.size
    target = dst.span((count, width), (width * size + dst_gap * BLOCK, size))
    rows = core.read(src).values
    if width == length:
        core.write(target, Data(rows))
        return
    values = np.empty((count, width), rows.dtype)
    taint = np.zeros((count, width), np.uint8)
    if not left and not right:
        # With no padding asked for, the rest of the last block repeats the row's first element.
        values[:] = rows[:, :1]
    elif pad is None:
        values.view(np.uint8)[:], taint[:] = 0xFF, core.launch.origin_of(dst.value)
    else:
        values[:], taint[:] = pad.values, pad.origins
    values[:, left : left + length], taint[:, left : left + length] = rows, 0
    # Only the padding comes from the scalar.
    core.poison = None
    core.write(target, Data(values, taint if taint.any() else None))


def gm_rows(tensor: Tensor, count: int, length: int, gap: int) -> Span:
    """Lengths and gaps are in bytes."""
    return tensor.span((count, length // tensor.dtype.size), (length + gap, tensor.dtype.size))


def _pad_load(core: Core, a: Arguments) -> None:
    source = gm_rows(a.src, a.block_count, a.block_len, a.src_stride)
    pad = Data(a.padding_value, core.poison) if a.is_pad else None
    padded_load(core, a.dst, source, a.dst_stride, a.left_padding, a.right_padding, pad)


def exact_store(
    core: Core, dst: Tensor, src: Tensor, count: int, length: int, src_gap: int, dst_gap: int
) -> None:
    """The length and the gap in GM are in bytes, and the gap in UB is in blocks."""
    source = src.rows(count, round_up(length, BLOCK) + src_gap * BLOCK, length)
    transfer(core, dst.span((count, length), (length + dst_gap, 1), U8), source)


SEMANTICS: dict[str, Semantics] = {
    "data_copy.count": lambda core, a: bursts(
        core, a.dst, a.src, 1, a.count * a.T.size // BLOCK, 0, 0
    ),
    "data_copy.blocks": lambda core, a: bursts(
        core, a.dst, a.src, a.block_count, a.block_len, a.src_gap, a.dst_gap
    ),
    "data_copy.nd2nz": _nd2nz,
    "data_copy_pad.load": _pad_load,
    "data_copy_pad.store": lambda core, a: exact_store(
        core, a.dst, a.src, a.block_count, a.block_len, a.src_stride, a.dst_stride
    ),
    "set_atomic_add": lambda core, a: core.set_mode(atomic=a.T),
    "set_atomic_none": lambda core, a: core.set_mode(atomic=None),
}
