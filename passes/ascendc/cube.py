"""Lowers the cube's copies and `tile.mma`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tileopt.dialects.ascendc.cube import QUANTIZATION
from tileopt.dialects.tile import ComputeOp, CopyOp
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.passes.algorithms.expr import (
    Index,
    all_of,
    at_most,
    ceil_div,
    equal,
    highest,
    lowest,
    maximum,
    round_up,
)
from tileopt.passes.ascendc.clipping import Clipped, clip, gm_offsets, store_mode
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.matrix import Matrix, matrix_of, multiple_of
from tileopt.passes.ascendc.view import View
from tileopt.passes.legalize.layouts import needs_transposing_load
from tileopt.pto_isa.dtypes import F32, U16
from tileopt.pto_isa.fractals import Fractal, square
from tileopt.pto_isa.machine import Memory

_MAX_PITCH = 65535


def _aligned(b: Lowering, matrix: Matrix, rows: int, cols: int) -> Matrix:
    where = f"of a window in {matrix.memory}"
    return replace(
        matrix,
        row=multiple_of(b, matrix.row, rows, f"the first row {where}"),
        col=multiple_of(b, matrix.col, cols, f"the first column {where}"),
    )


def _valid_rows(
    b: Lowering, window: Clipped, matrix: Matrix, whole: bool
) -> Iterator[tuple[View, View]]:
    """The part of a matrix that lies within GM: its first element on chip, and its rows in GM."""
    gm = b.gm_view(window.whole if whole else window.valid)
    if gm.strides[-1] != 1:
        raise b.refuse("the cube cannot copy a gm view whose columns are strided")
    row, col = (0, 0) if whole else (0, *window.skip)[-2:]
    col = multiple_of(b, col, matrix.c0, "the number of columns before the tensor's first")
    for _ in b.when(all_of(*(equal(size, 1) for size in gm.shape[:-2]))):
        first = matrix.at(0, col)
        yield replace(first, offset=first.offset + row * matrix.c0), gm.with_rank(2)


def load_l1(b: Lowering, op: CopyOp) -> None:
    """GM to L1. Nothing fills the rows that GM lacks, so an edge tile is zeroed first."""
    if op.switches or buffer_of(op.src).dtype is not buffer_of(op.dst).dtype:
        raise b.refuse("a copy from gm to l1 cannot convert, transpose or apply relu")
    if op.pad is not None and constant_of(op.pad) != 0:
        raise b.refuse("a copy from gm to l1 pads with zero only")
    matrix = matrix_of(b, op.dst)
    in_bands = matrix.fractal is Fractal.ZZ
    matrix = _aligned(b, matrix, 16 if in_bands else 1, matrix.c0)
    if matrix.col + matrix.cols != matrix.extents[1]:
        multiple_of(b, matrix.cols, matrix.c0, "the width of a window within an l1 tile")
    offsets = gm_offsets(b, op) or [0] * buffer_of(op.src).rank
    # Each 16-row band of a Zz matrix is an Nz matrix of its own.
    for row, rows in b.chunks(matrix.rows, 16 if in_bands else 16384, "band"):
        band = replace(matrix, row=matrix.row + row, rows=rows)
        origin = [at + row * (axis == len(offsets) - 2) for axis, at in enumerate(offsets)]
        window = clip(b, op.src, origin, (rows, matrix.cols))
        height = 16 if in_bands else matrix.padded[0]
        for whole in b.branch(window.is_whole):
            if not whole:
                _zero(b, band, height)
            for first, gm in _valid_rows(b, window, band, whole):
                _nd2nz(b, first, gm, height)


def _zero(b: Lowering, matrix: Matrix, height: int) -> None:
    first = matrix.at()
    if first.dtype.bits == 8:
        first = replace(first, dtype=U16, offset=first.offset // 2)
    strips, gap = ceil_div(matrix.cols, matrix.c0), height - matrix.rows
    b.call("fill", first, repeat_times=strips, block_num=matrix.rows, dst_gap=gap, init_value=0)


def _nd2nz(b: Lowering, first: View, gm: View, height: int) -> None:
    (rows, cols), pitch = gm.shape, gm.strides[0]
    shape = {"d_value": cols, "dst_nz_c0_stride": height}
    for fits in b.branch(at_most(pitch, _MAX_PITCH)):
        if fits:
            b.call("data_copy", first, gm, n_value=rows, src_d_value=maximum(pitch, 1), **shape)
            continue
        for row in b.loop(rows, name="row"):
            dst = replace(first, offset=first.offset + row * first.dtype.block)
            b.call("data_copy", dst, gm.at([row]), n_value=1, src_d_value=1, **shape)


def load_l0(b: Lowering, op: CopyOp) -> None:
    """L1 to L0A or L0B, as a grid of fractals, or of squares where the load transposes."""
    src, dst = matrix_of(b, op.src), _whole_operand(b, matrix_of(b, op.dst))
    if op.relu is not None or src.dtype is not dst.dtype:
        raise b.refuse(f"a copy from l1 to {dst.memory} cannot convert or apply relu")
    flips, dtype = needs_transposing_load(op), src.dtype
    unit = (square(dtype),) * 2 if flips else (16, dtype.block)
    pieces = unit[0] * unit[1] // (16 * dtype.block)
    src = _aligned(b, src, 16 if src.fractal is Fractal.ZZ else 1, unit[1])
    # Steps in L0, in fractals, along K and along the other axis.
    left = dst.memory is Memory.L0A
    along_k, across = (1, dst.padded[1] // dtype.block) if left else (dst.padded[1] // 16, 1)
    dst_steps = (across, along_k)
    piece_step = 1
    if flips:
        dst_steps = (along_k * unit[0] // dtype.block, across * unit[1] // 16)
        piece_step = along_k if dtype.bits == 32 else across
    start = src.at().offset
    size = unit[0] * unit[1]
    src_steps = [(src.at(*step).offset - start) // size for step in ((unit[0], 0), (0, unit[1]))]
    counts = ceil_div(src.rows, unit[0]), ceil_div(src.cols, unit[1])
    for src_at, dst_at, repeat, src_step, dst_step in _grid(b, counts, src_steps, dst_steps):
        source = replace(src.at(), offset=start + src_at * size)
        target = replace(dst.at(), offset=dst.base + dst_at * 16 * dtype.block)
        steps = {"repeat_times": repeat, "src_stride": src_step, "dst_gap": dst_step - 1}
        if pieces == 1:
            b.call("load_data", target, source, **steps, if_transpose=flips)
        else:
            b.call("load_data_with_transpose", target, source, **steps, dst_frac_gap=piece_step - 1)


def _grid(
    b: Lowering, counts: Sequence[Index], src: Sequence[Index], dst: Sequence[Index]
) -> Iterator[tuple[Index, Index, Index, Index, Index]]:
    """Runs that cover a grid: where each starts in source and destination, its length and steps."""
    for outer, inner in ((0, 1), (1, 0)):
        if all(steps[outer] == counts[inner] * steps[inner] for steps in (src, dst)):
            yield 0, 0, counts[0] * counts[1], src[inner], dst[inner]
            return
    # Runs that are contiguous in L0 do not interleave, so no barrier comes between them.
    outer, inner = sorted((0, 1), key=lambda axis: (highest(counts[axis]) > 1, -lowest(dst[axis])))
    for at in b.loop(counts[outer], name="strip" if outer else "band"):
        yield at * src[outer], at * dst[outer], counts[inner], src[inner], dst[inner]


def _whole_operand(b: Lowering, matrix: Matrix) -> Matrix:
    if not matrix.is_whole:
        raise b.refuse(
            f"part of a tile in {matrix.memory} is not supported here, because the cube takes "
            "a tile's pitch from its shape"
        )
    return matrix


def mma(b: Lowering, op: ComputeOp) -> None:
    left, right, result = (_whole_operand(b, matrix_of(b, tile)) for tile in (*op.ins, op.out))
    init = op.init is not None and op.init
    if op.init is not None and (known := constant_of(op.init)) is not None:
        init = bool(known)
    # With m = 1 the cube would read a flat vector, so a second, unused row keeps the layout.
    m = maximum(result.rows, 2)
    n = result.cols if round_up(result.cols, 16) == result.padded[1] else result.padded[1]
    padded_k = left.dtype is F32 and round_up(left.cols, 8) != left.padded[1]
    b.call(
        "mmad",
        result.at(),
        left.at(),
        right.at(),
        m=m,
        n=n,
        k=left.cols,
        cmatrix_init_val=init,
        k_direction_align=padded_k,
    )


def store_l0c(b: Lowering, op: CopyOp) -> None:
    matrix = _aligned(b, matrix_of(b, op.src), 1, 16)
    result = buffer_of(op.dst).dtype
    if op.transpose is not None:
        raise b.refuse("a copy from l0c cannot transpose")
    if (quantization := QUANTIZATION.get((result, matrix.dtype))) is None:
        raise b.refuse(f"a copy from l0c cannot convert {matrix.dtype} to {result}")
    window = clip(b, op.dst, gm_offsets(b, op), (matrix.rows, matrix.cols))
    for first, gm in _valid_rows(b, window, matrix, whole=False):
        with store_mode(b, op):
            b.call(
                "fixpipe",
                gm,
                first,
                n_size=gm.shape[1],
                m_size=gm.shape[0],
                src_stride=matrix.padded[0],
                dst_stride=maximum(gm.strides[0], 1),
                relu_en=op.relu is not None,
                quant_pre=quantization,
            )
