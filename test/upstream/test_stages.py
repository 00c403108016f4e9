"""Upstream MLIR parses and verifies every stage, and what it prints back opens here and runs."""

import numpy as np
import pytest

import tileopt
from support import ROOT
from support.cases import CASES
from support.examples import MIXED_SIZES, SIZES
from support.kernels import check, random, refusal
from support.upstream import parse, passmanager, printed
from tileopt import program
from tileopt.dialects.pto.files import uses_pto
from tileopt.dialects.text import make_context, to_text
from tileopt.passes.pipelines import PIPELINES, pass_named

FILES = sorted(p for p in (ROOT / "examples").iterdir() if p.suffix in (".mlir", ".pto"))
RUNS = {example.__name__: (example, sizes[0]) for example, sizes in (SIZES | MIXED_SIZES).items()}


def load(text):
    return program.load(program.Source("stage", text))


def through_upstream(source, target):
    """Upstream's module for the last stage, after it has accepted every one."""
    module = program.load(source)
    stages = [to_text(module, generic=True)]

    def apply(stage):
        stage().apply(make_context(), module)
        if not getattr(stage, "ONLY_CHECKS", False):
            stages.append(to_text(module, generic=True))

    PIPELINES[target].run(module, apply)
    stages[-1] = to_text(module, generic=True, locations=True)
    return [parse(text) for text in dict.fromkeys(stages)]


def targets_of(path):
    only_pto = path.suffix == ".pto" or "pto." in path.read_text()
    return ["pto"] if only_pto else PIPELINES


@pytest.mark.parametrize(
    ("path", "target"),
    [pytest.param(p, t, id=f"{p.stem}-{t}") for p in FILES for t in targets_of(p)],
)
def test_every_stage_of_the_examples(path, target):
    text = printed(through_upstream(program.Source.read(path), target)[-1])
    if path.stem in RUNS:
        example, size = RUNS[path.stem]
        arguments, expected, tolerance = example(*size)
        check(text, arguments, expected, tolerance, tolerance, targets=[None])
    elif path.stem == "ring":
        x = random((3, 5, 70), "f32")
        inbox, y = np.zeros_like(x), np.zeros_like(x)
        tileopt.compile(text, target=None, ranks=3)(x, inbox, y, np.zeros((3, 1024), np.int32))
        np.testing.assert_array_equal(y, x + np.roll(x, 1, axis=0))
    else:
        assert uses_pto(load(text)) == (target == "pto")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples" / "linalg").glob("*.mlir")), ids=lambda path: path.stem
)
def test_linalg_and_its_schedule(path):
    """The later stages are those of any tile kernel."""
    if "linalg.map" in path.read_text() and not hasattr(passmanager, "ExternalPass"):
        pytest.skip("the body of linalg.map has one argument fewer in LLVM 19")
    module = load(printed(parse(to_text(load(path.read_text()), generic=True))))
    pass_named("schedule-linalg")().apply(make_context(), module)
    text = printed(parse(to_text(module, generic=True)))
    dialects = {op.name.partition(".")[0] for op in load(text).walk()}
    assert "tile" in dialects and dialects.isdisjoint({"linalg", "tensor"})


@pytest.mark.parametrize("generic", [False, True])
def test_every_stage_runs_as_upstream_prints_it(generic):
    example, size = RUNS["add"]
    arguments, expected, tolerance = example(*size)
    source = program.Source.read(ROOT / "examples" / "add.mlir")
    for module in through_upstream(source, "pto" if generic else "ascendc"):
        check(printed(module, generic), arguments, expected, tolerance, tolerance, targets=[None])


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, list(PIPELINES)[i % 3]) for i, name in enumerate(list(CASES)[::427])],
)
def test_every_stage_of_a_sample_of_the_op_table(name, target):
    source = program.Source(name, CASES[name]().source)
    assert through_upstream(source, "ascendc" if refusal(name, target) else target)


def test_a_subview_gets_the_layout_that_upstream_infers():
    case = CASES["elementwise-fill-ui16-strided"]()
    assert "strided<[?, ?], offset: ?>" in case.source
    text = str(parse(to_text(load(case.source), generic=True)))
    assert 'memref<4x6xui16, strided<[40, 3], offset: 1>, "#tile.space<ub>">' in text
