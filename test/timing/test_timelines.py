"""Timelines of small kernels, worked out by hand, and of the examples on every target."""

import functools
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import tileopt
from support import ROOT
from tileopt import program
from tileopt.dialects.kernel import TARGETS
from tileopt.pto_isa.costs import Costs
from tileopt.sim.timing import run
from tileopt.sim.timing.events import Rows
from tileopt.sim.timing.gm import GlobalMemory

UB = "memref<4096xf32, #tile.space<ub>>"
ROUND = replace(
    Costs(),
    cycles_per_us=1,
    launch=0,
    scalar_op=0,
    issue=0,
    copy_start=0,
    vector_rate=64,
    hbm_rate=512,
    l2_rate=2048,
    hit_latency=100,
    miss_latency=300,
)
"""With these, a microsecond is a cycle."""
ABS = f"ascendc.abs %t, %t, count = 4096 : {UB}, {UB}"
LOAD = f"ascendc.data_copy %t, %x, count = 4096 : {UB}, memref<?xf32>"
SET, WAIT = (f"ascendc.{name}_flag event = MTE2_V, id = 0" for name in ("set", "wait"))


def lowered(text, target=None):
    source = program.Source("k.mlir", text)
    module = program.load(source)
    if target:
        program.lower(module, target)
    return program.select(module, source, None)


def cycles(*lines, cores=1, **costs):
    kernel = lowered(f"""
    func.func @k(%x: memref<?xf32>) attributes {{
        tile.kernel, tile.cores = {cores}, tile.target = "ascendc", tile.synchronized}} {{
      %t = memref.alloc() {{tile.address = 0}} : {UB}
      {" ".join(lines)}
      func.return
    }}""")
    return run.time_kernel(kernel, [(4096,)], costs=replace(ROUND, **costs)).report.time_us


def test_only_a_barrier_exposes_the_latency_of_a_call():
    assert cycles(ABS, ABS) == 66 + 66 + 21
    assert cycles(ABS, "ascendc.pipe_barrier pipe = V", ABS) == 87 + 87


def test_pipes_overlap_unless_a_flag_or_a_barrier_orders_them():
    assert cycles(LOAD, ABS) == 256 + 300
    assert cycles(LOAD, SET, WAIT, ABS) == 256 + 300 + 87
    assert cycles(LOAD, "ascendc.pipe_barrier pipe = ALL", ABS) == 256 + 300 + 87


def test_a_wait_may_come_before_its_set():
    assert cycles(WAIT, ABS, LOAD, SET) == 256 + 300 + 87
    with pytest.raises(tileopt.SimulationError, match="deadlock: V waits for flag MTE2_V 0"):
        cycles(WAIT, ABS)


def test_a_full_queue_holds_the_scalar_unit():
    assert cycles(*[ABS] * 6, LOAD) == 556
    assert cycles(*[ABS] * 6, LOAD, queue_depth=2) == 3 * 66 + 556


def test_blocks_beyond_the_chips_cores_run_in_waves():
    assert [cycles(ABS, cores=n) for n in (48, 49, 97)] == [87, 2 * 87, 3 * 87]


def test_cores_share_the_bandwidth_of_l2():
    assert cycles(LOAD, cores=48, miss_latency=100) == 48 * 16384 / 2048 + 100


def test_l2_keeps_what_fits_and_misses_share_hbm():
    size = 1 << 20
    gm = GlobalMemory(replace(ROUND, l2_bytes=2 * size), 3 * size)
    found = [
        gm.transfer(step * 1e6, 1e9, part * size, Rows(1, size, 0, False))
        for step, part in enumerate([0, 1, 0, 2, 0])
    ]
    hit, miss = (size / 2048, 100), (size / 512, 300)
    assert np.allclose(found, [miss, miss, hit, miss, miss], atol=256)
    assert [latency for _, latency in found] == [300, 300, 100, 300, 300]


SHAPES = {
    "add": [(100, 700)] * 3,
    "matmul": [(200, 300), (300, 520), (200, 520)],
    "softmax": [(60, 500)] * 2,
}


@functools.cache
def example(name, target):
    return lowered((ROOT / "examples" / f"{name}.mlir").read_text(), target)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", SHAPES)
def test_remembering_loops_changes_nothing(name, target, monkeypatch):
    kernel = example(name, target)
    quick = run.time_kernel(kernel, SHAPES[name]).report
    monkeypatch.setattr(run, "Script", functools.partial(run.Script, remember=False))
    assert run.time_kernel(kernel, SHAPES[name]).report == quick


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", SHAPES)
def test_the_model_issues_what_the_simulator_runs(name, target):
    kernel, trace = example(name, target), []
    dtype = np.float32 if name == "softmax" else np.float16
    arrays = [np.zeros([min(n, 300) for n in shape], dtype) for shape in SHAPES[name]]
    arrays[0] = arrays[0][:, : arrays[1].shape[0]] if name == "matmul" else arrays[0]
    run.Simulator(kernel).run(arrays, trace=trace)
    timing = run.time_kernel(kernel, arrays, intervals=10**6)
    timed = {interval.op for interval in timing.intervals}
    ran = [(core, op) for core, op, _ in trace if getattr(getattr(op, "form", None), "pipe", None)]
    assert timed == {op for _, op in ran}
    assert len(timing.intervals) == len(ran)


def test_intervals_are_bounded_and_add_up_to_the_busy_time():
    kernel = example("matmul", "ascendc")
    timing = run.time_kernel(kernel, SHAPES["matmul"], intervals=10**6)
    spans = [i for i in timing.intervals if i.pipe == "M"]
    assert sum(i.end_us - i.start_us for i in spans) / 24 == pytest.approx(
        timing.report.busy_us["cube.M"]
    )
    own = [i for i in spans if i.core == "cube 0"]
    assert all(a.end_us <= b.start_us for a, b in pairwise(own)) and not timing.is_truncated
    short = run.time_kernel(kernel, SHAPES["matmul"], intervals=48)
    assert short.is_truncated and len(short.intervals) <= 48 and short.report == timing.report


MIXED = """
!c = memref<64x64xf32, #tile.space<l0c>>
!a = memref<64x64xf16, #tile.space<l0a>>
!b = memref<64x64xf16, #tile.space<l0b>>
!t = memref<64x64xf32, #tile.space<ub>>
!ws = memref<?x3x64x64xf32>
func.func @k(%x: memref<64x64xf16>, %ws: !ws {tile.workspace})
    attributes {tile.kernel, tile.split, tile.cores = 2} {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %block = tile.core_id
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  tile.section cube {
    %a = memref.alloc() : !a
    %b = memref.alloc() : !b
    %c = memref.alloc() : !c
    tile.cross_wait id = 0
    tile.copy %x to %a : memref<64x64xf16>, !a
    tile.copy %x to %b : memref<64x64xf16>, !b
    tile.mma ins(%a, %b : !a, !b) outs(%c : !c) init %true
    tile.copy %c to %ws[%block, %c2, %c0, %c0] : !c, !ws
    tile.cross_set id = 1
  }
  tile.section vector {
    %t = memref.alloc() : !t
    tile.fill ins(%zero : f32) outs(%t : !t)
    %sub = tile.sub_core_id
    tile.copy %t to %ws[%block, %sub, %c0, %c0] : !t, !ws
    tile.cross_set id = 0
    tile.cross_wait id = 1
    tile.exp ins(%t : !t) outs(%t : !t)
  }
  func.return
}
"""


@pytest.mark.parametrize("target", TARGETS)
def test_flags_between_cores_order_their_timelines(target):
    timing = run.time_kernel(lowered(MIXED, target), [(64, 64)], intervals=600, costs=ROUND)
    cube = [i for i in timing.intervals if i.core == "cube 1"]
    pair = [[i for i in timing.intervals if i.core == f"vector {n}"] for n in (2, 3)]
    assert cube[0].start_us == max(store.end_us for _, store, _ in pair) + ROUND.signal_latency
    assert {exp.start_us for _, _, exp in pair} == {cube[-1].end_us + ROUND.signal_latency}


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    yield __import__
    for name in ("setups", "roofline"):
        sys.modules.pop(name, None)


def test_the_rebuilt_set_ups_compute_their_results_without_races(benchmarks):
    setups, rng = benchmarks("setups"), np.random.default_rng(0)
    x, y = rng.integers(-3, 4, (2, 7 * 8192)).astype(np.float16)
    for slots in (1, 2):
        built, z = setups.add(7, 2, 6144, slots, room=6144), np.zeros_like(x)
        tileopt.compile(built.text, target=None)(x, y, z)
        assert (z == x + y).all()
    a, b = (rng.integers(-2, 3, (rows, 1024)).astype(np.float16) for rows in (128, 192))
    for options in ({}, {"steps": (4, 2), "slots": 2, "rounds": 2}):
        built = setups.matmul((128, 192, 1024), (64, 128), (64, 64), **options)
        c = np.zeros(128 * 192, np.float16)
        tileopt.compile(built.text, target=None)(a.ravel(), b.ravel(), c)
        assert (c.reshape(128, 192) == a.astype(np.float32) @ b.T.astype(np.float32)).all()


def test_the_double_buffered_rows_are_held_out(benchmarks):
    setups = benchmarks("setups")
    assert not setups.DOUBLE_BUFFERED_ADD.is_fitted and not setups.DOUBLE_BUFFERED_MATMUL.is_fitted
    assert setups.DOUBLE_BUFFERED_ADD.model().time_us == pytest.approx(264.02, rel=0.15)


def test_the_roofline_counts_the_sources_work(benchmarks):
    def bounds(name, *shapes):
        kernel = lowered((ROOT / "examples" / f"{name}.mlir").read_text())
        return benchmarks("roofline").roofline(kernel, shapes)

    add = bounds("add", *[(96, 500)] * 3)
    assert add["HBM"] == pytest.approx(3 * 96 * 500 * 2 / 1.8e6)
    assert add["vector"] == pytest.approx(96 * 512 / 128 / 48 / 1850)
    matmul = bounds("matmul", *[(1024, 1024)] * 3)
    assert matmul["cube"] == pytest.approx(64**3 / 24 / 1850)
    assert matmul["L2"] == pytest.approx((4 + 8 + 1) * 2 * 1024**2 / 5e6)
