"""The chip table, and what is generated or refused for each family."""

import json
import subprocess

import numpy as np
import pytest

import tileopt
from support import ROOT, examples
from support.cases import CASES
from support.kernels import Case, check, random
from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.ascendc.availability import OFFERS

OTHERS = ["Ascend950PR", "Ascend950DT", "Ascend310B", "Ascend310P", "Ascend910"]


def on(soc, source):
    return f'builtin.module attributes {{tile.soc = "{soc}"}} {{\n{source}}}\n'


def by_hand(*calls, dtype="f32"):
    """A kernel of calls on `%a`, `%b` and `%tmp` in UB, whose types are `!t` and `!tmp`."""
    return f"""!t = memref<512x{dtype}, #tile.space<ub>>
!tmp = memref<4096xui8, #tile.space<ub>>
func.func @k(%n: index) attributes {{tile.kernel, tile.cores = 1}} {{
  %a = memref.alloc() : !t
  %b = memref.alloc() : !t
  %tmp = memref.alloc() : !tmp
  {" ".join(f"ascendc.{call}" for call in calls)}
  func.return
}}
"""


@pytest.mark.parametrize(
    ("soc", "name", "vectors"),
    [
        ("ASCEND910B2C", "Ascend910B2C", 48),
        ("ascend910b4-1", "Ascend910B4-1", 40),
        ("ascend910_9372", "Ascend910_9372", 40),
        ("Ascend910_9391", "Ascend910_9391", 48),
        ("ascend950dt_95a1", "Ascend950DT_95A1", 72),
        ("ascend950", "Ascend950", 64),
        ("Ascend910B", "Ascend910B", 30),
        ("Ascend310P1", "Ascend310P1", 10),
        ("ascend310b", "Ascend310B", 1),
    ],
)
def test_names_and_cores(soc, name, vectors):
    launch = tileopt.compile(by_hand(), soc=soc).launch
    assert launch["soc"] == name
    idle = "func.func @k() attributes {tile.kernel} {\n func.return\n}"
    assert tileopt.compile(idle, soc=soc).launch["kernels"][0]["blocks"] == vectors


def test_the_950_has_a_larger_ub():
    case = Case()
    x = random((60, 1024), "f32")
    case.expect(case.load(x), x)
    check(on("Ascend950", case.source), case.arguments, case.expected, targets=["ascendc"])
    with pytest.raises(tileopt.CompileError, match="ub overflows"):
        tileopt.compile(case.source, soc="Ascend910_9391")


def test_the_table_names_real_calls():
    assert {name for name, _ in OFFERS} <= {op.name for op in CALLS.values()}


@pytest.mark.parametrize("soc", OTHERS[1:])
def test_tile_level_runs_on_any_chip(soc):
    arguments, expected, tolerance = examples.matmul(20, 30, 40)
    source = examples.source_of(examples.matmul)
    tileopt.compile(source, target=None, soc=soc)(*arguments)
    np.testing.assert_allclose(arguments[2], expected[2], tolerance, tolerance)
    with pytest.raises(tileopt.CompileError, match=r"tile\.copy needs .*cube.* are A2 and A3"):
        tileopt.compile(source, soc=soc)


@pytest.mark.parametrize("example", [examples.add, examples.softmax, examples.rms_norm])
def test_vector_examples_on_the_950(example):
    arguments, expected, tolerance = example(37, 301)
    tileopt.compile(examples.source_of(example), soc="Ascend950PR", cores=3)(*arguments)
    for position, want in expected.items():
        np.testing.assert_allclose(arguments[position], want, tolerance, tolerance)


@pytest.mark.parametrize("soc", OTHERS[1:])
def test_cases_are_right_or_refused(soc):
    ran = 0
    for name in list(CASES)[::29]:
        case = CASES[name]()
        try:
            kernel = tileopt.compile(case.source, soc=soc)
        except tileopt.CompileError as error:
            assert f"is not supported on {soc}" in error.message
            continue
        check(kernel.ir, case.arguments, case.expected, case.rtol, case.atol, targets=[None])
        ran += 1
    assert ran


def test_the_error_names_the_op_as_written():
    case = Case()
    x = random((8, 16), "bf16")
    case.expect(case.op("sin", case.load(x), out=case.tile((8, 16), "bf16")), x)
    with pytest.raises(tileopt.CompileError) as caught:
        tileopt.compile(case.source, soc="Ascend310B1")
    assert caught.value.location.line == 5
    assert caught.value.message == (
        "tile.sin needs ascendc.sin on f32, which is not supported on Ascend310B1; the chips "
        "that have it are A2, A3, Ascend950 and Ascend310P"
    )


_TWO = ": !t, !t"
REFUSED = [
    ("Ascend950", "f32", f"abs %a, %b, count = 0 {_TWO}", "count of 0 is undefined"),
    ("Ascend950", "f32", f"block_reduce_sum %a, %b, repeat = 1, mask = 8 {_TWO}", "leaves out"),
    (
        "Ascend950",
        "f32",
        f"reduce_sum %a, %b, %tmp, pattern = AR, rows = 2, cols = 9 {_TWO}, !tmp",
        "no padding",
    ),
    ("Ascend950", "f32", "set_flag event = M_MTE1, id = 0", "event of the cube"),
    ("Ascend310B", "f32", f"data_copy %a, %b, count = 8 {_TWO}", "no copy from ub to ub"),
    ("Ascend310B", "f32", "set_flag event = V_S, id = 0", "Ascend310P and Ascend910"),
    ("Ascend310P", "bf16", f"data_copy %a, %b, count = 16 {_TWO}", "no bf16"),
    ("Ascend310P", "f32", f"cast %a, %b, mode = floor, count = 8 {_TWO}", "f32 to f32"),
    ("Ascend910", "i16", f"add %a, %b, %b, count = 8 {_TWO}, !t", "add on i16"),
    ("Ascend910", "f32", "set_flag event = V_S, id = 4", "ids end at 3"),
]


@pytest.mark.parametrize(("soc", "dtype", "call", "reason"), REFUSED)
def test_calls_by_hand_are_refused(soc, dtype, call, reason):
    source = by_hand(call, dtype=dtype)
    tileopt.compile(source, target=None, soc="Ascend910_9381")
    with pytest.raises(tileopt.CompileError, match=reason) as caught:
        tileopt.compile(source, target=None, soc=soc)
    assert caught.value.location.line == 7


@pytest.mark.parametrize("soc", OTHERS)
@pytest.mark.parametrize("name", ["asc_copy_gm2l0b", "asc_copy_gm2l0b_sync"])
def test_gm_to_l0b_is_for_a2_and_a3(soc, name):
    source = f"""!dst = memref<256xf16, #tile.space<l0b>>
func.func @k(%src: memref<256xf16>) attributes {{tile.kernel}} {{
  %dst = memref.alloc() : !dst
  ascendc.{name} %dst, %src, repeat = 1, src_stride = 1 : !dst, memref<256xf16>
  func.return
}}
"""
    for supported in ("Ascend910B4", "Ascend910_9382"):
        assert f"{name}(" in tileopt.compile(source, soc=supported).cpp
    message = f"ascendc.{name} on f16 is not supported on {soc} .* are A2 and A3"
    with pytest.raises(tileopt.CompileError, match=message) as caught:
        tileopt.compile(source, target=None, soc=soc)
    assert caught.value.location.line == 4


@pytest.mark.parametrize("soc", OTHERS)
def test_the_c_api_is_for_a2_and_a3(soc):
    case = Case()
    x = random(64, "f32")
    case.expect(case.load(x), x)
    with pytest.raises(tileopt.CompileError, match=r"tile\.copy needs ascendc.asc_.* A2 and A3"):
        tileopt.compile(case.source, target="c-api", soc=soc)


def test_an_empty_call_faults_on_the_950():
    source = by_hand("duplicate %a, scalar = 1.0, count = %n : !t")
    tileopt.compile(source)(0)
    with pytest.raises(tileopt.SimulationError, match="is 0, which is undefined on Ascend950"):
        tileopt.compile(source, soc="Ascend950")(0)


@pytest.mark.parametrize(("soc", "root"), [("Ascend910B1", 2.0**-70), ("Ascend950", 0.0)])
def test_square_root_of_a_subnormal(soc, root):
    case = Case()
    tile = case.load(np.array([2.0**-140, 4.0] * 4, np.float32))
    case.expect(case.op("sqrt", tile, out=tile), np.array([root, 2.0] * 4, np.float32))
    check(on(soc, case.source), case.arguments, case.expected, targets=["ascendc"])


def test_a_file_is_for_one_chip():
    idle = "func.func @k() attributes {tile.kernel} {\n func.return\n}\n"
    text = on("Ascend950", idle) + on("Ascend910B3", idle)
    done = subprocess.run(["tile-translate"], input=text, capture_output=True, text=True)
    assert done.returncode == 1 and "one chip, found Ascend950 and Ascend910B3" in done.stderr


def test_launch_facts_are_the_stored_json():
    kernel = tileopt.compile(ROOT / "test" / "emit" / "launch.mlir", kernel="exp")
    assert kernel.launch == json.loads((ROOT / "test" / "emit" / "launch.json").read_text())
