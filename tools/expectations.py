"""`--verify-diagnostics`: holds diagnostics to the `expected-error` comments of a file."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tileopt.dialects.diagnostics import CompileError, Location, Note, TileError

_MARK = re.compile(r"//.*?\b(expected-(?:error|note|warning|remark))")
_COMMENT = re.compile(
    r"expected-(?P<severity>\w+)(?P<regex>-re)?\s*(?:@(?P<where>[+-]\d+|above|below))?\s*"
    r"\{\{(?P<text>.*)\}\}\s*$"
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    line: int
    pattern: re.Pattern[str]
    text: str
    written_at: Location


def _pattern(text: str, is_regex: bool) -> re.Pattern[str]:
    """In a `-re` comment, what stands within a further `{{ }}` is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    return re.compile("".join(p if i % 2 else re.escape(p) for i, p in enumerate(parts)))


def _expectations(file: str, first_line: int, text: str) -> list[_Expectation]:
    lines = text.split("\n")
    marks = {i: mark for i, line in enumerate(lines) if (mark := _MARK.search(line))}
    found: list[_Expectation] = []
    for index, mark in marks.items():
        at = Location(file, first_line + index, mark.start(1) + 1)
        if (match := _COMMENT.match(lines[index], mark.start(1))) is None:
            raise CompileError(at, f"malformed {mark[1]}; write {mark[1]} @+1 {{{{text}}}}")
        step = {"above": -1, "below": 1}.get(match["where"])
        line = index + (step or int(match["where"] or 0))
        while step and line in marks:
            line += step
        try:
            pattern = _pattern(match["text"], bool(match["regex"]))
        except re.error as error:
            raise CompileError(at, f"invalid regular expression: {error}") from None
        found.append(_Expectation(match["severity"], first_line + line, pattern, match["text"], at))
    return found


def mismatches(file: str, first_line: int, text: str, error: TileError | None) -> list[TileError]:
    """What differs between `error` and the comments. Notes count only if some are expected."""
    try:
        pending = _expectations(file, first_line, text)
    except CompileError as malformed:
        return [malformed]
    produced: list[tuple[str, Note]] = []
    if error is not None:
        produced.append(("error", Note(error.location, error.message)))
        if any(expectation.severity == "note" for expectation in pending):
            produced += [("note", note) for note in error.notes]
    problems: list[TileError] = []
    for severity, note in produced:
        place = (severity, note.location and note.location.line)
        fitting = (
            e for e in pending if (e.severity, e.line) == place and e.pattern.search(note.message)
        )
        if (met := next(fitting, None)) is not None:
            pending.remove(met)
        else:
            problems.append(CompileError(note.location, f"unexpected {severity}: {note.message}"))
    return problems + [
        CompileError(e.written_at, f'expected {e.severity} "{e.text}" was not produced')
        for e in pending
    ]
