"""`tileopt.mlir`, as a host compiler uses it."""

import re
import runpy

import pytest

import tileopt
import tileopt.mlir
from support import ROOT
from support.examples import add, source_of
from support.kernels import TARGETS, check
from support.upstream import ROOT_NAME, ir, needs_python_passes, parse, passmanager, printed
from tileopt import program
from tileopt.dialects.text import make_context, to_text
from tileopt.dialects.text import parse as read

DOUBLE = """
func.func @double(%x: memref<64xf32> {host.role = #host.role<"in", 3>} loc("m.py":1:2),
                  %y: memref<64xf32>)
    attributes {tile.kernel, tile.cores = 1, host.table = sparse<[[0]], [1]> : tensor<4xi32>} {
  %t = memref.alloc() : !tile loc("buffer"("m.py":2:1))
  "tile.copy"(%x, %t) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}>
    : (memref<64xf32>, !tile) -> () loc(callsite("load" at "m.py":3:4))
  ADD loc(fused<"why">["layer/add", "odd ) loc( name"])
  "tile.copy"(%t, %y) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}>
    : (!tile, memref<64xf32>) -> () loc("store")
  return
} loc("m.py":1:1)
"""
ADD = '"tile.add"(%t, %t, %t) : (!tile, !tile, !tile) -> ()'
MAGIC = '"host.magic"(%t) : (!tile) -> ()'
TILE = '!tile = memref<64xf32, "#tile.space<ub>">'

LINALG = """
#same = affine_map<(i) -> (i)>
func.func @double(%x: tensor<?xf32> {host.role}) -> (tensor<?xf32> {host.result}) {
  %y = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) {
  ^bb0(%a: f32, %unused: f32):
    %sum = arith.addf %a, %a : f32
    linalg.yield %sum : f32
  } -> tensor<?xf32>
  return %y : tensor<?xf32>
}
"""

# xDSL cannot read this: a branch back, a sparse attribute and dialects that it lacks.
HOST = """
func.func @driver(%n: i1, %a: !host.stream<"s">) attributes {host.id = distinct[0]<>} {
  cf.br ^second
^first:
  "host.launch"(%v, %a) {k = @double} : (vector<[4]xf32>, !host.stream<"s">) -> () loc("launch")
  return
^second:
  %v = arith.constant dense<1.0> : vector<[4]xf32>
  cf.cond_br %n, ^first, ^second
}
"host.config"() {t = sparse<[[0]], [1]> : tensor<4xi32>} : () -> ()
"""


def module_of(add=ADD, around="{}", more=HOST):
    return parse(TILE + "\n" + around.replace("{}", DOUBLE.replace("ADD", add) + more))


def generic(text):
    return to_text(program.load(program.Source("example.mlir", text)), True, True)


def doubles(module):
    x = add(64)[0][0].astype("float32")
    check(tileopt.mlir.extract(module), [x, x * 0], {1: x + x}, targets=[None])


def failure(module, lower=tileopt.mlir.lower):
    """The one diagnostic of a run that fails, and so must change nothing."""
    before = printed(module, generic=True)
    with pytest.raises(ir.MLIRError) as raised:
        lower(module)
    assert printed(module, generic=True) == before
    (diagnostic,) = raised.value.error_diagnostics
    assert diagnostic.severity == ir.DiagnosticSeverity.ERROR
    return str(diagnostic.location), diagnostic.message


def pipeline(module, *passes):
    manager = passmanager.PassManager("builtin.module", module.context)
    for each in passes:
        manager.add(each)
    manager.run(module.operation)


@pytest.mark.parametrize("target", TARGETS)
def test_lowers_kernels_and_leaves_the_rest(target):
    module = module_of(around="module attributes {host.v = #host.v<1>} {{}}")
    kernel, *others = module.body.operations
    before = list(map(printed, others))
    tileopt.mlir.lower(module, target)
    assert list(map(printed, list(module.body.operations)[1:])) == before
    assert kernel.attributes["tile.target"].value == target
    assert "sparse<" in str(kernel.attributes["host.table"])
    assert '{host.role = #host.role<"in", 3>}' in str(kernel)
    assert str(module.operation.attributes["host.v"]) == "#host.v<1>"
    doubles(module)


def test_locations_survive():
    module = module_of()
    tileopt.mlir.lower(module)
    kernel = module.body.operations[0]
    at = {op.operation.name: str(op.location) for op in kernel.regions[0].blocks[0].operations}
    assert at["ascendc.add"] == 'loc(fused<"why">["layer/add", "odd ) loc( name"])'
    text = tileopt.mlir.extract(module)
    for location in ('callsite("load" at "m.py":3:4)', '"store"', '"m.py":1:2', '"m.py":1:1'):
        assert f"loc({location})" in text
    assert "<host" not in text and "<generic" not in text


@needs_python_passes
@pytest.mark.parametrize("target", TARGETS)
def test_pass_between_upstreams(target):
    module = parse(generic(source_of(add)))
    ours = tileopt.mlir.lowering_pass(target, cores=3)
    pipeline(module, "canonicalize,cse", ours, "canonicalize,cse,symbol-dce")
    attributes = module.body.operations[0].attributes
    assert (attributes["tile.cores"].value, attributes["tile.target"].value) == (3, target)
    arguments, expected, _ = add(70, 300)
    check(printed(module), arguments, expected, targets=[None])


@needs_python_passes
def test_a_failed_pass_stops_the_pipeline():
    reached = []
    passes = tileopt.mlir.lowering_pass(), lambda op, _: reached.append(op)
    module = module_of(MAGIC)
    location, message = failure(module, lambda module: pipeline(module, *passes))
    assert "layer/add" in location and "host.magic" in message
    assert reached == []


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (MAGIC, "host.magic"),
        ('"tile.add"(%t, %x, %t) : (!tile, memref<64xf32>, !tile) -> ()', "in gm"),
        ('"host.magic"() {a = #tile.space<attic>} : () -> ()', "expected `gm`"),
        ('"host.magic"() ({ "host.x"() : () -> () }) {a = #tile.space<x>} : () -> ()', "expected"),
    ],
)
def test_a_failure_is_the_hosts_diagnostic(op, expected):
    location, message = failure(module_of(op))
    assert location == 'loc(fused<"why">["layer/add", "odd ) loc( name"])'
    assert expected in message


def test_notes_have_the_hosts_locations():
    text = source_of(add).replace("32x256", "256x256")
    with pytest.raises(tileopt.CompileError) as ours:
        tileopt.compile(text)
    location, message = failure(parse(generic(text)))
    spell = '"example.mlir":{0.line}:{0.column}'.format
    assert location == f"loc({spell(ours.value.location)})"
    places = re.findall(r"(?m)^ note: (\S+): ", message)
    assert places and places == [spell(note.location) for note in ours.value.notes]


def test_one_bad_kernel_keeps_all_as_they_were():
    second = DOUBLE.replace("@double", "@second").replace("ADD", MAGIC)
    assert "host.magic" in failure(module_of(more=second))[1]


def test_a_call_that_lowering_would_break_undoes_it():
    caller = """
    func.func private @main(%x: tensor<?xf32>) {
      %y = func.call @double(%x) : (tensor<?xf32>) -> tensor<?xf32> loc("launch")
      return
    }"""
    location, message = failure(parse(LINALG + caller))
    assert location == 'loc("launch")' and "incorrect number of operands" in message


def test_nested_modules_inherit_the_chip():
    module = module_of(around='module attributes {tile.soc = "Ascend910B3"} { module @in {{}} }')
    inner = module.body.operations[0]
    tileopt.mlir.lower(inner)
    assert inner.attributes["tile.soc"].value == "Ascend910B3"
    whole = module_of(around="module { module @none {\n} module @in {{}} }")
    tileopt.mlir.lower(whole, soc="Ascend910B3", disable="multi-buffer")
    assert 'tile.disable = ["multi-buffer"], tile.soc = "Ascend910B3"' in str(whole)
    doubles(whole)


def test_public_functions_of_linalg_are_kernels():
    module = parse(LINALG + HOST)
    kernel, *others = module.body.operations
    before = list(map(printed, others))
    tileopt.mlir.lower(module, "c-api")
    assert list(map(printed, others)) == before
    assert "(%arg0: memref<?xf32> {host.role}, %arg1: memref<?xf32>) attributes" in str(kernel)
    doubles(module)


def test_entries_of_pto_are_kernels():
    path = ROOT / "examples" / "saxpy.pto"
    module = parse(to_text(read(make_context(), path.read_text(), path.name), generic=True))
    assert "tile.kernel" not in str(module)
    tileopt.mlir.lower(module, "pto")
    unnamed = tileopt.compile(str(parse(generic(tileopt.compile(path).ir))))
    assert tileopt.compile(tileopt.mlir.extract(module)).cpp == unnamed.cpp


def test_a_module_without_kernels_stays():
    module = parse(HOST)
    before = printed(module)
    tileopt.mlir.lower(module)
    assert printed(module) == before


def test_the_context_must_allow_unregistered_dialects():
    module = ir.Module.parse("", ir.Context())
    assert "allow_unregistered_dialects" in failure(module)[1]


@pytest.mark.parametrize(
    "options", [{"target": "cuda"}, {"soc": "Z80"}, {"cores": 0}, {"disable": ["gravity"]}]
)
def test_bad_options_raise_at_once(options):
    with pytest.raises(ValueError, match=r"cuda|Z80|found 0|gravity"):
        tileopt.mlir.lowering_pass(**options)


def test_only_a_module_is_taken():
    with pytest.raises(TypeError, match=r"expected an ir\.Module"):
        tileopt.mlir.lower("module {}")
    module = module_of()
    with pytest.raises(TypeError, match=r"expected a builtin\.module, found func\.func"):
        tileopt.mlir.lower(module.body.operations[0])


@needs_python_passes
def test_example(capsys, tmp_path):
    text = (ROOT / "examples" / "host_mlir.py").read_text()
    (script := tmp_path / "host.py").write_text(text.replace("iree.compiler", ROOT_NAME))
    runpy.run_path(str(script))
    assert "matches NumPy" in capsys.readouterr().out
