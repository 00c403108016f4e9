"""tile-opt's pipelines for a host compiler that is built on upstream MLIR's Python bindings.

The bindings are those of the module handed in, so importing this needs none.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tileopt import program
from tileopt.dialects.diagnostics import Location, TileError, listing
from tileopt.dialects.kernel import TARGETS
from tileopt.dialects.text import to_text
from tileopt.host_ir import HostModule, NumberedLocations, bindings

__all__ = ["extract", "lower", "lowering_pass"]


def lower(
    module: Any,
    target: str = "ascendc",
    *,
    soc: str | None = None,
    cores: int | None = None,
    disable: Sequence[str] = (),
) -> None:
    """Lower the kernels of an `ir.Module` in place. The options are those of `tileopt.compile`.

    Raises:
        ir.MLIRError: a kernel does not verify or lower. The module has not changed.
    """
    lowering, host = _Lowering.of(target, soc, cores, disable), HostModule(module)
    passes = bindings(module, "passmanager")
    if hasattr(passes, "ExternalPass"):
        # These bindings let no one else make an `MLIRError`.
        manager = passes.PassManager("builtin.module", host.op.context)
        manager.add(lowering.as_pass())
        manager.run(host.op)
        return
    errors: list[Any] = []

    def capture(diagnostic: Any) -> bool:
        errors.append(host.ir.DiagnosticInfo(diagnostic))
        return not host.op.context.emit_error_diagnostics

    with host.op.context.attach_diagnostic_handler(capture):
        if not lowering.run(host):
            raise host.ir.MLIRError(f"Failure in lower-to-{target}", errors)


def lowering_pass(
    target: str = "ascendc",
    *,
    soc: str | None = None,
    cores: int | None = None,
    disable: Sequence[str] = (),
) -> Callable[[Any, Any], None]:
    """`lower` as a pass on `builtin.module`, for `PassManager.add`. That needs LLVM 22."""
    return _Lowering.of(target, soc, cores, disable).as_pass()


def extract(module: Any) -> str:
    """The kernels of an `ir.Module` as text, without the host's ops, for `tileopt.compile`."""
    return HostModule(module).kernels_as_text() + "\n"


def __dir__() -> list[str]:
    return __all__


@dataclass(frozen=True)
class _Lowering:
    target: str
    soc: str | None
    cores: int | None
    disable: tuple[str, ...]

    @staticmethod
    def of(target: str, soc: str | None, cores: int | None, disable: Sequence[str]) -> _Lowering:
        """A bad option is the caller's fault, so it raises here and not in the middle of a pass."""
        if target not in TARGETS:
            raise ValueError(f"the target must be {listing(TARGETS)}, found '{target}'")
        names = (disable,) if isinstance(disable, str) else tuple(disable)
        program.load(program.Source("", ""), soc, cores, names)
        return _Lowering(target, soc, cores, names)

    def as_pass(self) -> Callable[[Any, Any], None]:
        def run(op: Any, running: Any) -> None:
            try:
                if self.run(HostModule(op)):
                    return
            except Exception:
                # An exception must not unwind through MLIR, which is built without them.
                op.location.emit_error(f"{run.__name__} failed:\n{traceback.format_exc()}")
            running.signal_pass_failure()

        run.__name__ = f"lower-to-{self.target}"
        return run

    def run(self, host: HostModule) -> bool:
        """Whether it worked. If not, the host has had a diagnostic."""
        if not host.op.context.allow_unregistered_dialects:
            host.op.location.emit_error(
                "lowered kernels hold ops that MLIR does not know; set allow_unregistered_dialects "
                "on the context"
            )
            return False
        numbered = NumberedLocations(host.kernels_as_text())

        def host_location(at: Location | None) -> Any:
            if at is None:
                return host.op.location
            # The bindings have no parser for a location alone.
            text = f"module {{}} {numbered.spell(at.file, at.line)}"
            return host.ir.Module.parse(text, host.op.context).operation.location

        try:
            source = program.Source("<generic form>", numbered.text)
            module = program.load(
                source, self.soc, self.cores, self.disable, allow_unregistered=True
            )
            program.lower(module, self.target)
            host.replace_kernels(numbered.restore(to_text(module, generic=True, locations=True)))
        except TileError as error:
            notes = [(host_location(note.location), note.message) for note in error.notes]
            _emit(host_location(error.location), error.message, notes)
        except host.ir.MLIRError as error:
            for found in error.error_diagnostics:
                notes = [(note.location, note.message) for note in found.notes]
                message = f"with its kernels lowered, the module is invalid: {found.message}"
                _emit(found.location, message, notes)
        else:
            return True
        return False


def _emit(location: Any, message: str, notes: list[tuple[Any, str]]) -> None:
    """The bindings cannot attach a note, so each is a line, as `MLIRError` would print it."""
    lines = [f" note: {str(at).removeprefix('loc(')[:-1]}: {text}" for at, text in notes]
    location.emit_error("\n".join([message, *lines]))
