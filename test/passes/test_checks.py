"""The compile-time checks raise no false alarm: what they refuse faults in the simulator too."""

from collections import Counter
from random import Random

import numpy as np
import pytest

import tileopt
from tileopt import program
from tileopt.passes.check_flags import CheckFlags
from tileopt.passes.check_tiles import CheckTiles

HEAD = """\
!gm = memref<64xf32>
!ub = memref<8xf32, #tile.space<ub>>
!view = memref<?xf32, strided<[1], offset: ?>, #tile.space<ub>>
func.func @f(%x: !gm, %n: index) attributes {tile.kernel, tile.cores = 1} {
  %one = arith.constant 1.0 : f32
  %a = memref.alloc() : !ub
  %b = memref.alloc() : !ub
"""
CONSTANTS = [f"%c{n}" for n in range(6)]
ARITHMETIC = ("addi", "addi", "subi", "muli", "minsi", "maxsi", "andi")
STATEMENTS = {
    "bounds": [
        "memref.store %one, {t}[{i}] : !ub",
        "{v} = memref.subview {t}[{i}] [{j}] [1] : !ub to !view\n"
        "tile.fill ins(%one : f32) outs({v} : !view)",
    ],
    "unwritten": [
        "tile.copy %x[{i}] to {t} : !gm, !ub",
        "tile.copy {t} to %x[{i}] : !ub, !gm",
        "tile.exp ins({t} : !ub) outs({u} : !ub)",
        "tile.axpy ins({t}, %one : !ub, f32) outs({u} : !ub)",
    ],
    "flags": [f"ascendc.{verb}_flag event = MTE2_V, id = 0" for verb in ("set", "wait")],
}


def block(rng, statements, indices, depth):
    indices = list(indices)
    for _ in range(rng.randint(1, 4)):
        i, j = rng.choices(indices, range(1, len(indices) + 1), k=2)
        v, kind = f"%v{rng.getrandbits(32)}", rng.randrange(3 if depth == 2 else 5)
        if kind == 0:
            yield f"{v} = arith.{rng.choice(ARITHMETIC)} {i}, {j} : index"
            indices.append(v)
        elif kind < 3:
            t, u = rng.choices(["%a", "%b"], k=2)
            yield rng.choice(statements).format(i=i, j=j, v=v, t=t, u=u)
        else:
            if kind == 3:
                yield f"scf.for {v} = {rng.choice(['%c0', i])} to {j} step %c1 {{"
            else:
                yield f"{v} = arith.cmpi {rng.choice(['slt', 'ne', 'uge'])}, {i}, {j} : index"
                yield f"scf.if {v} {{"
            yield from block(rng, statements, indices + [v] * (kind == 3), depth + 1)
            yield "}"


def faults(kernel, n):
    try:
        kernel(np.zeros(64, np.float32), n)
    except tileopt.SimulationError:
        return True
    return False


@pytest.mark.parametrize("kind", STATEMENTS)
def test_what_is_refused_does_fault(kind):
    rng, seen = Random(0), Counter()
    for _ in range(80):
        lines = [f"{name} = arith.constant {name[2:]} : index" for name in CONSTANTS]
        lines += block(rng, STATEMENTS[kind], ["%n", *CONSTANTS], 0)
        source = HEAD + "\n".join([*lines, "func.return", "}"])
        try:
            module = program.load(program.Source("f.mlir", source))
        except tileopt.CompileError:
            continue  # The verifier finds the views that are out of bounds by literals alone.
        try:
            CheckTiles().apply(None, module)
            CheckFlags().apply(None, module)
            seen["accepted"] += 1
        except tileopt.CompileError:
            seen["refused"] += 1
            kernel = tileopt.compile(source, target=None)
            assert any(faults(kernel, n) for n in (1, 7, 0)), source
    assert min(seen["accepted"], seen["refused"]) >= 3
