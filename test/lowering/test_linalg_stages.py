"""Programs of linalg ops with matrix products, against NumPy."""

import numpy as np
import pytest

import tileopt
from support import ROOT
from support.kernels import DTYPES, EPSILON, NAMES, check, memref, random

EXAMPLES = ROOT / "examples" / "linalg"


def values(shape, dtype="f16", seed=0):
    return random(shape, dtype, *(-1, 1) * (dtype in EPSILON), seed=seed + sum(shape))


def wide(*arrays):
    return (array.astype(np.float64) for array in arrays)


def kernel(body, dynamic=True, **arrays):
    """A function of memrefs. In `body`, `!x` is the type of `%x`."""
    types = {
        name: memref([None] * array.ndim if dynamic else array.shape, NAMES[array.dtype])
        for name, array in arrays.items()
    }
    aliases = "".join(f"!{name} = {type}\n" for name, type in types.items())
    parameters = ", ".join(f"%{name}: !{name}" for name in types)
    return f"{aliases}func.func @kernel({parameters}) {{\n{body}\nreturn\n}}\n"


def zeroed(name, dtype):
    zero = "0.0" if dtype in EPSILON else "0"
    return f"""%zero_{name} = arith.constant {zero} : {dtype}
        linalg.fill ins(%zero_{name} : {dtype}) outs(%{name} : !{name})\n"""


def contract(spec, a="a", b="b", c="c"):
    """`linalg.contract` for a specification as `numpy.einsum` takes it."""
    loops = ", ".join(sorted(set(spec) - set(",->")))
    maps = (
        f"affine_map<({loops}) -> ({', '.join(x)})>" for x in spec.replace("->", ",").split(",")
    )
    operands = f"ins(%{a}, %{b} : !{a}, !{b}) outs(%{c} : !{c})"
    return f"linalg.contract indexing_maps = [{', '.join(maps)}] {operands}\n"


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
    check(text, [a, b, c], {2: want}, EPSILON.get(result, 0), 1e-4)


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
    check(text, [a, b, c], {2: c + 2 * np.matmul(*wide(a, b))}, 1e-5, 1e-5)


def test_dense_example():
    x, w, bias = values((301, 523)), values((777, 523)), values((777,), "f32")
    want = np.maximum(np.matmul(*wide(x, w.T)) + bias, 0)
    text = (EXAMPLES / "dense.mlir").read_text()
    check(text, [x, w, bias, values((301, 777))], {3: want}, 1e-3, 1e-4)


def test_attention_example():
    q, k, v = values((2, 37, 24)), values((2, 301, 24)), values((2, 301, 19))
    powers = np.exp(np.matmul(*wide(q, k.swapaxes(1, 2))) * 0.5)
    want = powers / powers.sum(2, keepdims=True) @ v
    text = (EXAMPLES / "attention.mlir").read_text()
    check(text, [q, k, v, values((2, 37, 19)), 0.5], {3: want}, 2e-3, 2e-4)


def test_a_chain_that_overwrites_its_first_operand():
    a, b = values((150, 150)), values((150, 150), seed=1)
    body = f"""%t = memref.alloc() : !t
        {zeroed("t", "f16")} {contract("mk,kn->mn", "a", "b", "t")}
        {zeroed("b", "f16")} {contract("mk,nk->mn", "t", "a", "b")}
        {zeroed("a", "f16")} {contract("mk,kn->mn", "t", "t", "a")}"""
    text = "!t = memref<150x150xf16>\n" + kernel(body, False, a=a, b=b)
    (t,) = wide(np.matmul(*wide(a, b)).astype(np.float16))
    check(text, [a, b], {0: t @ t, 1: t @ a.T.astype(float)}, 2e-3, 0.1)
