"""Takes kernels out of a module of upstream MLIR's Python bindings, and puts them back.

Only kernels, what they call and our own attributes cross, as text in generic form. The rest of the
module is never printed, so xDSL need not be able to read it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from tileopt.dialects.kernel import DISABLED, KERNEL

HostOp = Any
"""An `ir.Operation`. Each project builds the bindings under its own name, with its own classes."""

_OURS = ("tile.", "pto.")
_COMPILED = (*_OURS, "linalg.")
"""Where nothing is marked, a function may be a kernel if it has one of these in it."""
_INHERENT = ("function_type", "arg_attrs", "sym_name", "sym_visibility")


def bindings(handed: object, name: str) -> Any:
    """The module `name`, such as `ir`, of the bindings that made `handed`."""
    root, found, _ = type(handed).__module__.partition("._mlir_libs.")
    if not found:
        root, found, _ = type(handed).__module__.rpartition(".dialects.")
    if not found or not hasattr(handed, "operation"):
        raise TypeError(f"expected an ir.Module of MLIR's Python bindings, found {type(handed)}")
    return import_module(f"{root}.{name}")


def _children(op: HostOp) -> Iterator[HostOp]:
    for region in op.regions:
        for block in region.blocks:
            yield from (child.operation for child in block.operations)


def _walk(op: HostOp) -> Iterator[HostOp]:
    yield op
    for child in _children(op):
        yield from _walk(child)


def _modules(module: HostOp) -> list[HostOp]:
    return [op for op in _children(module) if op.name == "builtin.module"]


def _functions(module: HostOp) -> dict[str, HostOp]:
    functions = (op for op in _children(module) if op.name == "func.func")
    return {op.attributes["sym_name"].value: op for op in functions}


def _entries(attributes: Any) -> dict[str, Any]:
    """What an op's attributes or a `DictAttr` hold. How they iterate differs between versions."""
    return {(entry := attributes[i]).name: entry.attr for i in range(len(attributes))}


def _ours(attributes: Any) -> dict[str, Any]:
    return {name: attr for name, attr in _entries(attributes).items() if name.startswith(_OURS)}


def _argument_attributes(function: HostOp) -> list[dict[str, Any]]:
    if "arg_attrs" not in function.attributes:
        return []
    return [_entries(attrs) for attrs in function.attributes["arg_attrs"]]


def _is_marked(module: HostOp) -> bool:
    functions = _functions(module).values()
    return any(KERNEL in f.attributes for f in functions) or any(map(_is_marked, _modules(module)))


def _may_be_kernel(function: HostOp) -> bool:
    if "sym_visibility" in function.attributes:
        return function.attributes["sym_visibility"].value == "public"
    return True


def _with_callees(name: str, functions: dict[str, HostOp]) -> list[str]:
    names = [name]
    for caller in names:
        calls = (op for op in _walk(functions[caller]) if op.name == "func.call")
        for callee in (call.attributes["callee"].value for call in calls):
            if callee in functions and callee not in names:
                names.append(callee)
    return names


def _is_ours_to_compile(function: HostOp) -> bool:
    ops = _walk(function)
    return bool(_ours(function.attributes)) or any(op.name.startswith(_COMPILED) for op in ops)


class HostModule:
    def __init__(self, module: object):
        self.ir = bindings(module, "ir")
        self.op: HostOp = getattr(module, "operation")  # noqa: B009
        if self.op.name != "builtin.module":
            raise TypeError(f"expected a builtin.module, found {self.op.name}")

    def kernels_as_text(self) -> str:
        """A module of the kernels alone, with what the modules around this one say of them."""
        attributes, outer = _ours(self.op.attributes), self.op
        with self.op.context:
            while (outer := outer.parent) is not None:
                inherited = _ours(outer.attributes)
                if DISABLED in inherited and DISABLED in attributes:
                    both = [*attributes[DISABLED], *inherited[DISABLED]]
                    attributes[DISABLED] = self.ir.ArrayAttr.get(list(dict.fromkeys(both)))
                attributes = inherited | attributes
            return self._module_text(self.op, attributes, _is_marked(self.op))

    def _module_text(self, module: HostOp, attributes: dict[str, Any], marked: bool) -> str:
        functions = _functions(module)
        crossing: set[str] = set()
        for name, function in functions.items():
            if KERNEL in function.attributes if marked else _may_be_kernel(function):
                reached = _with_callees(name, functions)
                if marked or any(_is_ours_to_compile(functions[f]) for f in reached):
                    crossing.update(reached)
        parts = [self._function_text(op) for name, op in functions.items() if name in crossing]
        parts += [self._module_text(m, _ours(m.attributes), marked) for m in _modules(module)]
        tail = f"}}) {self.ir.DictAttr.get(attributes)} : () -> () {module.location}"
        return "\n".join(['"builtin.module"() ({', "^bb0:", *parts, tail])

    def _function_text(self, function: HostOp) -> str:
        # The host's attributes come off for a moment. A clone would do, but LLVM 19's loses the
        # properties of the ops that it does not know.
        every = _entries(function.attributes)
        bare = {name: every[name] for name in _INHERENT if name in every}
        try:
            _set_attributes(function, bare | _ours(function.attributes))
            if "arg_attrs" in every:
                self._set_argument_attributes(function, list(map(_ours, every["arg_attrs"])))
            return function.get_asm(
                print_generic_op_form=True,
                enable_debug_info=True,
                use_local_scope=True,
                assume_verified=True,
            ).rstrip()
        finally:
            _set_attributes(function, every)

    def _set_argument_attributes(self, function: HostOp, each: list[dict[str, Any]]) -> None:
        dictionaries = [self.ir.DictAttr.get(entries) for entries in each]
        function.attributes["arg_attrs"] = self.ir.ArrayAttr.get(dictionaries)

    def replace_kernels(self, text: str) -> None:
        """Give each kernel its body in `text`. If the result does not verify, nothing changes."""
        with self.op.context:
            lowered = self.ir.Module.parse(text)
            pairs = list(self._pairs(self.op, lowered.operation))
            before = [_entries(op.attributes) for op, _ in pairs]
            for op, new in pairs:
                self._take_attributes(op, new)
            _swap_bodies(pairs)
            try:
                self.op.verify()
            except self.ir.MLIRError:
                _swap_bodies(pairs)
                for (op, _), attributes in zip(pairs, before, strict=True):
                    _set_attributes(op, attributes)
                raise

    def _pairs(self, module: HostOp, lowered: HostOp) -> Iterator[tuple[HostOp, HostOp]]:
        yield module, lowered
        functions = _functions(module)
        for name, function in _functions(lowered).items():
            if KERNEL in function.attributes:
                yield functions[name], function
        for pair in zip(_modules(module), _modules(lowered), strict=True):
            yield from self._pairs(*pair)

    def _take_attributes(self, op: HostOp, new: HostOp) -> None:
        kept = {n: a for n, a in _entries(op.attributes).items() if not n.startswith(_OURS)}
        each = _argument_attributes(op)
        # A kernel has no results: those of a function on tensors have become arguments.
        kept.pop("res_attrs", None)
        _set_attributes(op, kept | _entries(new.attributes))
        if each:
            count = len(new.regions[0].blocks[0].arguments)
            theirs, ours = ([*x, *[{}] * count][:count] for x in (each, _argument_attributes(new)))
            self._set_argument_attributes(op, [a | b for a, b in zip(theirs, ours, strict=True)])


def _set_attributes(op: HostOp, attributes: dict[str, Any]) -> None:
    for name in _entries(op.attributes).keys() - attributes.keys():
        del op.attributes[name]
    for name, attr in attributes.items():
        op.attributes[name] = attr


def _swap_bodies(pairs: list[tuple[HostOp, HostOp]]) -> None:
    """The functions themselves stay, so that what the host holds of them stays valid."""
    for one, other in pairs:
        if one.name == "func.func":
            first, second = one.regions[0].blocks[0], other.regions[0].blocks[0]
            first.append_to(other.regions[0])
            second.append_to(one.regions[0])


_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKENS = re.compile(rf"{_STRING}|(?<![\w.$])loc\(|[()]")
_FILE = "<host location>"
_NUMBER = re.compile(rf'"{_FILE}":(\d+):1')


class NumberedLocations:
    """Text in which a number stands for each location, since xDSL cannot hold every kind.

    To the passes it is a line of a file, which they hand on to the ops that they make.
    """

    def __init__(self, text: str):
        numbers: dict[str, int] = {}
        parts: list[str] = []
        depth = copied = 0
        for token in _TOKENS.finditer(text):
            if token[0] == "loc(" and not depth:
                parts.append(text[copied : token.end()])
                depth, copied = 1, token.end()
            elif depth and not (depth := depth + {"(": 1, ")": -1}.get(token[0][-1], 0)):
                number = numbers.setdefault(text[copied : token.start()], len(numbers) + 1)
                parts.append(f'"{_FILE}":{number}:1')
                copied = token.start()
        self.text = "".join([*parts, text[copied:]])
        self._locations = ["unknown", *numbers]

    def restore(self, text: str) -> str:
        return _NUMBER.sub(lambda match: self._locations[int(match[1])], text)

    def spell(self, file: str, line: int) -> str:
        """The host's location for a number, or for the op that is on a line of `text`."""
        if file != _FILE:
            # An op's location follows its regions, whose lines are indented further.
            first, *rest = self.text.split("\n")[line - 1 :]
            indent = len(first) - len(first.lstrip())
            ends = (x for x in (first, *rest) if x.endswith(")") and x[: indent + 1].strip())
            line = int(["0", *_NUMBER.findall(next(ends, ""))][-1])
        return f"loc({self._locations[line]})"
