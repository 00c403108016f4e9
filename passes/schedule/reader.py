"""Reads a function of linalg ops as the stores that it makes, and leaves only its scalar ops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    MemRefType,
    ShapedType,
    TensorType,
    f64,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import CompileError, file_location, name_of
from tileopt.dialects.kernel import walk, workspaces_of
from tileopt.dialects.linalg import LINALG
from tileopt.dialects.types import buffer_of, buffer_of_type, constant_of, is_buffer
from tileopt.passes.algorithms.expr import Expr, Index, equal, leaf
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.builder import erase, replace_op
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule.graph import Load, Node, Splat, Store
from tileopt.passes.schedule.structured import (
    Nest,
    element_of,
    output_count,
    reshape,
    scalar,
    softmax,
)

_STRUCTURED = {op.name for op in LINALG.operations} - {"linalg.yield", "linalg.index"}


def read(b: TileBuilder) -> list[Store]:
    """The kernel's effect. Afterwards `b` builds at its end, where the extents are checked."""
    kernel = b.kernel
    if len(kernel.body.blocks) != 1 or workspaces_of(kernel):
        raise CompileError(kernel, "a kernel of linalg ops has one block, and no workspace")
    *ops, end = kernel.body.block.ops
    for op in ops:
        _pass_on_location(op)
        _hoist_scalars(op)
    for op in list(kernel.body.block.ops):
        _fold_double(op)
    frozen = [argument for argument in kernel.args if isinstance(argument.type, TensorType)]
    outputs = _take_memrefs(kernel, end)
    frozen = [kernel.args[argument.index] for argument in frozen]

    # The first reading finds which extents are equal, and the second gives each set one name.
    extents = _Extents()
    _Reader(kernel, extents, frozen).run(outputs)
    stores = (reader := _Reader(kernel, extents, frozen)).run(outputs)

    for op, index in reader.dims.items():
        b.at(op)
        op.results[0].replace_all_uses_with(b.value(index))
    b.at(end)
    for op, first, second in extents.checks:
        b.op = op
        message = f"the operands of {op.name} must agree in shape"
        b.require(equal(first, second), message)
    end.operands = ()
    kernel.update_function_type()
    for op in reversed(reader.consumed):
        erase(op)
    b.op = kernel
    return stores


def _pass_on_location(op: Operation) -> None:
    """A named op's body was written nowhere, and its ops are blamed after they have left it."""
    for inner in walk(op):
        if file_location(inner.location) is None:
            inner.location = op.location


def _hoist_scalars(op: Operation) -> None:
    """Move out of a body the arithmetic that is the same for all elements."""
    if op.name not in _STRUCTURED or not op.regions or not op.regions[0].blocks:
        return
    assert op.parent is not None
    body = op.regions[0].blocks[0]
    for argument, operand in zip(body.args, op.operands, strict=False):
        if argument.type == operand.type:
            argument.replace_all_uses_with(operand)
    for inner in list(body.ops):
        owners = [v.owner if isinstance(v.owner, Operation) else None for v in inner.operands]
        varies = any(v in body.args for v in inner.operands) or any(
            owner is not None and owner.parent is body for owner in owners
        )
        if inner.name.startswith("arith.") and not varies:
            op.parent.insert_op_before(body.detach_op(inner), op)


def _fold_double(op: Operation) -> None:
    """Front ends write a literal as an f64 that is then narrowed, and the machine has no f64."""
    if isinstance(op, arith.TruncFOp) and op.input.type == f64:
        number, type = constant_of(op.input), op.result.type
        if number is not None and isa(type, AnyFloat):
            replace_op(op, arith.ConstantOp(FloatAttr(float(number), type)))


def _memref(where: Operation, type: Attribute) -> Attribute:
    if isa(type, TensorType):
        type = MemRefType(type.get_element_type(), type.get_shape())
    try:
        buffer_of_type(type)
    except VerifyException as error:
        raise CompileError(where, f"a kernel cannot pass {type}: {error}") from None
    return type


def _take_memrefs(kernel: func.FuncOp, end: Operation) -> Sequence[SSAValue]:
    """Make each tensor argument a memref, and add one for each result."""
    block = kernel.body.block
    for argument in block.args:
        type = _memref(kernel, argument.type) if isinstance(argument.type, ShapedType) else None
        if type is not None and type is not argument.type:
            Rewriter.replace_value_with_new_type(argument, type)
    given = len(block.args)
    for value in end.operands:
        if not isa(value.type, TensorType):
            raise CompileError(end, f"a kernel returns only tensors, found {value.type}")
        block.insert_arg(_memref(end, value.type), len(block.args)).name_hint = "result"
    if kernel.arg_attrs is not None:
        kernel.arg_attrs = ArrayAttr([*kernel.arg_attrs, *[DictionaryAttr({})] * len(end.operands)])
    kernel.res_attrs = None
    return block.args[given:]


@dataclass
class _Extents:
    """Sets of extents that the program makes equal."""

    parents: dict[Index, Index] = field(default_factory=dict[Index, Index])
    ages: dict[Index, int] = field(default_factory=dict[Index, int])
    checks: list[tuple[Operation, Index, Index]] = field(
        default_factory=list[tuple[Operation, Index, Index]]
    )

    def find(self, index: Index) -> Index:
        self.ages.setdefault(index, len(self.ages))
        while index in self.parents:
            index = self.parents[index]
        return index

    def unify(self, op: Operation, a: Index, b: Index) -> Index:
        """A set goes by its constant, or else by its oldest member."""
        a, b = sorted(map(self.find, (a, b)), key=lambda x: (isinstance(x, Expr), self.ages[x]))
        if a != b:
            if isinstance(b, int):
                message = f"the operands of {op.name} must agree in shape"
                raise CompileError(op, f"{message}, found extents of {a} and {b}")
            self.parents[b] = a
            self.checks.append((op, a, b))
        return a


class _Reader:
    def __init__(self, kernel: func.FuncOp, extents: _Extents, frozen: Sequence[SSAValue]):
        self.kernel, self.extents = kernel, extents
        self.values: dict[SSAValue, Node] = {}
        """What each tensor is, and what each memref holds by now."""
        self.aliases: dict[SSAValue, SSAValue] = {}
        self.reshapes: dict[SSAValue, Operation] = {}
        """The memrefs that are another in a different shape."""
        self.reshaped = cache(reshape)
        self.tensors = set(frozen)
        """The arguments that were tensors."""
        self.dims: dict[Operation, Index] = {}
        self.consumed: list[Operation] = []
        for argument in filter(is_buffer, kernel.args):
            buffer = buffer_of(argument)
            shape = tuple(extents.find(extent(argument, axis)) for axis in range(buffer.rank))
            self.values[argument] = Load(shape, buffer.dtype, kernel, argument)

    def run(self, outputs: Sequence[SSAValue]) -> list[Store]:
        before = dict(self.values)
        *ops, end = self.kernel.body.block.ops
        for op in ops:
            if self._read(op):
                self.consumed.append(op)
        for output, value in zip(outputs, end.operands, strict=True):
            self._write(end, output, self._node(end, value))
        return [Store(v, self.values[v]) for v, old in before.items() if self.values[v] is not old]

    def _node(self, op: Operation, value: SSAValue) -> Node:
        if (view := self.reshapes.get(value := self.aliases.get(value, value))) is not None:
            return self.reshaped(view, self._node(op, view.operands[0]))
        return self.values.get(value) or scalar(op, value)

    def _agree(self, op: Operation, a: Node, b: Node) -> None:
        if len(a.shape) != len(b.shape) or a.dtype is not b.dtype:
            raise CompileError(op, f"the operands of {op.name} must agree in rank and element type")
        for pair in zip(a.shape, b.shape, strict=True):
            self.extents.unify(op, *pair)

    def _write(self, op: Operation, memref: SSAValue, node: Node) -> None:
        self._agree(op, self._node(op, memref), node)
        if (view := self.reshapes.get(memref := self.aliases.get(memref, memref))) is not None:
            self._write(op, view.operands[0], reshape(view, node, backwards=True))
        else:
            self.values[memref] = node

    def _read(self, op: Operation) -> bool:
        """Returns whether the op is replaced by what was read."""
        shaped = any(isinstance(v.type, ShapedType) for v in (*op.operands, *op.results))
        match op.name:
            case name if name in _STRUCTURED:
                self._structured(op)
            case "tensor.empty" | "memref.alloc" | "memref.alloca":
                self._fresh(op, 0)
            case "arith.constant" if shaped:
                self._fresh(op, _splat(op))
            case "tensor.dim" | "memref.dim":
                shape, axis = self._node(op, op.operands[0]).shape, constant_of(op.operands[1])
                if axis not in range(len(shape)):
                    raise CompileError(op, f"{op.name} needs a constant axis below {len(shape)}")
                self.dims[op] = shape[int(axis or 0)]
            case "tensor.cast" | "memref.cast" if isa(op.results[0].type, TensorType | MemRefType):
                self._cast(op, op.operands[0], op.results[0])
            case "tensor.expand_shape" | "tensor.collapse_shape":
                self.values[op.results[0]] = reshape(op, self._node(op, op.operands[0]))
            case "memref.expand_shape" | "memref.collapse_shape":
                self.reshapes[op.results[0]] = op
            case "memref.copy":
                self._write(op, op.operands[1], self._node(op, op.operands[0]))
            case "memref.dealloc":
                pass
            case name if name.startswith("arith.") and not shaped:
                return False
            case name:
                inner = next((o for o in walk(op)[1:] if o.name in _STRUCTURED), None)
                where = f"around {inner.name}" if inner else "in a kernel of linalg ops"
                raise CompileError(op, f"{name} is not supported {where}")
        return True

    def _structured(self, op: Operation) -> None:
        count = output_count(op)
        outs = op.operands[len(op.operands) - count :]
        tensors = [v for v in outs if v in self.tensors or isinstance(v.type, TensorType)]
        if not 0 < count <= len(op.operands) or len(op.results) != len(tensors):
            raise CompileError(op, f"{op.name} needs outputs, and a result for each tensor of them")
        if len(tensors) not in (0, count) or not all(isinstance(v.type, ShapedType) for v in outs):
            raise CompileError(op, f"the outputs of {op.name} are all tensors or all memrefs")
        operands = [self._node(op, value) for value in op.operands]
        if op.name == "linalg.softmax":
            self._agree(op, operands[0], operands[-1])
            nodes = [softmax(op, operands[0])]
        else:
            nodes = Nest(op, operands, self.extents.unify).results()
        self.values |= zip(op.results, nodes, strict=False)
        for out, node in zip(() if tensors else outs, nodes, strict=False):
            self._write(op, out, node)

    def _fresh(self, op: Operation, number: int | float) -> None:
        """A tensor of one number. Zero is as good as any for one that is undefined."""
        result = op.results[0]
        if not isa(type := result.type, TensorType | MemRefType):
            raise CompileError(op, f"{op.name} is not supported on {type}")
        if len(op.operands) != sum(n < 0 for n in type.get_shape()):
            raise CompileError(op, f"{name_of(result)} needs an extent for each ? of {type}")
        sizes = map(self._index, op.operands)
        shape = tuple(self.extents.find(next(sizes) if n < 0 else n) for n in type.get_shape())
        self.values[result] = Splat(shape, element_of(op, type.get_element_type()), op, number)

    def _index(self, value: SSAValue) -> Index:
        if isinstance(op := value.owner, Operation) and op in self.dims:
            return self.dims[op]
        return leaf(value) if (number := constant_of(value)) is None else int(number)

    def _cast(self, op: Operation, source: SSAValue, result: SSAValue) -> None:
        assert isinstance(result.type, ShapedType)
        self.aliases[result] = self.aliases.get(source, source)
        for own, stated in zip(self._node(op, source).shape, result.type.get_shape(), strict=True):
            if stated >= 0:
                self.extents.unify(op, own, stated)


def _splat(op: Operation) -> int | float:
    attr = op.properties["value"]
    if not isinstance(op, arith.ConstantOp) or not isa(attr, DenseIntOrFPElementsAttr):
        raise CompileError(op, f"a constant of {op.results[0].type} is not supported")
    data, size = attr.data.data, attr.get_element_type().compile_time_size
    if data != data[:size] * (len(data) // size):
        raise CompileError(op, "a constant tensor must be a splat; pass any other as an argument")
    if isinstance(number := next(iter(attr.iter_values()), 0), tuple):
        raise CompileError(op, "complex numbers are not supported")
    return int(number) & 1 if attr.get_element_type() == i1 else number
