"""The examples that run on several ranks."""

import re
from functools import cache

import numpy as np
import pytest

import tileopt
from support import ROOT
from support.kernels import random
from tileopt.tools.run import main

LEVELS = pytest.mark.parametrize("target", [None, "pto"])
RANKS = pytest.mark.parametrize("ranks", [2, 3, 8])


@cache
def text_of(name, target, kernel=None):
    path = ROOT / "examples" / f"{name}.mlir"
    return tileopt.compile(path, target=target, kernel=kernel).ir if target else path.read_text()


def load(name, target, ranks, kernel=None, **options):
    text = text_of(name, target, kernel)
    return tileopt.compile(text, target=None, ranks=ranks, kernel=kernel, **options)


def signals(ranks):
    return np.zeros((ranks, 1024), np.int32)


def blank(*shape):
    return np.full(shape, np.nan, np.float32)


@LEVELS
@RANKS
@pytest.mark.parametrize("shape", [(1, 1), (51, 1030)])
def test_ring(target, ranks, shape):
    x, inbox, y = random((ranks, *shape), "f32"), blank(ranks, *shape), blank(ranks, *shape)
    load("ring", target, ranks)(x, inbox, y, signals(ranks))
    np.testing.assert_array_equal(y, x + np.roll(x, 1, axis=0))


@LEVELS
@RANKS
@pytest.mark.parametrize(("rows", "cols"), [(1, 1), (37, 1501)])
def test_all_gather(target, ranks, rows, cols):
    x, y = random((ranks, rows, cols), "f32"), blank(ranks, ranks * rows, cols)
    load("all_gather", target, ranks)(x, y, signals(ranks))
    np.testing.assert_array_equal(y, np.broadcast_to(np.concatenate(x), y.shape))


@LEVELS
@RANKS
def test_matmul_all_reduce(target, ranks):
    a, b = random((ranks, 130, 40), "f16"), random((ranks, 40, 70), "f16", seed=1)
    c = blank(ranks, 130, 70)
    load("matmul_all_reduce", target, ranks, "matmul")(a, b, c)
    load("matmul_all_reduce", target, ranks, "all_reduce")(c, signals(ranks))
    whole = np.hstack(a).astype(float) @ np.vstack(b).astype(float)
    np.testing.assert_allclose(c, np.broadcast_to(whole, c.shape), 1e-5, 1e-3)


@LEVELS
@RANKS
@pytest.mark.parametrize(
    ("shape", "cores"), [((1, 1), None), ((0, 3), None), ((201, 270), None), ((70, 530), 2)]
)
def test_all_reduce(target, ranks, shape, cores):
    x, y = random((ranks, *shape), "f32"), blank(ranks, *shape)
    given = x.copy()
    load("all_reduce", target, ranks, cores=cores)(given, y, signals(ranks))
    np.testing.assert_array_equal(y, np.broadcast_to(sum(x), y.shape))
    np.testing.assert_array_equal(given, x)


@pytest.mark.parametrize(("before", "after"), [(None, None), (None, "pto"), ("pto", None)])
@RANKS
@pytest.mark.parametrize("shape", [(1, 1), (70, 300)])
def test_all_reduce_races_without_its_waits(before, after, ranks, shape):
    text = re.sub(r".*pto\.twait.*\n", "", text_of("all_reduce", before))
    kernel = tileopt.compile(text, target=after, ranks=ranks)
    with pytest.raises(tileopt.SimulationError, match=r"race between ranks: .* reads .* of %y"):
        kernel(random((ranks, *shape), "f32"), blank(ranks, *shape), signals(ranks))


def test_command(tmp_path, capsys):
    x = random((3, 5, 7), "f32")
    names = [str(tmp_path / f"{name}.npy") for name in "xys"]
    for name, array in zip(names, (x, blank(3, 5, 7), signals(3)), strict=True):
        np.save(name, array)
    call = [str(ROOT / "examples" / "all_reduce.mlir"), *names, "-o", str(tmp_path / "out.npz")]
    assert main([*call, "--ranks", "3"]) == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["arg1"], [sum(x)] * 3)
    assert main([*call, "--ranks", "2"]) == 1
    assert "a leading axis of 2 for the ranks, found 3x5x7xfloat32" in capsys.readouterr().err
    assert main([*call, "--ranks", "0"]) == 2
    assert "the rank count must be from 1 to 64, found 0" in capsys.readouterr().err
