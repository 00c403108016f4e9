"""Programs of linalg ops with matrix products, against NumPy."""

import numpy as np
import pytest

import tileopt
from support import ROOT
from support.kernels import DTYPES, EPSILON, check
from support.recorder import assert_same_calls
from support.structured import FEW_CORES, contract, kernel, values, wide, zeroed
from tileopt.dialects.kernel import TARGETS

EXAMPLES = ROOT / "examples" / "linalg"


@pytest.mark.parametrize(
    ("spec", "sizes", "source", "result", "dynamic"),
    [
        ("mk,kn->mn", (1100, 131, 530), "f16", "f16", True),
        ("km,nk->mn", (70, 33, 270), "bf16", "bf16", False),
        ("km,kn->nm", (300, 150, 19), "f32", "f32", True),
        ("mk,nk->mn", (600, 1, 45), "i8", "i32", False),
        ("bmk,kn->bmn", (3, 33, 17, 1), "f16", "f32", False),
        ("mbk,bkn->bmn", (2, 9, 5, 7), "f16", "f32", False),
        ("mk,kn->mn", (0, 5, 7), "f16", "f32", False),
        ("mk,k->m", (70, 5), "f16", "f32", False),
        ("mk,kn->mn", (9, 3, 5), "i16", "i16", False),
    ],
)
def test_contraction(spec, sizes, source, result, dynamic):
    """`sizes` has those of the loops, in alphabetical order."""
    extents = dict(zip(sorted(set(spec) - set(",->")), sizes, strict=True))
    shapes = [tuple(map(extents.get, x)) for x in spec.replace("->", ",").split(",")]
    a, b, c = (
        values(shape, dtype, seed)
        for seed, (shape, dtype) in enumerate(zip(shapes, (source, source, result), strict=True))
    )
    want = np.einsum(spec, *wide(a, b), optimize=True)
    want = want if result in EPSILON else want.astype(np.int64).astype(DTYPES[result])
    text = kernel(zeroed("c", result) + contract(spec), dynamic, a=a, b=b, c=c)
    check(text, [a, b, c], {2: want}, EPSILON.get(result, 0), 1e-4, targets=TARGETS)


def test_matmul_example_at_any_size():
    for target in (None, "pto"):
        run = tileopt.compile(EXAMPLES / "matmul.mlir", target=target)
        for m, k, n in [(1, 1, 1), (3, 0, 2), (0, 4, 5), (4, 5, 0), (130, 257, 260)]:
            a, b, c = values((m, k)), values((k, n), seed=1), values((m, n))
            run(a, b, c)
            np.testing.assert_allclose(c, np.matmul(*wide(a, b)), 1e-3, 1e-4)
        with pytest.raises(tileopt.SimulationError, match="matmul must agree in shape"):
            run(values((2, 3)), values((4, 5)), values((2, 5)))


def test_a_product_adds_to_what_its_output_holds():
    a, b, c = values((40, 50)), values((50, 60)), values((40, 60), "f32")
    text = kernel(contract("mk,kn->mn") * 2, False, a=a, b=b, c=c)
    check(text, [a, b, c], {2: c + 2 * np.matmul(*wide(a, b))}, 1e-5, 1e-5, targets=[None, "pto"])


def test_dense_example():
    x, w, bias = values((301, 523)), values((777, 523)), values((777,), "f32")
    want = np.maximum(np.matmul(*wide(x, w.T)) + bias, 0)
    text = (EXAMPLES / "dense.mlir").read_text().replace("!half {", f"!half {FEW_CORES} {{")
    check(text, [x, w, bias, values((301, 777))], {3: want}, 1e-3, 1e-4, targets=TARGETS)


def attention(q, k, v):
    powers = np.exp(np.matmul(*wide(q, k.swapaxes(-1, -2))))
    return powers / powers.sum(-1, keepdims=True) @ v


def test_attention_example():
    q, k, v = values((2, 37, 24)), values((2, 51, 24)), values((2, 51, 19))
    text, want = (EXAMPLES / "attention.mlir").read_text(), attention(q / 2, k, v)
    check(text, [q, k, v, values((2, 37, 19)), 0.5], {3: want}, 2e-3, 2e-4, targets=[None])


def test_softmax_between_products():
    q, k, v, out = (values(shape, "f32") for shape in [(77, 9), (1501, 9), (1501, 5), (77, 5)])
    body = f"""%s = memref.alloc() : !s
        {zeroed("s", "f32")} {contract("mk,nk->mn", "q", "k", "s")}
        linalg.softmax dimension(1) ins(%s : !s) outs(%s : !s)
        {zeroed("out", "f32")} {contract("mk,kn->mn", "s", "v", "out")}"""
    text = "!s = memref<77x1501xf32>\n" + kernel(body, False, q=q, k=k, v=v, out=out)
    check(text, [q, k, v, out], {3: attention(q, k, v)}, 1e-4, 1e-6, targets=TARGETS)


THREE_PRODUCTS = """!m = tensor<?x?xf16>
func.func @three(%a: !m, %b: !m) -> !m attributes {tile.kernel, tile.cores = 2} {
  %zero = arith.constant 0.0 : f16
  %zeros = linalg.fill ins(%zero : f16) outs(%a : !m) -> !m
  %once = linalg.matmul ins(%a, %b : !m, !m) outs(%zeros : !m) -> !m
  %twice = linalg.matmul ins(%once, %b : !m, !m) outs(%zeros : !m) -> !m
  %thrice = linalg.matmul ins(%twice, %b : !m, !m) outs(%zeros : !m) -> !m
  return %thrice : !m
}"""


def test_a_workspace_follows_the_arguments(tmp_path):
    compiled = tileopt.compile(THREE_PRODUCTS, target="c-api")
    [facts] = compiled.launch["kernels"]
    assert facts["workspace_bytes"] is None
    assert f"int64_t {facts['workspace_symbol']}(" in compiled.cpp
    size = facts["workspace_expression"].replace("/", "//")
    assert eval(size, {"int64_t": int, "a_rows": 100, "a_cols": 3}) == 2 * 1024
    times = [compiled.time((rows, 64), (64, 64), (rows, 64)).time_us for rows in (8, 4000)]
    assert times[1] > 2 * times[0]
    arguments = [values((20, 3)), values((3, 3)), values((20, 3))]
    assert_same_calls([(THREE_PRODUCTS, arguments)], "c-api", tmp_path)


def test_a_chain_that_overwrites_its_first_operand():
    a, b = values((50, 50)), values((50, 50), seed=1)
    body = f"""%t = memref.alloc() : !t
        {zeroed("t", "f16")} {contract("mk,kn->mn", "a", "b", "t")}
        {zeroed("b", "f16")} {contract("mk,nk->mn", "t", "a", "b")}
        {zeroed("a", "f16")} {contract("mk,kn->mn", "t", "t", "a")}"""
    text = "!t = memref<50x50xf16>\n" + kernel(body, False, a=a, b=b)
    (t,) = wide(np.matmul(*wide(a, b)).astype(np.float16))
    check(text, [a, b], {0: t @ t, 1: t @ a.T.astype(float)}, 2e-3, 0.1, targets=TARGETS)
