"""Python code that is generated from a kernel, and remembers the op behind each line."""

from __future__ import annotations

from types import TracebackType
from typing import Any

from xdsl.ir import Operation


class Generated:
    _lines: list[tuple[str, Operation]]
    _globals: dict[str, Any]

    def _compiled(self, file: str) -> Any:
        """The function `kernel` that the lines define."""
        exec(compile("\n".join(line for line, _ in self._lines), file, "exec"), self._globals)
        return self._globals["kernel"]

    def op_at(self, traceback: TracebackType | None) -> Operation:
        """The op that was running when an exception was raised."""
        line = 1
        while traceback is not None:
            if traceback.tb_frame.f_globals is self._globals:
                line = traceback.tb_lineno
            traceback = traceback.tb_next
        return self._lines[line - 1][1]
