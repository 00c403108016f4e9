"""What each way of writing linalg means, at tile level."""

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, linalg, math, tensor
from xdsl.parser import Parser

import tileopt
from support import ROOT
from support.kernels import check
from support.structured import kernel, values
from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.text import to_text
from tileopt.passes.schedule_linalg import ScheduleLinalg


def run(text, arguments, expected):
    check(text, arguments, expected, 1e-5, 1e-5, targets=[None])


def test_upstream_forms():
    a, b, v, t = values((3, 5)), values((4, 5)), values((4,), "f32"), values((2, 3, 4), "f32")
    total = 1 + t.sum((0, 1))
    m = a.astype(float) @ b.T.astype(float) + 0.5 - v - total
    results = [m, total, t.transpose(2, 0, 1) ** 2, np.maximum(abs(m).max(1), 2), 2 * m.prod(1)]
    blanks = [values(result.shape, "f32") for result in results]
    text = (ROOT / "test/dialects/linalg/forms.mlir").read_text()
    run(text, [a, b, v, t, 0.5, *blanks], dict(enumerate(results, 5)))


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("linalg.sub", np.subtract),
        ("linalg.div", np.divide),
        ("linalg.max", np.maximum),
        ("linalg.elementwise kind=#linalg.elementwise_kind<min_signed>", np.minimum),
        ("linalg.elemwise_binary {fun = #linalg.binary_fn<mul>}", np.multiply),
        ("linalg.elemwise_binary", np.add),
        ("linalg.elemwise_unary", np.exp),
        ("linalg.matmul_transpose_a", lambda x, y: x + x.T @ y),
        ("linalg.matmul_transpose_b", lambda x, y: x + x @ y.T),
        ("linalg.reciprocal", np.reciprocal),
        ("linalg.exp", np.exp),
    ],
)
def test_forms_of_earlier_releases(op, function):
    x, y = values((5, 5), "f32"), values((5, 5), "f32", seed=1)
    ins = [x, y][: getattr(function, "nin", 2)]
    group = "%x, %y : !x, !y" if len(ins) == 2 else "%x : !x"
    run(kernel(f"{op} ins({group}) outs(%x : !x)", False, x=x, y=y), [x, y], {0: function(*ins)})


def test_a_named_sum_of_truth_values_is_their_disjunction():
    x, y = np.array([0, 0, 1, 1], np.int8), np.array([0, 1, 0, 1], np.int8)
    body = """%p = memref.alloc() : !p
        %q = memref.alloc() : !p
        linalg.copy ins(%x : !x) outs(%p : !p)
        linalg.copy ins(%y : !y) outs(%q : !p)
        linalg.add ins(%p, %q : !p, !p) outs(%p : !p)
        linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%p : !p) outs(%x : !x)"""
    run("!p = memref<4xi1>\n" + kernel(body, False, x=x, y=y), [x, y], {0: x | y})


def splat(literal, dtype):
    body = f"""%c = arith.constant dense<{literal}> : tensor<2x{dtype}>
        linalg.copy ins(%c : tensor<2x{dtype}>) outs(%x : !x)"""
    x = values((2,), dtype)
    return kernel(body, False, x=x), [x]


@pytest.mark.parametrize(
    ("literal", "dtype", "number"),
    [
        ("0xFF800000", "f32", -np.inf),
        ("[0x3FC00000, 1.5]", "f32", 1.5),
        ("0x7E00", "f16", np.nan),
        ("0x7F80", "bf16", np.inf),
        ("0x7F80", "i16", 0x7F80),
    ],
)
def test_a_hexadecimal_splat_gives_the_bits(literal, dtype, number):
    run(*splat(literal, dtype), {0: np.full(2, number)})


@pytest.mark.parametrize("literal", ["0x10000", "-0x1"])
def test_bits_must_fit_their_float(literal):
    with pytest.raises(CompileError, match=f"{literal} is not a bit pattern of f16"):
        run(*splat(literal, "f16"), {})


def test_memrefs_keep_their_sequential_meaning():
    x, y = values((70, 70), "f32"), values((70, 70), "f32", seed=1)
    body = """%t = memref.alloc() : !x
        linalg.transpose ins(%x : !x) outs(%t : !x) permutation = [1, 0]
        memref.copy %y, %x : !y to !x
        linalg.add ins(%t, %x : !x, !x) outs(%y : !y)
        %same = memref.cast %x : !x to memref<?x70xf32>
        linalg.mul ins(%x, %y : !x, !y) outs(%same : memref<?x70xf32>)"""
    run(kernel(body, False, x=x, y=y), [x, y], {0: y * (x.T + y), 1: x.T + y})


def test_a_mean_that_keeps_its_axis_and_divides_by_a_run_time_extent():
    x, y = values((3, 11), "f32"), values((3, 1), "f32")
    body = """%c1 = arith.constant 1 : index
        %n = memref.dim %x, %c1 : !x
        linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>,
                                         affine_map<(i, j) -> (i, 0)>],
                        iterator_types = ["parallel", "reduction"]} ins(%x : !x) outs(%y : !y) {
        ^bb0(%in: f32, %sum: f32):
          %whole = arith.index_cast %n : index to i32
          %count = arith.sitofp %whole : i32 to f32
          %part = arith.divf %in, %count : f32
          %next = arith.addf %sum, %part : f32
          linalg.yield %next : f32
        }"""
    run(kernel(body, x=x, y=y), [x, y], {1: y + x.mean(1, keepdims=True)})


def test_stock_xdsl_ops_in_a_hosts_context():
    context = Context()
    for dialect in (
        builtin.Builtin,
        func.Func,
        arith.Arith,
        math.Math,
        tensor.Tensor,
        linalg.Linalg,
    ):
        context.load_dialect(dialect)
    text = """!m = tensor<4x4xf32>
        !v = tensor<4xf32>
        func.func @f(%x: !m, %v: !v, %s: f32) -> !v {
          %e = tensor.empty() : !m
          %f = linalg.fill ins(%s : f32) outs(%e : !m) -> !m
          %b = linalg.broadcast ins(%v : !v) outs(%e : !m) dimensions = [1]
          %t = linalg.transpose ins(%x : !m) outs(%e : !m) permutation = [1, 0]
          %p = linalg.matmul ins(%t, %x : !m, !m) outs(%f : !m) -> !m
          %d = linalg.sub ins(%p, %b : !m, !m) outs(%e : !m) -> !m
          %r = linalg.reduce ins(%d : !m) outs(%v : !v) dimensions = [1] (%a: f32, %c: f32) {
            %n = arith.addf %a, %c : f32
            linalg.yield %n : f32
          }
          func.return %r : !v
        }"""
    module = Parser(context, text).parse_module()
    ScheduleLinalg().apply(context, module)
    x, v = values((4, 4), "f32"), values((4,), "f32")
    run(to_text(module), [x, v, 0.5, v], {3: v + (x.T @ x + 0.5 - v[:, None]).sum(1)})


def test_unit_axes_and_f64_literals():
    text = """!v = tensor<?xf32>
        !m = tensor<?x1xf32>
        func.func @f(%x: !m) -> tensor<1x?xf32> {
          %c0 = arith.constant 0 : index
          %n = tensor.dim %x, %c0 : !m
          %tenth = arith.constant 0.1 : f64
          %v = tensor.collapse_shape %x [[0, 1]] : !m into !v
          %w = linalg.map ins(%v : !v) outs(%v : !v) (%in: f32) {
            %narrow = arith.truncf %tenth : f64 to f32
            %sum = arith.addf %in, %narrow : f32
            linalg.yield %sum : f32
          }
          %y = tensor.expand_shape %w [[0, 1]] output_shape [1, %n] : !v into tensor<1x?xf32>
          return %y : tensor<1x?xf32>
        }"""
    x = values((7, 1), "f32")
    check(text, [x, 0 * x.T], {1: x.T + np.float32(0.1)}, targets=["c-api"])


@pytest.mark.parametrize("op", ["matmul", "add", "div"])
def test_an_error_in_the_body_of_a_named_op_is_at_that_op(op):
    text = f"""!m = memref<4x4xi64>
    func.func @f(%a: !m, %b: !m, %c: !m) {{
      linalg.{op} ins(%a, %b : !m, !m) outs(%c : !m)
      func.return
    }}"""
    with pytest.raises(CompileError, match=r":3:7: error: arith.* is not supported on tensors"):
        tileopt.compile(text)
