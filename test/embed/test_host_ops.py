"""An op of a host compiler is placed, synchronised, printed and simulated, or refused by name."""

import re
import runpy

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    var_operand_def,
    var_result_def,
)

from support import ROOT
from tileopt import CompileError, SimulationError, embed
from tileopt.embed import Access, Mode, Pipe

EXAMPLE = ROOT / "examples" / "host_xdsl.py"
HOST = runpy.run_path(str(EXAMPLE))
TARGETS = ("ascendc", "c-api", "pto")
X = np.random.default_rng(0).standard_normal((100, 64), np.float32)


def read(text, *ops):
    context = Context(allow_unregistered=True)
    context.load_dialect(Dialect("demo", [HOST["SquareOp"], *ops]))
    embed.register_dialects(context)
    return embed.parse(context, text, "host.mlir")


def test_the_example_runs(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert re.search(r"AscendC::Mul\(b\w*, (a\w*), \1, 512\);", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("target", "call"), [("ascendc", "AscendC::Mul"), ("c-api", "asc_mul"), ("pto", "TMUL")]
)
def test_a_host_op_gets_all_the_way(target, call):
    text = str(HOST["build"](f"lower-to-{target}"))
    kernel, y = embed.kernel(read(text)), np.empty_like(X)
    kernel(X, y)
    np.testing.assert_array_equal(y, X * X + 1)
    assert re.search(rf"\n +{call}\(", kernel.cpp)
    assert ("InitBuffer(a_queue, 2, 2048)" if target == "ascendc" else "a_slot ^= 1") in kernel.cpp


def test_it_runs_before_lowering_too():
    y = np.empty_like(X)
    embed.kernel(read(HOST["SOURCE"]), target=None)(X, y)
    np.testing.assert_array_equal(y, X * X + 1)


def test_the_simulator_sees_a_race_with_a_host_op():
    text = str(HOST["build"]("lower-to-pto"))
    racy, count = re.subn(r".*_flag.*MTE2.*PIPE_V.*\n", "", text)
    assert count
    with pytest.raises(SimulationError, match="race: V reads %a while MTE2"):
        embed.kernel(read(racy))(X, np.empty_like(X))


def define(*interfaces, **methods):
    body = {"name": "demo.op", "ins": var_operand_def(), "outs": var_result_def(), **methods}
    return irdl_op_definition(type("Op", (IRDLOperation, *interfaces), body))


def moves(op, bound, pipe=Pipe.V):
    return [Access(op.ins[0], Mode.READ, pipe), Access(op.ins[1], Mode.WRITE, pipe)]


def reverse(op, operands):
    operands[1][...] = operands[0][::-1, ::-1]


def kernel_of(op, tile="memref<3x5xf32, #tile.space<ub>>", use="%a, %b", more=""):
    return read(
        f"""!t = {tile}
        !m = memref<3x5xf32>
        func.func @k(%x: !m, %y: !m) attributes {{tile.kernel, tile.cores = 1}} {{
          %a = memref.alloc() : !t
          %b = memref.alloc() : !t
          tile.copy %x to %a : !m, !t
          "demo.op"({use}) {{kept}} : (!t, !t) -> () {more}
          tile.copy %b to %y : !t, !m
          func.return
        }}""",
        *([op] if op else []),
    )


def run(module, target="ascendc"):
    y = np.zeros((3, 5), np.float32)
    embed.kernel(module, target=target)(X[:3, :5].copy(), y)
    return y


@pytest.mark.parametrize("target", [None, *TARGETS])
@pytest.mark.parametrize("layout", ["", "strided<[8, 1]>, "])
def test_a_tile_keeps_the_layout_that_was_written(target, layout):
    op = define(embed.HasEffects, embed.HasSemantics, accesses=moves, simulate=reverse)
    module = kernel_of(op, f"memref<3x5xf32, {layout}#tile.space<ub>>")
    np.testing.assert_array_equal(run(module, target), X[:3, :5][::-1, ::-1])
    embed.passes()[f"lower-to-{target or 'pto'}"]()().apply(Context(), module)
    [host] = (o for o in module.walk() if isinstance(o, op))
    assert "kept" in host.attributes
    assert str(embed.operand_types(host)[0]) == f"memref<3x5xf32, {layout}#tile.space<ub>>"
    assert host.ins[0].type.get_shape() == ((24,) if layout else (16,))


def test_an_op_without_the_hooks_is_lowered_and_then_refused_by_name():
    kernel = embed.kernel(kernel_of(define(embed.HasEffects, accesses=moves)))
    assert "demo.op" in kernel.ir
    with pytest.raises(CompileError, match=r"host.mlir:7:11: error: demo.op has no C\+\+ form"):
        _ = kernel.cpp
    with pytest.raises(SimulationError, match=r"the simulator cannot run demo\.op"):
        kernel(X[:3, :5], X[:3, :5].copy())
    with pytest.raises(SimulationError, match=r"no cost for demo\.op"):
        kernel.time((3, 5), (3, 5))


@pytest.mark.parametrize(
    ("accesses", "message"),
    [
        (lambda op, _: moves(op, _)[:1], "demo.op states no access to its operand %b"),
        (lambda op, _: moves(op, _, Pipe.FIX), "access to ub on the pipe FIX"),
        (lambda op, _: moves(op, _, None), "demo.op uses a buffer but names no pipe"),
        (lambda op, _: [Access(op.next_op.dst, Mode.READ, Pipe.V)], "no buffer operand of it"),
    ],
)
def test_wrong_effects_are_refused(accesses, message):
    with pytest.raises(CompileError, match=f"host.mlir:7:11: .*{message}"):
        embed.kernel(kernel_of(define(embed.HasEffects, accesses=accesses)))


def test_a_recorded_type_of_unknown_size_is_refused():
    module = kernel_of(op := define(embed.HasEffects, accesses=moves))
    [host] = (o for o in module.walk() if isinstance(o, op))
    written = "memref<3x5xf32, strided<[?, 1]>, #tile.space<ub>>"
    types = read(f"module attributes {{tile.operand_types = [{written}, {written}]}} {{}}")
    host.attributes.update(types.attributes)
    with pytest.raises(CompileError, match=r"7:11: .*expected a static shape and strides"):
        embed.kernel(module)


def test_an_unregistered_op_on_a_buffer_is_refused_by_name():
    with pytest.raises(CompileError, match=r"demo\.op uses a buffer but names no pipe"):
        embed.kernel(kernel_of(None))


def test_the_simulator_holds_an_op_to_its_accesses():
    def partly(op, _):
        return [moves(op, _)[0], Access(op.ins[1], Mode.WRITE, Pipe.V, offset=8, size=28)]

    op = define(embed.HasEffects, embed.HasSemantics, accesses=partly, simulate=reverse)
    with pytest.raises(SimulationError, match="writes bytes of %b that its accesses leave out"):
        run(kernel_of(op))


def test_undefined_data_passes_through_an_op():
    op = define(embed.HasEffects, embed.HasSemantics, accesses=moves, simulate=reverse)
    with pytest.raises(SimulationError, match="undefined data reaches gm"):
        run(kernel_of(op, use="%b, %b"))


@pytest.mark.parametrize("target", TARGETS)
def test_an_op_that_gives_a_scalar(target):
    op = define(
        embed.HasCpp,
        embed.HasSemantics,
        cpp=lambda op, target, operands: f"twice({operands[0]})",
        cpp_includes=lambda op, target: ["demo.h"],
        simulate=lambda op, operands: 2 * operands[0],
    )
    module = read(
        """func.func @k(%y: memref<8xf32>, %twice: f32) attributes {tile.kernel, tile.cores = 1} {
          %v = "demo.op"(%twice) : (f32) -> f32
          %t = memref.alloc() : memref<8xf32, #tile.space<ub>>
          tile.fill ins(%v : f32) outs(%t : memref<8xf32, #tile.space<ub>>)
          tile.copy %t to %y : memref<8xf32, #tile.space<ub>>, memref<8xf32>
          func.return
        }""",
        op,
    )
    kernel, y = embed.kernel(module, target=target), np.zeros(8, np.float32)
    kernel(y, 1.5)
    assert (y == 3).all()
    assert "const float v = twice(twice_2);" in kernel.cpp
    assert re.search(r"#include .demo\.h.", kernel.cpp)


@pytest.mark.parametrize("target", TARGETS)
def test_host_ops_in_a_kernel_that_mixes_cube_and_vector_work(target):
    source = """
        !a = memref<16x16xf16, #tile.space<l1>>
        !c = memref<16x16xf32, #tile.space<l0c>>
        !u = memref<16x16xf32, #tile.space<ub>>
        func.func @k(%x: memref<16x16xf16>, %y: memref<16x16xf32>)
            attributes {tile.kernel, tile.cores = 1} {
          %true = arith.constant true
          %a = memref.alloc() : !a
          %c = memref.alloc() : !c
          %u = memref.alloc() : !u
          %v = memref.alloc() : !u
          %unused = "demo.op"() : () -> i32
          tile.copy %x to %a : memref<16x16xf16>, !a
          tile.mma ins(%a, %a : !a, !a) outs(%c : !c) init %true
          tile.copy %c to %u : !c, !u
          demo.square %u to %v : !u, !u
          tile.copy %v to %y : !u, memref<16x16xf32>
          func.return
        }"""
    op = define(embed.HasSemantics, simulate=lambda op, operands: 0)
    kernel = embed.kernel(read(source, op), target=target)
    x, y = np.arange(256).reshape(16, 16) % 5, np.zeros((16, 16), np.float32)
    kernel(x.astype(np.float16), y)
    np.testing.assert_array_equal(y, (x @ x) ** 2)
    assert "demo.op" in kernel.ir


def test_the_c_api_sets_its_mask_again_after_a_host_op():
    def sets(between):
        step = "tile.add ins(%s, %s : !s, !s) outs(%s : !s)"
        source = f"""
            !t = memref<4x32xf32, #tile.space<ub>>
            !s = memref<4x9xf32, strided<[32, 1]>, #tile.space<ub>>
            func.func @k(%x: memref<4x32xf32>) attributes {{tile.kernel, tile.cores = 1}} {{
              %t = memref.alloc() : !t
              %s = memref.subview %t[0, 0] [4, 9] [1, 1] : !t to !s
              tile.copy %x to %t : memref<4x32xf32>, !t
              {step}
              {between}
              {step}
              tile.copy %t to %x : !t, memref<4x32xf32>
              func.return
            }}"""
        return embed.kernel(read(source), target="c-api").ir.count("asc_set_vector_mask")

    assert (sets(""), sets('"demo.op"() : () -> ()')) == (1, 2)
