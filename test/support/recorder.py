"""Holds the C++ printer to the IR.

The emitted file is compiled with g++ against a header, generated from the op definitions, that
only records calls. What it records must be the simulator's trace of the same run.
"""

import re
import subprocess
import zlib
from pathlib import Path

import numpy as np
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, StringAttr

from tileopt import program
from tileopt.dialects.ascendc import CALLS
from tileopt.dialects.ascendc.c_api.forms import HEADER, QUALIFIERS
from tileopt.dialects.call import CallOp
from tileopt.dialects.instruction import Choice
from tileopt.dialects.kernel import SOC, SPLIT, cores_of, unit_of, workspaces_of
from tileopt.dialects.pto.crossing import SyncSetOp, SyncWaitOp
from tileopt.dialects.pto.spec import InstructionOp
from tileopt.dialects.pto.sync import BarrierOp, FlagOp
from tileopt.dialects.pto.views import MAX_AXES
from tileopt.dialects.types import buffer_of, dtype_of, is_buffer
from tileopt.emit.code import helpers_for
from tileopt.emit.file import printers_for, to_cpp
from tileopt.emit.scalars import typed_literal
from tileopt.pto_isa.crossing import BLOCK_CORES
from tileopt.pto_isa.dtypes import BY_NAME, DType
from tileopt.pto_isa.machine import PIPE_PRESET_FLAGS, Memory, Unit, event_name
from tileopt.sim.memory import Span, Tensor
from tileopt.sim.pto.tiles import TileValue
from tileopt.sim.run import Simulator

FORMS = [form for op in CALLS.values() for form in op.instruction.forms]
_NAME = r"[A-Za-z_]\w*(?:::\w+)*"
_UNDECLARED = r"sizeof|static_cast<[^>]*>|__\w+__|(const )?(u?int\d+_t|\S+Tensor<\$T>) @\w+(\[\])?"
"""Parts of a call's text that name nothing for the generated header to declare."""
_VALUE = r"\w+::\w+|\d+|true|false"
_MEMORIES = list(Memory)


def _id(name):
    """The number that stands for a type or an enumerator."""
    return zlib.crc32(name.split("::")[-1].encode())


def _declared(name, declaration):
    *scopes, last = name.split("::")
    text = declaration(last)
    return f"namespace {'::'.join(scopes)} {{ {text} }}" if scopes else text


def _function(name, template_arguments):
    is_type = [argument in ("$T", "$U") for argument in template_arguments]
    head = "".join(f"{'class' if t else 'auto'} P{i}, " for i, t in enumerate(is_type))
    noted = "".join(f"record::type_id<P{i}>, " if t else f"P{i}, " for i, t in enumerate(is_type))
    return _declared(
        name,
        lambda last: (
            f"template <{head}class... A> void {last}(const A&... a) "
            f'{{ record::call("{last}", {noted}a...); }}'
        ),
    )


def _structure(name, is_template, members):
    fields = "".join(f"int64_t {member} = 0; " for member in members)
    noted = "".join(f"words.push_back({member}); " for member in members)
    return _declared(
        name,
        lambda last: (
            f"{'template <class>' * is_template} struct {last} : record::Parameters {{ "
            f"using Parameters::Parameters; {fields}"
            f"void flatten(record::Words& words) const {{ Parameters::flatten(words); {noted}}} }};"
        ),
    )


def _constant(name):
    return _declared(name, lambda last: f"constexpr int64_t {last} = {_id(last)};")


def header(forms=FORMS):
    lines = [
        f"template <> constexpr int64_t record::type_id<{dtype.cpp}> = {_id(dtype.cpp)};"
        for dtype in BY_NAME.values()
    ]
    for form in forms:
        text = re.sub(rf"{_UNDECLARED}|[$@][\w.]+|\btrue\b|\bfalse\b", " ", form.cpp)
        for name, bracket in re.findall(rf"({_NAME})\s*([<(]?)", text):
            if name.split("::")[-1] == form.callee:
                given = re.search(rf"\b{form.callee}(?:<([^>]*)>)?\(", form.cpp)[1]
                lines.append(_function(name, given.split(", ") if given else []))
            elif bracket or f"{name} @" in form.cpp:
                members = re.findall(r"@\w+\.(\w+) =", form.cpp)
                lines.append(_structure(name, bracket == "<", members))
            else:
                lines.append(_constant(name))
        for choice in form.settings.values():
            if isinstance(choice, Choice) and f"${choice.name}" in form.cpp:
                lines += [
                    _constant(w)
                    for w in choice.words.values()
                    if re.fullmatch(_NAME, w) and w not in ("true", "false")
                ]
    return Path(__file__).with_suffix(".h").read_text() + "\n".join(dict.fromkeys(lines)) + "\n"


def _pto_header(text):
    """Declares the instructions and enumerators that `text` names."""
    calls = re.findall(r"(?m)^ +(T[A-Z\d_]+|\w+_flag|\w+_flag_dev|ffts_\w+|pipe_barrier)\(", text)
    enumerators = re.findall(r"\b(?!TileType)[A-Z]\w+::\w+|\bPIPE_\w+", text)
    lines = [
        *(_function(name, []) for name in calls if name not in ("TASSIGN", "TRESHAPE")),
        *map(_constant, enumerators),
    ]
    return Path(__file__).with_name("recorder_pto.h").read_text() + "\n".join(dict.fromkeys(lines))


def _without_templates(text):
    """PTO code in which an instruction's template arguments that are values come first."""

    def call(match):
        values = [part for part in re.split(r",\s+", match[2]) if re.fullmatch(_VALUE, part)]
        return f"{match[1]}({''.join(f'{value}, ' for value in values)}"

    return re.sub(r"\b(T[A-Z\d_]+)<([^;]*?)>\(", call, text)


def _with_recorded_pointers(text):
    """Code with the memory's number in each address, and each subscript as a call."""
    for memory, qualifier in QUALIFIERS.items():
        base = _MEMORIES.index(memory) << 40
        text = re.sub(rf"\({qualifier} \w+\*\)\(?asc_get_phy_buf_addr\(", rf"\g<0>{base} + ", text)
    text = re.sub(r"(?m)^( +const \w+ \w+ = )([^;]+\]);", r"\1record::load(&\2);", text)
    return re.sub(
        r"(?m)^( +)([\w(][^;{}\[]*\[[^;\]]+\]) = ([^;]+);", r"\1record::store(&\2, \3);", text
    )


def _address(place):
    tensor = place.tensor if isinstance(place, Span) else place
    memory = tensor.storage.memory
    number = len(_MEMORIES) + tensor.value.index if memory is Memory.GM else _MEMORIES.index(memory)
    return (number << 40) + place.address


def _word(value):
    if isinstance(value, Tensor | Span):
        return _address(value)
    if isinstance(value, DType):
        return _id(value.cpp)
    if isinstance(value, str):
        return {"true": 1, "false": 0}.get(value, int(value) if value.isdigit() else _id(value))
    if isinstance(value, np.ndarray) and value.dtype.kind not in "iu":
        wide = value.astype(np.float32)
        return -1 if np.isnan(wide) else int(wide.view(np.uint32))
    return (int(value) + 2**63) % 2**64 - 2**63


def _expected_call(op, values):
    """The words of a call: its template arguments and its arguments, with structures flattened."""
    *setup, statement = op.form.cpp.split("; ")
    for local in dict.fromkeys(re.findall(r"@\w+", statement)):
        parts = [re.search(rf"{local}\b(?:\.\w+|\[\])?(.*)", s) for s in setup]
        statement = re.sub(rf"{local}\b", " ".join(part[1] for part in parts if part), statement)
    arguments = re.sub(rf"{_NAME}(<[^>]*>)?\(", "(", statement.split(op.form.callee, 1)[1])
    words = []
    for token in re.findall(rf"\$\w+|{_NAME}|\d+", arguments):
        value = values[token[1:]] if token[0] == "$" else token
        if isinstance(choice := op.form.settings.get(token[1:]), Choice) and token[0] == "$":
            value = choice.words[value]
        words.append(_word(value))
    return [op.form.callee, *words]


def _pto_words(value):
    if isinstance(value, TileValue):
        tile = value.type
        return [_word(value.first), _word(tile.dtype), tile.rows, tile.cols, *value.valid]
    if isinstance(value, Tensor):
        ones = [1] * (MAX_AXES - len(value.shape))
        return [_word(value), *ones, *value.shape, *ones, *value.strides]
    return [_word(value)]


def _expected_instruction(op, values):
    cpp = op.form.cpp if isinstance(op.form.cpp, str) else op.form.cpp(op)
    if alias := re.search(r"TRESHAPE\((@\w+), (\$\w+)\); ", cpp):
        cpp = cpp[alias.end() :].replace(alias[1], alias[2])
    [statement] = (part for part in cpp.split("; ") if part.startswith("T"))
    callee, arguments = _without_templates(re.sub(r"@\w+, ", "", statement)).split("(", 1)
    tokens = re.findall(rf"\$\w+|{_NAME}|\d+", re.sub(r"\w+\(", "(", arguments))
    return [callee, *(w for t in tokens for w in _pto_words(values[t[1:]] if t[0] == "$" else t))]


def _expected(op, values):
    if isinstance(op, InstructionOp):
        return _expected_instruction(op, values)
    if isinstance(op, FlagOp):
        pipes = (_id(pipe.data) for pipe in (op.src_pipe, op.dst_pipe))
        return [op.name.removeprefix("pto."), *pipes, op.flag[1]]
    if isinstance(op, SyncSetOp):
        return ["ffts_cross_core_sync", _id(op.pipe.data), op.crossing().mode, values["id"]]
    if isinstance(op, SyncWaitOp):
        return ["wait_flag_dev", values["id"]]
    if isinstance(op, BarrierOp):
        return ["pipe_barrier", _id(op.pipe.data)]
    if isinstance(op, CallOp):
        return _expected_call(op, values)
    name = op.name.split(".")[1]
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return [name, _word(values["at"]), _word(values["value"])]
    return [name, (_MEMORIES.index(Memory.UB) << 40) + values["address"]]


def _launches(printer, arguments, trace):
    kernel = printer.kernel
    given, sizes = [], []
    for (type, _), parameter, value in zip(
        printer.parameters, kernel.args, arguments, strict=False
    ):
        if is_buffer(parameter):
            given.append(f"({type}){len(_MEMORIES) + parameter.index << 40}")
            shape = zip(buffer_of(parameter).shape, value.shape, strict=True)
            sizes += [str(size) for static, size in shape if static is None]
        elif (dtype := dtype_of(parameter.type)) is not None:
            given.append(str(typed_literal(value, dtype)).replace("tile::", "given::"))
        else:
            given.append(str(int(value)))
    for parameter in workspaces_of(kernel):
        type, _ = printer.parameters[parameter.index]
        given.append(f"({type}){len(_MEMORIES) + parameter.index << 40}")
    sizes += ["nullptr"] * ("ffts" in printer.context)
    units = BLOCK_CORES if SPLIT in kernel.attributes else (unit_of(kernel),)
    for core in range((blocks := cores_of(kernel)) * len(units)):
        block, place = divmod(core, len(units))
        unit = units[place]
        who = [block, blocks, int(unit is Unit.CUBE), units[:place].count(unit), units.count(unit)]
        presets = PIPE_PRESET_FLAGS[unit].items()
        ids = ", ".join(f"{{{_id(event_name(event))}, {count}}}" for event, count in presets)
        loaded = (v["value"] for c, op, v in trace if c == core and isinstance(op, memref.LoadOp))
        loads = ", ".join(f"{int.from_bytes(value.tobytes(), 'little')}u" for value in loaded)
        yield f"record::core = {{{', '.join(map(str, who))}, {{{loads}}}, {{}}, {{{ids}}}}};"
        yield f"{printer.name}({', '.join(given + sizes)});"


def _is_printed(op):
    return not isinstance(op, memref.LoadOp) or op.res.first_use is not None


def assert_same_calls(runs, target, folder, allowed=()):
    """Each run is a kernel's text and its arguments. They share one file, to compile only once.

    Any warning of g++ fails, except those that are `allowed`.
    """
    kernels, traces = [], []
    for number, (text, arguments) in enumerate(runs):
        source = program.Source("<test>", text)
        program.lower(module := program.load(source), target)
        kernel = program.select(module, source, None)
        Simulator(kernel).run(arguments, trace=(trace := []))
        traces.append(sorted((x for x in trace if _is_printed(x[1])), key=lambda x: x[0]))
        kernel.detach()
        kernel.sym_name = StringAttr(f"kernel{number}")
        kernels.append(kernel)
    module = ModuleOp(kernels, {SOC: module.attributes[SOC]})
    printers = printers_for(module)
    for printer in printers:
        printer.print()
    body = [
        line
        for printer, (_, arguments), trace in zip(printers, runs, traces, strict=True)
        for line in _launches(printer, arguments, trace)
    ]
    helpers = "\n".join(helpers_for("tile::to_bf16")).replace("tile::", "given::")
    main = f"namespace given {{\n{helpers}\n}}\nint main() {{\n" + "\n".join(body) + "\n}\n"
    (folder / "kernel_operator.h").write_text(header(() if target == "pto" else FORMS))
    (folder / HEADER).parent.mkdir(exist_ok=True)
    (folder / HEADER).write_text('#include "kernel_operator.h"\n')
    text = re.sub("<<<.*>>>", "", to_cpp(module))
    text = re.sub(r"static_cast<(\w+)\*>\(", r"(__gm__ \1*)(uint64_t)(", text)
    text = text if target == "ascendc" else _with_recorded_pointers(text)
    if target == "pto":
        text = _without_templates(text).replace("#endif", "")
        text = text.replace("#if defined(__DAV_CUBE__)", "if ASCEND_IS_AIC")
        text = text.replace("#if defined(__DAV_VEC__)", "if ASCEND_IS_AIV")
        (folder / "pto").mkdir(exist_ok=True)
        (folder / "pto" / "pto-inst.hpp").write_text(_pto_header(text) + "\n")
    (folder / "kernels.cpp").write_text(text + main)
    warnings = ["-Wall", "-Werror", *(f"-Wno-{name}" for name in ("unused-parameter", *allowed))]
    command = ["g++", "-std=c++17", *warnings, "-I.", "kernels.cpp", "-o", "kernels"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[:4000]
    recorded = subprocess.run(folder / "kernels", capture_output=True, text=True, check=True)
    expected = [" ".join(map(str, _expected(op, v))) for trace in traces for _, op, v in trace]
    found = recorded.stdout.splitlines()
    for position, (got, want) in enumerate(zip(found, expected, strict=False)):
        assert got == want, f"call {position} differs: found {got}, expected {want}"
    assert len(found) == len(expected) > 0, "the number of calls differs"
