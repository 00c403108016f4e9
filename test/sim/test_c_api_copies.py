"""The C API's copies and cube calls, written by hand or rewritten from AscendC's."""

import json

import numpy as np
import pytest

import tileopt
from support import shared
from support.kernels import DTYPES, NAMES, check, memref, random
from support.recorder import assert_same_calls
from tileopt.dialects.diagnostics import SimulationError

BY_HAND = ', tile.target = "c-api"'


def source(calls, on_chip, arrays, scalars="", attributes=""):
    """`on_chip` has each buffer's memory, element count and type."""
    types = {name: memref([x.size], NAMES[x.dtype]) for name, x in arrays.items()}
    head = ", ".join(f"%{name}: {type}" for name, type in types.items()) + scalars
    lines = [f"func.func @k({head}) attributes {{tile.kernel, tile.cores = 1{attributes}}} {{"]
    for name, (memory, size, dtype) in on_chip.items():
        types[name] = memref([size], dtype, memory)
        lines.append(f"%{name} = memref.alloc() : {types[name]}")
    for call in calls:
        names = (word.strip("%,").split("[")[0] for word in call.split() if word[0] == "%")
        given = ", ".join(types[name] for name in names if name in types)
        lines.append(call if call[0] == "%" else f"ascendc.{call}{' : ' * bool(given)}{given}")
    return "\n".join([*lines, "func.return}"])


def assert_result(text, arguments, expected, targets=("ascendc", "c-api")):
    """The second argument must hold `expected` afterwards."""
    check(text, arguments, {1: np.ravel(expected)}, targets=targets)


@pytest.mark.parametrize("dtype", ["i8", "ui16", "bf16", "f32", "i64"])
def test_padded_load_counts_bytes_in_gm_and_blocks_in_ub(dtype):
    size = DTYPES[dtype].itemsize
    block, pad = 32 // size, 0 if size == 8 else 7
    x, y = random(10, dtype), random(2 * block, dtype, seed=1)
    expected = np.full((2, block), pad, x.dtype)
    expected[:, 1:3] = x.reshape(2, 5)[:, :2]
    back = "data_copy %y, %u, block_count = 2, block_len = 1, src_gap = 1, dst_gap = 0"
    in_ascendc = [
        f"data_copy_pad %u, %x, block_count = 2, block_len = {2 * size}, src_stride = {3 * size}, "
        f"dst_stride = 1, is_pad = true, left_padding = 1, padding_value = {pad}"
    ]
    by_hand = [
        f"asc_set_copy_pad_val type = {'ui32' if size == 8 else dtype}, pad_value = {pad}",
        f"asc_copy_gm2ub_align %u, %x, n_burst = 2, len_burst = {2 * size}, "
        f"left_padding_num = {2 if size == 8 else 1}, src_gap = {3 * size}, dst_gap = 1",
    ]
    for calls in (in_ascendc, by_hand):
        text = source([*calls, back], {"u": ("ub", 3 * block, dtype)}, {"x": x, "y": y})
        assert_result(text, [x, y], expected)


def test_size_rounds_down_and_the_store_gap_counts_bytes():
    x, y = random(32, "i32"), random(20, "i32", seed=1)
    calls = [
        "asc_copy_gm2ub %u, %x, size = 128",
        "asc_copy_ub2ub %u[32], %u, n_burst = 2, len_burst = 1, src_gap = 2, dst_gap = 1",
        "asc_copy_ub2gm %y, %u[8], size = 63",
        "asc_copy_ub2gm_align %y[10], %u[32], n_burst = 2, len_burst = 12, src_gap = 1, "
        "dst_gap = 8",
    ]
    expected = y.copy()
    expected[:8], expected[10:13], expected[15:18] = x[8:16], x[:3], x[24:27]
    assert_result(source(calls, {"u": ("ub", 56, "i32")}, {"x": x, "y": y}), [x, y], expected)


def filled(dtype, value, at_run_time):
    x, y = random(1, dtype), random(96 // DTYPES[dtype].itemsize, dtype, seed=1)
    block = y.size // 3
    calls = [
        "fill %l, repeat_times = 1, block_num = 4, dst_gap = 0, init_value = 0",
        f"fill %l[{block}], repeat_times = 2, block_num = 1, dst_gap = 1, "
        f"init_value = {'%v' if at_run_time else value}",
        f"data_copy %y, %l[{block}], count = {y.size}",
    ]
    scalar = f", %v: {dtype.removeprefix('u')}"
    text = source(calls, {"l": ("l1", 4 * block, dtype)}, {"x": x, "y": y}, scalar)
    return text, [x, y, value], np.repeat(np.array([value, 0, value], y.dtype), block)


FILLS = [("f16", 1.5), ("bf16", -3.0), ("f32", 0.1), ("i16", -511), ("ui16", 32257), ("i32", -2)]


@pytest.mark.parametrize("at_run_time", [False, True])
@pytest.mark.parametrize(("dtype", "value"), FILLS)
def test_fill_keeps_the_bits_of_its_value(dtype, value, at_run_time):
    assert_result(*filled(dtype, value, at_run_time))


def test_fills_are_printed_as_they_run(tmp_path):
    runs = [filled(*fill, at_run_time)[:2] for fill in FILLS for at_run_time in (False, True)]
    assert_same_calls(runs, "c-api", tmp_path)


def cube(dtype):
    spaces = {"a1": "l1", "b1": "l1", "a0": "l0a", "b0": "l0b"}
    result = ("l0c", 4096, "i32" if dtype == "i8" else "f32")
    return {name: (space, 4096, dtype) for name, space in spaces.items()} | {"c0": result}


@pytest.mark.parametrize("transposes", [False, True])
def test_a_transpose_chosen_at_run_time(transposes):
    x, y = random(256, "i8", -9, 9).astype(np.float16), np.zeros(256, np.float32)
    calls = [
        "asc_copy_gm2l1 %a1, %x, n_burst = 2, len_burst = 8, src_gap = 0, dst_gap = 0",
        "load_data %a0, %a1, repeat_times = 1, src_stride = 1",
        "load_data %b0, %a1, repeat_times = 1, src_stride = 1, if_transpose = %t",
        "mmad %c0, %a0, %b0, m = 16, n = 16, k = 16, cmatrix_init_val = true",
        "fixpipe %y, %c0, n_size = 16, m_size = 16, src_stride = 16, dst_stride = 16",
    ]
    a = x.reshape(16, 16).astype(float)
    text = source(calls, cube("f16"), {"x": x, "y": y}, ", %t: i1")
    assert_result(text, [x, y, transposes], a @ (a if transposes else a.T))


@pytest.mark.parametrize("dtype", ["f16", "i8"])
def test_the_vendors_matmul_example(dtype):
    [example] = [
        e
        for e in json.loads(shared("facts/vendor_examples.json").read_text())
        if "Mmad" in e["api"] and e["dtype"]["a"] == DTYPES[dtype].name
    ]
    p, given = example["params"], example["inputs"]
    m, k, n, load, flip, fix = (p[x] for x in (*"mkn", "loadA", "loadBTranspose", "fixpipe"))
    # The dialect has no scale for each column, so the test applies it to the accumulator.
    scaled = fix["quantPre"] == "VDEQF16"
    calls = [
        *(
            f"asc_copy_gm2l1_nd2nz %{x}1, %{x}, n_value = {rows}, d_value = {cols}, src_d_value = "
            f"{cols}, dst_nz_c0_stride = {p['nd2nz' + x.upper()]['dstNzC0Stride']}"
            for x, rows, cols in (("a", m, k), ("b", k, n))
        ),
        *(
            f"asc_copy_l12l0a %a0[{dst}], %a1[{src}], repeat = {load['repeatTimes']}, "
            f"src_stride = {load['srcStride']}, dst_gap = {load['dstGap']}"
            for dst, src in zip(load["dstOffsets"], load["srcOffsets"], strict=True)
        ),
        f"asc_copy_l12l0b_trans %b0, %b1, repeat = {flip['repeatTimes']}, src_stride = "
        f"{flip['srcStride']}, dst_gap = {flip['dstGap']}, dst_frac_gap = {flip['dstFracGap']}",
        f"asc_mmad %c0, %a0, %b0, m = {m}, k = {k}, n = {n}, c_matrix_init_val = true",
        "asc_set_l0c_copy_params nd_num = 1",
        f"asc_copy_l0c2gm %c, %c0, n_size = {fix['nSize']}, m_size = {fix['mSize']}, "
        f"dst_stride = {fix['dstStride']}, src_stride = {fix['srcStride']}, "
        f"quant_pre = {'NoQuant' if scaled else fix['quantPre']}",
    ]
    a, b = (np.array(given[x], DTYPES[dtype]).ravel() for x in "ab")
    c = np.zeros(m * n, np.int32 if scaled else np.float16)
    tileopt.compile(source(calls, cube(dtype), {"a": a, "b": b, "c": c}), target="c-api")(a, b, c)
    if scaled:
        scales = np.array(given["deq"], np.uint32).view(np.float32)
        c = (c.reshape(m, n) * scales).astype(np.float16)
    np.testing.assert_array_equal(c.ravel(), example["expected"]["dst"])


UB = {"u": ("ub", 16, "f32")}
L1 = {"u": ("l1", 16, "f32")}
PADDED = (
    "asc_copy_gm2ub_align %u, %x, n_burst = 1, len_burst = 4, right_padding_num = 7, src_gap = 0, "
    "dst_gap = 0"
)
STORE = "asc_copy_ub2gm %x, %u, size = 32"
FAULTS = {
    "never set; call asc_set_copy_pad_val first": (["asc_init", PADDED], UB),
    "never set; call asc_init first": (["asc_copy_gm2ub %u, %x, size = 32", STORE], UB),
    "never set; call asc_set_atomic_none first": (
        [
            "asc_init",
            "asc_copy_gm2l1 %u, %x, size = 32",
            "asc_copy_l12gm %x, %u, n_burst = 1, len_burst = 1, src_gap = 0, dst_gap = 0",
        ],
        L1,
    ),
    "never set; call asc_set_l0c_copy_params first": (
        ["asc_copy_l0c2gm %x, %u, n_size = 16, m_size = 1, dst_stride = 16, src_stride = 16"],
        {"u": ("l0c", 256, "f32")},
    ),
    "undefined data reaches gm, at element 1 ": (
        [
            "asc_init",
            "%c0 = arith.constant 0 : index",
            "%v = memref.load %u[%c0] : memref<16xf32, #tile.space<ub>>",
            "asc_set_copy_pad_val type = f32, pad_value = %v",
            PADDED,
            STORE,
        ],
        UB,
    ),
    "atomic add is left on": (["asc_init", "asc_set_atomic_add_float"], UB),
}


@pytest.mark.parametrize("message", FAULTS)
def test_registers_are_checked(message):
    x = random(16, "f32")
    kernel = tileopt.compile(source(*FAULTS[message], {"x": x}, attributes=BY_HAND), target=None)
    with pytest.raises(SimulationError, match=message):
        kernel(x)


def test_addresses_that_overlap_are_one_memory():
    x, y = random(16, "f32"), random(8, "f32", seed=1)
    wide, narrow = (memref([n], "f32", "ub") for n in (16, 8))
    text = f"""
    func.func @k(%x: memref<16xf32>, %y: memref<8xf32>)
        attributes {{tile.kernel, tile.cores = 1{BY_HAND}}} {{
      %a = ascendc.asc_get_phy_buf_addr 64 : {wide}
      %b = ascendc.asc_get_phy_buf_addr 96 : {narrow}
      ascendc.asc_init
      ascendc.asc_copy_gm2ub %a, %x, size = 64 : {wide}, memref<16xf32>
      ascendc.asc_copy_ub2gm %y, %b, size = 32 : memref<8xf32>, {narrow}
      func.return
    }}"""
    with pytest.raises(SimulationError, match="race"):
        tileopt.compile(text, target=None)(x, y)
    assert_result(text, [x, y], x[8:], targets=["c-api"])
    lowered = tileopt.compile(text, target="c-api").ir
    assert tileopt.compile(lowered, target="c-api").ir == lowered
