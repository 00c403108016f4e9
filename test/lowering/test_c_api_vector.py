"""AscendC calls written by hand mean the same once they are converted to the C API."""

import numpy as np
import pytest

from support.kernels import Case, random


def call(case, name, *tensors, settings):
    types = ", ".join(tensor.type for tensor in tensors)
    case.lines.append(f"ascendc.{name} {', '.join(map(str, tensors))}, {settings} : {types}")


def check(case):
    case.check(targets=("ascendc", "c-api"))


@pytest.mark.parametrize("lanes", [0, 1, 63, 64, 65, 127, 128])
def test_a_run_time_mask(lanes):
    case, x = Case(), random(256, "f16")
    tile, mask = case.load(x), case.argument(lanes, "index")
    call(case, "abs", tile, tile, settings=f"mask = {mask}, repeat = 2, dst_rep = 8, src_rep = 8")
    case.expect(tile, np.where(np.arange(256) % 128 < lanes, abs(x), x))
    check(case)


@pytest.mark.parametrize("taken", [False, True])
def test_the_mask_is_set_again_after_a_branch_that_may_change_it(taken):
    case, x = Case(), random(64, "f32")
    tile, flag = case.load(x), case.argument(taken, "i1")
    double = "scalar = 2.0, mask = 10, repeat = 1, dst_rep = 8, src_rep = 8"
    call(case, "muls", tile, tile, settings=double)
    case.lines.append(f"scf.if {flag} {{")
    call(case, "muls", tile, tile, settings="scalar = 1.0, count = 5")
    case.lines.append("}")
    call(case, "muls", tile, tile, settings=double)
    case.expect(tile, np.where(np.arange(64) < 10, 4 * x, x))
    check(case)


@pytest.mark.parametrize(("dtype", "lanes"), [("f16", 128), ("f32", 64)])
@pytest.mark.parametrize("mode", ["tensor_tensor", "tensor_scalar", "cmpmask_spr"])
def test_select_in_its_repeat_form(dtype, lanes, mode):
    count, case = 35 * lanes, Case()
    x, y, bits = random(count, dtype), random(count, dtype, seed=1), random(count // 8, "ui8")
    dst, mask, other = case.load(x), case.load(bits), case.load(y)
    settings = f"mode = {mode}, mask = 50, repeat = 35, dst_rep = 8, src0_rep = 8"
    if mode == "tensor_scalar":
        call(case, "select", dst, mask, dst, settings=f"{settings}, scalar = 1.5")
    else:
        call(case, "select", dst, mask, dst, other, settings=f"{settings}, src1_rep = 8")
    picks, lane = np.unpackbits(bits, bitorder="little"), np.arange(count) % lanes
    picks = picks[lane] if mode == "cmpmask_spr" else picks
    case.expect(dst, np.where(picks | (lane >= 50), x, 1.5 if mode == "tensor_scalar" else y))
    check(case)


@pytest.mark.parametrize("count", [1, 8, 9, 500, 1000])
def test_a_progression_of_a_run_time_count(count):
    case, old = Case(), random(1000, "i32")
    tile, given = case.load(old), case.argument(count, "index")
    call(case, "create_vec_index", tile, settings=f"first = -3, count = {given}")
    case.expect(tile, np.where(np.arange(1000) < count, np.arange(1000) - 3, old))
    check(case)


def test_a_progression_of_halves_whose_span_overflows_them():
    case = Case()
    tile = case.tile([3500], "f16")
    call(case, "arith_progression", tile, settings="first = -60000.0, step = 32.0, count = 3500")
    case.expect(tile, (32.0 * np.arange(3500) - 60000).astype(np.float16))
    check(case)


def test_a_load_of_the_compare_mask_written_by_hand_is_ordered():
    case, x, y, bits = Case(), random(64, "f32"), random(64, "f32", seed=1), random(32, "ui8")
    dst, other, mask = case.load(x), case.load(y), case.load(bits)
    for _ in range(2):
        case.lines.append(f"ascendc.asc_set_cmp_mask {mask} : {mask.type}")
        call(case, "asc_select", dst, dst, other, settings="count = 64")
    case.expect(dst, np.where(np.unpackbits(bits[:8], bitorder="little"), x, y))
    case.check(targets=("c-api",))
