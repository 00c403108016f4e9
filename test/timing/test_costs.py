"""Each instruction of each target has a cost, and the costs are the published ones."""

import pytest
from xdsl.ir import Block
from xdsl.parser import Parser

from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.instruction import Arguments, Choice, Field
from tileopt.dialects.pto.dialect import PTO
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.text import make_context
from tileopt.dialects.types import is_buffer
from tileopt.pto_isa.costs import RECIPES, Costs, Stream, conflict_cycles, mmad_cycles
from tileopt.pto_isa.dtypes import F16, F32, I8
from tileopt.sim.timing import calls, tiles, work
from tileopt.sim.timing.events import Place, Rows

COSTS = Costs()
INSTRUCTIONS = [op for op in PTO.operations if issubclass(op, InstructionOp)]


def amount(cost):
    return cost.number * cost.length if isinstance(cost, Rows) else cost.busy


def call_cost(name, form, **given):
    values = {tensor.name: 0 for tensor in form.tensors} | {"T": F16, "U": F16}
    for key, setting in form.settings.items():
        if isinstance(setting, Choice):
            values[key] = next(iter(setting.words))
        elif setting.default is None and isinstance(setting, Field):
            values[key] = min(32, setting.high)
        else:
            values[key] = setting.default
    return calls.cost(name, form, Arguments(values | given), COSTS)


def test_every_call_has_a_cost():
    forms = [(n, f) for n, op in CALLS.items() for f in op.instruction.forms if f.pipe is not None]
    assert len(forms) > 300
    assert [(name, form.name) for name, form in forms if amount(call_cost(name, form)) <= 0] == []


def operand_type(name, operand):
    if operand.kind != "tile":
        return {"global": "!pto.partition_tensor_view<16x64xf16>"}.get(operand.kind, "index")
    memory = "vec"
    if name.startswith("tmatmul"):
        memory = {"a": "left", "lhs": "left", "b": "right", "rhs": "right"}.get(operand.name, "acc")
    elif name.endswith("_fp"):
        memory = {"src": "acc", "dst": "mat"}.get(operand.name, "scaling")
    return f"!pto.tile_buf<{memory}, 16x64xf16>"


@pytest.mark.parametrize("kind", INSTRUCTIONS, ids=lambda kind: kind.name)
def test_every_pto_instruction_has_a_cost(kind):
    context = make_context()
    for form in kind.instruction.forms:
        types = [operand_type(kind.instruction.name, operand) for operand in form.operands]
        values = Block(arg_types=[Parser(context, text).parse_type() for text in types]).args
        op = kind.of(values[: len(form.ins)], values[len(form.ins) :])
        places = {n: Place(0, (16, 64), (64, 1)) for n, v in op.named.items() if is_buffer(v)}
        assert amount(tiles.cost(op, places, COSTS)) > 0


def test_the_tables_name_only_real_instructions():
    names = {name.removeprefix("asc_") for name in CALLS}
    names |= {kind.instruction.name for kind in INSTRUCTIONS}
    stems = names | {"_".join(name.split("_")[:2]) for name in names}
    assert {*RECIPES, *work._KINDS} - stems == set()


@pytest.mark.parametrize(
    ("name", "dtype", "cycles"),
    [("abs", F16, 32), ("abs", F32, 64), ("exp", F16, 128), ("asc_log", F32, 128)],
)
def test_published_vector_rates(name, dtype, cycles):
    form = next(form for form in CALLS[name].instruction.forms if "count" in form.settings)
    cost = call_cost(name, form, T=dtype, count=4096)
    assert cost.busy + cost.latency == cycles + 23


def test_published_cube_rates():
    assert [mmad_cycles(128, 256, 64, dtype) for dtype in (I8, F16, F32)] == [256, 512, 2048]


@pytest.mark.parametrize(
    ("src0", "src1", "dst", "ticks"),
    [
        (Stream(0, False), 0x10100, 0x20000, 2390),
        (Stream(0, False), 0x4000, 0x10000, 4167),
        (Stream(0, False), 0x10000, 0x14100, 4167),
        (Stream(0, False), 0x10100, 0x4000, 2389),
        (Stream(0, False), 0x10100, 0x4020, 3751),
        (Stream(0, False), 0x10100, 0x10100, 2390),
        (Stream(0, False, 0, 1), 0x10100, 0x10100, 3584),
        (Stream(0, False, 0, 8), 0x10100, 0x10100, 2389),
    ],
)
def test_the_vendors_bank_scenarios(src0, src1, dst, ticks):
    """1000 additions of 4096 floats, measured in ticks of 50 MHz."""
    cycles = 64 * conflict_cycles([src0, Stream(src1, False), Stream(dst, True)], 64) + 23
    assert cycles == pytest.approx(ticks / 1000 * 1850 / 50, rel=0.11)


@pytest.mark.parametrize(("stride", "cycles"), [(16, 8), (8, 4), (17, 1)])
def test_published_block_strides(stride, cycles):
    assert conflict_cycles([Stream(0, True, stride, 1)], 16) == cycles


def test_a_padded_copy_moves_its_rows_and_not_its_gaps():
    form = CALLS["data_copy_pad"].instruction.forms[0]
    cost = call_cost("data_copy_pad", form, block_count=3, block_len=100, src_stride=28)
    assert cost == Rows(3, 100, 128, False)
