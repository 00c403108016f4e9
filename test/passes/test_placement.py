"""Placement, through the whole pipelines."""

import numpy as np
import pytest
from xdsl.dialects import memref

import tileopt
from support.crowds import crowd, crowded_kernel
from support.kernels import TARGETS, check
from tileopt import program
from tileopt.dialects.kernel import address_of, walk
from tileopt.dialects.text import make_context
from tileopt.passes.pipelines import LowerToCApi
from tileopt.passes.place_buffers import PlaceBuffers

ONE_CORE = "attributes {tile.kernel, tile.cores = 1} {"


@pytest.mark.parametrize("seed", range(3))
def test_a_crowded_kernel_is_placed_and_runs(seed):
    buffers = crowd(seed)
    x = np.arange(sum(size for size, _, _ in buffers) // 4, dtype=np.float32)
    target = TARGETS[seed % len(TARGETS)]
    check(crowded_kernel(buffers), [x, np.zeros_like(x)], {1: x}, targets=[target])


def addresses(source, *disable):
    """Each named tile's address in the C API, where no queue hides it."""
    module = program.load(program.Source("k.mlir", source), disable=disable)
    for stage in LowerToCApi.STAGES[: LowerToCApi.STAGES.index(PlaceBuffers) + 1]:
        stage().apply(make_context(), module)
    allocs = (op for op in walk(module) if isinstance(op, memref.AllocOp))
    return {op.memref.name_hint: address_of(op) for op in allocs}


def sums(count, width):
    """`count` times in a row, loads two tiles, adds them and stores the sum."""
    gm, tile = f"memref<{count * width}xf32>", f"memref<{width}xf32, #tile.space<ub>>"
    lines = [f"func.func @k(%x: {gm}, %y: {gm}, %z: {gm})", ONE_CORE]
    for g in range(count):
        lines += [
            f"%at{g} = arith.constant {g * width} : index",
            *(f"%{name}{g} = memref.alloc() : {tile}" for name in "abc"),
            f"tile.copy %x[%at{g}] to %a{g} : {gm}, {tile}",
            f"tile.copy %y[%at{g}] to %b{g} : {gm}, {tile}",
            f"tile.add ins(%a{g}, %b{g} : {tile}, {tile}) outs(%c{g} : {tile})",
            f"tile.copy %c{g} to %z[%at{g}] : {tile}, {gm}",
        ]
    return "\n".join([*lines, "func.return", "}"])


def test_the_next_loads_take_other_memory_and_sources_other_banks():
    spread, tight = addresses(sums(3, 1024)), addresses(sums(3, 1024), "spread-buffers")
    assert [tight[f"a{g}"] for g in range(3)] == [0, 0, 0]
    assert tight["b0"] == 4096
    starts = sorted(spread[f"{name}{g}"] for name in "ab" for g in range(3))
    assert min(np.diff(starts)) >= 4096
    assert {(spread[f"a{g}"] - spread[f"b{g}"]) % 512 for g in range(3)} == {256}


def test_a_full_memory_is_reused():
    assert set(addresses(sums(2, 188_160 // 8)).values()) == {0, 188_160 // 2}


@pytest.mark.parametrize("target", TARGETS)
def test_spreading_is_faster_in_the_model(target):
    source, x = sums(8, 4096), np.arange(8 * 4096, dtype=np.float32)
    spread, tight = (
        tileopt.compile(source, target=target, disable=off).time(x, x, x)
        for off in ([], ["spread-buffers"])
    )
    assert spread.time_us < 0.9 * tight.time_us
    assert spread.busy_us["vector.V"] < 0.9 * tight.busy_us["vector.V"]
    check(source, [x, 2 * x, 0 * x], {2: 3 * x}, targets=[target])


def test_the_cube_takes_its_operands_from_memory_in_turn():
    l1 = "memref<64x64xf16, #tile.space<l1>>"
    gm, out, l0c = "memref<64x64xf16>", "memref<64x64xf32>", "memref<64x64xf32, #tile.space<l0c>>"
    lines = [
        f"func.func @k(%x: {gm}, %y: {out}) {ONE_CORE}",
        f"%t = memref.alloc() : {l1}\n%sum = memref.alloc() : {l0c}\n%yes = arith.constant true",
        f"tile.copy %x to %t : {gm}, {l1}",
    ]
    l0a, l0b = l1.replace("l1", "l0a"), l1.replace("l1", "l0b")
    for g in range(2):
        lines += [
            f"%a{g} = memref.alloc() : {l0a}\n%b{g} = memref.alloc() : {l0b}",
            f"tile.copy %t to %a{g} : {l1}, {l0a}\ntile.copy %t to %b{g} : {l1}, {l0b}",
            f"tile.mma ins(%a{g}, %b{g} : {l0a}, {l0b}) outs(%sum : {l0c})",
            "init %yes" * (g == 0),
        ]
    found = addresses("\n".join([*lines, f"tile.copy %sum to %y : {l0c}, {out}\nfunc.return\n}}"]))
    assert [found[name] for name in ("a0", "a1", "b0", "b1")] == [0, 8192, 0, 8192]
