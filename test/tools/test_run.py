"""`tile-run` as a command: its arguments, its files and its exit status."""

import io
import os
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tileopt.tools.run import main

FILL_AND_COPY = """\
!gm = memref<?x16xTYPE>
!tile = memref<4x16xTYPE, #tile.space<ub>>
func.func @pad(%x: !gm, %pad: TYPE, %y: !gm) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %t = memref.alloc() : !tile
  tile.copy %x[%c0, %c0] to %t pad %pad : !gm, !tile
  tile.copy %t to %y[%c0, %c0] : !tile, !gm
  func.return
}
"""
X = np.arange(48).reshape(3, 16)
CALL = ["k.mlir", "x.npy", "7", "y.npy", "-o", "out.npz"]


def prepare(name="f32", dtype=np.float32):
    Path("k.mlir").write_text(FILL_AND_COPY.replace("TYPE", name))
    np.save("x.npy", X.astype(dtype))
    np.save("y.npy", np.zeros((4, 16), dtype))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare()


def files():
    return {name: Path(name).read_bytes() for name in os.listdir()}


def output():
    with np.load("out.npz") as archive:
        return dict(archive)


def padded(value):
    return np.vstack([X, np.full(16, value)])


def with_scalar(word):
    return [*CALL[:2], word, *CALL[3:]]


@pytest.fixture
def fails(capsys):
    """Checks a failed call: its status, its message, and that it leaves every file as it was."""

    def check(status, message, argv=CALL):
        Path("out.npz").write_bytes(b"an earlier result")
        before = files()
        try:
            found = main(argv)
        except SystemExit as stop:
            found = stop.code
        printed = capsys.readouterr()
        assert (found, printed.out) == (status, "")
        assert message in printed.err
        assert files() == before
        return printed.err

    return check


def test_output_holds_each_memref_by_position_and_inputs_stay(capsys):
    before = files()
    assert main(CALL) == 0
    assert output().keys() == {"arg0", "arg2"}
    assert (output()["arg0"] == X).all() and (output()["arg2"] == padded(7)).all()
    assert files() == before | {"out.npz": files()["out.npz"]}
    assert capsys.readouterr() == ("", "")


def test_no_output_is_needed():
    before = files()
    assert main(CALL[:4]) == 0
    assert files() == before


def test_standard_input_and_options_among_arguments(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(files()["k.mlir"])))
    assert main(["-", "x.npy", "-o", "out.npz", "-2", "y.npy"]) == 0
    assert (output()["arg2"] == padded(-2)).all()


@pytest.mark.parametrize("word", ["-3", "-.5", "-1e-5", "-inf", "nan", "2.5", "1e3"])
def test_float_literal(word):
    assert main(with_scalar(word)) == 0
    np.testing.assert_array_equal(output()["arg2"], padded(np.float32(word)))


@pytest.mark.parametrize(("name", "dtype"), [("f32", np.float32), ("bf16", ml_dtypes.bfloat16)])
def test_long_whole_number_for_a_float(fails, name, dtype):
    prepare(name, dtype)
    fails(1, f"argument 1 (%pad) is too large for {name}", with_scalar(str(10**400)))
    assert main(with_scalar(str(2**70))) == 0
    assert (output()["arg2"].view(dtype)[3].astype(float) == 2.0**70).all()


@pytest.mark.parametrize(("word", "value"), [("-32768", -32768), ("-0x10", -16), ("010", 10)])
def test_integer_literal(word, value):
    prepare("i16", np.int16)
    assert main(with_scalar(word)) == 0
    assert (output()["arg2"] == padded(value)).all()


@pytest.mark.parametrize("word", ["32768", "-32769", "1.5", "seven", "x.npy", ""])
def test_wrong_literal(fails, word):
    prepare("i16", np.int16)
    fails(1, "argument 1 (%pad) must be a number", with_scalar(word))


@pytest.mark.parametrize("x", [np.asfortranarray(X, np.float32), X.astype(">f4")], ids=["F", ">"])
def test_array_in_another_order(x):
    np.save("x.npy", x)
    assert main(CALL) == 0
    assert (output()["arg0"] == X).all() and (output()["arg2"] == padded(7)).all()


def test_empty_array():
    np.save("x.npy", np.zeros((0, 16), np.float32))
    assert main(CALL) == 0
    assert output()["arg0"].shape == (0, 16) and (output()["arg2"] == 7).all()


@pytest.mark.parametrize("saved", [ml_dtypes.bfloat16, np.uint16])
def test_bf16(saved):
    prepare("bf16", saved)
    np.save("x.npy", X.astype(ml_dtypes.bfloat16).view(saved))
    assert main(CALL) == 0
    assert output()["arg2"].dtype == np.load("y.npy").dtype
    assert (output()["arg2"].view(ml_dtypes.bfloat16).astype(int) == padded(7)).all()


WRONG_ARRAYS = {
    "3x16xfloat64": np.zeros((3, 16)),
    "3x16xint32": np.zeros((3, 16), np.int32),
    "48xfloat32": np.zeros(48, np.float32),
    "3x8xfloat32": np.zeros((3, 8), np.float32),
    "float32": np.float32(1),
    "3x16xstr32": np.full((3, 16), "a"),
    "3x16xvoid32": np.zeros((3, 16), [("a", "f4")]),
}


@pytest.mark.parametrize(("found", "x"), WRONG_ARRAYS.items(), ids=WRONG_ARRAYS)
def test_wrong_array(fails, found, x):
    np.save("x.npy", x)
    assert f"found {found}\n" in fails(1, "k.mlir:3:1: error: argument 0 (%x) must be an array")


def test_pickle_is_refused(fails):
    np.save("x.npy", X.astype(object))
    fails(1, "pickled arrays are refused")


@pytest.mark.parametrize("length", [0, 5, 40, 150])
def test_truncated_array(fails, length):
    Path("x.npy").write_bytes(files()["x.npy"][:length])
    fails(1, "argument 0 (%x) cannot be read from x.npy")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((2**40, 16), f"of float32, or {2**46} bytes, but 192 follow"),
        ((2, 16), "(2, 16) of float32, or 128 bytes, but 192 follow"),
        ((-3, -16), "negative dimensions"),
    ],
)
def test_header_that_does_not_match_its_data(fails, shape, message):
    with Path("x.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(X.astype("<f4").tobytes())
    fails(1, message)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_of_the_format(version):
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(X, ">f4"), version)
    assert main(CALL) == 0
    assert (output()["arg2"] == padded(7)).all()


def test_archive_for_an_array(fails):
    np.savez("x.npz", X)
    fails(1, "it is an archive", ["k.mlir", "x.npz", *CALL[2:]])


def test_step_limit(fails):
    loop = "  %c9 = arith.constant 9 : index\n  scf.for %i = %c0 to %c9 step %c9 {}\n"
    text = Path("k.mlir").read_text().replace("  func.return", f"{loop}  func.return")
    Path("k.mlir").write_text(text.replace("  func.return", loop.split("\n")[1] + "\nfunc.return"))
    fails(1, "k.mlir:10:3: error: this loop has 1 iteration", [*CALL, "--max-steps", "1"])
    fails(2, "the step limit must be from 1", [*CALL, "--max-steps", "0"])
    assert main([*CALL, "--max-steps", "2"]) == 0


def test_fault_in_the_kernel(fails):
    errors = fails(1, "k.mlir:7:3: error: race between cores", [*CALL, "--cores", "2"])
    assert "\n  tile.copy %t to %y[%c0, %c0] : !tile, !gm\n  ^\n" in errors


def test_fault_in_the_syntax(fails):
    Path("k.mlir").write_text(Path("k.mlir").read_text().replace("to %t", "to %u"))
    assert "error:" in fails(1, "k.mlir:6:")


def test_choice_of_kernel(fails):
    text = Path("k.mlir").read_text()
    other = text[text.index("func.func") :].replace("@pad", "@zero").replace(" pad %pad", "")
    Path("k.mlir").write_text(text + other)
    fails(1, "there are several kernels; name pad or zero")
    fails(1, "there is no kernel 'one'", [*CALL, "--kernel", "one"])
    assert main([*CALL, "--kernel", "zero"]) == 0
    assert (output()["arg2"] == padded(0)).all()


WRONG_CALLS = {
    "takes 3 arguments (%x, %pad, %y), but was given 2": CALL[:3] + CALL[4:],
    "but was given 4": [*CALL, "1"],
    "missing.mlir: No such file": ["missing.mlir", *CALL[1:]],
    "missing.npy: No such file": ["k.mlir", "missing.npy", *CALL[2:]],
    "missing/out.npz: No such file": [*CALL[:5], "missing/out.npz"],
    "would overwrite the input y.npy": [*CALL[:5], "./y.npy"],
    "would overwrite the input k.mlir": [*CALL[:5], "k.mlir"],
    "unrecognized arguments: --fast": [*CALL, "--fast"],
    "--cores: must be from 1": [*CALL, "--cores", "0"],
    "--soc": [*CALL, "--soc", "Z80"],
}


@pytest.mark.parametrize(("message", "argv"), WRONG_CALLS.items(), ids=WRONG_CALLS)
def test_wrong_call(fails, message, argv):
    fails(2, message, argv)
