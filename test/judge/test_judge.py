"""A seeded sample of `make judge`, and checks that its shuffled runs can fail."""

from collections import Counter
from contextlib import suppress
from random import Random

import numpy as np
import pytest

from judge import addresses, subjects, sync
from judge.pipes import Schedule, ShuffledCore
from judge.subjects import Input, Subject
from judge.trial import Runner, Trial
from support import examples
from support.kernels import random
from tileopt import CompileError
from tileopt.dialects.kernel import TARGETS
from tileopt.pto_isa.machine import Pipe

BY_HAND = """\
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @kernel(%x: !gm, %y: !gm)
    attributes {tile.kernel, tile.cores = 1, tile.target = "c-api", tile.synchronized} {
  ascendc.asc_init
  %a = ascendc.asc_get_phy_buf_addr 0 : !ub
  %b = ascendc.asc_get_phy_buf_addr 256 : !ub
  ascendc.asc_copy_gm2ub %a, %x, size = 256 : !ub, !gm
  ascendc.asc_sync_notify pipe = MTE2, tpipe = V, id = 0
  ascendc.asc_sync_wait pipe = MTE2, tpipe = V, id = 0
  ascendc.asc_add %b, %a, %a, count = 64 : !ub, !ub, !ub
  ascendc.asc_sync_pipe pipe = V
  ascendc.asc_sync_pipe pipe = MTE3
  ascendc.asc_add %b, %b, %a, count = 64 : !ub, !ub, !ub
  ascendc.asc_sync_notify pipe = V, tpipe = MTE3, id = 0
  ascendc.asc_sync_wait pipe = V, tpipe = MTE3, id = 0
  ascendc.asc_sync_notify pipe = V, tpipe = MTE3, id = 0
  ascendc.asc_sync_wait pipe = V, tpipe = MTE3, id = 0
  ascendc.asc_copy_ub2gm %y, %b, size = 256 : !gm, !ub
  ascendc.asc_sync
  func.return
}
"""


@pytest.fixture
def by_hand():
    given = Input([random(64, "f32"), np.zeros(64, np.float32)])
    return Trial(Subject("by hand", BY_HAND, [given]), "c-api")


def example(function, target, *sizes):
    inputs = [Input(function(*size)[0], cores=1) for size in sizes]
    return Trial(Subject(function.__name__, examples.source_of(function), inputs), target)


def test_known_redundancy_is_counted(by_hand):
    found = sync.verdicts(by_hand, lone=False)
    assert [(v.mutant.detail, v.outcome, v.is_exposed) for v in found] == [
        ("V", "reported", True),
        ("MTE3", "redundant", None),
        ("MTE2_V", "reported", True),
        ("V_MTE3", "redundant", None),
        ("V_MTE3", "redundant", None),
    ]
    assert sync.redundancy(by_hand) == (8, 5, 3, 0)


def test_a_blind_simulator_is_found_out(by_hand, monkeypatch):
    monkeypatch.setattr("tileopt.sim.hazards.Hazards.check", lambda *_: None)
    found = sync.verdicts(by_hand, lone=False)
    assert [v.mutant.detail for v in found if v.outcome == "missed"] == ["V", "MTE2_V"]


def test_a_lost_set_hangs(by_hand):
    mutant = next(m for m in sync.mutants(by_hand.kernel) if m.kind == "set")
    [(given, expected, _)] = by_hand.runs
    with mutant.edit():
        fault = Runner(by_hand.kernel).fault(
            given, expected, lambda *place: ShuffledCore(*place, Schedule(0, Pipe.V))
        )
    assert fault.startswith("hang")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("function", "size"), [(examples.softmax, (20, 511)), (examples.matmul, (130, 130, 20))]
)
def test_deleted_sync_of_examples(function, size, target):
    trial = example(function, target, size)
    assert trial.shuffled_fault() is None
    chosen = Random(0).sample(list(sync.mutants(trial.kernel)), 8)
    found = [sync.verdict(trial, mutant) for mutant in chosen]
    assert [v for v in found if v.outcome == "missed"] == []
    assert any(v.is_exposed for v in found)


def test_deleted_sync_of_a_mixed_kernel():
    trial = example(examples.attention, "ascendc", (70, 200))
    trial.orders = trial.orders[::4]
    assert trial.shuffled_fault() is None
    chosen = [m for m in sync.mutants(trial.kernel) if m.kind == "flag" and m.detail == "M_FIX"]
    assert [sync.verdict(trial, m).is_exposed for m in chosen[-2:]] == [True, True]


def _random_trials(first, target):
    for seed in range(first, first + 100):
        with suppress(CompileError):
            yield Trial(subjects.from_seed(seed), target)


@pytest.mark.parametrize(("seed", "target"), list(enumerate(TARGETS)))
def test_deleted_sync_of_random_programs(seed, target):
    trial = next(t for t in _random_trials(100 * seed, target) if 40 < t.calls < 200)
    assert trial.shuffled_fault() is None
    every = list(sync.mutants(trial.kernel, lone=False))
    found = [sync.verdict(trial, m) for m in Random(seed).sample(every, min(6, len(every)))]
    assert found
    assert [v for v in found if v.outcome == "missed"] == []


@pytest.mark.parametrize("target", TARGETS)
def test_wrong_addresses_are_caught(target):
    trial = example(examples.rms_norm, target, (4, 1024), (7, 304))

    def some(mutants):
        kinds = [[m for m in mutants if m.kind == kind] for kind in ("move", "shift", "stride")]
        return [m for kind in kinds for m in Random(0).sample(kind, min(6, len(kind)))]

    counts = Counter((m.kind, outcome) for m, outcome in addresses.outcomes(trial, some))
    for kind in ("move", "shift", "stride"):
        assert counts[kind, "fault"] + counts[kind, "wrong values"] > 0
        assert counts[kind, "same values"] == 0
