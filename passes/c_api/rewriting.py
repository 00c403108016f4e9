"""What every rewrite works with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tileopt.dialects.call import CallOp
from tileopt.dialects.instruction import Arguments, Field, Ref
from tileopt.dialects.tile import ReinterpretOp
from tileopt.dialects.types import buffer_of
from tileopt.passes.algorithms.expr import assume
from tileopt.passes.ascendc.lowering import Lowering
from tileopt.passes.ascendc.view import View


class Rewriting(Lowering):
    """Builds calls before the one being rewritten. `temp` and `scratch` give fresh UB."""

    def arguments(self, op: CallOp) -> Arguments:
        """A tensor is a `View` of its first element, and a field is an `Index`.

        A flag or a scalar is a literal or a value, and a choice is its word.
        """
        values: dict[str, Any] = op.arguments
        for tensor in op.form.tensors:
            values[tensor.name] = self._first_element(values[tensor.name])
        for name, parameter in op.form.settings.items():
            if isinstance(parameter, Field):
                values[name] = assume(self.symbols.of(values[name]), parameter.low, parameter.high)
        return Arguments(values | op.dtypes)

    def _first_element(self, ref: Ref) -> View:
        buffer = ref.buffer
        while isinstance(buffer.owner, ReinterpretOp):
            buffer = buffer.owner.source
        return View(buffer, buffer_of(ref.buffer).dtype, self.symbols.of(ref.offset), (1,), (1,))


Rewrite = Callable[[Rewriting, Arguments], None]
"""Builds the calls that replace one, given its `Rewriting.arguments`."""
