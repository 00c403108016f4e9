import runpy
import subprocess
import sys

import pytest
import test_communication

from support import ROOT, shared
from support.examples import MIXED_SIZES, SIZES, matmul, source_of
from support.kernels import check
from tileopt import program
from tileopt.dialects.text import make_context, to_text
from tileopt.passes.pipelines import PIPELINES

RUNS = [(example, size) for example, sizes in (SIZES | MIXED_SIZES).items() for size in sizes]


def test_every_example_is_run():
    stems = {path.stem for path in (ROOT / "examples").glob("*.mlir")}
    on_ranks = {stem for stem in stems if hasattr(test_communication, f"test_{stem}")}
    assert stems - on_ranks == {example.__name__ for example in SIZES | MIXED_SIZES}


@pytest.mark.parametrize(("example", "size"), RUNS)
def test_matches_numpy(example, size):
    arguments, expected, tolerance = example(*size)
    check(source_of(example), arguments, expected, tolerance, tolerance)


def test_rows_longer_than_the_nd2nz_pitch():
    arguments, expected, tolerance = matmul(2, 3, 65537)
    check(source_of(matmul), arguments, expected, tolerance, tolerance)


@pytest.mark.parametrize("target", PIPELINES)
@pytest.mark.parametrize("example", SIZES)
def test_every_stage_parses_back_and_runs(example, target):
    arguments, expected, tolerance = example(*SIZES[example][-1])
    text = source_of(example)
    for stage in PIPELINES[target].STAGES:
        module = program.load(program.Source("stage", text))
        stage().apply(make_context(), module)
        before, text = text, to_text(module)
        if text == before:
            continue
        assert (
            to_text(program.load(program.Source("generic", to_text(module, generic=True)))) == text
        )
        check(text, arguments, expected, tolerance, tolerance, targets=[None])


@pytest.mark.parametrize("example", SIZES)
def test_no_barrier_on_all_pipes(example):
    for target in PIPELINES:
        module = program.load(program.Source("example", source_of(example)))
        program.lower(module, target)
        assert "pipe = ALL" not in to_text(module).rsplit("}", 3)[0]


def test_python_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "softmax.py"))
    assert "matches NumPy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "names"),
    [("ascendc", "add attention"), ("c-api", "linear softmax"), ("pto", "gemm rms_norm")],
)
def test_contract_kernels(target, names):
    done = subprocess.run(
        [
            sys.executable,
            shared("kernels/check.py"),
            f"--lower=--lower-to-{target}",
            *names.split(),
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
