"""The shape of a workspace, whose extents may follow from those of the kernel's tensors.

`{tile.workspace = ["dim(0, 1)", "2 * blocks"]}` has a formula for each `?`. Without a list, there
is one `?`, for the blocks.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, MemRefType, StringAttr, UnitAttr
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import CompileError
from tileopt.dialects.kernel import WORKSPACE, given_arguments
from tileopt.dialects.types import buffer_of, is_buffer

T = TypeVar("T")
BLOCKS = "blocks"
_MAX_LENGTH = 400
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_MEANINGS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if a >= 0 else -(-a // b),
    "min": min,
    "max": max,
}


def add_workspace(
    kernel: func.FuncOp, type: Attribute, formulas: Sequence[str] = (BLOCKS,)
) -> SSAValue:
    """A new last argument."""
    block = kernel.body.block
    is_plain = list(formulas) == [BLOCKS] and _is_per_block(type)
    mark = UnitAttr() if is_plain else ArrayAttr(map(StringAttr, formulas))
    attributes = kernel.arg_attrs or [DictionaryAttr({})] * len(block.args)
    kernel.arg_attrs = ArrayAttr([*attributes, DictionaryAttr({WORKSPACE: mark})])
    space = block.insert_arg(type, len(block.args))
    kernel.update_function_type()
    return space


def _is_per_block(type: Attribute) -> bool:
    if not isa(type, MemRefType):
        return False
    return [axis for axis, extent in enumerate(type.get_shape()) if extent < 0] == [0]


def formulas_of(kernel: func.FuncOp, workspace: SSAValue) -> list[str]:
    """One for each axis."""
    assert kernel.arg_attrs is not None and isinstance(workspace, BlockArgument)
    mark = kernel.arg_attrs.data[workspace.index].data[WORKSPACE]
    shape = buffer_of(workspace).shape if is_buffer(workspace) else None
    if isa(mark, ArrayAttr[StringAttr]):
        if shape is None or shape.count(None) != len(mark):
            rule = "a workspace is a memref with a formula for each ?"
            raise CompileError(kernel, f"{rule}, found {len(mark)} for {workspace.type}")
        given = (formula.data for formula in mark)
        return [next(given) if extent is None else str(extent) for extent in shape]
    if not shape or shape[0] is not None or None in shape[1:]:
        rule = "a workspace is a memref with a ? for the blocks and then static axes"
        raise CompileError(kernel, f"{rule}, found {workspace.type}")
    return [BLOCKS, *map(str, shape[1:])]


def fold_shape(
    kernel: func.FuncOp,
    workspace: BlockArgument,
    blocks: T,
    dim: Callable[[BlockArgument, int], T],
    number: Callable[[int], T],
    binary: Callable[[T, str, T], T],
) -> list[T]:
    """Each extent, built from the leaves of its formula up."""
    arguments = given_arguments(kernel)

    def fold(node: ast.expr) -> T:
        match node:
            case ast.Constant(int() as value) if value < 2**63:
                return number(int(value))
            case ast.Name("blocks"):
                return blocks
            case ast.Call(ast.Name("dim"), [ast.Constant(int(at)), ast.Constant(int(axis))], []):
                found = arguments[at].type if at < len(arguments) else None
                if isa(found, MemRefType) and axis < found.get_num_dims():
                    return dim(arguments[at], axis)
                raise SyntaxError(f"argument {at} is not a tensor with an axis {axis}")
            case ast.Call(ast.Name("min" | "max" as name), [a, b], []):
                return binary(fold(a), name, fold(b))
            case ast.BinOp(a, ast.Add() | ast.Sub() | ast.Mult() as op, b):
                return binary(fold(a), _SYMBOLS[type(op)], fold(b))
            case ast.BinOp(a, ast.Div() as op, ast.Constant(int(unit)) as b) if unit:
                return binary(fold(a), _SYMBOLS[type(op)], fold(b))
            case _:
                raise SyntaxError(
                    "it may hold integers, blocks, dim(argument, axis), +, -, *, min, max, and / "
                    "by a positive integer"
                )

    def read(formula: str) -> T:
        try:
            if len(formula) > _MAX_LENGTH:
                raise SyntaxError(f"it has over {_MAX_LENGTH} characters")
            extent = fold(ast.parse(formula, mode="eval").body)
            return binary(extent, "max", number(0)) if "-" in formula else extent
        except (SyntaxError, ValueError) as error:
            message = f"'{formula[:60]}' is no extent for a workspace: {error.args[0]}"
            raise CompileError(kernel, message) from None

    return list(map(read, formulas_of(kernel, workspace)))


def shape_of(
    kernel: func.FuncOp,
    workspace: BlockArgument,
    blocks: int,
    dim: Callable[[BlockArgument, int], int],
) -> tuple[int, ...]:
    """The shape for one launch, where `dim` gives the extents of its tensors."""
    shape = fold_shape(kernel, workspace, blocks, dim, int, lambda a, op, b: _MEANINGS[op](a, b))
    return tuple(shape)


def is_fixed(kernel: func.FuncOp, workspace: BlockArgument) -> bool:
    """Whether the shape is the same for every launch with one number of blocks."""
    return not any("dim" in formula for formula in formulas_of(kernel, workspace))
