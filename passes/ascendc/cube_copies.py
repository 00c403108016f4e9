"""Lowers the copies into L1, and those out of L1 and L0C that do not feed the cube."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import copysign

from tileopt.dialects.ascendc.cube import QUANTIZATION, TO_L1
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.passes.algorithms.expr import (
    Index,
    all_of,
    at_most,
    ceil_div,
    equal,
    less,
    maximum,
    round_up,
)
from tileopt.passes.ascendc.clipping import Clipped, clip, gm_offsets, store_mode
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.matrix import Matrix, aligned, matrix_of, multiple_of, written_in
from tileopt.passes.ascendc.view import View
from tileopt.pto_isa.dtypes import U16
from tileopt.pto_isa.fractals import Fractal

_MAX_PITCH = 65535
_MAX_BURSTS = 4095
_MAX_ROWS = 16384


def within_gm(
    b: Lowering, window: Clipped, matrix: Matrix, whole: bool = False
) -> Iterator[tuple[Matrix, View]]:
    """The part of a matrix that lies within GM, if there is any, and its rows in GM."""
    part = window.whole if whole else window.valid
    *outer, rows, cols = (1, *part.shape)
    row, col = (0, 0) if whole else (0, *window.skip)[-2:]
    # An empty part may start anywhere, so it must not reach the check of its first column.
    some = True if col == 0 else all_of(less(0, rows), less(0, cols))
    for _ in b.when(all_of(some, *(equal(size, 1) for size in outer))):
        gm = b.gm_view(part)
        if gm.strides[-1] != 1:
            raise b.refuse("the cube cannot copy a gm view whose columns are strided")
        col = multiple_of(b, col, matrix.c0, "the number of columns before the tensor's first")
        inside = replace(matrix, row=matrix.row + row, col=matrix.col + col, rows=rows, cols=cols)
        yield inside, gm.with_rank(2)


def _strip_pitch(matrix: Matrix) -> Index:
    """Blocks from one column strip of a matrix in L1 to the next."""
    return 16 if matrix.fractal is Fractal.ZZ else matrix.padded[0]


def refuse_transposing(b: Lowering, op: CopyOp) -> None:
    if op.transpose is not None:
        raise b.refuse(
            "a copy into l1 can transpose only if every copy into that tile does, and only the "
            "cube reads it; transpose the copy out of l1, or use transpose_a or transpose_b"
        )


def check_load(b: Lowering, op: CopyOp, matrix: Matrix) -> None:
    """Refuses what no copy from GM to L1 can do."""
    refuse_transposing(b, op)
    if op.relu is not None or buffer_of(op.src).dtype is not matrix.dtype:
        raise b.refuse("a copy from gm to the cube cannot convert or apply relu")
    if matrix.dtype.bits > 32:
        raise b.refuse(f"a copy from gm to the cube moves at most 32 bits, found {matrix.dtype}")
    pad = 0 if op.pad is None else constant_of(op.pad)
    if pad is None or pad != 0 or copysign(1, pad) < 0:
        raise b.refuse("a copy from gm to the cube pads with zero only")


def load_l1(b: Lowering, op: CopyOp) -> None:
    """GM to L1. Nothing fills the rows that GM lacks, so an edge tile is zeroed first."""
    check_load(b, op, matrix := matrix_of(b, op.dst))
    in_bands = matrix.fractal is Fractal.ZZ
    matrix = aligned(b, written_in(b, matrix, 1, matrix.c0), 16 if in_bands else 1, 1)
    offsets = gm_offsets(b, op) or [0] * buffer_of(op.src).rank
    # Each 16-row band of a Zz matrix is an Nz matrix of its own.
    for row, rows in b.chunks(matrix.rows, 16 if in_bands else _MAX_ROWS, "band"):
        band = replace(matrix, row=matrix.row + row, rows=rows)
        origin = [at + row * (axis == len(offsets) - 2) for axis, at in enumerate(offsets)]
        window = clip(b, op.src, origin, (rows, matrix.cols))
        for whole in b.branch(window.is_whole):
            if not whole:
                _zero(b, band)
            for part, gm in within_gm(b, window, band, whole):
                _nd2nz(b, part, gm)


def _zero(b: Lowering, matrix: Matrix) -> None:
    first = matrix.at()
    if first.dtype.bits == 8:
        first = replace(first, dtype=U16, offset=first.offset // 2)
    strips, gap = ceil_div(matrix.cols, matrix.c0), _strip_pitch(matrix) - matrix.rows
    b.call("fill", first, repeat_times=strips, block_num=matrix.rows, dst_gap=gap, init_value=0)


def _nd2nz(b: Lowering, matrix: Matrix, gm: View) -> None:
    (rows, cols), pitch = gm.shape, gm.strides[0]
    shape = {"d_value": cols, "dst_nz_c0_stride": _strip_pitch(matrix)}
    for fits in b.branch(at_most(pitch, _MAX_PITCH)):
        if fits:
            pitch = maximum(pitch, 1)
            b.call("data_copy", matrix.at(), gm, n_value=rows, src_d_value=pitch, **shape)
            continue
        for row in b.loop(rows, name="row"):
            b.call("data_copy", matrix.at(row), gm.at([row]), n_value=1, src_d_value=1, **shape)


def store_l1(b: Lowering, op: CopyOp) -> None:
    """L1 to GM. The path moves whole blocks and keeps no layout, so each block is a burst."""
    matrix = matrix_of(b, op.src)
    if op.switches - {"atomic_add"} or buffer_of(op.dst).dtype is not matrix.dtype:
        raise b.refuse("a copy from l1 to gm cannot convert, transpose or apply relu")
    c0 = matrix.c0
    window = clip(b, op.dst, gm_offsets(b, op), (matrix.rows, matrix.cols))
    for part, gm in within_gm(b, window, aligned(b, matrix, 1, c0)):
        cols = multiple_of(b, part.cols, c0, "the number of columns that go from l1 to gm")
        pitch = gm.strides[0]
        by_strips = all_of(
            matrix.fractal is Fractal.NZ,
            equal(pitch % c0, 0),
            less(0, pitch),
            at_most(pitch, c0 * _MAX_PITCH),
        )
        with store_mode(b, op):
            for strips in b.branch(by_strips):
                if not strips:
                    for row in b.loop(part.rows, name="row"):
                        _bursts(b, gm.at([row]), part.at(row), cols // c0, _strip_pitch(part), 1)
                    continue
                for col in b.loop(cols, c0, "strip"):
                    for row, rows in b.chunks(part.rows, _MAX_BURSTS, "row"):
                        _bursts(b, gm.at([row, col]), part.at(row, col), rows, 1, pitch // c0)


def _bursts(b: Lowering, dst: View, src: View, count: Index, read: Index, write: Index) -> None:
    """Copies single blocks that are `read` blocks apart to places `write` blocks apart."""
    gaps = {"src_gap": read - 1, "dst_gap": write - 1}
    b.call("data_copy", dst, src, block_count=count, block_len=1, **gaps)


def store_l0c(b: Lowering, op: CopyOp) -> None:
    matrix = aligned(b, matrix_of(b, op.src), 1, 16)
    result = buffer_of(op.dst).dtype
    if op.transpose is not None:
        raise b.refuse("a copy from l0c to gm cannot transpose; multiply the transposed operands")
    if (quantization := QUANTIZATION.get((result, matrix.dtype))) is None:
        raise b.refuse(f"a copy from l0c cannot convert {matrix.dtype} to {result}")
    window = clip(b, op.dst, gm_offsets(b, op), (matrix.rows, matrix.cols))
    for part, gm in within_gm(b, window, matrix):
        with store_mode(b, op):
            b.call(
                "fixpipe",
                gm,
                part.at(),
                n_size=part.cols,
                m_size=part.rows,
                src_stride=matrix.padded[0],
                dst_stride=maximum(gm.strides[0], 1),
                relu_en=op.relu is not None,
                quant_pre=quantization,
            )


def l0c_to_l1(b: Lowering, op: CopyOp) -> None:
    refuse_transposing(b, op)
    src, dst = aligned(b, matrix_of(b, op.src), 1, 16), matrix_of(b, op.dst)
    if (dst.dtype, src.dtype) not in TO_L1:
        raise b.refuse(
            f"a copy from l0c to l1 converts f32 to f16 or bf16, found {src.dtype} to {dst.dtype}"
        )
    dst = written_in(b, dst, 1, 16)
    b.call(
        "fixpipe",
        dst.at(),
        src.at(),
        n_size=round_up(dst.cols, 16),
        m_size=dst.rows,
        src_stride=src.padded[0],
        dst_stride=dst.padded[0],
        relu_en=op.relu is not None,
        quant_pre=QUANTIZATION[dst.dtype, src.dtype],
    )
