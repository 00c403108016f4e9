"""The kernels in examples/, each with arguments and the arrays that must come of them."""

import numpy as np

from support import ROOT
from support.kernels import random
from tileopt import pack


def _blank(shape, dtype):
    return np.full(shape, np.nan, dtype)


def add(*shape):
    a, b = random(shape, "f16"), random(shape, "f16", seed=1)
    return [a, b, _blank(shape, np.float16)], {2: a + b}, 0


def softmax(*shape):
    x = random(shape, "f32", -30, -10)
    e = np.exp(x.astype(float))
    return [x, _blank(shape, np.float32)], {1: e / e.sum(1, keepdims=True)}, 1e-5


def rms_norm(*shape):
    x, gain = random(shape, "f16"), random(shape[1], "f32", seed=1)
    wide = x.astype(float)
    y = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 0.25) * gain
    return [x, gain, _blank(shape, np.float16), 0.25], {2: y}, 2e-3


def matmul(m, k, n):
    a, b = random((m, k), "f16", -1, 1), random((k, n), "f16", -1, 1, seed=1)
    return [a, b, _blank((m, n), np.float16)], {2: a.astype(float) @ b.astype(float)}, 2e-3


def linear(m, k, n):
    x, w = random((m, k), "f16", -1, 1), random((k, n), "f16", -1, 1, seed=1)
    y = np.maximum(x.astype(float) @ w.astype(float), 0)
    return [x, pack(w, "zn"), _blank((m, n), np.float16)], {2: y}, 2e-3


def attention(queries, keys):
    q, k, v = (random((n, 128), "f16", -1, 1, seed) for seed, n in enumerate((queries, keys, keys)))
    e = np.exp(0.5 * q.astype(float) @ k.astype(float).T)
    out = e / e.sum(1, keepdims=True) @ v.astype(float)
    return [q, k, v, _blank(q.shape, np.float16), 0.5], {3: out}, 2e-3


SIZES = {
    add: [(1, 1), (64, 512), (1600, 257), (0, 5)],
    softmax: [(5, 3), (16, 512), (401, 301)],
    rms_norm: [(4, 1024), (203, 1000), (3, 7)],
    matmul: [(1, 1, 1), (128, 256, 256), (130, 300, 270)],
    linear: [(1, 1, 1), (128, 256, 128), (130, 300, 150)],
}
MIXED_SIZES = {attention: [(1, 1), (130, 300)]}
"""These take several times as long to compile, so fewer tests use them."""


def source_of(example):
    return (ROOT / "examples" / f"{example.__name__}.mlir").read_text()
