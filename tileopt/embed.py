"""What a host compiler on xDSL needs. docs/embedding.md is the guide.

Faults in IR raise `tileopt.CompileError`, and wrong calls `ValueError`. Nothing prints or exits.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from tileopt import hosted, program
from tileopt.dialects import text as _text
from tileopt.dialects.diagnostics import locate
from tileopt.dialects.effects import Access, HasEffects, Mode
from tileopt.dialects.host import HasCpp, HasSemantics, operand_types
from tileopt.dialects.kernel import set_soc
from tileopt.hosted import to_cpp
from tileopt.passes.pipelines import PASSES
from tileopt.pto_isa.machine import Pipe
from tileopt.universe import UNIVERSE

if TYPE_CHECKING:
    from tileopt.api import Kernel

__all__ = [
    "Access",
    "HasCpp",
    "HasEffects",
    "HasSemantics",
    "Mode",
    "Pipe",
    "kernel",
    "operand_types",
    "parse",
    "passes",
    "register_dialects",
    "set_chip",
    "to_cpp",
]


def register_dialects(context: Context) -> None:
    """Add our dialects to `context`, and those of xDSL that kernels use. Any that it has stay."""
    ours, present = _text.make_context(), set(context.registered_dialect_names)
    for name in present & UNIVERSE.all_dialects.keys():
        if context.get_dialect(name) is not ours.get_dialect(name):
            raise ValueError(f"the context has another dialect that is called '{name}'")
    for name in ours.registered_dialect_names:
        if name not in present:
            context.register_dialect(name, partial(ours.get_dialect, name))


def parse(context: Context, text: str, file: str = "<string>") -> ModuleOp:
    """The module in `text`, not yet verified. Unlike xDSL's parser, this locates every op."""
    source = program.Source(file, _text.normalize(text))
    with source.quoted():
        return _text.parse(context, source.text, file)


def passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Each pass and pipeline by its flag, in the form that `PassPipeline.parse_spec` takes."""
    return {name: partial(hosted.hosted_pass, name) for name in PASSES}


def set_chip(
    module: ModuleOp,
    name: str,
    *,
    base: str | None = None,
    cores: int | None = None,
    memories: Mapping[str, int] | None = None,
) -> None:
    """Record the chip in `module`: a known one, or with `base` one of your own.

    Args:
        name: a name that `--soc` takes, or with `base` a new one.
        base: the known chip whose instructions it has, and whatever else is not given.
        cores: its cube cores. The vector cores follow, as on `base`.
        memories: the bytes that a kernel may use, as in `{"ub": 65536}`.
    """
    numbers = {**(memories or {}), **({} if cores is None else {"cores": cores})}
    soc: Attribute = StringAttr(name)
    if base is not None:
        entries = {key: IntegerAttr(number, i64) for key, number in numbers.items()}
        soc = DictionaryAttr({"name": soc, "base": StringAttr(base), **entries})
    elif numbers:
        raise ValueError("a chip with cores or memories of its own needs a base")
    set_soc(module, soc)


def kernel(
    module: ModuleOp,
    name: str | None = None,
    *,
    target: str | None = "auto",
    ranks: int | None = None,
) -> Kernel:
    """As `tileopt.compile`, for a module. It works on a copy, so `module` does not change."""
    from tileopt.api import Kernel
    from tileopt.sim.arguments import require_ranks

    require_ranks(ranks)
    copy, start = hosted.admitted_copy(module), locate(module)
    source = program.Source(start.file if start else "<module>", "")
    function = program.select(copy, source, name)
    if target is not None:
        program.lower(copy, None if target == "auto" else target)
    return Kernel(source, copy, function, ranks)
