"""A seeded sample of what `make fuzz` runs, and checks that the fuzzer can tell a fault."""

import numpy as np
import pytest
from fuzz import oracle, programs, report, search, vector
from xdsl.dialects.builtin import UnitAttr

from tileopt.dialects.kernel import SYNCHRONIZED
from tileopt.dialects.tile import COMPUTE_OPS
from tileopt.emit.function import FunctionPrinter
from tileopt.passes import pipelines

BATCHES, EACH = 6, 10


@pytest.mark.parametrize("seed", range(BATCHES))
def test_lowered_equals_tile_level(seed):
    tally = search.search(EACH, seed)
    assert not tally.failures, str(tally.failures[0])
    assert tally.passed >= EACH - 1, report.summary(tally)


def test_mixed_programs():
    tally = search.search(2, 0, statements=4, families=["mixed", "mixed-any"])
    assert not tally.failures, str(tally.failures[0])
    assert tally.passed == 2, report.summary(tally)


def test_every_compute_op_has_a_writer():
    assert {*vector.WRITERS, "mma"} == {op.spec.name for op in COMPUTE_OPS.values()}


def test_a_fault_is_found_and_shrunk(monkeypatch, tmp_path):
    """Without its flags, a load and a store of one tile race."""
    monkeypatch.setattr(pipelines.InsertSync, "run", forget_sync)
    monkeypatch.setattr(search, "TARGETS", ["c-api"])
    [failure] = search.search(5, 0).failures
    assert "race" in failure.verdict.cause
    assert failure.source.count("\n") <= 12
    assert failure.source in report.save(failure, tmp_path).read_text()


def test_wrong_cpp_is_found(monkeypatch):
    case = programs.program(0)
    assert oracle.judge(case, ["c-api"], printed=True)["c-api"].outcome == "passed"
    monkeypatch.setattr(FunctionPrinter, "element", lambda self, buffer, _: self.code[buffer])
    assert "differs" in oracle.judge(case, ["c-api"], printed=True)["c-api"].detail


def forget_sync(self, kernel):
    kernel.attributes[SYNCHRONIZED] = UnitAttr()


def test_one_wrong_bit_is_a_difference():
    want = np.array([1, 0, np.nan, np.inf], np.float16)
    assert not oracle.differences(np.array([1, -0.0, -np.nan, np.inf], np.float16), want).any()
    assert oracle.differences((want.view(np.uint16) ^ 1).view(np.float16), want).sum() == 3
