"""The kernels in examples/linalg/ that have no matrix product."""

import math
import re
from itertools import product

import numpy as np
import pytest

import tileopt
from support import ROOT
from support.kernels import random
from tileopt.dialects.kernel import TARGETS


def softmax(shape):
    x = random(shape, "f32", -30, -10)
    e = np.exp(x.astype(float))
    return [x, np.full_like(x, np.nan)], e / e.sum(1, keepdims=True), (1e-5, 0)


def layer_norm(shape):
    x = random(shape, "f32", 1, 9)
    gain, bias = (random(shape[1], "f32", seed=seed) for seed in (1, 2))
    wide = x.astype(float)
    y = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 0.25)
    return [x, gain, bias, 0.25, np.full_like(x, np.nan)], y * gain + bias, (1e-5, 1e-5)


def gelu(shape):
    x = random(shape, "f32", -6, 6)
    y = x / 2 * (1 + np.vectorize(math.erf, [float])(x.astype(float) / math.sqrt(2)))
    return [x, np.full_like(x, np.nan)], y, (1e-6, 1e-6)


def gelu_tanh(shape):
    wide = (x := random(shape, "f32", -6, 6)).astype(float)
    y = wide / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3)))
    return [x], y, (1e-6, 1e-6)


def column_sum(shape):
    x = random(shape, "f16", 0, 2)
    return [x, np.full(shape[1], np.nan, np.float16)], x.astype(float).sum(0), (5e-4, 0)


ROWS = [(37, 301), (1, 90001), (131, 7), (3, 1001), (3, 9001), (0, 5)]
SIZES = {
    softmax: ROWS,
    layer_norm: ROWS,
    gelu: [(37, 301), (1, 50001), (131, 7)],
    gelu_tanh: [(37, 301), (1, 50001), (131, 7)],
    column_sum: [(37, 301), (9001, 21), (1301, 130), (131, 7), (0, 5)],
}
"""Between them they take each variant. The first is odd, and the second far beyond UB."""


def source_of(example, shape=None):
    """With a shape, the kernel is for that alone."""
    source = (ROOT / "examples" / "linalg" / f"{example.__name__}.mlir").read_text()
    if shape is None:
        return source
    extents = {"matrix": "{}x{}".format(*shape), "column": shape[0], "row": shape[1]}
    source = re.sub(
        r"!(\w+) = (\w+)<\?(x\?)?", lambda m: f"!{m[1]} = {m[2]}<{extents[m[1]]}", source
    )
    return re.sub(r"empty\(.*?\)", "empty()", source)


def run(kernel, example, shape):
    arguments, expected, tolerances = example(shape)
    kernel(*arguments)
    np.testing.assert_allclose(arguments[-1], expected, *tolerances, err_msg=str(shape))


def check(example, target, form):
    """Form 0 is dynamic, at every size. Forms 1 and 2 are static, at the first two."""
    sizes = SIZES[example][form - 1 : form] if form else SIZES[example]
    source = source_of(example, sizes[0] if form else None)
    kernel = tileopt.compile(source, target=target, cores=4)
    for shape in sizes:
        run(kernel, example, shape)


@pytest.mark.parametrize(
    ("example", "target", "form"),
    [
        (softmax, "ascendc", 0),
        (layer_norm, "c-api", 1),
        (layer_norm, "pto", 2),
        (gelu, "pto", 0),
        (gelu_tanh, "c-api", 0),
        (column_sum, "c-api", 2),
    ],
)
def test_example(example, target, form):
    """A sample. Running this file tries every example on every target in every form."""
    check(example, target, form)


def test_softmax_is_as_fast_as_the_tiled_example():
    tiled, shapes = tileopt.compile(ROOT / "examples" / "softmax.mlir"), [(3072, 512)] * 2
    ours = tileopt.compile(source_of(softmax, shapes[0]))
    assert ours.time(*shapes).time_us < 1.25 * tiled.time(*shapes).time_us


if __name__ == "__main__":
    for example, target, form in product(SIZES, TARGETS, range(3)):
        check(example, target, form)
        print(example.__name__, target, form, "matches", flush=True)
