"""Lowers the cube's copies to and from GM, and those from L0C to L1, to PTO.

A TLOAD may change all of its tile's capacity, as it does on PTO's CPU back end, so the capacity
keeps to what the copy may write.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tileopt.dialects.ascendc.cube import QUANTIZATION, TO_L1
from tileopt.dialects.pto.memory import MAX_BURSTS, MAX_PITCH
from tileopt.dialects.tile import CopyOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import (
    Condition,
    Index,
    all_of,
    at_most,
    ceil_div,
    equal,
    maximum,
    round_up,
)
from tileopt.passes.ascendc.clipping import Clipped, clip, gm_offsets
from tileopt.passes.ascendc.cube_copies import check_load, refuse_transposing, within_gm
from tileopt.passes.ascendc.matrix import COLS, ROWS, Matrix, aligned, multiple_of, written_in
from tileopt.passes.ascendc.matrix_uses import matrix_uses
from tileopt.passes.ascendc.packed import require_fractals
from tileopt.passes.ascendc.view import View
from tileopt.passes.pto.cube import extract, operand
from tileopt.passes.pto.cube_tiles import Shape, matrix, most, staging, tile_at, zero
from tileopt.passes.pto.lowering import PtoLowering
from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import Memory

_MAX_GAP = 65535
"""Blocks between the bursts of a plain copy to or from L1."""


def _owns(b: PtoLowering, dst: Matrix, axis: int) -> bool:
    """Whether a write to a window may also change the rest of the matrix along `axis`."""
    start, size = span = dst.span(axis)
    return start == 0 and (
        size == dst.extents[axis] or matrix_uses(b).is_all_that_matters(dst.root, axis, span)
    )


def load_l1(b: PtoLowering, op: CopyOp) -> None:
    """GM to L1. Nothing fills the rows that GM lacks, so an edge tile is zeroed first."""
    dst = matrix(b, op.dst)
    check_load(b, op, dst)
    dst, height = written_in(b, dst, 1, dst.c0), most(dst.padded[0])
    is_tile = _owns(b, dst, ROWS) and (isinstance(dst.cols, int) or _owns(b, dst, COLS))
    capacity = height, most(dst.cols, dst.c0)
    window = clip(b, op.src, gm_offsets(b, op), (dst.rows, dst.cols))
    for _ in b.when_filled((dst.rows, dst.cols)):
        # A whole tile has its own arm, so that it does not wait at the barrier after the zeros.
        for whole in b.branch(window.is_whole):
            if not whole and is_tile:
                zero(b, dst.at(), height * capacity[1] // dst.c0)
            elif not whole:
                for row, col, rows, _ in _pieces(b, dst):
                    zero(b, dst.at(row, col), rows)
            skips = () if whole else window.skip[-2:]
            from_corner = all_of(is_tile, *(equal(skip, 0) for skip in skips))
            for part, gm in _parts(b, window, dst, whole):
                _load_part(b, dst, capacity, part, gm, from_corner)


def _load_part(
    b: PtoLowering,
    dst: Matrix,
    capacity: tuple[int, int],
    part: Matrix,
    gm: View,
    from_corner: Condition,
) -> None:
    for near in b.branch(at_most(gm.strides[0], MAX_PITCH)):
        for at_once in b.branch(near and from_corner):
            if at_once:
                tile = tile_at(b, dst.at(), capacity, (part.rows, part.cols), Fractal.NZ)
                b.emit("tload", [gm], tile)
            else:
                _load_pieces(b, part, gm, near)


def _parts(
    b: PtoLowering, window: Clipped, tile: Matrix, whole: bool = False
) -> Iterator[tuple[Matrix, View]]:
    """The part of a matrix that lies within GM, unless that is empty, and its rows in GM."""
    for part, gm in within_gm(b, window, tile, whole):
        for _ in b.when_filled((part.rows, part.cols)):
            yield part, replace(gm, strides=(maximum(gm.strides[0], 1), 1))


def _pieces(
    b: PtoLowering, dst: Matrix, in_bands: bool = True
) -> Iterator[tuple[Index, Index, int, Index]]:
    """The row, column, height and width of runs of blocks that cover a window exactly."""
    banded = dst.rows - dst.rows % 16 if in_bands else 0
    step = most(banded) if isinstance(banded, int) else 16
    for col, cols in b.spans(dst.cols, dst.c0, "strip"):
        yield from ((row, col, step, cols) for row in b.loop(banded, step, "band"))
        yield from ((banded + at, col, 1, cols) for at in b.loop(dst.rows - banded, name="row"))


def _load_pieces(b: PtoLowering, dst: Matrix, gm: View, in_bands: bool) -> None:
    for row, col, rows, cols in _pieces(b, dst, in_bands):
        source = gm.narrow(0, row, rows).narrow(1, col, cols)
        layout = Fractal.NZ if rows > 1 else None
        tile = tile_at(b, dst.at(row, col), (rows, dst.c0), (rows, cols), layout)
        b.emit("tload", [source if rows > 1 else source.at([0])], tile)


def load_packed(b: PtoLowering, op: CopyOp) -> None:
    """PTO has no load into L0, so the fractals are put in Nz order in L1 and extracted."""
    if op.packed is None:
        raise b.refuse("only a packed copy goes from gm straight to l0; run --legalize-tiles")
    dst = operand(b, op.dst)
    # A fractal of L0B is one of the transposed matrix in Nz.
    is_right, c0 = dst.memory is Memory.L0B, dst.c0
    require_fractals(b, source := b.window(op.src), c0)
    rows, cols = (dst.cols, dst.rows) if is_right else (dst.rows, dst.cols)
    bands, strips = ceil_div(rows, 16), ceil_div(cols, c0)
    offsets = gm_offsets(b, op) or [0] * (len(source.shape) - 2)
    counts = (strips, bands) if is_right else (bands, strips)
    window = clip(b, op.src, [*offsets, 0, 0], (*counts, *source.shape[-2:]))
    axes = (-4, -3) if is_right else (-3, -4)
    staged = staging(b, dst.dtype, (rows, cols), "packed_l1", spare=2 * c0)
    height, width = map(most, staged.padded)
    for _ in b.when_filled((rows, cols)):
        for whole in b.branch(window.is_whole):
            if not whole:
                zero(b, staged.at(), height * width // c0)
            part = window.whole if whole else window.valid
            strip, band = (0 if whole else window.skip[axis] for axis in axes)
            for _ in b.when_filled(part.shape[:-2]):
                gm = b.gm_view(part)
                grid = gm.permuted([len(gm.shape) + axis for axis in axes])
                _load_grid(b, replace(staged, row=band * 16, col=strip * c0), grid, whole)
        extract(b, staged, dst, is_right)


def _load_grid(b: PtoLowering, dst: Matrix, grid: View, whole: bool) -> None:
    """Loads fractals, by strip and band, each as one row of a tile."""
    (strips, bands), (across, down), size = grid.shape, grid.strides, 16 * dst.c0
    pitch = most(dst.padded[0]) // 16

    def load(first: View, source: View, count: Index, rows: int) -> None:
        for near in b.branch(at_most((down - size) // dst.c0, _MAX_GAP)):
            # The device loops over the outer axes itself, so their strides may be of any length.
            lines = (bands, size) if near else (bands, 1, size)
            steps = (down, 1) if near else (down, size, 1)
            tensor = replace(source, shape=(count, *lines), strides=(across, *steps))
            b.emit(
                "tload", [tensor], tile_at(b, first, (max(rows, 2), size), (count * bands, size))
            )

    if whole and bands == pitch:
        load(dst.at(), grid, strips, most(strips) * pitch)
        return
    for strip in b.loop(strips, name="strip"):
        load(dst.at(0, strip * dst.c0), grid.at([strip]), 1, pitch)


def _modes(op: CopyOp) -> dict[str, str]:
    modes = {"atomicType": "atomic_add"} if op.atomic_add is not None else {}
    return modes | ({"reluPreMode": "normal_relu"} if op.relu is not None else {})


def store_l1(b: PtoLowering, op: CopyOp) -> None:
    """L1 to GM. The path moves whole blocks and keeps no layout, so each block is a row."""
    src = matrix(b, op.src)
    if op.switches - {"atomic_add"} or buffer_of(op.dst).dtype is not src.dtype:
        raise b.refuse("a copy from l1 to gm cannot convert, transpose or apply relu")
    c0 = src.c0

    def store(first: View, step: int, gm: View, count: Index, pitch: Index) -> None:
        tile = tile_at(b, first, (most(count), step * c0), (count, c0))
        b.emit("tstore", [tile], replace(gm, shape=(count, c0), strides=(pitch, 1)), **_modes(op))

    window = clip(b, op.dst, gm_offsets(b, op), (src.rows, src.cols))
    for part, gm in _parts(b, window, aligned(b, src, 1, c0)):
        cols = multiple_of(b, part.cols, c0, "the number of columns that go from l1 to gm")
        pitch = gm.strides[0]
        for by_strips in b.branch(all_of(equal(pitch % c0, 0), at_most(pitch, c0 * _MAX_GAP))):
            if not by_strips:
                for row in b.loop(part.rows, name="row"):
                    store(part.at(row), most(src.padded[0]), gm.at([row]), cols // c0, c0)
                continue
            for col in b.loop(cols, c0, "strip"):
                for row, rows in b.spans(part.rows, MAX_BURSTS, "row"):
                    store(part.at(row, col), 1, gm.at([row, col]), rows, pitch)


def store_l0c(b: PtoLowering, op: CopyOp) -> None:
    src, result = aligned(b, matrix(b, op.src), 1, 16), buffer_of(op.dst).dtype
    if op.transpose is not None:
        raise b.refuse("a copy from l0c to gm cannot transpose; multiply the transposed operands")
    if (result, src.dtype) not in QUANTIZATION:
        raise b.refuse(f"a copy from l0c cannot convert {src.dtype} to {result}")
    window, pitch = clip(b, op.dst, gm_offsets(b, op), (src.rows, src.cols)), src.padded[0]
    compact = not isinstance(pitch, int)
    for part, gm in _parts(b, window, src):
        # The pitch is the tile's capacity, or for a compact tile it follows from the valid rows.
        known = not compact or equal(round_up(part.rows, 16), pitch)
        for col, cols in _strips(b, part.cols, known):
            valid = part.rows, cols
            capacity = most(pitch), most(cols, 16)
            tile = tile_at(b, part.at(0, col), capacity, valid, Fractal.NZ, compact)
            b.emit("tstore", [tile], gm.narrow(1, col, cols), **_modes(op))


def _strips(b: PtoLowering, cols: Index, at_once: Condition) -> Iterator[Shape]:
    """All columns, or else one strip of an accumulator at a time, which needs no pitch."""
    for whole in b.branch(at_once):
        yield from [(0, cols)] if whole else b.spans(cols, 16, "strip")


def l0c_to_l1(b: PtoLowering, op: CopyOp) -> None:
    refuse_transposing(b, op)
    src, dst = aligned(b, matrix(b, op.src), 1, 16), matrix(b, op.dst)
    if (dst.dtype, src.dtype) not in TO_L1:
        raise b.refuse(
            f"a copy from l0c to l1 converts f32 to f16 or bf16, found {src.dtype} to {dst.dtype}"
        )
    dst = written_in(b, dst, 1, 16)
    # Both pitches are capacities, and that of the source may not be the smaller.
    read, write = src.padded[0], most(dst.padded[0])
    at_once = isinstance(read, int) and write <= read
    heights = (most(read), write) if at_once else (most(dst.rows, 16),) * 2
    for _ in b.when_filled((dst.rows, dst.cols)):
        for col, cols in _strips(b, dst.cols, at_once):
            source, target = (
                tile_at(b, m.at(0, col), (height, most(cols, 16)), (dst.rows, cols), Fractal.NZ)
                for m, height in zip((src, dst), heights, strict=True)
            )
            b.emit("textract", [source, b.value(0), b.value(0)], target, **_modes(op))
