"""Writes the reference pages from the op definitions. Run it with `make docs`."""

import re
from inspect import cleandoc
from pathlib import Path

from tileopt import CompileError, program
from tileopt.dialects.ascendc import CALLS, c_api, pipe
from tileopt.dialects.call import CallOp
from tileopt.dialects.instruction import Choice, Field, Flag, Tensor
from tileopt.dialects.kernel import TARGETS, walk
from tileopt.dialects.pto.dialect import INSTRUCTIONS, PTO
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.tile import COMPUTE_OPS, Tile
from tileopt.dialects.tile.shaping import ACCUMULATORS
from tileopt.pto_isa.casts import Rounding, cast_chain

NOTICE = "<!-- Generated from the op definitions by `make docs`. -->"


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def codes(items):
    return ", ".join(f"`{item}`" for item in items)


def examples(spec):
    """The spec's example, or for an elementwise op one for each form of its inputs."""
    if spec.example:
        return [spec.example]
    forms = [("tile", "either"), ("tile",)]
    inputs = (
        ", ".join("16x64xT" if i.kind in tiles else "T" for i in spec.inputs) for tiles in forms
    )
    return [f"{ins} -> 16x64xT" for ins in dict.fromkeys(inputs)]


def kernel(spec, example, dtype):
    """A kernel that holds just the example."""
    ins, out, options = re.fullmatch(r"(.*?) ?-> (\S+) ?(.*)", example).groups()
    arguments, lines, types = [], [], []
    for number, operand in enumerate([*filter(None, ins.split(", ")), out]):
        shape, _, memory = operand.partition("@")
        shape = shape.replace("A", str(ACCUMULATORS.get(dtype))).replace("T", str(dtype))
        if shape[0].isdigit():
            types.append(f"memref<{shape}, #tile.space<{memory or 'ub'}>>")
            lines.append(f"%v{number} = memref.alloc() : {types[-1]}")
        else:
            types.append(shape.removeprefix("u"))
            arguments.append(f"%v{number}: {types[-1]}")
    names = [f"%v{number}" for number in range(len(types))]
    group = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])})" if ins else ""
    lines.append(f"tile.{spec.name} {group} outs({names[-1]} : {types[-1]}) {options}")
    head = f"func.func @example({', '.join(arguments)}) attributes {{tile.kernel}} {{"
    return "\n".join([head, *lines, "func.return", "}"])


def calls(spec, example, dtype, target):
    module = program.load(program.Source(spec.name, kernel(spec, example, dtype)))
    try:
        program.lower(module, target)
    except CompileError as error:
        if "PTO" not in str(error):
            raise
        return "refused"
    return codes(dict.fromkeys(filter(None, map(callee, walk(module))))) or "scalar stores"


def callee(op):
    """The name in C++ of an op that works on tiles."""
    if isinstance(op, InstructionOp):
        return op.instruction.name.upper().replace(".", "_")
    return op.form.callee if isinstance(op, CallOp) and op.form.tensors else None


def lowerings(spec):
    rows = []
    for example in examples(spec):
        by_calls = {}
        # An example may be for some element sizes only, as when records are counted in elements.
        for dtype in spec.types:
            try:
                row = tuple(calls(spec, example, dtype, target) for target in TARGETS)
            except CompileError:
                continue
            by_calls.setdefault(row, []).append(dtype)
        assert by_calls, f"the example of {spec.name} compiles for no type"
        rows += [[f"`{example}`", codes(types), *row] for row, types in by_calls.items()]
    return table(["Example", "T", *TARGETS], rows)


def syntax(spec):
    ins = "".join(f"[, %{i.name}]" if i.optional else f", %{i.name}" for i in spec.inputs)
    words = [f"tile.{spec.name}", f"ins({ins[2:]} : ...)" * bool(ins), "outs(%out : ...)"]
    words.append("[init %first]" * spec.has_init)
    for option in spec.options:
        values = "N" if isinstance(option.values, range) else "|".join(option.values or ())
        text = f"{option.name} = {values}" if values else option.name
        words.append(text if values and option.default is None else f"[{text}]")
    return " ".join(filter(None, words))


def compute_op(spec):
    facts = [spec.summary, f"Types: {codes(spec.types)}."]
    facts += [f"`{i.name}` is a tile or a scalar." for i in spec.inputs if i.kind == "either"]
    facts += [f"`{i.name}` is a scalar." for i in spec.inputs if i.kind == "scalar"]
    facts += [
        f"`{o.name}` defaults to `{o.default}`." for o in spec.options if o.default is not None
    ]
    details = casts(spec.types) if spec.name == "cast" else lowerings(spec)
    return f"### tile.{spec.name}\n\n```text\n{syntax(spec)}\n```\n\n{' '.join(facts)}\n\n{details}"


def casts(types):
    def cell(source, result):
        if (chain := cast_chain(source, result, Rounding.RINT)) is None:
            return "refused"
        return (
            " ".join(["via", *(str(stop) for stop, _ in chain[:-1])])
            if len(chain) > 1
            else "direct" * len(chain)
        )

    rows = [[f"`{source}`", *(cell(source, result) for result in types)] for source in types]
    note = "Each step is one `Cast`. The mode `odd` rounds only to `f16`, from `f32` or through it."
    return f"{note}\n\n{table(['From, to', *map(str, types)], rows)}"


def described(ops):
    return table(
        ["Op", "What it does"],
        [[f"`{op.name}`", " ".join(cleandoc(op.__doc__).split())] for op in ops],
    )


def op_reference():
    others = [op for op in Tile.operations if op not in COMPUTE_OPS.values()]
    return "\n\n".join(
        [
            f"# Op reference\n\n{NOTICE}",
            "[The tile language](tile-language.md) explains copies and views. Each table gives "
            "the calls that an example becomes, in order of first use. Other shapes may add "
            "copies, and [Lowering](lowering.md) says where a call differs from the obvious one.",
            "## Copies, views and cores",
            described(others),
            "## Compute ops",
            *(compute_op(op.spec) for op in COMPUTE_OPS.values()),
        ]
    )


def parameter(p):
    if isinstance(p, Tensor):
        return f"`{p.name}` in {p.memory}"
    default = (
        ""
        if p.default is None
        else f", default {str(p.default).lower() if isinstance(p, Flag) else p.default}"
    )
    if isinstance(p, Field):
        return f"`{p.name}` ({p.low} to {p.high}{default})"
    kind = (
        " / ".join(p.words) if isinstance(p, Choice) else "bool" if isinstance(p, Flag) else p.dtype
    )
    return f"`{p.name}` ({kind}{default})"


def call(op):
    rows = [
        [
            ", ".join(map(parameter, form.parameters)),
            form.pipe or "",
            ", ".join(map(str, form.types)),
        ]
        for form in op.instruction.forms
    ]
    callee = op.instruction.forms[0].callee
    overloads = table(["Parameters", "Pipe", "T, or (T, U)"], rows)
    return f"### {op.name}\n\n`{callee}`. {op.instruction.summary}\n\n{overloads}"


def call_reference():
    return "\n\n".join(
        [
            f"# Call reference\n\n{NOTICE}",
            "An op of the `ascendc` dialect is one call of the vendor's API. Its tensors come "
            "first, each with an optional element offset, and the other parameters follow by "
            "name, as literals or values. A parameter with a default may be left out.",
            "```text\nascendc.adds %dst[%i], %src, scalar = 1.5, count = 64 : !dst, !src\n```",
            "## Objects",
            described((*pipe.OPS, *c_api.OPS)),
            "## Calls",
            *map(call, CALLS.values()),
        ]
    )


def pto_instruction(instruction):
    def shown(form):
        groups = (("ins", form.ins), ("outs", form.outs))
        return " ".join(f"{w}({', '.join(o.name for o in group)})" for w, group in groups if group)

    forms = dict.fromkeys(f"`{shown(form)}`" for form in instruction.forms)
    types = dict.fromkeys(dtype for form in instruction.forms for dtype in form.types or ())
    options = f" Options: {codes(instruction.options)}." * bool(instruction.options)
    return [
        f"`pto.{instruction.name}`",
        "<br>".join(forms),
        codes(types),
        instruction.summary + options,
    ]


def pto_reference():
    rows = [pto_instruction(op.instruction) for _, op in sorted(INSTRUCTIONS.items())]
    others = [op for op in PTO.operations if not issubclass(op, InstructionOp)]
    return "\n\n".join(
        [
            f"# PTO reference\n\n{NOTICE}",
            "[The PTO target](pto.md) and [Communication](communication.md) explain their use.",
            "## Tile instructions",
            table(["Op", "Operands", "Types", "What it does"], rows),
            "## Views, ordering and communication",
            described(others),
        ]
    )


PAGES = {
    "op-reference.md": op_reference,
    "call-reference.md": call_reference,
    "pto-reference.md": pto_reference,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page() + "\n")
