from itertools import product

import numpy as np
import pytest

import tileopt
from support.cases import FAMILIES
from support.examples import SIZES, add, source_of
from support.kernels import Case, random, refusal
from support.recorder import assert_same_calls
from tileopt.dialects.kernel import TARGETS
from tileopt.dialects.scalars import FLOAT_OPS, INTEGER_OPS
from tileopt.emit import function


@pytest.mark.parametrize("target", TARGETS)
def test_examples(target, tmp_path):
    runs = [(source_of(example), example(*sizes[-1])[0]) for example, sizes in SIZES.items()]
    runs += [(source_of(example), example(*sizes[1])[0]) for example, sizes in SIZES.items()]
    assert_same_calls(runs, target, tmp_path)


def _keep(case, type, text):
    """Compute a scalar and store it, so that its value is recorded."""
    name = f"%r{len(case.lines)}"
    case.lines.append(f"{name} = arith.{text}")
    if type in ("i1", "index"):
        widen = "extui" if type == "i1" else "index_cast"
        return _keep(case, "i64", f"{widen} {name} : {type} to i64")
    tile = case.tile([1], type)
    case.lines.append(f"memref.store {name}, {tile}{case.indices([0])} : {tile.type}")
    return None


def _integer_case(type, a, b):
    case = Case()
    x, y, three = case.argument(a, type), case.argument(b, type), case.constant(3, type)
    for name in sorted(set(INTEGER_OPS) - {"cmpi"}):
        _keep(case, type, f"{name} {x}, {three if name.startswith('sh') else y} : {type}")
    for predicate in ("eq", "ne", "slt", "sge", "ult", "ugt"):
        _keep(case, "i1", f"cmpi {predicate}, {x}, {y} : {type}")
    if type in ("i8", "i32"):
        for name, to in [("extsi", "i64"), ("extui", "i64"), ("sitofp", "f16"), ("uitofp", "f32")]:
            _keep(case, to, f"{name} {x} : {type} to {to}")
    if type == "i32":
        _keep(case, "i8", f"trunci {x} : i32 to i8")
        _keep(case, "f32", f"bitcast {y} : i32 to f32")
    return case.source, case.arguments


def _float_case(type, a, b):
    case = Case()
    x, y = case.argument(a, type), case.argument(b, type)
    for name in sorted(set(FLOAT_OPS) - {"cmpf", "negf"}):
        _keep(case, type, f"{name} {x}, {y} : {type}")
    _keep(case, type, f"negf {x} : {type}")
    for predicate in ("false", "oeq", "olt", "one", "ord", "ueq", "uge", "une", "uno", "true"):
        _keep(case, "i1", f"cmpf {predicate}, {x}, {y} : {type}")
    _keep(case, "i32", f"fptosi {x} : {type} to i32")
    other, name = ("bf16", "truncf") if type == "f32" else ("f32", "extf")
    _keep(case, other, f"{name} {x} : {type} to {other}")
    return case.source, case.arguments


def test_scalar_arithmetic(tmp_path):
    pairs = [(-77, 5), (100, -7), (127, 127)]
    runs = [_integer_case(t, a, b) for t in ("i8", "i32", "i64", "index") for a, b in pairs]
    pairs = [(-1.7, 0.3), (2.5, float("nan")), (3.0, 3.0)]
    runs += [_float_case(t, a, b) for t in ("f16", "bf16", "f32") for a, b in pairs]
    assert_same_calls(runs, "ascendc", tmp_path)


_EXTREMES = """
func.func @k(%a: f32, %b: f32, %out: memref<2xf32>) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %low = arith.minimumf %a, %b : f32
  %high = arith.maximumf %a, %b : f32
  memref.store %low, %out[%c0] : memref<2xf32>
  memref.store %high, %out[%c1] : memref<2xf32>
  func.return
}"""


def test_negative_zero_is_the_smaller_zero(tmp_path):
    pairs, out = list(product([-0.0, 0.0], repeat=2)), np.ones(2, np.float32)
    for pair in pairs:
        tileopt.compile(_EXTREMES)(*pair, out)
        negative = np.signbit(pair)
        assert list(np.signbit(out)) == [negative.any(), negative.all()]
        assert not out.any()
    assert_same_calls([(_EXTREMES, [*pair, out]) for pair in pairs], "ascendc", tmp_path)


def _edge_case(whole, real):
    case = Case()
    x, y, one = case.argument(whole, "i64"), case.argument(real, "f32"), case.constant(1, "i64")
    case.lines.append(f"%0 = arith.addi {x}, {one} : i64")
    _keep(case, "i1", f"cmpi sgt, %0, {x} : i64")
    _keep(case, "f32", f"uitofp {x} : i64 to f32")
    _keep(case, "i64", f"fptoui {y} : f32 to i64")
    return case.source, case.arguments


def test_the_ends_of_64_bits(tmp_path):
    pairs = [(2**63 - 1, 2.0**63), (-1, 1.8e19), (-(2**63) + 2**39 + 1, 7.9), (5, 9.2e18)]
    assert_same_calls([_edge_case(*pair) for pair in pairs], "ascendc", tmp_path)


def test_a_tile_whose_extents_are_casts_is_a_variable(tmp_path):
    source = """
    !t = !pto.tile_buf<vec, 4x8xf32, valid=?x?>
    func.func @f(%rows: i32, %cols: i32, %value: f32) {
      %0 = arith.index_cast %rows : i32 to index
      %1 = arith.index_cast %cols : i32 to index
      %t = pto.alloc_tile valid_row = %0 valid_col = %1 : !t
      pto.texpands ins(%value : f32) outs(%t : !t)
      return
    }
    """
    assert_same_calls([(source, [3, 5, 1.0])], "pto", tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_an_extent_is_not_compared_with_itself(target, tmp_path):
    """g++ would warn of that."""
    source = """
    !tile = memref<4x70xf32, #tile.space<ub>>
    !part = memref<4x?xf32, strided<[?, 1]>, #tile.space<ub>>
    !cols = memref<4x?xf32, strided<[?, 1]>>
    func.func @k(%x: memref<4x96xf32>, %m: index) attributes {tile.kernel, tile.cores = 1} {
      %c0 = arith.constant 0 : index
      %limit = arith.constant 71 : index
      %n = arith.remsi %m, %limit : index
      %tile = memref.alloc() : !tile
      %part = memref.subview %tile[0, 0] [4, %n] [1, 1] : !tile to !part
      %cols = memref.subview %x[0, 0] [4, %n] [1, 1] : memref<4x96xf32> to !cols
      tile.copy %x[%c0, %c0] to %tile : memref<4x96xf32>, !tile
      tile.copy %cols to %part : !cols, !part
      tile.copy %tile to %x[%c0, %c0] : !tile, memref<4x96xf32>
      func.return
    }
    """
    assert_same_calls([(source, [random((4, 96), "f32"), 13])], target, tmp_path)


CARRIED = """
!t = memref<8xi32, #tile.space<ub>>
func.func @carried(%x: memref<8xi32>, %n: index) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %t = memref.alloc() : !t
  tile.copy %x to %t : memref<8xi32>, !t
  %a, %b = scf.for %i = %c0 to %n step %c1 iter_args(%p = %zero, %q = %one) -> (i32, i32) {
    %0 = memref.load %t[%i] : !t
    %1 = arith.cmpi sgt, %0, %zero : i32
    %2 = scf.if %1 -> (i32) {
      %3 = arith.addi %p, %0 : i32
      scf.yield %3 : i32
    } else {
      scf.yield %p : i32
    }
    scf.yield %q, %2 : i32, i32
  }
  %4 = arith.subi %a, %b : i32
  tile.mul ins(%t, %4 : !t, i32) outs(%t : !t)
  tile.copy %t to %x : !t, memref<8xi32>
  func.return
}
"""


@pytest.mark.parametrize("target", TARGETS)
def test_carried_values_and_loads(target, tmp_path):
    runs = [(CARRIED, [random(8, "i32", -50, 50), trips]) for trips in (0, 1, 8)]
    assert_same_calls(runs, target, tmp_path)


def test_a_wrong_printer_is_caught(tmp_path, monkeypatch):
    correct = function.binary
    monkeypatch.setattr(function, "binary", lambda a, s, b: correct(a, "<=" if s == "<" else s, b))
    with pytest.raises(AssertionError, match="differs"):
        assert_same_calls([(source_of(add), add(32, 256)[0])], "ascendc", tmp_path)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_op_table(family, target, tmp_path):
    """An even sample of each family, since g++ is slow."""
    named = FAMILIES[family].items()
    builders = [build for name, build in named if not refusal(f"{family}-{name}", target)]
    cases = [build() for build in builders[:: len(builders) // 20 + 1]]
    assert_same_calls([(case.source, case.arguments) for case in cases], target, tmp_path)
