"""Real bindings of upstream MLIR. Importing this skips a test file where there are none."""

import os
from importlib import import_module

import pytest


def _root():
    for name in ("iree.compiler", "mlir"):
        try:
            import_module(f"{name}.ir")
            return name
        except ModuleNotFoundError:
            continue
    reason = "MLIR's Python bindings are not installed: pip install '.[mlir]'"
    if os.environ.get("TILE_OPT_REQUIRE_MLIR"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


ROOT_NAME = _root()
ir, passmanager = (import_module(f"{ROOT_NAME}.{name}") for name in ("ir", "passmanager"))

needs_python_passes = pytest.mark.skipif(
    not hasattr(passmanager, "ExternalPass"), reason="passes in Python need LLVM 22"
)


def parse(text):
    """Upstream parses and verifies `text`."""
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def printed(holder, generic=False):
    return holder.operation.get_asm(print_generic_op_form=generic, enable_debug_info=True)
