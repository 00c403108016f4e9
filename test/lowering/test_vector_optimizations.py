"""Folded broadcasts and skipped padding change no value, and cost no kernel its fit."""

import numpy as np
import pytest

import tileopt
from support.kernels import TARGETS, Case, random

FUNCTIONS = {"sub": np.subtract, "div": np.divide, "mul": np.multiply, "max": np.maximum}


def is_folded(source, target="ascendc", **options):
    ir = tileopt.compile(source, target=target, **options).ir
    return any(word in ir for word in ("_blk = 0", "_rep = 0", "expandsub", "expandmul"))


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "line", "first"),
    [
        ("sub", "f32", (4, 1000), (4, 1), False),
        ("div", "f32", (32, 128), (32, 1), True),
        ("sub", "i16", (300, 21), (300,), True),
        ("max", "f16", (2, 4200), (2, 1), False),
        ("sub", "f32", (260, 70), (70,), False),
        ("sub", "f32", (9, 70), (1, 70), True),
        ("mul", "i32", (2, 2100), (1, 2100), True),
    ],
)
def test_a_broadcast_operand_keeps_its_place(name, dtype, shape, line, first):
    case, x, y = Case(), random(shape, dtype, 1, 9), random(line, dtype, 1, 9, seed=1)
    tile, wide = case.load(x), case.op("broadcast", case.load(y), out=case.tile(shape, dtype))
    order = slice(None, None, -1 if first else 1)
    y = y[:, None] if line == shape[:1] else y
    out = case.op(name, *(tile, wide)[order], out=tile)
    case.expect(out, FUNCTIONS[name](*(x, y)[order]))
    case.check()


@pytest.mark.parametrize("line", [(8, 1), (1, 64)])
def test_the_source_may_change_and_the_wide_tile_be_reused(line):
    case, x, y = Case(), random((8, 64), "f32"), random(line, "f32", seed=1)
    tile, source, wide = case.load(x), case.load(y), case.tile(x.shape, "f32")
    case.op("broadcast", source, out=wide)
    case.op("add", source, source, out=source)
    case.op("sub", tile, wide, out=tile)
    case.op("broadcast", source, out=wide)
    case.expect(case.op("mul", tile, wide, out=wide), (x - y) * (y + y))
    case.check()
    assert "ascendc.broadcast" not in tileopt.compile(case.source).ir
    for target in TARGETS:
        assert is_folded(case.source, target)
        assert not is_folded(case.source, target, disable=["fold-broadcasts"])


def test_a_written_operand_may_be_any_view():
    case, x, y = Case(), random((6, 40), "f32"), random((6, 24), "f32", seed=1)
    tile = case.load(x)
    part, blocks = case.view(tile, [1, 3], [5, 30]), case.view(case.load(y), [0, 8], [5, 8])
    case.op("with_repeated", part, blocks, out=part, options="op = sub swapped")
    expected = x.copy()
    expected[1:, 3:33] = np.tile(y[:5, 8:16], 4)[:, :30] - x[1:, 3:33]
    case.expect(tile, expected)
    case.check()


def test_a_kernel_that_fits_only_with_its_broadcast_keeps_it():
    """The difference takes the wide tile's place, and nothing is left for 372 blocks."""
    case, x, y = Case(), random((372, 64), "f32"), random((372, 1), "f32", seed=1)
    tile, wide = case.load(x), case.op("broadcast", case.load(y), out=case.tile(x.shape, "f32"))
    case.expect(case.op("sub", tile, wide, out=wide), x - y)
    case.expect(tile, x)
    case.check(targets=["pto"])
    assert not is_folded(case.source, "pto")


@pytest.mark.parametrize("shape", [(4, 1000), (8, 512), (33, 128), (20, 41)])
def test_reducing_by_blocks_changes_no_bit(shape):
    case, x = Case(rtol=1e-5), random(shape, "f32", 0, 4)
    tile = case.load(x)
    for kind in ("sum", "min"):
        column = case.tile((shape[0], 1), "f32")
        case.op(f"reduce_{kind}", tile, out=column, options="dim = 1")
        case.expect(column, getattr(np, kind)(x, 1, keepdims=True))
    slow = tileopt.compile(case.source, target="c-api", disable=["reduce-by-blocks"])
    fast = tileopt.compile(case.source, target="c-api")
    assert "datablock_reduce" in fast.ir
    assert "datablock_reduce" not in slow.ir
    results = [[array.copy() for array in case.arguments] for _ in range(2)]
    slow(*results[0])
    fast(*results[1])
    for position, expected in case.expected.items():
        np.testing.assert_array_equal(results[0][position], results[1][position])
        np.testing.assert_allclose(results[1][position], expected, case.rtol)


def test_a_reduction_with_no_room_for_blocks_goes_by_repeats():
    case, x = Case(), random((12, 3800), "f32")
    column = case.op("reduce_max", case.load(x), out=case.tile((12, 1), "f32"), options="dim = 1")
    case.expect(column, x.max(1, keepdims=True))
    case.check(targets=["c-api"])
    assert "datablock_reduce" not in tileopt.compile(case.source, target="c-api").ir


@pytest.mark.parametrize(("dtype", "pad"), [("f32", -np.inf), ("f32", np.inf), ("i16", 0)])
@pytest.mark.parametrize("shape", [(5, 11), (8, 16), (0, 3)])
def test_pto_pads_within_a_block_without_the_scalar_unit(shape, dtype, pad):
    case, x = Case(), random(shape, dtype)
    source, options = case.argument(x, dynamic=True), f"pad {case.constant(pad, dtype)}"
    tile = case.copy(source, case.tile((8, 37), dtype), [0, 0], options=options)
    case.expect(tile, np.pad(x, [(0, 8 - shape[0]), (0, 37 - shape[1])], constant_values=pad))
    case.check(targets=["pto"])
    assert "memref.store" not in tileopt.compile(case.source, target="pto").ir


def edge(loaded, stored, dynamic, by_rows=False, at=(0, 0)):
    """An 8x24 tile from a tensor of one shape to a tensor of another."""
    case, x, out = Case(), random(loaded, "f32"), random(stored, "f32", seed=1)
    padded = np.full((24, 48), 7, np.float32)
    padded[8 : 8 + loaded[0], 8 : 8 + loaded[1]] = x
    value = padded[8 + at[0] :, 8 + at[1] :][:8, :24]
    value = value - value.max(1, keepdims=True) if by_rows else value + value
    padded[8 + at[0] :, 8 + at[1] :][:8, :24] = value
    expected = padded[8 : 8 + stored[0], 8 : 8 + stored[1]]
    source, sink = case.argument(x, None, dynamic), case.argument(out, None, dynamic, expected)
    pad = f"pad {case.constant(7, 'f32')}"
    tile = other = case.copy(source, case.tile((8, 24), "f32"), at, options=pad)
    if by_rows:
        column = case.op("reduce_max", tile, out=case.tile((8, 1), "f32"), options="dim = 1")
        other = case.op("broadcast", column, out=case.tile((8, 24), "f32"))
    case.copy(case.op("sub" if by_rows else "add", tile, other, out=tile), sink, dst_at=at)
    return case


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("stored", [(5, 11), (6, 11), (5, 20)])
@pytest.mark.parametrize("at", [(0, 0), (-2, -3)])
def test_padding_is_there_when_a_larger_tensor_takes_it(stored, by_rows, at):
    edge((5, 11), stored, True, by_rows, at).check()


@pytest.mark.parametrize(
    ("loaded", "stored", "by_rows", "fills"),
    [
        ((5, 11), (5, 11), False, False),
        ((5, 11), (6, 11), False, True),
        ((5, 24), (5, 24), True, False),
        ((5, 11), (5, 11), True, True),
    ],
)
def test_static_padding_is_filled_only_if_observed(loaded, stored, by_rows, fills):
    case = edge(loaded, stored, False, by_rows)
    case.check()
    for target, word in zip(TARGETS, ("duplicate", "duplicate", "texpands"), strict=True):
        assert (word in tileopt.compile(case.source, target=target).ir) == fills
        assert word in tileopt.compile(case.source, target=target, disable=["skip-padding"]).ir
