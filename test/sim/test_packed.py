"""The loads from GM into L0, byte by byte, and the faults of packed copies."""

import numpy as np
import pytest

import tileopt
from support.cases.cube import matrix, multiply, product
from support.cases.packed import LAYOUTS, expect_holds
from support.kernels import DTYPES, Case, random
from support.recorder import assert_same_calls
from tileopt import SimulationError, pack, program
from tileopt.dialects.kernel import TARGETS
from tileopt.sim.run import Simulator

CALL_TARGETS = ("ascendc", "c-api")
"""The targets that take a call written by hand."""
BITS = {"i4": 4, "i8": 8, "ui8": 8, "f16": 16, "bf16": 16, "i32": 32, "ui32": 32, "f32": 32}


def load(space, dtype, suffix=""):
    """Every field and both offsets are run-time values. Source and tile hold 8 fractals each."""
    count = 8 * 4096 // BITS[dtype]
    gm, l0 = f"memref<{count}x{dtype}>", f"memref<{count}x{dtype}, #tile.space<{space}>>"
    return f"""
func.func @load(%src: {gm}, %to: index, %from: index, %base: index, %repeat: index,
                %stride: index, %gap: index) attributes {{tile.kernel, tile.cores = 1}} {{
  %dst = memref.alloc() : {l0}
  ascendc.asc_copy_gm2{space}{suffix} %dst[%to], %src[%from], base_idx = %base, repeat = %repeat,
      src_stride = %stride, dst_gap = %gap : {l0}, {gm}
  func.return
}}"""


def arguments(dtype, base, repeat, stride, gap):
    """The source, and offsets of one fractal into the tile and six elements into the source."""
    fractal = 4096 // BITS[dtype]
    x = random(8 * fractal, "i8", -8, 7) if dtype == "i4" else random(8 * fractal, dtype)
    return [x, fractal, 6, base, repeat, stride, gap]


@pytest.mark.parametrize("target", [None, *CALL_TARGETS])
@pytest.mark.parametrize("fields", [(1, 2, 0, 1), (2, 3, 2, 2), (0, 7, 1, 0)], ids=str)
@pytest.mark.parametrize("dtype", BITS)
@pytest.mark.parametrize("space", LAYOUTS)
def test_bytes(space, dtype, fields, target):
    source = program.Source("<test>", load(space, dtype))
    module = program.load(source)
    if target is not None:
        program.lower(module, target)
    given, trace = arguments(dtype, *fields), []
    Simulator(program.select(module, source, None)).run(given, trace=trace)
    [tile] = [values["dst"] for _, op, values in trace if "gm2l0" in op.name]
    raw = given[0][6:].view(np.uint8)
    if dtype == "i4":
        raw = raw[::2] & 15 | raw[1::2] << 4
    base, repeat, stride, gap = fields
    expected = np.full((8, 512), 0xFF, np.uint8)
    for i in range(repeat):
        expected[1 + i * (1 + gap)] = raw[512 * (base + i * stride) :][:512]
    np.testing.assert_array_equal(tile.storage.data[tile.start : tile.end], expected.ravel())


@pytest.mark.parametrize("target", CALL_TARGETS)
def test_cpp_makes_the_same_calls(target, tmp_path):
    runs = [
        (load(space, dtype, suffix), arguments(dtype, 2, 3, 2, 1))
        for space, suffix in (("l0a", "_sync"), ("l0b", ""))
        for dtype in BITS
    ]
    assert_same_calls(runs, target, tmp_path)


@pytest.mark.parametrize("target", [None, *CALL_TARGETS])
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((7, 1, 0, 0), "out of bounds: .* of %src"),
        ((0, 2, 0, 6), "out of bounds: .* of %dst"),
        ((0, 256, 0, 0), "repeat of .* must be from 0 to 255, found 256"),
        ((65536, 1, 0, 0), "base_idx of .* must be from 0 to 65535"),
        ((0, 1, -1, 0), "src_stride of .* must be from 0 to 65535"),
    ],
)
def test_run_time_faults(fields, message, target):
    with pytest.raises(SimulationError, match=message):
        tileopt.compile(load("l0b", "f16"), target=target)(*arguments("f16", *fields))


@pytest.mark.parametrize("target", [None, *CALL_TARGETS])
def test_a_call_past_the_padding_of_a_matrix(target):
    c, x = Case(), matrix((20, 20), "f16")
    source, tile = c.argument(pack(x, "zn")), c.tile(x.shape, "f16", "l0b")
    c.lines.append(
        f"ascendc.asc_copy_gm2l0b {tile}, {source}, repeat = {c.argument(5, 'index')}, "
        f"src_stride = 0 : {tile.type}, {source.type}"
    )
    with pytest.raises(SimulationError, match="out of bounds"):
        expect_holds(c, tile, x).check(targets=[target])


@pytest.mark.parametrize("target", [None, *TARGETS])
def test_run_time_axes_that_are_no_fractal(target):
    c = Case()
    source = c.argument(np.zeros((1, 1, 16, 8), DTYPES["f16"]), dynamic=True)
    c.copy(source, c.tile((16, 16), "f16", "l0b"), options="packed")
    with pytest.raises(SimulationError, match="last two axes of a packed tensor must be 16x16"):
        tileopt.compile(c.source, target=target)(*c.arguments)


def test_a_step_too_long_for_its_field():
    c, x = Case(), matrix((32, 16), "f16")
    packed = np.zeros((2, 65536, 16, 16), x.dtype)
    packed[:, -1:] = pack(x, "zn")
    tile = c.copy(c.argument(packed), c.tile(x.shape, "f16", "l0b"), [0, 65535], options="packed")
    expect_holds(c, tile, x).check()


def product_with(suffix):
    """The load comes last, so that no flag of the left operand orders it."""
    c, x = Case(), matrix((16, 16), "f16")
    left, right = c.load(x, "l0a"), c.tile(x.shape, "f16", "l0b")
    source = c.argument(pack(x, "zn"))
    c.lines.append(
        f"ascendc.asc_copy_gm2l0b{suffix} {right}, {source}, repeat = 1, src_stride = 1 "
        f": {right.type}, {source.type}"
    )
    c.expect(multiply(c, left, right, x.shape), product(x, x))
    c.check(targets=[None, *CALL_TARGETS])
    return tileopt.compile(c.source).ir, c.arguments


def test_only_the_plain_form_gets_a_flag():
    assert "MTE2_M," in product_with("")[0]
    assert "MTE2_M," not in product_with("_sync")[0]


def test_the_plain_form_races_without_a_flag():
    synced, given = product_with("_sync")
    with pytest.raises(SimulationError, match="race: M reads"):
        tileopt.compile(synced.replace("gm2l0b_sync", "gm2l0b"), target=None)(*given)
