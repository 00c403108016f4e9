"""Compile softmax.mlir to AscendC, run it on the simulator, and compare with NumPy."""

from pathlib import Path

import numpy as np

import tileopt

softmax = tileopt.compile(Path(__file__).with_suffix(".mlir"))

logits = np.random.default_rng(0).normal(size=(100, 301)).astype(np.float32)
probs = np.zeros_like(logits)
softmax(logits, probs)

np.testing.assert_allclose(probs, np.exp(logits) / np.exp(logits).sum(1, keepdims=True), rtol=1e-5)
print("softmax: the simulator found no fault, and the result matches NumPy")
