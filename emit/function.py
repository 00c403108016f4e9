"""Prints one kernel: control flow, scalars and calls. A target adds its buffers and objects."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from tileopt.dialects.ascendc.availability import spelling
from tileopt.dialects.ascendc.c_api.forms import HEADER, PREFIX, QUALIFIERS, CForm
from tileopt.dialects.call import CallOp
from tileopt.dialects.diagnostics import CompileError, ValueMap, describe
from tileopt.dialects.host import HasCpp
from tileopt.dialects.instruction import Choice, Flag, Ref, Scalar, Word
from tileopt.dialects.kernel import SPLIT, chip_of, target_of, unit_of, walk, workspaces_of
from tileopt.dialects.mixed import joins_blocks
from tileopt.dialects.pto.types import PointerType
from tileopt.dialects.scalars import is_scalar_op, is_scalar_type
from tileopt.dialects.tile import NextSlotOp, RequireOp, SectionOp, WindowOp
from tileopt.dialects.types import buffer_of, constant_of, dtype_of, is_buffer, is_value
from tileopt.dialects.workspace import fold_shape
from tileopt.emit.code import (
    INDENT,
    PRIMARY,
    UNARY,
    Code,
    binary,
    call,
    choice,
    integer,
    unary,
    wrapped,
)
from tileopt.emit.names import Names, comment_text
from tileopt.emit.scalars import cpp_type, expression, literal, typed_literal
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import Unit


def pointer_type(buffer: SSAValue, dtype: DType | None = None) -> str:
    """The type of a pointer into `buffer`: to its own elements, or to those of `dtype`."""
    own = buffer_of(buffer)
    return f"{QUALIFIERS[own.memory]} {(dtype or own.dtype).cpp}*"


def cast_pointer(buffer: SSAValue, code: Code, dtype: DType | None = None) -> Code:
    return Code(f"({pointer_type(buffer, dtype)}){code.at(UNARY)}", UNARY)


def _qualifier(kernel: func.FuncOp) -> str:
    """Flags between cores need a mixed launch, and blocks that meet need all cores at once."""
    if not chip_of(kernel).family.is_split:
        return "__global__ __aicore__"
    unit, is_split = unit_of(kernel), SPLIT in kernel.attributes
    meets = any(map(joins_blocks, walk(kernel)))
    ratio = "1, 2" if is_split else "1, 0" if unit is Unit.CUBE else "0, 1"
    core = f"__mix__({ratio})" if is_split or meets else f"__{unit}__"
    return f"{'__schedmode__(1) ' * meets}__global__ {core}"


class FunctionPrinter:
    """A value with a name or several uses becomes a constant. Others are written in place."""

    INCLUDES: Sequence[str] = ()
    INCLUDE = '#include "{}"'
    TRAP = ""
    """The statement that stops the kernel."""
    BLOCK_COUNT = ""
    SECTIONS: ClassVar[Mapping[Unit, str]] = {}
    """The line that opens what only one kind of core runs."""
    TAKES_CALLS = True
    """Whether its headers declare the calls of the `ascendc` dialect."""

    def __init__(self, kernel: func.FuncOp, name: str):
        self.kernel, self.name = kernel, name
        self.names = Names(frozenset([name]))
        self.code = ValueMap[Code]("is used in a way that has no C++ form in this target")
        self.extents = ValueMap[list[Code]]("is no memref argument, so its extents are unknown")
        self.parameters: list[tuple[str, str]] = []
        """The type and name of each parameter of the C++ function."""
        self.context: dict[str, str] = {}
        """The name of each parameter that follows the extents, by what it holds."""
        self.qualifier = _qualifier(kernel)
        self.includes = dict.fromkeys(self.INCLUDES)
        self._turns: dict[NextSlotOp, str] = {}
        self._lines: list[str] = []
        self._depth = 0

    def tensor_parameter(self, value: SSAValue, hint: str) -> tuple[str, str]:
        """The type and name of the parameter for a GM tensor."""
        raise NotImplementedError

    def context_parameters(self) -> Mapping[str, str]:
        """The type of each parameter that the kernel needs and has no argument for."""
        return {}

    def prologue(self) -> None:
        """Print what the body starts with."""

    def offset(self, tensor: Code, elements: Code) -> Code:
        """A tensor from one of its elements on."""
        raise NotImplementedError

    def pointer(self, value: SSAValue, tensor: Code) -> Code:
        """A tensor as a raw pointer."""
        return tensor

    def slot(self, op: NextSlotOp, turn: Code) -> None:
        """Define the half of a buffer that `turn`, 0 or 1, chooses."""
        elements = op.stride * 8 // buffer_of(op.result).dtype.bits
        half = self.element(op.slots, binary(turn, "*", integer(elements)))
        self.line(f"auto {self.fresh(op.result, 'tile')} = {half};")

    def target_op(self, op: Operation) -> None:
        raise CompileError(op, f"{describe(op)} has no C++ form in this target")

    def line(self, statement: str) -> None:
        self._lines += wrapped(self._depth, statement) if statement else [""]

    @contextmanager
    def indented(self) -> Generator[None]:
        self._depth += 1
        with self.names.scope():
            yield
        self._depth -= 1

    def fresh(self, value: SSAValue, hint: str = "t") -> str:
        """A new variable that stands for `value` from here on."""
        self.code[value] = Code(name := self.names.fresh(value.name_hint or hint))
        return name

    def define(self, value: SSAValue, code: Code, in_place: bool = True) -> None:
        if value.first_use is None:
            return
        in_place = in_place or _is_named_at_once(value)
        if in_place and value.has_one_use() and not value.name_hint and len(code.text) < 60:
            self.code[value] = code
        else:
            self.line(f"const {cpp_type(value.type)} {self.fresh(value)} = {code};")

    def print(self) -> str:
        self._bind_parameters()
        listed = ", ".join(f"{type} {name}" for type, name in self.parameters)
        self.line(f'extern "C" {self.qualifier} void {self.name}({listed})')
        self.line("{")
        with self.indented():
            self.prologue()
            self.body()
        self.line("}")
        return "\n".join(self._lines)

    def body(self) -> None:
        self.statements_of(self.kernel.body.block)

    def statements_of(self, block: Block) -> None:
        """Print the body of the kernel or of a section."""
        for op in (op for top in block.ops if type(top) is not SectionOp for op in walk(top)):
            if isinstance(op, NextSlotOp):
                self._turns[op] = self.names.fresh(f"{op.result.name_hint or 'tile'}_slot")
                self.line(f"int64_t {self._turns[op]} = 1;")
        self._block(block, ())

    def section(self, unit: Unit, block: Block) -> None:
        self.line(self.SECTIONS[unit])
        with self.indented():
            self.statements_of(block)
        self.line("}")

    def _bind_parameters(self) -> None:
        """The kernel's arguments in order, and then each run-time extent of each tensor."""
        sizes: list[tuple[str, str]] = []
        workspaces = workspaces_of(self.kernel)
        for position, argument in enumerate(self.kernel.body.block.args):
            name = self.fresh(argument, f"arg{position}")
            if not is_buffer(argument):
                self.parameters.append((cpp_type(argument.type), name))
                continue
            self.parameters.append(self.tensor_parameter(argument, name))
            if isinstance(argument.type, PointerType):
                continue
            shape = buffer_of(argument).shape
            words = {1: ["len"], 2: ["rows", "cols"]}.get(len(shape)) or [
                f"dim{i}" for i in range(len(shape))
            ]
            if argument in workspaces:
                self.extents[argument] = self.workspace_shape(argument, Code(self.BLOCK_COUNT))
                continue
            self.extents[argument] = []
            for extent, word in zip(shape, words, strict=True):
                if extent is None:
                    sizes.append(("int64_t", self.names.fresh(f"{name}_{word}")))
                self.extents[argument].append(
                    Code(sizes[-1][1]) if extent is None else integer(extent)
                )
        self.parameters += sizes
        for kind, type in self.context_parameters().items():
            self.context[kind] = self.names.fresh(kind)
            self.parameters.append((type, self.context[kind]))

    def workspace_shape(self, workspace: BlockArgument, blocks: Code) -> list[Code]:
        """Its extents, in terms of the parameters. A host can compute them too."""

        def combine(a: Code, symbol: str, b: Code) -> Code:
            if symbol in ("min", "max"):
                return choice(binary(a, "<" if symbol == "min" else ">", b), a, b)
            return binary(a, symbol, b)

        def dim(tensor: BlockArgument, axis: int) -> Code:
            return self.extents[tensor][axis]

        return fold_shape(self.kernel, workspace, blocks, dim, integer, combine)

    def _block(self, block: Block, yielded: Sequence[SSAValue]) -> None:
        for op in block.ops:
            if isinstance(op, scf.YieldOp | func.ReturnOp):
                self._assign(yielded, op.operands)
            elif isinstance(op, scf.ForOp):
                self._loop(op)
            elif isinstance(op, scf.IfOp):
                self._branch(op)
            elif isinstance(op, SectionOp):
                self.section(op.unit, op.body.block)
            elif isinstance(op, CallOp) and self.TAKES_CALLS and op.form.cpp:
                for statement in self._call(op):
                    self.line(f"{statement};")
            elif is_scalar_op(op):
                self._scalar(op)
            elif isinstance(op, memref.DimOp) and op.source in self.extents:
                self.code[op.result] = self.extents[op.source][int(constant_of(op.index) or 0)]
            elif isinstance(op, WindowOp):
                self._window(op)
            elif isinstance(op, NextSlotOp):
                self.line(f"{self._turns[op]} ^= 1;")
                self.slot(op, Code(self._turns[op]))
            elif isinstance(op, RequireOp):
                self.line(f"if ({unary('!', self.code[op.condition])}) {{")
                with self.indented():
                    self.line(f"// {comment_text(op.message.data)}.")
                    self.line(self.TRAP)
                self.line("}")
            elif isinstance(op, HasCpp):
                self._host_op(op)
            else:
                self.target_op(op)

    def _host_op(self, op: Operation) -> None:
        """A host's text is printed as it is. Several lines get a scope for their variables."""
        assert isinstance(op, HasCpp)
        if op.regions or len(op.results) > 1 or not all(map(is_scalar_type, op.result_types)):
            raise CompileError(op, f"{op.name} has no C++ form with a region, or with such results")
        operands = [self.code[operand].at(PRIMARY) for operand in op.operands]
        if (text := op.cpp(target := target_of(self.kernel) or "", operands)) is None:
            raise CompileError(op, f"{op.name} has no C++ form in this target")
        self.includes |= dict.fromkeys(op.cpp_includes(target))
        for result in op.results:
            text = f"const {cpp_type(result.type)} {self.fresh(result)} = {text};"
        if len(lines := text.splitlines()) > 1 and not op.results:
            lines = ["{", *(INDENT + line for line in lines), "}"]
        self._lines += [(INDENT * self._depth + line).rstrip() for line in lines]

    def _scalar(self, op: Operation) -> None:
        [result] = op.results
        if (number := constant_of(result)) is not None:
            self.code[result] = literal(number, result.type)
        else:
            self.define(result, expression(op, [self.code[operand] for operand in op.operands]))

    def _variables(self, values: Sequence[SSAValue], op: Operation) -> Iterator[str]:
        for value in values:
            if is_buffer(value):
                raise CompileError(op, f"a buffer that comes out of {op.name} has no C++ form")
            yield f"{cpp_type(value.type)} {self.fresh(value, 'carried')}"

    def _assign(self, targets: Sequence[SSAValue], values: Sequence[SSAValue]) -> None:
        """Assign all at once: a value that reads an earlier target is computed first."""
        changes = [(t, self.code[v]) for t, v in zip(targets, values, strict=True) if t is not v]
        for i, (target, code) in enumerate(changes):
            if {self.code[t].text for t, _ in changes[:i]} & set(re.findall(r"\w+", code.text)):
                name = self.names.fresh(f"next_{self.code[target]}")
                self.line(f"const {cpp_type(target.type)} {name} = {code};")
                changes[i] = target, Code(name)
        for target, code in changes:
            self.line(f"{self.code[target]} = {code};")

    def _loop(self, op: scf.ForOp) -> None:
        counter, *carried = op.body.block.args
        for declaration, first in zip(self._variables(carried, op), op.iter_args, strict=True):
            self.line(f"{declaration} = {self.code[first]};")
        start, stop, step = (self.code[bound] for bound in op.operands[:3])
        with self.names.scope():
            self._counted(op, self.fresh(counter, "i"), start, stop, step)
        self.code |= {result: self.code[v] for result, v in zip(op.results, carried, strict=True)}

    def _counted(self, op: scf.ForOp, name: str, start: Code, stop: Code, step: Code) -> None:
        counter, *carried = op.body.block.args
        advance = f"++{name}" if step.text == "1" else f"{name} += {step}"
        # A counter of 64 bits cannot wrap on its last step.
        self.line(f"for (int64_t {name} = {start}; {binary(Code(name), '<', stop)}; {advance}) {{")
        if dtype_of(counter.type) is not None:
            self.code[counter] = call(cpp_type(counter.type), Code(name))
        with self.indented():
            self._block(op.body.block, carried)
        self.line("}")

    def _branch(self, op: scf.IfOp) -> None:
        for declaration in self._variables(op.results, op):
            self.line(f"{declaration};")
        for heading, region in zip(
            (f"if ({self.code[op.cond]}) {{", "} else {"), op.regions, strict=True
        ):
            if region.blocks:
                self.line(heading)
                with self.indented():
                    self._block(region.block, op.results)
        self.line("}")

    def _window(self, op: WindowOp) -> None:
        offset = integer(0)
        for index, extent in zip(op.origin, self.extents[op.source], strict=True):
            at = self.code[index]
            if offset.text != "0":
                offset = binary(offset, "*", extent)
            if at.text != "0":
                offset = at if offset.text == "0" else binary(offset, "+", at)
        self.code[op.result] = self.element(op.source, offset)

    def element(self, buffer: SSAValue, offset: Code) -> Code:
        tensor = self.code[buffer]
        return tensor if offset.text == "0" else self.offset(tensor, offset)

    def _call(self, op: CallOp) -> Iterator[str]:
        form, values, dtypes = op.form, op.arguments, op.dtypes
        texts = {variable: dtype.cpp for variable, dtype in dtypes.items()}
        passed_as = form.passed_as if isinstance(form, CForm) else dict[DType, DType]()
        if form.callee.startswith(PREFIX):
            self.includes[HEADER] = None
        for tensor in form.tensors:
            ref: Ref = values[tensor.name]
            code = self.element(ref.buffer, self._number(ref.offset))
            if form.pointers:
                code = self.pointer(ref.buffer, code)
            if (dtype := passed_as.get(buffer_of(ref.buffer).dtype)) is not None:
                code = cast_pointer(ref.buffer, code, dtype)
            texts[tensor.name] = str(code)
        for name, parameter in form.settings.items():
            value = values[name]
            if isinstance(parameter, Choice):
                texts[name] = parameter.words[value]
            elif isinstance(parameter, Scalar):
                dtype = dtypes[parameter.dtype]
                if not is_value(value):
                    texts[name] = str(typed_literal(value, dtype))
                else:
                    code = self.code[value]
                    texts[name] = str(
                        code if dtype_of(value.type) is dtype else call(dtype.cpp, code)
                    )
            elif isinstance(parameter, Flag) and isinstance(value, bool):
                texts[name] = str(value).lower()
            elif isinstance(parameter, Word) and isinstance(value, int):
                texts[name] = hex(value % 2**64)
            else:
                texts[name] = str(self._number(value))
        cpp = spelling(op)
        locals_ = {
            word: self.names.fresh(word) for word in dict.fromkeys(re.findall(r"@(\w+)", cpp))
        }
        for statement in cpp.split("; "):
            used = re.findall(r"\$(\w+)", statement)
            # Assigning a member its default says nothing.
            if not statement.startswith("@") or any(name in op.properties for name in used):
                yield re.sub(
                    r"([$@])(\w+)",
                    lambda m: (texts if m[1] == "$" else locals_)[m[2]],
                    _narrowed(statement, values),
                )

    def _number(self, value: int | SSAValue) -> Code:
        return self.code[value] if isinstance(value, SSAValue) else integer(value)


def _narrowed(statement: str, values: dict[str, Any]) -> str:
    """A declaration of an array, with run-time elements cast, since braces do not narrow."""
    if (array := re.match(r"(?:const )?(\w+) @\w+\[\] = \{", statement)) is None:
        return statement
    return re.sub(
        r"\$(\w+)",
        lambda m: f"{array[1]}({m[0]})" if isinstance(values[m[1]], SSAValue) else m[0],
        statement,
    )


def _is_named_at_once(value: SSAValue) -> bool:
    """Whether the next op widens it into a variable, so that no other statement comes between."""
    user = value.owner.next_op if isinstance(value.owner, Operation) else None
    if not isinstance(user, arith.IndexCastOp) or user.input is not value:
        return False
    return user.result.name_hint is not None
