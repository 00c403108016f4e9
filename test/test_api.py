"""`tileopt.compile`, and what importing the package costs."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tileopt

SCALE = """\
!gm = memref<?xf32>
!tile = memref<64xf32, #tile.space<ub>>
func.func @scale(%x: !gm, %factor: f32, %y: !gm) attributes {tile.kernel} {
  %c64 = arith.constant 64 : index
  %core = tile.core_id
  %at = arith.muli %core, %c64 : index
  %t = memref.alloc() : !tile
  tile.copy %x[%at] to %t : !gm, !tile
  tile.mul ins(%t, %factor : !tile, f32) outs(%t : !tile)
  tile.copy %t to %y[%at] : !tile, !gm
  func.return
}
"""


@pytest.fixture(scope="module")
def scale():
    return tileopt.compile(SCALE, cores=2)


def arrays():
    return np.arange(100, dtype=np.float32), np.zeros(100, np.float32)


@pytest.mark.parametrize("target", ["ascendc", None])
def test_ir_source_and_call(target, scale):
    kernel, (x, y) = tileopt.compile(SCALE, target=target, cores=2), arrays()
    assert kernel.name == "scale"
    assert "AscendC::Muls(" in kernel.cpp and kernel.cpp == scale.cpp
    assert ("tile.mul" if target is None else "ascendc.muls") in kernel.ir
    for factor in (3, -0.5):
        kernel(x, factor, y)
        assert (y == factor * np.arange(100)).all() and (x == np.arange(100)).all()


def test_lowered_ir_compiles_to_itself(scale):
    assert tileopt.compile(scale.ir).ir == scale.ir


def test_cores():
    x, y = arrays()
    tileopt.compile(SCALE, cores=1)(x, 1, y)
    assert (y[:64] == x[:64]).all() and not y[64:].any()


@pytest.mark.parametrize("kind", [str, lambda path: path], ids=["str", "Path"])
def test_path(tmp_path, kind, scale):
    (path := tmp_path / "scale.mlir").write_text(SCALE)
    assert tileopt.compile(kind(path), cores=2).ir == scale.ir
    path.write_text(SCALE.replace("tile.mul", "tile.mull"))
    with pytest.raises(tileopt.CompileError) as caught:
        tileopt.compile(kind(path))
    assert (caught.value.location.file, caught.value.location.line) == (str(path), 9)
    assert "\n  tile.mull ins(" in str(caught.value)


def test_choice_of_kernel():
    both = SCALE + SCALE[SCALE.index("func.func") :].replace("@scale", "@other")
    assert tileopt.compile(both, kernel="other").name == "other"
    with pytest.raises(tileopt.CompileError, match="several kernels; name scale or other"):
        tileopt.compile(both)
    with pytest.raises(tileopt.CompileError, match="no function is marked"):
        tileopt.compile("")


@pytest.mark.parametrize("option", [{"target": "cuda"}, {"soc": "Z80"}, {"cores": 0}], ids=str)
def test_wrong_option(option):
    with pytest.raises(ValueError, match=str(*option.values())):
        tileopt.compile(SCALE, **option)


@pytest.mark.parametrize(
    "factor", [2, np.float64(2), np.int8(2), np.array(2.0), ml_dtypes.bfloat16(2)], ids=repr
)
def test_kinds_of_scalar(scale, factor):
    x, y = arrays()
    scale(x, factor, y)
    assert (y == 2 * x).all()


def test_views_are_updated_in_place(scale):
    x, wide = arrays()[0], np.zeros((100, 2), ">f4")
    scale(x[::-1], 2, wide[:, 1])
    assert (wide[:, 1] == 2 * x[::-1]).all() and not wide[:, 0].any()


@pytest.mark.parametrize("given", [ml_dtypes.bfloat16, np.uint16, ">u2", "V2"])
def test_bf16_comes_back_as_it_went_in(given):
    def held(values):
        bits = values.astype(ml_dtypes.bfloat16).view(np.uint16)
        return bits.astype(given) if given == ">u2" else bits.view(given)

    x, y = map(held, arrays())
    tileopt.compile(SCALE.replace("f32", "bf16"), cores=2)(x, 2, y)
    assert y.tobytes() == held(2 * arrays()[0]).tobytes()


def test_arrays_in_fortran_order_are_read_and_written():
    x = np.asfortranarray(np.arange(15).reshape(3, 5), ">f2")
    y = np.zeros((3, 5), np.float16, order="F")
    tileopt.compile(Path(__file__).parents[1] / "examples/add.mlir", cores=1)(x, x[::-1], y)
    assert (y == x + x[::-1]).all()


def test_wrong_arguments(scale):
    x, y = arrays()
    cases = {
        "takes 3 arguments": (x, y),
        "argument 0 .* found list": (list(x), 2, y),
        "argument 0 .* found 100xfloat64": (x.astype(float), 2, y),
        "argument 0 .* found 100xobject": (x.astype(object), 2, y),
        "argument 0 .* found 10x10xfloat32": (x.reshape(10, 10), 2, y),
        "argument 1 .* found an array": (x, x, y),
        "argument 1 .* found '2'": (x, "2", y),
        "argument 1 .* found None": (x, None, y),
    }
    for message, arguments in cases.items():
        with pytest.raises(tileopt.SimulationError, match=message):
            scale(*arguments)
    assert not y.any()


def test_only_a_written_array_must_be_writable(scale):
    x, y = arrays()
    x.flags.writeable = False
    scale(x, 2, y)
    assert (y == 2 * x).all()
    with pytest.raises(tileopt.SimulationError, match=r"argument 2 \(%\w+\), which is read-only"):
        scale(y, 2, x)


def test_a_written_array_may_not_overlap_another(scale):
    x, _ = arrays()
    with pytest.raises(tileopt.SimulationError, match="argument 2, which overlaps argument 0"):
        scale(x[:60], 2, x[40:])
    assert (x == np.arange(100)).all()


def test_a_fault_changes_no_array():
    x, y = arrays()
    kernel = tileopt.compile(SCALE.replace("constant 64", "constant 32"), cores=2)
    with pytest.raises(tileopt.SimulationError, match="race between cores") as caught:
        kernel(x, 2, y)
    assert caught.value.location == tileopt.Location("<string>", 10, 3)
    assert not y.any()


def test_exports():
    assert all(getattr(tileopt, name).__name__ == name for name in tileopt.__all__)
    assert issubclass(tileopt.CompileError, tileopt.TileError)
    assert issubclass(tileopt.SimulationError, tileopt.TileError)
    assert not hasattr(tileopt, "missing")


def test_tile_opt_does_not_import_numpy():
    script = (
        "import sys, tileopt; assert 'xdsl' not in sys.modules\n"
        "from tileopt.tools.opt import main\n"
        "assert main(['--lower-to-ascendc']) == 0 and 'numpy' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=SCALE, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "ascendc.muls" in done.stdout
