"""A compiler and simulator for Ascend NPU kernels.

What this module exports is the public Python API. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tileopt.api import Kernel, compile
    from tileopt.dialects.diagnostics import CompileError, Location, SimulationError, TileError
    from tileopt.packing import pack, unpack
    from tileopt.sim.timing.report import Report

__all__ = [
    "CompileError",
    "Kernel",
    "Location",
    "Report",
    "SimulationError",
    "TileError",
    "compile",
    "pack",
    "unpack",
]

_HOMES = {
    "Kernel": "api",
    "Report": "api",
    "compile": "api",
    "pack": "packing",
    "unpack": "packing",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tileopt' has no attribute '{name}'")
    return getattr(import_module(f"tileopt.{_HOMES.get(name, 'dialects.diagnostics')}"), name)


def __dir__() -> list[str]:
    return __all__
