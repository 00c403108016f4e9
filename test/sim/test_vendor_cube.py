"""The cube's instructions, written by hand, against the vendor's examples and layout rules."""

import json

import numpy as np
import pytest

import tileopt
from support import shared
from support.kernels import DTYPES, NAMES, memref, random


def run(calls, on_chip, **arrays):
    """Runs calls one at a time. `on_chip` has each buffer's memory, element count and type."""
    types = {name: memref([x.size], NAMES[x.dtype]) for name, x in arrays.items()}
    head = ", ".join(f"%{name}: {type}" for name, type in types.items())
    attributes = 'tile.kernel, tile.target = "ascendc", tile.synchronized'
    lines = [f"func.func @k({head}) attributes {{{attributes}}} {{"]
    for name, (memory, size, dtype) in on_chip.items():
        types[name] = memref([size], dtype, memory)
        lines.append(f"%{name} = memref.alloc() : {types[name]}")
    for call in calls:
        tensors = [word.strip("%,").split("[")[0] for word in call.split() if word[0] == "%"]
        lines.append(f"ascendc.{call} : {', '.join(types[name] for name in tensors)}")
        lines.append("ascendc.pipe_barrier pipe = ALL")
    kernel = tileopt.compile("\n".join([*lines, "func.return}"]), target=None, cores=1)
    kernel(*(x.reshape(-1) for x in arrays.values()))


def cube(dtype, size=4096):
    spaces = {"a1": "l1", "b1": "l1", "a0": "l0a", "b0": "l0b"}
    result = ("l0c", 4096, "i32" if dtype == "i8" else "f32")
    return {name: (space, size, dtype) for name, space in spaces.items()} | {"c0": result}


def nd2nz(dst, src, rows, cols, stride):
    shape = f"n_value = {rows}, d_value = {cols}, src_d_value = {cols}"
    return f"data_copy %{dst}, %{src}, {shape}, dst_nz_c0_stride = {stride}"


@pytest.mark.parametrize("dtype", ["f16", "i8"])
def test_matmul_example(dtype):
    [example] = [
        e
        for e in json.loads(shared("facts/vendor_examples.json").read_text())
        if "Mmad" in e["api"] and e["dtype"]["a"] == DTYPES[dtype].name
    ]
    p, given = example["params"], example["inputs"]
    (m, k, n), load, flip, fix = (
        (p[x] for x in "mkn"),
        p["loadA"],
        p["loadBTranspose"],
        p["fixpipe"],
    )
    # The dialect has no scale for each column, so the test applies it to the accumulator.
    scaled = fix["quantPre"] == "VDEQF16"
    calls = [
        nd2nz("a1", "a", m, k, p["nd2nzA"]["dstNzC0Stride"]),
        nd2nz("b1", "b", k, n, p["nd2nzB"]["dstNzC0Stride"]),
        *(
            f"load_data %a0[{dst}], %a1[{src}], repeat_times = {load['repeatTimes']}, "
            f"src_stride = {load['srcStride']}, dst_gap = {load['dstGap']}"
            for dst, src in zip(load["dstOffsets"], load["srcOffsets"], strict=True)
        ),
        f"load_data_with_transpose %b0, %b1, repeat_times = {flip['repeatTimes']}, src_stride = "
        f"{flip['srcStride']}, dst_gap = {flip['dstGap']}, dst_frac_gap = {flip['dstFracGap']}",
        f"mmad %c0, %a0, %b0, m = {m}, n = {n}, k = {k}, cmatrix_init_val = true",
        f"fixpipe %c, %c0, n_size = {fix['nSize']}, m_size = {fix['mSize']}, "
        f"src_stride = {fix['srcStride']}, dst_stride = {fix['dstStride']}, "
        f"quant_pre = {'NoQuant' if scaled else fix['quantPre']}",
    ]
    a, b = (np.array(given[x], DTYPES[dtype]) for x in "ab")
    c = np.zeros((m, n), np.int32 if scaled else np.float16)
    run(calls, cube(dtype), a=a, b=b, c=c)
    if scaled:
        c = (c * np.array(given["deq"], np.uint32).view(np.float32)).astype(np.float16)
    np.testing.assert_array_equal(c.ravel(), example["expected"]["dst"])


def small(shape, dtype, seed=0):
    return random(shape, "i8", -9, 9, seed).astype(DTYPES[dtype])


def laid_out(x, offset, size=4096):
    """`x` with each element at `offset(row, column)`, and 77 between them."""
    flat = np.full(size, 77, x.dtype)
    flat[offset(*np.indices(x.shape))] = x
    return flat


def product(loads, left, right, m, n, k, options=""):
    """Multiplies what `loads` take from L1, which holds `left` and `right` byte for byte."""
    dtype, c0 = NAMES[left.dtype], 32 // left.itemsize
    c = np.zeros((m, n), np.int32 if dtype == "i8" else np.float32)
    calls = [
        *(nd2nz(f"{x}1", x, left.size // c0, c0, 1) for x in "ab"),
        *loads,
        f"mmad %c0, %a0, %b0, m = {m}, n = {n}, k = {k}, cmatrix_init_val = true{options}",
        f"fixpipe %c, %c0, n_size = {n}, m_size = {m}, dst_stride = {n}, "
        f"src_stride = {-m % 16 + m}",
    ]
    run(calls, cube(dtype), a=left, b=right, c=c)
    return c


def straight(side, dtype):
    fractals = 4096 * DTYPES[dtype].itemsize // 512
    return f"load_data %{side}0, %{side}1, repeat_times = {fractals}, src_stride = 1"


def zz(c0, across):
    return lambda m, k: (m // 16 * across + k // c0) * 16 * c0 + m % 16 * c0 + k % c0


def zn(c0, across):
    return lambda k, n: (k // c0 * across + n // 16) * 16 * c0 + n % 16 * c0 + k % c0


@pytest.mark.parametrize(
    ("dtype", "m", "across", "options"),
    [
        ("f16", 30, 3, ""),
        ("i8", 30, 2, ""),
        ("f32", 30, 5, ""),
        ("f32", 30, 6, ", k_direction_align = true"),
        ("f16", 1, None, ""),
    ],
)
def test_mmad_takes_pitches_from_extents_and_ignores_padding(dtype, m, across, options):
    a, b, c0 = small((m, 36), dtype), small((36, 40), dtype, 1), 32 // DTYPES[dtype].itemsize
    left = laid_out(a, zz(c0, across) if m > 1 else lambda _, k: k)
    loads = [straight(side, dtype) for side in "ab"]
    c = product(loads, left, laid_out(b, zn(c0, 3)), m, 40, 36, options)
    np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float))


@pytest.mark.parametrize(
    ("dtype", "shape", "source", "gaps"),
    [
        # Each 32x32 square is rows, and gives two fractals that are neighbours along N.
        ("i8", (64, 32), lambda k, n: 1024 + k // 32 * 2048 + k % 32 * 32 + n, (1, 0)),
        # Each 16x16 square is two halves of 8 columns, and gives neighbours along K.
        ("f32", (16, 32), lambda k, n: 256 + n // 16 * 512 + zz(8, 2)(k, n % 16), (0, 1)),
        ("f16", (32, 16), lambda k, n: 256 + k // 16 * 512 + k % 16 * 16 + n, (0, 0)),
    ],
)
def test_load_with_transpose_counts_squares_and_leaves_gaps(dtype, shape, source, gaps):
    (k, n), c0 = shape, 32 // DTYPES[dtype].itemsize
    a, b = small((16, k), dtype), small(shape, dtype, 1)
    load = (
        "load_data_with_transpose %b0, %b1, start_index = 1, repeat_times = 2, src_stride = 2, "
        f"dst_gap = {gaps[0]}, dst_frac_gap = {gaps[1]}"
    )
    left = laid_out(a, zz(c0, k // c0))
    c = product([straight("a", dtype), load], left, laid_out(b, source), 16, n, k)
    np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float))


def test_fill_and_fixpipe_step_through_l1_in_blocks():
    a, b = small((16, 16), "f16"), small((16, 32), "f16", 1)
    found, expected = np.zeros((12, 16), np.float16), np.full((12, 16), 7.0)
    calls = [
        nd2nz("a1", "a", 16, 16, 16),
        nd2nz("b1", "b", 16, 32, 16),
        "load_data %a0, %a1, repeat_times = 1, src_stride = 1",
        "load_data %b0, %b1, repeat_times = 2, src_stride = 1, if_transpose = true",
        "mmad %c0, %a0, %b0, m = 16, n = 32, k = 16, cmatrix_init_val = true",
        "fill %a1, repeat_times = 1, block_num = 12, dst_gap = 0, init_value = 7.0",
        "fill %a1[48], repeat_times = 2, block_num = 2, dst_gap = 4, init_value = 2.0",
        "fixpipe %a1, %c0, n_size = 32, m_size = 3, src_stride = 16, dst_stride = 6, "
        "relu_en = true, quant_pre = F322F16",
        "data_copy %c, %a1, count = 192",
    ]
    run(calls, cube("f16"), a=a, b=b, c=found)
    expected[[3, 4, 9, 10]] = 2
    expected[:3], expected[6:9] = np.hsplit(np.maximum(a[:3].astype(float) @ b, 0), 2)
    np.testing.assert_array_equal(found, expected)
