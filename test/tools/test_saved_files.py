"""Source files as editors and upstream MLIR save them give what a clean file gives."""

import codecs
import os
import re
from pathlib import Path

import numpy as np
import pytest

import tileopt
from tileopt.tools import opt, run, translate

CLEAN = """\
func.func @scale(%arg0: memref<?xf32>, %arg1: f32) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %arg0, %c0 : memref<?xf32>
  %twice = arith.addf %arg1, %arg1 : f32
  scf.for %i = %c0 to %n step %c8 {
    %at = arith.addi %i, %c0 : index
    %t = memref.alloc() : !tile
    tile.copy %arg0[%at] to %t : memref<?xf32>, !tile
    tile.mul ins(%t, %twice : !tile, f32) outs(%t : !tile)
    tile.copy %t to %arg0[%at] : !tile, memref<?xf32>
  }
  return
}
""".replace("!tile", "memref<8xf32, #tile.space<ub>>")
COMMENTED = "// 按块缩放。乗\n" + CLEAN.replace("{\n", "{  // 循环，每次八个\n")  # noqa: RUF001
GENERIC = """\
#loc2 = loc("k.py":3:4)
"builtin.module"() ({
  "func.func"() <{function_type = (memref<?xf32>, f32) -> (), sym_name = "scale"}> ({
  ^bb0(%arg0: memref<?xf32> loc("k.py":3:4), %arg1: f32 loc(#loc2)):
    %c0 = "arith.constant"() <{value = 0 : index}> : () -> index loc(#loc3)
    %c8 = "arith.constant"() <{value = 8 : index}> : () -> index loc(#loc3)
    %n = "memref.dim"(%arg0, %c0) : (memref<?xf32>, index) -> index loc(#loc4)
    %twice = "arith.addf"(%arg1, %arg1) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "scf.for"(%c0, %n, %c8) ({
    ^bb0(%i: index loc(#loc4)):
      %at = "arith.addi"(%i, %c0) <{overflowFlags = #arith.overflow<none>}>
        : (index, index) -> index loc(#loc)
      %t = "memref.alloc"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> !tile loc(#loc4)
TILE_OPS
      "scf.yield"() : () -> () loc(#loc)
    }) : (index, index, index) -> () loc(#loc3)
    "func.return"() : () -> () loc(#loc3)
  }) {tile.kernel, tile.cores = 1 : i64} : () -> () loc(#loc2)
}) : () -> () loc(#loc)
#loc = loc(unknown)
#loc3 = loc("k.py":4:2 to :9)
#loc4 = loc(callsite(#loc3 at #loc2))
""".replace("!tile", "memref<8xf32, #tile.space<ub>>")
LOCATIONS = {
    'loc("k.py":7:3)': "k.py:7:3",
    'loc("k.py":7)': "k.py:7:1",
    'loc("k.py":7:3 to :9)': "k.py:7:3",
    'loc("k.py":7:3 to 8:1)': "k.py:7:3",
    r'loc("\E6\A0\B8 1.py":7:3)': "核 1.py:7:3",
    r'loc("\E6\A0\B8"(#inner))': "inner.py:5:6",
    'loc("name"(#inner))': "inner.py:5:6",
    'loc(callsite(#inner at "k.py":7:3))': "inner.py:5:6",
    'loc(fused["name", #inner, "k.py":7:3])': "inner.py:5:6",
    'loc(fused<"cse">[unknown, #inner])': "inner.py:5:6",
    # These name no line, so the error is where the op is written.
    'loc("name")': "<string>:2:3",
    'loc("-":0:0)': "<string>:2:3",
    "loc(unknown)": "<string>:2:3",
}
INNER = '// #inner = loc("comment.py":1:1)\n#inner = loc("inner.py":5:6)\n'


def located(location):
    text = re.sub(r"(?m)(?<=[^{\n])$", " loc(#at)", CLEAN).replace(": f32)", ": f32 loc(#at))")
    return f"{text}#at = {location}\n{INNER}"


def generic():
    """Upstream's ops as upstream prints them, around the tile ops as tile-opt does."""
    Path("clean.mlir").write_text(CLEAN)
    assert opt.main(["clean.mlir", "--mlir-print-op-generic", "-o", "generic.mlir"]) == 0
    ops = re.findall(r' *"tile\..*', Path("generic.mlir").read_text())
    return GENERIC.replace("TILE_OPS", "\n".join(ops)).encode()


SAVED = {
    "mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": COMMENTED.replace("\n", "\r\n").encode(),
    "cr": COMMENTED.replace("\n", "\r").encode(),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "utf-8": COMMENTED.encode(),
    "gb18030": COMMENTED.encode("gb18030"),
    "gb18030 with a mark": f"\ufeff{COMMENTED}".encode("gb18030"),
    "utf-16": COMMENTED.encode("utf-16"),
    "no final newline": CLEAN.rstrip().encode(),
    "a final comment": f"{CLEAN}// 完".encode(),
    "module": f"module {{\n{CLEAN}}}".encode(),
    "aliases": located('loc(fused<"cse">["x"(#inner), callsite(#inner at #inner)])').encode(),
    "generic": generic,
}
WRAPPED = {
    "named": f"module @m {{\n{CLEAN}}}".encode(),
    "attributes": f'module attributes {{a.b = "c"}} {{\n{CLEAN}}}'.encode(),
    "nested": f'module @"a b" {{ module @c attributes {{a.b}} {{\n{CLEAN}}} }}'.encode(),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outputs(name, data):
    """The IR and the C++ of a file, which must also compute the right values."""
    Path(name).write_bytes(data)
    np.save("输 入.npy", x := np.arange(11, dtype=np.float32))
    assert opt.main([name, "--mlir-print-debuginfo", "-o", "输 出.mlir"]) == 0
    assert opt.main(["输 出.mlir", "--lower-to-ascendc", "-o", "out.mlir"]) == 0
    assert translate.main([name, "-o", "输 出.asc"]) == 0
    assert run.main([name, "输 入.npy", "1.5", "-o", "输 出.npz"]) == 0
    with np.load("输 出.npz") as archive:
        assert (archive["arg0"] == 3 * x).all()
    kernel = tileopt.compile(name)
    assert (kernel.ir, kernel.cpp) == (Path("out.mlir").read_text(), Path("输 出.asc").read_text())
    return kernel.ir, kernel.cpp


@pytest.fixture(scope="module")
def clean():
    kernel = tileopt.compile(CLEAN)
    return kernel.ir, kernel.cpp


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_same_output(clean, data):
    assert outputs("my 算子.mlir", data() if callable(data) else data) == clean


@pytest.mark.parametrize("data", WRAPPED.values(), ids=WRAPPED)
def test_outer_module_stays_and_changes_no_code(clean, data):
    ir, cpp = outputs("k.mlir", data)
    assert cpp == clean[1] and ir != clean[0]


def test_path_that_is_not_unicode(clean):
    name = os.fsdecode("算子.mlir".encode("gb18030"))
    try:
        Path(name).touch()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert outputs(name, CLEAN.encode()) == clean


def test_text_with_a_mark_and_crlf(clean):
    assert tileopt.compile("\ufeff" + COMMENTED.replace("\n", "\r\n")).cpp == clean[1]


def fault_at(location, definitions=INNER):
    body = '"memref.dealloc"() : () -> ()'
    text = f"func.func @k() attributes {{tile.kernel}} {{\n  {body} loc(#at)\n  return\n}}\n"
    with pytest.raises(tileopt.CompileError) as caught:
        tileopt.compile(f"{text}#at = {location}\n{definitions}")
    return caught.value


@pytest.mark.parametrize(("location", "place"), LOCATIONS.items())
def test_error_is_at_the_first_place_that_a_location_names(location, place):
    assert str(fault_at(location).location) == place


def test_wrong_alias():
    assert "5:11: error: the location #gone is never defined" in str(fault_at("loc(#gone)"))
    assert "the location #at is defined by itself" in str(fault_at("loc(fused[#at])"))


def test_aliases_that_double_a_location_on_each_line():
    chain = "".join(f"#l{i} = loc(fused[#l{i + 1}, #l{i + 1}])\n" for i in range(60))
    assert fault_at("loc(#l0)", chain + "#l60 = loc(unknown)").location.line == 2
